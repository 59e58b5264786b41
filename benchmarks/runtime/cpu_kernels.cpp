#include "runtime/cpu_kernels.hpp"

namespace bench {

struct HostCompiler;

void distances_by_host_compiler(const CpuStream& stream, suri::View<const float> x, suri::View<float> out) {
  suri::for_each(stream, x.size(), Distance<HostCompiler>{}, x, out);
}

void gaussians_by_host_compiler(const CpuStream& stream, suri::View<const float> x, suri::View<float> out) {
  suri::for_each(stream, x.size(), Gaussian<HostCompiler>{}, x, out);
}

}  // namespace bench
