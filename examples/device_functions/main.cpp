// Kernels that call functions of another source file. The host compiler builds this one.
#include "../example.hpp"
#include "filters.hpp"
#include "kernels.hpp"

int main() {
  return run_example("device_functions", [](suri::StreamRef<> stream) {
    constexpr int rows = 50;
    suri::HostBuffer<int, 2> in{{rows, row_size}};
    suri::HostBuffer<int, 2> out{{rows, row_size}};
    // Each row has one spike, which smoothing turns into the table.
    for (int y = 0; y < rows; ++y)
      for (int x = 0; x < row_size; ++x) in(y, x) = x == y + 2 ? 1 : 0;
    smooth_and_reverse(stream, in, out);
    stream.synchronize();

    bool is_right = true;
    for (int y = 0; y < rows; ++y)
      for (int x = 0; x < row_size; ++x)
        is_right &= out(y, row_size - 1 - x) == (x >= y && x < y + 5 ? binomial[x - y] : 0);
    return is_right;
  });
}
