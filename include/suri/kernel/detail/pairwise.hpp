// The one order in which reductions and scans combine values, as a single thread follows it.
//
// Values 0 and 1 are combined, and 2 and 3, and so on, and then those results in the same way. A value
// with no partner moves up as it is. Any aligned group of 2^k values is thus a subtree, so backends may
// share out the work in groups of whatever power of two suits them.
#pragma once

#include <suri/kernel/detail/slot.hpp>
#include <suri/kernel/operators.hpp>

namespace suri::detail {

/// The total of `at(first)` to `at(first + Count - 1)`, unrolled. `Count` is a power of two.
SURI_CALLS_ANY
template <int Count, class T, class Op, class F>
SURI_FN SURI_INLINE T fold_unrolled(const Op& op, const F& at, int first = 0) {
  if constexpr (Count == 1) {
    return static_cast<T>(at(first));
  } else {
    const T left = detail::fold_unrolled<Count / 2, T>(op, at, first);
    return static_cast<T>(op(left, detail::fold_unrolled<Count / 2, T>(op, at, first + Count / 2)));
  }
}

/// The same without the values from number `end` on. There must be one before it.
SURI_CALLS_ANY
template <int Count, class T, class Op, class F>
SURI_FN SURI_INLINE T fold_unrolled_until(int end, const Op& op, const F& at, int first = 0) {
  if constexpr (Count == 1) {
    return static_cast<T>(at(first));
  } else {
    const T left = detail::fold_unrolled_until<Count / 2, T>(end, op, at, first);
    if (first + Count / 2 >= end) return left;
    return static_cast<T>(
        op(left, detail::fold_unrolled_until<Count / 2, T>(end, op, at, first + Count / 2)));
  }
}

/// Whether the host's compiler could fuse an addition with the product that made its operand, which would
/// change bits. Values that pass through `keep_unfused` are safe from that.
#if defined(__FP_FAST_FMAF) || defined(__FMA__) || defined(__ARM_FEATURE_FMA)
constexpr bool host_may_fuse = true;
#else
constexpr bool host_may_fuse = false;
#endif

template <class Values>
SURI_INLINE void keep_unfused(Values& values) {
  asm("" : "+m"(values));
}

/// The same for one value, at no cost where nothing is fused.
SURI_CALLS_ANY
template <class T>
SURI_FN SURI_INLINE T unfused(T value) {
#if !SURI_DEVICE_PASS
  if constexpr (host_may_fuse && !std::is_integral_v<T>) detail::keep_unfused(value);
#endif
  return value;
}

/// Replaces each value by the total up to it: Sklansky's scan.
template <class T, class Op>
SURI_INLINE void scan_pairwise(Slot<T>* values, int count, const Op& op) {
  if constexpr (OrderFree<Op, T>) {
    for (int i = 1; i < count; ++i) values[i].value = op(values[i - 1].value, values[i].value);
  } else {
    const auto join_halves = [&](int half) {
      for (int first = half; first < count; first += 2 * half) {
        const T before = values[first - 1].value;
        const int length = suri::min(half, count - first);
        for (int i = first; i < first + length; ++i)
          values[i].value = static_cast<T>(op(before, values[i].value));
      }
    };
    // Loops of a known length are much the faster where they are short.
    join_halves(1);
    join_halves(2);
    join_halves(4);
    for (int half = 8; half < count; half *= 2) join_halves(half);
  }
}

/// The total of values that arrive one by one.
template <class T, std::size_t CountBits = 48>
class PairwiseTotal {
 public:
  SURI_CALLS_ANY
  template <class Op>
  SURI_FN void add(T value, const Op& op) {
    int level = 0;
    for (; (count_ >> level & 1) != 0; ++level) value = static_cast<T>(op(subtrees_[level].value, value));
    subtrees_[level].value = value;
    ++count_;
  }

  /// There must be a value.
  SURI_CALLS_ANY
  template <class Op>
  [[nodiscard]] SURI_FN T total(const Op& op) const {
    // GCC cannot always see that there is, and would warn.
    if (count_ == 0) return zeroed_slot<T>().value;
    T sum = subtrees_[suri::countr_zero(count_)].value;
    for (std::uint64_t left = count_ & (count_ - 1); left != 0; left &= left - 1)
      sum = static_cast<T>(op(subtrees_[suri::countr_zero(left)].value, sum));
    return sum;
  }

 private:
  std::uint64_t count_ = 0;
  /// One for each bit that is set in the count.
  Slot<T> subtrees_[CountBits];
};

/// The total of a stream of values. They gather in a group, which is then combined with vector
/// instructions.
template <class T, class Op>
class GroupedTotal {
 public:
  explicit GroupedTotal(const Op& op) : op_{op} {}

  /// Adds `at(0)` to `at(count - 1)`, and calls `prefetch(i)` for every `Line` values.
  template <int Line, class F, class Prefetch>
  SURI_INLINE void add(Index count, const F& at, const Prefetch& prefetch) {
    for (Index done = 0; done < count;) {
      const auto length = static_cast<int>(suri::min<Index>(count - done, group_size - filled_));
      T* const to = values() + filled_;
      for (int i = 0; i < length; i += Line) prefetch(done + i);
      SURI_INDEPENDENT_LOOP
      for (int i = 0; i < length; ++i) to[i] = static_cast<T>(at(done + i));
      done += length;
      filled_ += length;
      if (filled_ == group_size) fold_group(group_size);
    }
  }

  /// There must be a value. Nothing may be added afterwards.
  SURI_INLINE T finish() {
    if (filled_ > 0) fold_group(filled_);
    return groups_.total(op_);
  }

 private:
  static constexpr int group_size = sizeof(T) <= 8 ? 512 : sizeof(T) <= 64 ? 64 : 16;

  T* values() { return &values_.value[0]; }

  SURI_INLINE void fold_group(int count) {
    detail::keep_unfused(values_);
    T* from = values();
    T* to = from + group_size;
    for (; count > 1; count = (count + 1) / 2) {
      const Index pairs = count / 2;
      SURI_INDEPENDENT_LOOP
      for (Index i = 0; i < pairs; ++i) to[i] = static_cast<T>(op_(from[2 * i], from[2 * i + 1]));
      if (count % 2 != 0) to[count / 2] = from[count - 1];
      T* const used = from;
      from = to;
      to = used;
    }
    groups_.add(from[0], op_);
    filled_ = 0;
  }

  const Op& op_;
  int filled_ = 0;
  /// A group, and room for its first totals.
  alignas(64) alignas(T) Slot<T[group_size + group_size / 2]> values_;
  PairwiseTotal<T> groups_;
};

/// Combines `at(0)` to `at(count - 1)` from left to right, with `count` at least 1.
template <class T, class Op, class F>
SURI_INLINE T fold_serially(Index count, const Op& op, const F& at) {
  T total = static_cast<T>(at(0));
  for (Index i = 1; i < count; ++i) total = static_cast<T>(op(total, static_cast<T>(at(i))));
  return total;
}

/// The same values' total in the pairwise order.
template <class T, class Op, class F>
SURI_INLINE T total_in_order(Index count, const Op& op, const F& at) {
  if constexpr (OrderFree<Op, T>) {
    return detail::fold_serially<T>(count, op, at);
  } else {
    GroupedTotal<T, Op> total{op};
    total.template add<512>(count, at, [](Index /*i*/) {});
    return total.finish();
  }
}

}  // namespace suri::detail
