// Ends with a global buffer, which is no leak, and if given an argument with one that is.
#include <suri/suri.hpp>

using Api = suri::Checked<suri::CpuApi>;

suri::HostBuffer<int, 1, Api> global{suri::no_init};
suri::HostBuffer<int, 1, Api>* leaked = nullptr;

int main(int count, char** /*arguments*/) {
  global = suri::HostBuffer<int, 1, Api>{5};
  if (count > 1) leaked = new suri::HostBuffer<int, 1, Api>{7};
}
