#pragma once

#include <suri/kernel/random.hpp>
#include <suri/suri.hpp>

#include "support/compare.hpp"

namespace bench {

/// Sets each element to `make(32 random bits)`.
template <class Make>
struct Randomize {
  Make make;
  template <class T>
  SURI_FN void operator()(Index i, suri::View<T> values) const {
    values[i] = static_cast<T>(make(suri::Philox(1, i)()));
  }
};

struct Bits {
  SURI_FN std::uint32_t operator()(std::uint32_t bits) const { return bits; }
};
struct Digit {
  SURI_FN std::uint32_t operator()(std::uint32_t bits) const { return bits % 10; }
};
struct Unit {
  SURI_FN float operator()(std::uint32_t bits) const { return suri::to_unit_float(bits); }
};

template <class T, int Rank = 1, class TApi, class Make>
suri::Buffer<T, Rank, TApi> random_buffer(const suri::StreamBase<TApi>& stream, suri::Extents<Rank> extents,
                                          Make make) {
  suri::Buffer<T, Rank, TApi> buffer{stream, extents};
  suri::for_each(stream, buffer.size(), Randomize<Make>{make}, buffer.view().flat());
  stream.synchronize();
  return buffer;
}

struct Differs {
  double tolerance;
  template <class T>
  SURI_FN int operator()(const T& a, const T& b) const {
    if constexpr (std::is_floating_point_v<T>) {
      return std::abs(a - b) <= tolerance * (1 + std::abs(b)) ? 0 : 1;
    } else {
      return a == b ? 0 : 1;
    }
  }
};

/// The baseline's result must be suri's.
template <class TApi, class Memory>
void require_same(const suri::StreamBase<TApi>& stream, const Memory& a, const Memory& b,
                  double tolerance = 0) {
  const auto differences =
      suri::transform_reduce(stream, a.view().flat(), b.view().flat(), 0, suri::plus, Differs{tolerance});
  require(differences.get() == 0, "the two results differ");
}

}  // namespace bench
