// CPU kernels in a file that the GPU's compiler builds, against the same from the host compiler.
#include <algorithm>
#include <vector>

#include "runtime/cpu_kernels.hpp"
#include "support/compare.hpp"

namespace bench::kernel_file {

struct GpuCompiler;

template <class Kernel, class Baseline>
void compare_builders(const std::string& name, Baseline baseline) {
  constexpr Index size = 1 << 19;
  compare<suri::CpuApi>(
      "kernel_file/" + name + '/' + std::to_string(size), time_at_most(1.1), [=](Trial& trial) {
        const CpuStream stream;
        std::vector<float> values(size);
        for (Index i = 0; i < size; ++i) values[i] = static_cast<float>(i % 97) / 32;
        std::vector<float> expected(size);
        std::vector<float> results(size);
        const suri::View<const float> x{values.data(), size};
        const suri::View<float> out{results.data(), size};
        baseline(stream, x, {expected.data(), size});
        trial.run({.baseline = [&] { baseline(stream, x, out); },
                   .suri = [&] { suri::for_each(stream, size, Kernel{}, x, out); },
                   .synchronize = [&] { stream.synchronize(); }});
        std::ranges::fill(results, -1.F);
        suri::for_each(stream, size, Kernel{}, x, out);
        stream.synchronize();
        require(
            std::ranges::equal(results, expected, [](float a, float b) { return std::abs(a - b) < 1e-6F; }),
            "the results differ");
      });
}

const Suite suite{[] {
  compare_builders<Distance<GpuCompiler>>("sqrt", distances_by_host_compiler);
  compare_builders<Gaussian<GpuCompiler>>("exp", gaussians_by_host_compiler);
}};

}  // namespace bench::kernel_file
