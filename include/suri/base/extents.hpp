#pragma once

#include <suri/base/concepts.hpp>
#include <suri/base/config.hpp>

namespace suri {

/// A size or an offset in each dimension, slowest first: `n` or `{z, y, x}`, of any integer types.
template <int Rank>
class Extents {
  static_assert(Rank >= 1, "extents, views and buffers have a rank of at least 1");

 public:
  constexpr Extents() = default;

  template <detail::Integer... Sizes>
    requires(sizeof...(Sizes) == Rank)
  SURI_FN constexpr Extents(Sizes... sizes) noexcept  // NOLINT(*-explicit-*)
      : values_{static_cast<Index>(sizes)...} {}

  SURI_FN constexpr Index& operator[](int dimension) noexcept { return values_[dimension]; }
  SURI_FN constexpr const Index& operator[](int dimension) const noexcept { return values_[dimension]; }

  [[nodiscard]] SURI_FN constexpr Index product() const noexcept {
    std::uint64_t product = 1;  // Unsigned: the extents before a zero may overflow.
    for (const Index value : values_) product *= static_cast<std::uint64_t>(value);
    return static_cast<Index>(product);
  }

  SURI_FN friend constexpr bool operator==(const Extents& a, const Extents& b) noexcept {
    for (int d = 0; d < Rank; ++d) {
      if (a[d] != b[d]) return false;
    }
    return true;
  }

 private:
  Index values_[static_cast<std::size_t>(Rank)]{};
};

template <detail::Integer... Sizes>
SURI_DETAIL_GUIDE Extents(Sizes...) -> Extents<sizeof...(Sizes)>;

/// How many pieces of `size` cover `count`.
SURI_FN constexpr Index divide_up(Index count, Index size) noexcept {
  return count / size + (count % size > 0 ? 1 : 0);
}

namespace detail {

/// Lets a list in braces hold integers of any types, and give its length as a rank.
struct AnyInteger {
  SURI_FN constexpr AnyInteger(Integer auto number)
      : value{static_cast<Index>(number)} {}  // NOLINT(*-explicit-*)

  Index value;
};

template <std::size_t Rank>
SURI_FN constexpr auto to_extents(const AnyInteger (&sizes)[Rank]) {
  Extents<static_cast<int>(Rank)> extents;
  for (std::size_t d = 0; d < Rank; ++d) extents[static_cast<int>(d)] = sizes[d].value;
  return extents;
}

/// The product of the extents and `element_bytes`. Throws on a negative extent or an overflow.
Index checked_size(const Index* extents, int rank, std::size_t element_bytes = 1);

}  // namespace detail
}  // namespace suri
