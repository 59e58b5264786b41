// Stable sorts in place, into the order of the indices.
#pragma once

#include <functional>
#include <suri/algorithm/detail/merge_sort.hpp>
#include <suri/algorithm/detail/number_sort_on_cpu.hpp>
#include <suri/algorithm/detail/resident_launch.hpp>
#include <suri/algorithm/detail/source.hpp>
#include <suri/cpu/sort.hpp>
#include <suri/gpu/sort.hpp>

namespace suri {
namespace detail {

inline constexpr std::size_t max_key_bytes = 32768;

template <class Less, class... Standard>
concept OneOf = (... || Same<Less, Standard>);

/// The comparison that a sort uses for a call's argument. On numbers the standard ones become suri's own
/// orders, which a radix sort can give and which have a place for NaNs.
template <class Key, class Less>
decltype(auto) order_for([[maybe_unused]] const Less& less) {
  if constexpr (NumberKey<Key> && OneOf<Less, std::less<>, std::less<Key>, std::ranges::less>) {
    return Ascending{};
  } else if constexpr (NumberKey<Key> &&
                       OneOf<Less, std::greater<>, std::greater<Key>, std::ranges::greater>) {
    return Descending{};
  } else {
    return detail::operator_or<Ascending>(less);
  }
}

template <class TApi, class Key, class Less>
constexpr bool can_sort() {
  static_assert(sizeof(Key) <= max_key_bytes,
                "a sort's keys have up to 32 KiB: sort their indices, with sort_by_key");
  return sizeof(Key) <= max_key_bytes && detail::can_compare<Key, Less>() && detail::can_launch<TApi, Less>();
}

template <class Keys, class Values>
void require_values_for(const Keys& keys, const Values& values) {
  detail::require_same_shape(Access::handle(detail::memory_of(keys)),
                             Access::handle(detail::memory_of(values)));
  detail::require_apart(Access::handle(keys), Access::handle(values), false);
}

template <class Key, class Value>
struct KeyAndValue {
  Key key;
  Value value;
};

template <class TApi, class T, class Less>
void merge_sort_on_cpu(Enqueuer<TApi>& enqueuer, T* data, T* spare, Index size, const Less& less) {
  const Index threads = enqueuer.operation().device().compute_units;
  const Index most_parts = suri::clamp<Index>(size / 256, 1, size <= Index{1} << 16 ? threads : 8 * threads);
  const int depth = 63 - suri::countl_zero(static_cast<std::uint64_t>(most_parts));
  detail::enqueue_loop(enqueuer, Index{1} << depth, 1, [=](Index part, Index end) {
    for (; part < end; ++part) cpu::sort_part(data, spare, size, depth, part, less);
  });
  if (depth == 0) return;
  detail::enqueue_loop(enqueuer, 1, 1, [=](Index, Index) {
    cpu::stable_sort(data, spare, static_cast<std::size_t>(size), less, depth);
  });
}

template <class TApi, class Key, class Value, class Less>
void sort_on_cpu(Enqueuer<TApi>& enqueuer, Key* keys, Value* values, Index size, const Less& less) {
  if constexpr (SortsAsNumber<Key, Less>) {
    NumberSortLoops{enqueuer, detail::number_arrays<Less>(keys, values, size)}.sort_all();
  } else if constexpr (std::is_void_v<Value>) {
    detail::merge_sort_on_cpu(enqueuer, keys, detail::scratch_for<Key>(enqueuer, size), size, less);
  } else {
    using Pair = KeyAndValue<Key, Value>;
    Pair* pairs = detail::scratch_for<Pair>(enqueuer, 2 * size);
    detail::enqueue_loop(enqueuer, size, grain_for(size), [=](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) pairs[i] = {keys[i], values[i]};
    });
    detail::merge_sort_on_cpu(enqueuer, pairs, pairs + size, size,
                              [less](const Pair& a, const Pair& b) { return less(a.key, b.key); });
    detail::enqueue_loop(enqueuer, size, grain_for(size), [=](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) {
        keys[i] = pairs[i].key;
        values[i] = pairs[i].value;
      }
    });
  }
}

/// `Value` is void where there are only keys.
template <class Key, class Value, class Less>
struct Sort {
  template <class TApi>
  void enqueue_on_cpu(Enqueuer<TApi>& enqueuer) const {
    if (size > 1) detail::sort_on_cpu(enqueuer, keys, values, size, less);
  }
  template <class TApi>
  void enqueue_on_gpu(Enqueuer<TApi>& enqueuer) const;

  Key* keys;
  Value* values;
  Index size;
  const Less& less;
};

#if SURI_DEVICE_COMPILER

template <std::size_t Bytes, std::size_t Alignment>
struct alignas(Alignment) PlainValue {
  std::conditional_t<Alignment % 4 == 0, std::uint32_t, std::uint8_t>
      parts[Alignment % 4 == 0 ? Bytes / 4 : Bytes];
};

/// The vendors' sorts only move values, but would call their constructors.
template <class T>
auto* as_plain(T* data) {
  if constexpr (std::is_void_v<T> || std::is_scalar_v<T>) {
    return data;
  } else {
    return reinterpret_cast<PlainValue<sizeof(T), alignof(T)>*>(data);
  }
}

template <class Key, class Value, class TApi>
SortArrays<Key, Value> spare_arrays(Enqueuer<TApi>& enqueuer, Index count) {
  SortArrays<Key, Value> spare{detail::scratch_for<Key>(enqueuer, count), nullptr};
  if constexpr (!std::is_void_v<Value>) spare.values = detail::scratch_for<Value>(enqueuer, count);
  return spare;
}

template <gpu::SortOrder Order, int MostKeys, class Key, class Value>
SURI_KERNEL(gpu::tile_sort_threads)
tile_sort_kernel(const GridOrigin origin, Key* keys, Value* values, const int size) {
  wait_for_grid_dependency(origin);
  gpu::sort_in_block<Order, MostKeys>(keys, values, size);
}

template <class TApi, class Key, class Value, class Less>
void sort_by_merging(Enqueuer<TApi>& enqueuer, Key* keys, Value* values, Index size, const Less& less) {
  const auto sort_with = [&]<class Tile>(std::type_identity<Tile> /*tile*/) {
    return MergeSort<Tile, Less>{{keys, values},
                                 detail::spare_arrays<Key, Value>(enqueuer, size),
                                 detail::scratch_for<TileState>(enqueuer, suri::divide_up(size, Tile::size)),
                                 size,
                                 less};
  };
  const ResidentLaunch<TApi> launch{enqueuer};
  if (size < suri::min(least_size_for_long_tiles, most_unprepared_tiles * MergeSortTile<Key, Value>::size)) {
    detail::merge_sort<true>(sort_with(std::type_identity<MergeSortTile<Key, Value>>{}), launch);
  } else {
    detail::merge_sort(sort_with(std::type_identity<LongMergeSortTile<Key, Value>>{}), launch);
  }
}

template <gpu::SortOrder Order, class TApi, class Key, class Value>
void sort_by_radix(Enqueuer<TApi>& enqueuer, Key* key_data, Value* value_data, Index size) {
  constexpr Index tile = gpu::sort_tile<Key, Value>;
  if constexpr (tile > 0) {
    if (size <= tile) {
      const auto kernel = size <= tile / 4 ? tile_sort_kernel<Order, tile / 4, Key, Value>
                                           : tile_sort_kernel<Order, tile, Key, Value>;
      return detail::enqueue_kernel(enqueuer, kernel, detail::linear_grid(1, gpu::tile_sort_threads),
                                    Overlap::in_graphs, key_data, value_data, static_cast<int>(size));
    }
  }
  const auto buffers_of = [&]<class T>(T* data) {
    if constexpr (std::is_void_v<T>) {
      return gpu::SortBuffers<gpu::KeysOnly>{};
    } else {
      return gpu::SortBuffers<T>{data, detail::scratch_for<T>(enqueuer, size), data};
    }
  };
  auto keys = buffers_of(key_data);
  auto values = buffers_of(value_data);
  std::size_t bytes = 0;
  // The vendors' libraries would take an error that other code left behind for their own.
  TApi::clear_last_error();
  // This only asks for the size of the scratch memory, and so must not begin the operation.
  const auto queried = typename TApi::NativeStream(enqueuer.operation().stream().native);
  SURI_CHECK(gpu::radix_sort<Order>(nullptr, bytes, keys, values, size, queried));
  void* scratch = enqueuer.scratch(bytes, Scratch::device);
  const auto stream = enqueuer.stream();
  SURI_CHECK(gpu::radix_sort<Order>(scratch, bytes, keys, values, size, stream));
  const auto copy_back = [&](const auto& buffers) {
    if (buffers.sorted != buffers.data)
      SURI_CHECK(TApi::copy(stream, buffers.sorted, buffers.data, size * sizeof *buffers.data));
  };
  copy_back(keys);
  copy_back(values);
}

template <class Key, class Value, class Less>
template <class TApi>
void Sort<Key, Value, Less>::enqueue_on_gpu(Enqueuer<TApi>& enqueuer) const {
  if (size < 2) return;
  if constexpr (OneOf<Less, Ascending, Descending> && std::is_arithmetic_v<Key> && sizeof(Key) <= 8) {
    constexpr auto order = Same<Less, Ascending> ? gpu::SortOrder::ascending : gpu::SortOrder::descending;
    detail::sort_by_radix<order>(enqueuer, keys, detail::as_plain(values), size);
  } else {
    detail::sort_by_merging(enqueuer, keys, values, size, less);
  }
}

#endif

template <class TApi, class Key, class Value, class Less, class... Views>
void run_sort(const StreamBase<TApi>& stream, const char* name, Site site, Schedule schedule, Key* keys,
              Value* values, Index size, const Less& less, const Views&... views) {
  if constexpr (detail::can_sort<TApi, Key, Less>()) {
    Submission submission{stream, name, site, schedule};
    submission.submit(Sort<Key, Value, Less>{keys, values, size, less}, views...,
                      detail::bind(less).parts().list);
  }
}

}  // namespace detail

template <RuntimeApi TApi, detail::Output Keys, std::copy_constructible Less = detail::Ascending,
          detail::AnyOptions O = detail::NoOptions>
void sort(const StreamBase<TApi>& stream, Keys&& keys, const Less& less = {}, const O& options = {},
          Site site = Site::here()) {
  const auto view = detail::view_of(keys);
  detail::check_operands(stream, "sort", site, [] {}, view);
  detail::Packed packed{stream, view, site};
  const auto flat = packed.flat();
  detail::run_sort(stream, "sort", site, detail::options_among(less, options).run.schedule, flat.data(),
                   static_cast<void*>(nullptr), flat.size(), detail::order_for<detail::ValueOf<Keys>>(less),
                   flat);
  packed.write_back();
}

/// Moves each value as its key moves.
template <RuntimeApi TApi, detail::Output Keys, detail::Output Values,
          std::copy_constructible Less = detail::Ascending, detail::AnyOptions O = detail::NoOptions>
void sort_by_key(const StreamBase<TApi>& stream, Keys&& keys, Values&& values, const Less& less = {},
                 const O& options = {}, Site site = Site::here()) {
  const auto key_view = detail::view_of(keys);
  const auto value_view = detail::view_of(values);
  const auto check = [&] { detail::require_values_for(key_view, value_view); };
  detail::check_operands(stream, "sort_by_key", site, check, key_view, value_view);
  detail::Packed packed_keys{stream, key_view, site};
  detail::Packed packed_values{stream, value_view, site};
  const auto flat_keys = packed_keys.flat();
  const auto flat_values = packed_values.flat();
  detail::run_sort(stream, "sort_by_key", site, detail::options_among(less, options).run.schedule,
                   flat_keys.data(), flat_values.data(), flat_keys.size(),
                   detail::order_for<detail::ValueOf<Keys>>(less), flat_keys, flat_values);
  packed_keys.write_back();
  packed_values.write_back();
}

}  // namespace suri
