// Maps the bits of numbers to unsigned integers in the order of a sort, and sorts those.
#pragma once

#include <hwy/contrib/sort/vqsort.h>

#include <suri/cpu/number_arrays.hpp>
#include <type_traits>

namespace suri::cpu {

/// Highway's VQSort. It only gets integers, as its releases differ on NaNs and infinities.
template <class Unsigned>
void vector_sort(Unsigned* data, Index size) {
  hwy::Sorter{}(data, static_cast<std::size_t>(size), hwy::SortAscending{});
}

template <class Bits>
class KeyRanks {
 public:
  KeyRanks(NumberKind kind, bool is_descending)
      : flipped_{static_cast<Bits>((kind == NumberKind::unsigned_integer ? 0 : sign) ^
                                   (is_descending ? all : 0))},
        magnitude_{kind == NumberKind::floating_point ? static_cast<Bits>(all ^ sign) : Bits{0}},
        negative_zero_{kind == NumberKind::floating_point ? sign : Bits{0}} {}

  /// Equal keys have one rank.
  [[nodiscard]] Bits rank(Bits key) const { return encode(key == negative_zero_ ? Bits{0} : key); }

  /// Like `rank`, but -0 lies beside +0, so that `decode` can undo it.
  [[nodiscard]] Bits encode(Bits key) const { return static_cast<Bits>(mirror_negative(key) ^ flipped_); }
  [[nodiscard]] Bits decode(Bits code) const { return mirror_negative(static_cast<Bits>(code ^ flipped_)); }

  /// Of integers it is plain 0.
  [[nodiscard]] Bits negative_zero() const { return negative_zero_; }

 private:
  static constexpr auto all = static_cast<Bits>(~Bits{0});
  static constexpr auto sign = static_cast<Bits>(all ^ all >> 1);

  [[nodiscard]] Bits mirror_negative(Bits bits) const {
    const auto if_negative = static_cast<std::make_signed_t<Bits>>(bits) >> (8 * sizeof(Bits) - 1);
    return static_cast<Bits>(bits ^ (static_cast<Bits>(if_negative) & magnitude_));
  }

  Bits flipped_;
  Bits magnitude_;
  Bits negative_zero_;
};

}  // namespace suri::cpu
