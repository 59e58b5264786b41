#pragma once

#include <suri/kernel/detail/loop_order.hpp>
#include <suri/kernel/submission.hpp>

namespace suri::detail {

inline constexpr int for_each_threads = 256;

/// What a loop is compiled for. A compact one has few copies of the body, for an order that is seldom
/// taken.
template <class O, bool MayTile, bool IsCompact>
struct LoopCode {
  static constexpr int threads = O::thread_count > 0 ? O::thread_count : for_each_threads;
  /// 0 leaves it to the size.
  static constexpr int unroll = O::unroll_count;
  static constexpr bool may_tile = MayTile;
  static constexpr bool is_compact = IsCompact;
};

template <class Nest, class Call, class Code>
struct ForEach {
  template <class TApi>
  void enqueue_on_cpu(Enqueuer<TApi>& enqueuer) const;
  template <class TApi>
  void enqueue_on_gpu(Enqueuer<TApi>& enqueuer) const;

  Nest nest;
  const Call& call;
  /// In the caller's order, or null.
  const Box::Indices* tile;
};

}  // namespace suri::detail
