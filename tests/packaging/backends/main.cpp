#include <cstdio>
#include <string>

const char* above();
const char* direct_cpu();
const char* direct_cuda();
const char* direct_hip();
const char* indirect_cpu();
const char* indirect_cuda();
const char* indirect_hip();

int main() {
  std::string names;
  for (const auto function :
       {above, direct_cpu, direct_cuda, direct_hip, indirect_cpu, indirect_cuda, indirect_hip})
    names += std::string{function()} + " ";
  std::puts(names.c_str());
  return names == "CPU CPU CUDA HIP CPU CUDA HIP " ? 0 : 1;
}
