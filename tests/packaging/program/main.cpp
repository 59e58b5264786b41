// Built by the host compiler on every backend. Uses the CPU and the default backend side by side.
#include <cstdio>
#include <vector>

#include "../library/sum_below.hpp"

static_assert(!SURI_DEVICE_COMPILER);

suri::Index sum_on_default(suri::StreamRef<> stream, suri::Index count);

int main() try {
  const suri::Stream<suri::CpuApi> cpu;
  const suri::Index on_cpu = sum_below<suri::CpuApi>(cpu, 1000);

  const suri::Stream stream;
  const suri::Index on_default = sum_on_default(stream, 1000);
  suri::Buffer<suri::Index> filled{stream, 3};
  suri::fill(stream, filled, on_cpu);
  std::vector<suri::Index> copied(3);
  suri::copy(stream, filled, copied);

  std::printf("CPU: %ld, %s: %ld\n", on_cpu, stream.device().properties().name, on_default);
  return on_default == 499500 && copied == std::vector<suri::Index>(3, 499500) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
