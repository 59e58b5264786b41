// A reduction is one launch: each block leaves the total of its values, and those are combined. All of it
// follows the order of pairwise.hpp, so the bits depend on the values alone.
#pragma once

#include <bit>
#include <suri/algorithm/detail/source.hpp>
#include <suri/algorithm/future.hpp>
#include <suri/kernel/detail/warp.hpp>

namespace suri::detail {

template <class T>
struct Start {
  SURI_CALLS_ANY
  template <class Op>
  SURI_FN SURI_INLINE T before(const T& total, const Op& op) const {
    return detail::with_one_nan<Op>(is_identity ? total : static_cast<T>(op(init.value, total)));
  }

  Slot<T> init;
  /// If so, it is the result of an empty reduction, and is left out of any other.
  bool is_identity;
};

template <class Source, class T, class Op, class Sink>
struct Reduction {
  using Value = T;
  using Run = RunTotal<Op, typename Source::Value, T>;

  template <class TApi>
  void enqueue_on_cpu(Enqueuer<TApi>& enqueuer) const;
  template <class TApi>
  void enqueue_on_gpu(Enqueuer<TApi>& enqueuer) const;

  Source source;
  Op op;
  Start<T> start;
  Sink sink;
};

/// A future's place for a GPU reduction. If there are few blocks, each writes its total here and the host
/// combines them, which saves the round trip through the last block.
template <class T, class Op>
struct PartialResults {
  static constexpr int most_parts = 32;

  SURI_FN void post(const T& value) { parts[0].post(value); }

  bool read(Slot<T>& value) {
    if (count == 0) return parts[0].read(value);
    PairwiseTotal<T> sum;
    for (int i = 0; i < count; ++i) {
      if (!parts[i].read(value)) return false;
      sum.add(value.value, Op{});
    }
    value.value = start.before(sum.total(Op{}), Op{});
    return true;
  }

  ResultSlot<T> parts[most_parts];
  /// 0 if the kernel posts the whole result.
  int count;
  Start<T> start;
};

template <class TApi, class Result, class T, class Op>
using ReducePlace =
    std::conditional_t<TApi::is_gpu && SuppliedOperator<Op> && std::is_arithmetic_v<T> && Same<Result, T>,
                       PartialResults<T, Op>, ResultSlot<Result>>;

inline Index bit_ceil(Index count) {
  return static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(count)));
}

}  // namespace suri::detail
