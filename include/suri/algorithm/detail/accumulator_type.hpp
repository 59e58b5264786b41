// The type through which a kernel adds into a grid.
#pragma once

#include <suri/algorithm/detail/bad_items.hpp>
#include <suri/algorithm/detail/cell_adder.hpp>

namespace suri {
namespace detail {

template <int Dimension>
using AnyIndex = AnyInteger;

/// Backends differ on a float that no integer holds, and a fraction would be lost.
template <class Value, class T>
concept Fraction = Integer<T> && (std::is_floating_point_v<Value> || is_float16<Value>);

template <class T, class Dimensions>
class AccumulatorOf;

template <class T, int... D>
class AccumulatorOf<T, std::integer_sequence<int, D...>> {
  using Sum = CellSumOf<T>;

 public:
  using value_type = T;
  static constexpr int rank = sizeof...(D);

  struct Handle {
    SURI_FN SURI_INLINE void add_if(bool is_inside, const Extents<rank>& at, const Sum& value) const {
      // Unsigned, since an index outside may overflow.
      const auto offset =
          (... + (static_cast<std::uint64_t>(at[D]) * static_cast<std::uint64_t>(strides[D])));
      adder.add_if(is_inside, static_cast<Index>(offset), value);
    }

    SURI_FN SURI_INLINE void add(const Extents<rank>& at, const Sum& value) const {
      const bool is_inside =
          (... && (static_cast<std::uint64_t>(at[D]) < static_cast<std::uint64_t>(extents[D])));
      add_if(is_inside, at, value);
      if (__builtin_expect(!is_inside, 0)) item.fail();
    }

    CellAdder<Sum> adder;
    Extents<rank> extents;
    Extents<rank> strides;
    CurrentItem item;
  };

  /// A cell can be added to, but not read.
  class Cell {
   public:
    SURI_FN SURI_INLINE Cell(const Handle& handle, const Extents<rank>& at) : handle_{handle}, at_{at} {}

    SURI_FN SURI_INLINE void operator+=(const Addend<T>& value) const {
      handle_.add(at_, detail::to_cell_sum<T>(value));
    }
    SURI_FN SURI_INLINE void operator-=(const Addend<T>& value) const {
      handle_.add(at_, -detail::to_cell_sum<T>(value));
    }
    SURI_FN SURI_INLINE void operator++() const { *this += Addend<T>(1); }
    SURI_FN SURI_INLINE void operator++(int) const { ++*this; }
    void operator+=(const Fraction<T> auto& integer_cells_take_no_floats) const = delete;
    void operator-=(const Fraction<T> auto& integer_cells_take_no_floats) const = delete;
    Cell(const Cell&) = default;
    void operator=(const Cell&) = delete;

   private:
    Handle handle_;
    Extents<rank> at_;
  };

  SURI_FN SURI_INLINE explicit AccumulatorOf(const Handle& handle) : handle_{handle} {}

  SURI_FN SURI_INLINE void add(AnyIndex<D>... indices, const Addend<T>& value) const {
    handle_.add({indices.value...}, detail::to_cell_sum<T>(value));
  }

  void add(AnyIndex<D>..., const Fraction<T> auto& integer_cells_take_no_floats) const = delete;

  [[nodiscard]] SURI_FN SURI_INLINE Cell operator()(AnyIndex<D>... indices) const {
    return {handle_, {indices.value...}};
  }
  [[nodiscard]] SURI_FN SURI_INLINE Cell operator[](AnyInteger index) const
    requires(rank == 1)
  {
    return (*this)(index);
  }

  [[nodiscard]] SURI_FN Index size() const noexcept { return handle_.extents.product(); }
  [[nodiscard]] SURI_FN Extents<rank> extents() const noexcept { return handle_.extents; }
  [[nodiscard]] SURI_FN Index extent(int dimension) const noexcept { return handle_.extents[dimension]; }

 private:
  friend Access;
  Handle handle_;
};

}  // namespace detail

/// What a kernel gets for the argument `accumulate(grid)`. It adds with `add(y, x, value)` or
/// `(y, x) += value`, and lasts for one call of the kernel's function.
template <class T, int Rank = 1>
class Accumulator : public detail::AccumulatorOf<T, detail::Dimensions<Rank>> {
  using Base = detail::AccumulatorOf<T, detail::Dimensions<Rank>>;

 public:
  SURI_FN SURI_INLINE explicit Accumulator(const typename Base::Handle& handle) : Base{handle} {}
};

}  // namespace suri
