#pragma once

#include <cmath>
#include <cstdint>
#include <suri/suri.hpp>

#include "support/compare.hpp"

namespace bench::sweep {

using Value = std::uint32_t;
using suri::View;

/// Places are below this.
inline constexpr Index cell_count = 10'007;
inline constexpr Index mean_row_length = 27;

/// What the calls of one size work on. All are the first elements of larger buffers.
struct Operands {
  /// The matrix that is nearest to a square, and has no more elements than `values`.
  template <class Layout = suri::RowMajor, class T>
  [[nodiscard]] static View<T, 2, Layout> matrix(View<T> values) {
    const auto rows = static_cast<Index>(std::sqrt(values.size()));
    return {values.data(), {rows, values.size() / rows}, values.kind()};
  }

  suri::StreamRef<> stream;
  Index size;
  /// Random bits.
  View<const Value> in;
  View<Value> out;
  View<Value> second_out;
  /// Random, below `cell_count`.
  View<const int> places;
  /// Rows of 1 to twice the mean length.
  View<const int> offsets;
  /// `cell_count` + 1 elements.
  View<Value> cells;
  /// One element, for results and counts.
  View<Index> result;
};

/// Owns the operands of all sizes up to `most`.
class OperandStore {
 public:
  explicit OperandStore(Index most);

  [[nodiscard]] Index most() const { return in_.size(); }
  Operands first(Index size);

 private:
  suri::Stream<> stream_;
  suri::Buffer<Value> in_;
  suri::Buffer<Value> out_;
  suri::Buffer<Value> second_out_;
  suri::Buffer<int> places_;
  suri::Buffer<int> offsets_;
  suri::Buffer<Value> cells_;
  suri::Buffer<Index> result_;
};

}  // namespace bench::sweep
