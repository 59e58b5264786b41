// Moves the keys or the values of a sort, whose size is known only at run time.
#pragma once

#include <cstring>
#include <utility>

#include "backends/cpu/splitters.hpp"

namespace suri::cpu {

/// Calls `use(bytes)` with a constant for the common sizes, so that a memcpy of that size is one move.
template <class F>
SURI_INLINE void with_known_size(std::size_t bytes, const F& use) {
  switch (bytes) {
    case 0:
      return;
    case 1:
      return use(std::integral_constant<std::size_t, 1>{});
    case 2:
      return use(std::integral_constant<std::size_t, 2>{});
    case 4:
      return use(std::integral_constant<std::size_t, 4>{});
    case 8:
      return use(std::integral_constant<std::size_t, 8>{});
    case 16:
      return use(std::integral_constant<std::size_t, 16>{});
    default:
      return use(bytes);
  }
}

/// The keys or the values, and as much room again.
struct SortColumn {
  [[nodiscard]] std::size_t at(Index i) const { return static_cast<std::size_t>(i) * bytes; }

  void save(Index begin, Index end) const {
    if (bytes > 0) std::memcpy(spare + at(begin), data + at(begin), at(end - begin));
  }
  void restore(Index begin, Index end) const {
    if (bytes > 0) std::memcpy(data + at(begin), spare + at(begin), at(end - begin));
  }

  /// Copies each element to the next of its bucket's places in `spare`.
  void scatter(Index begin, Index end, const std::uint8_t* buckets, const BucketCounts& firsts) const {
    with_known_size(bytes, [=, &firsts, from = data, to = spare](auto size) {
      BucketCounts places = firsts;
      const auto move = [&](Index i, Index place, std::size_t count) {
        std::byte* const target = to + static_cast<std::size_t>(place) * size;
        // The hardware follows too few streams.
        __builtin_prefetch(target + 64, 1);
        std::memcpy(target, from + static_cast<std::size_t>(i) * size, count * size);
      };
      constexpr int batch = BucketBatch::size;
      Index i = begin;
      for (; i + batch <= end; i += batch) {
        const BucketBatch eight{buckets + i};
        if (eight.are_equal()) {
          move(i, std::exchange(places[eight[0]], places[eight[0]] + batch), batch);
          continue;
        }
        Index taken[batch];
        SURI_UNROLL_BY(8)
        for (int k = 0; k < batch; ++k) taken[k] = places[eight[k]]++;
        SURI_UNROLL_BY(8)
        for (int k = 0; k < batch; ++k) move(i + k, taken[k], 1);
      }
      for (; i < end; ++i) move(i, places[buckets[i]]++, 1);
    });
  }

  /// Fills `count` elements from `begin` on: the i-th with the `origin(i)`-th of the same range in `spare`.
  template <class F>
  void gather(Index begin, Index count, const F& origin) const {
    with_known_size(bytes, [&, from = spare + at(begin), to = data + at(begin)](auto size) {
      for (Index i = 0; i < count; ++i)
        std::memcpy(to + static_cast<std::size_t>(i) * size, from + origin(i) * size, size);
    });
  }

  std::byte* data;
  std::byte* spare;
  std::size_t bytes;
};

}  // namespace suri::cpu
