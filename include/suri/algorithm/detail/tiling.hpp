// The tiles of scans and selections. The CPU cuts the same ones where the result's bits depend on them.
#pragma once

#include <suri/algorithm/detail/pack.hpp>
#include <suri/gpu/intrinsics.hpp>

namespace suri::detail {

/// A GPU's tile is as large as static shared memory allows: the larger, the fewer to look back at.
template <int ItemBytes, std::size_t PackedBytes, int MostItems>
struct TileShape {
  static constexpr int item_bytes = ItemBytes;
  static constexpr int threads = item_bytes <= 176 ? 256 : item_bytes <= 512 ? 64 : 32;
  /// How many items a thread reads or writes at once.
  static constexpr int step = pack_length(PackedBytes) * item_bytes <= 176 ? pack_length(PackedBytes) : 1;
  /// An odd number of steps for each thread avoids bank conflicts.
  static constexpr int steps = (suri::clamp(suri::min(176 / item_bytes, MostItems) / step, 1, 11) - 1) | 1;
  static constexpr int items = step * steps;
  static constexpr int size = threads * items;
};

/// A tile passes through shared memory, between coalesced accesses and each thread's own run of items.
/// Each `Job` has its own stage, since `nvcc -G` counts one that two kernels use against other kernels too.
template <class Job, class In, class Out, int MostItems>
struct Tiling {
  /// Results take the place of items of their size.
  static constexpr bool is_in_place = sizeof(In) == sizeof(Out);
  static constexpr int item_bytes = is_in_place ? sizeof(In) : sizeof(In) + sizeof(Out);
  using Shape = TileShape<item_bytes, sizeof(In), MostItems>;
  static constexpr int threads = Shape::threads;
  static constexpr int step = Shape::step;
  static constexpr int items = Shape::items;
  static constexpr int size = Shape::size;

#if SURI_DEVICE_COMPILER
  SURI_DEVICE static In* inputs() { return reinterpret_cast<In*>(stage()); }
  SURI_DEVICE static Out* outputs() {
    return reinterpret_cast<Out*>(stage() + (is_in_place ? 0 : size * sizeof(In) / 16));
  }
  SURI_DEVICE static int own_first() { return static_cast<int>(gpu::thread_index()) * items; }

  SURI_DEVICE static void load(const In* from, int count) {
    detail::copy_with_block<Towards::shared, threads, size * sizeof(In)>(from, inputs(),
                                                                         count * int{sizeof(In)});
    gpu::ThreadBlock::barrier();
  }

  SURI_DEVICE static void store(Out* to, int count) {
    gpu::ThreadBlock::barrier();
    detail::copy_with_block<Towards::global, threads, size * sizeof(Out)>(outputs(), to,
                                                                          count * int{sizeof(Out)});
  }

 private:
  struct alignas(suri::max(alignof(In), suri::max(alignof(Out), alignof(Word<16>)))) Stage {
    Word<16> words[size * item_bytes / 16];
  };
  SURI_DEVICE static Word<16>* stage() { return gpu::ThreadBlock::shared<Stage, Tiling>().words; }
#endif
};

/// How many blocks should fit a multiprocessor, which bounds the registers of each.
template <class T>
inline constexpr int resident_tiles = sizeof(T) <= 8    ? 5
                                      : sizeof(T) <= 32 ? 3
                                                        : 1;

}  // namespace suri::detail
