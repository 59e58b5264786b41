// A reduction is one launch: each block leaves its total, and those are combined in a fixed order. How
// values fall to blocks depends on their shape and address alone, so the bits never vary.
#pragma once

#include <suri/algorithm/detail/source.hpp>
#include <suri/algorithm/future.hpp>
#include <suri/kernel/detail/warp.hpp>

namespace suri::detail {

template <class Source, class T, class Op, class Sink>
struct Reduction {
  using Value = T;
  using Carry = Carried<Op, T>;
  using Run = RunTotal<Op, typename Source::Value, T>;

  Source source;
  Op op;
  T init;
  Sink sink;
};

/// For a future of a GPU's few blocks: each posts its total to the host, which saves the trip to the
/// last block. The host adds them in the order that a warp would.
template <class T, class Op>
struct DeliveryInParts {
  static constexpr int most_parts = min_warp_size;

  SURI_FN void post(const T& value) { parts[0].post(value); }

  bool read(Slot<T>& value) {
    if (count == 0) return parts[0].read(value);
    Carried<Op, T> totals[most_parts];
    for (int i = 0; i < count; ++i) {
      if (!parts[i].read(value)) return false;
      totals[i] = value.value;
    }
    for (int by = 1; by < count; by *= 2) {
      for (int i = count - 1; i >= by; i -= 2 * by) totals[i] = Op{}(totals[i - by], totals[i]);
    }
    value.value = static_cast<T>(Op{}(Carried<Op, T>(init), totals[count - 1]));
    return true;
  }

  Delivery<T> parts[most_parts];
  /// 0 if the kernel posts the whole result.
  int count;
  T init;
};

template <class TApi, class T, class Op>
using ReduceDelivery = std::conditional_t<TApi::is_gpu && BuiltIn<Op> && std::is_arithmetic_v<T>,
                                          DeliveryInParts<T, Op>, Delivery<T>>;

}  // namespace suri::detail
