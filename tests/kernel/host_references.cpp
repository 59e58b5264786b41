// Ways in which device code reaches the host through constexpr functions, which nvcc lets pass.
// check_refused_lines expects the build to name each marked line, and no other kernel's.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <complex>
#include <optional>
#include <span>
#include <suri/base/config.hpp>

namespace {

constexpr int table[] = {1, 2, 3};
constexpr std::array array{1, 2, 3};
constexpr int limit = 4;

}  // namespace

int plain(int value);
extern int global;

constexpr int calls_plain(int i) { return i > 3 ? plain(i) : i; }
constexpr int reads_global(int i) { return i > 3 ? global : i; }
constexpr int reads_table(int i) { return table[i]; }
constexpr int reads_array(int i) { return array[i]; }
constexpr int refers_to_constant(int i) { return std::min(i, limit); }
constexpr int reads_constant(int i) { return i + limit; }
SURI_FN int is_never_launched(int i) { return calls_plain(i + 1) + std::optional{i}.value(); }

SURI_FN inline int with_default(const int* given = nullptr) { return given != nullptr ? *given : 0; }

__global__ void kernel(int* p, std::complex<double>* z) {
  z[0] = z[1] * z[2];                      // refused
  p[0] = calls_plain(p[0]);                // refused
  p[1] = reads_global(p[1]);               // refused
  p[2] = reads_table(p[2]);                // refused
  p[3] = reads_array(p[3]);                // refused
  p[4] = refers_to_constant(p[4]);         // refused
  p[5] = std::array{p[0], p[1]}.at(p[5]);  // refused
  std::copy(p, p + p[6], p + 100);         // refused
  p[7] = *std::next(p, p[7]);              // refused
  z[1] = {z[2].imag(), std::lerp(0.0, 1.0, z[2].real())};
  p[0] = reads_constant(p[0]) + with_default() + with_default(p);
  p[1] = std::array{p[0], p[1]}[p[2]] + std::span{p, 3}[1] + std::optional{p[0]}.value_or(1);
  p[2] = std::clamp(p[0], p[1], p[2]) + std::popcount(std::bit_cast<unsigned>(p[2]));
  p[3] = std::pair{p[0], p[1]} < std::pair{p[2], p[3]} ? 1 : 0;
}
