// Stable sorts of contiguous elements, in place. Without a comparison, floats go in this order on
// every backend: NaNs with the sign bit, -inf, the numbers with -0 and +0 as equals, +inf, other NaNs.
#pragma once

#include <suri/algorithm/detail/merge_sort.hpp>
#include <suri/algorithm/detail/source.hpp>
#include <suri/cpu/sort.hpp>
#include <suri/gpu/sort.hpp>

namespace suri {
namespace detail {

inline constexpr std::size_t max_key_bytes = 32768;

struct Ascending {
  template <class T>
    requires requires(const T& key) { static_cast<bool>(key < key); }
  SURI_FN bool operator()(const T& a, const T& b) const {
    if constexpr (Same<T, float> || Same<T, double>) {
      return rank<std::conditional_t<Same<T, float>, std::int32_t, std::int64_t>>(a) <
             rank<std::conditional_t<Same<T, float>, std::int32_t, std::int64_t>>(b);
    } else if constexpr (is_float16<T>) {
      return rank<std::int16_t>(a) < rank<std::int16_t>(b);
    } else {
      return a < b;
    }
  }

  /// Turns sign and magnitude into a signed integer, which makes the zeros equal.
  template <class Bits, class T>
  SURI_FN static Bits rank(const T& value) {
    const auto bits = suri::bit_cast<Bits>(value);
    const auto magnitude =
        static_cast<Bits>(static_cast<std::uint64_t>(bits) & ~(std::uint64_t{1} << (8 * sizeof(Bits) - 1)));
    return bits < 0 ? static_cast<Bits>(-magnitude) : bits;
  }
};

template <class TApi, class Key, class Value, class Less>
void sort_on_cpu(Operation& operation, Key* keys, Value* values, Index size, const Less& less) {
  if constexpr (std::is_void_v<Value>) {
    Key* spare = detail::scratch_for<Key>(operation, size);
    operation.begin();
    detail::enqueue_loop<TApi>(operation, 1, 1, [=](Index, Index) {
      cpu::stable_sort(keys, spare, static_cast<std::size_t>(size), less);
    });
  } else {
    struct Pair {
      Key key;
      Value value;
    };
    Pair* pairs = detail::scratch_for<Pair>(operation, 2 * size);
    operation.begin();
    detail::enqueue_loop<TApi>(operation, size, grain_for(size), [=](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) pairs[i] = {keys[i], values[i]};
    });
    detail::enqueue_loop<TApi>(operation, 1, 1, [=](Index, Index) {
      cpu::stable_sort(pairs, pairs + size, static_cast<std::size_t>(size),
                       [&](const Pair& a, const Pair& b) { return less(a.key, b.key); });
    });
    detail::enqueue_loop<TApi>(operation, size, grain_for(size), [=](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) {
        keys[i] = pairs[i].key;
        values[i] = pairs[i].value;
      }
    });
  }
}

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

template <class T>
T* spare_for(Operation& operation, [[maybe_unused]] Index count) {
  if constexpr (std::is_void_v<T>) {
    return nullptr;
  } else {
    return detail::scratch_for<T>(operation, count);
  }
}

template <int MostKeys, class Key, class Value>
SURI_KERNEL(gpu::tile_sort_threads)
tile_sort_kernel(const GridOrigin origin, Key* keys, Value* values, const int size) {
  await_predecessor(origin);
  gpu::sort_in_block<MostKeys>(keys, values, size);
}

template <class TApi, class Key, class Value, class Less>
void sort_by_merging(Operation& operation, Key* keys, Value* values, Index size, const Less& less) {
  const SortArrays<Key, Value> spare{detail::spare_for<Key>(operation, size),
                                     detail::spare_for<Value>(operation, size)};
  const Index tiles = suri::divide_up(size, MergePass<Key, Value, Less>::tile_size);
  const Splits splits{scratch_for<Index>(operation, tiles), scratch_for<bool>(operation, 1),
                      static_cast<unsigned*>(operation.scratch(sizeof(unsigned), Scratch::zeroed))};
  operation.begin();
  detail::merge_sort({keys, values}, spare, splits, size, less, [&](const auto& grid, const auto& pass) {
    detail::enqueue_blocks<TApi>(operation, grid, detail::bind(pass));
  });
}

template <class TApi, class Key, class Value>
void sort_by_radix(Operation& operation, Key* key_data, Value* value_data, Index size) {
  constexpr Index tile = gpu::sort_tile<Key, Value>;
  if constexpr (tile > 0) {
    if (size <= tile) {
      operation.begin();
      const auto kernel =
          size <= tile / 4 ? tile_sort_kernel<tile / 4, Key, Value> : tile_sort_kernel<tile, Key, Value>;
      return detail::enqueue_kernel<TApi>(operation, kernel, {{1, 1, 1}, {gpu::tile_sort_threads, 1, 1}},
                                          Overlap::in_graphs, key_data, value_data, static_cast<int>(size));
    }
  }
  const auto stream = typename TApi::NativeStream(operation.stream().native);
  const auto buffers_of = [&]<class T>(T* data) {
    if constexpr (std::is_void_v<T>) {
      return gpu::SortBuffers<gpu::KeysOnly>{};
    } else {
      return gpu::SortBuffers<T>{data, detail::scratch_for<T>(operation, size), data};
    }
  };
  auto keys = buffers_of(key_data);
  auto values = buffers_of(value_data);
  std::size_t bytes = 0;
  // The vendors' libraries would take an error that other code left behind for their own.
  TApi::clear_last_error();
  SURI_CHECK(gpu::radix_sort(nullptr, bytes, keys, values, size, stream));
  void* scratch = operation.scratch(bytes, Scratch::device);
  operation.begin();
  SURI_CHECK(gpu::radix_sort(scratch, bytes, keys, values, size, stream));
  const auto bring_back = [&](const auto& buffers) {
    if (buffers.sorted != buffers.data)
      SURI_CHECK(TApi::copy(stream, buffers.sorted, buffers.data, size * sizeof *buffers.data));
  };
  bring_back(keys);
  bring_back(values);
}

#endif

template <class TApi, class Key, class Value, class Less>
void run_sort(Operation& operation, Key* keys, Value* values, Index size, const Less& less) {
  constexpr bool compares = std::is_invocable_r_v<bool, const Less&, const Key&, const Key&>;
  static_assert(compares || Same<Less, Ascending>, "a sort's comparison takes two keys, and returns a bool");
  static_assert(compares || !Same<Less, Ascending>,
                "these keys have no operator<: give the sort a comparison");
  static_assert(sizeof(Key) <= max_key_bytes,
                "a sort's keys have up to 32 KiB: sort their indices, with sort_by_key");
  if constexpr (compares && sizeof(Key) <= max_key_bytes && can_launch<TApi, Less>()) {
    if (size < 2) return;
    operation.runs(detail::bind(less).parts().list);
    if constexpr (TApi::is_gpu) {
#if SURI_DEVICE_COMPILER
      if constexpr (Same<Less, Ascending> && std::is_arithmetic_v<Key> && sizeof(Key) <= 8) {
        detail::sort_by_radix<TApi>(operation, keys, detail::as_plain(values), size);
      } else {
        detail::sort_by_merging<TApi>(operation, keys, values, size, less);
      }
#endif
    } else {
      detail::sort_on_cpu<TApi>(operation, keys, values, size, less);
    }
  }
}

}  // namespace detail

template <RuntimeApi TApi, detail::Output Keys, std::copy_constructible Less = detail::Ascending>
void sort(const StreamBase<TApi>& stream, Keys&& keys, const Less& less = {}, Site site = Site::here()) {
  using detail::Access;
  detail::Operation operation{Access::handle(stream), "sort", site};
  const auto flat = keys.view().flat();
  operation.uses(Access::handle(flat));
  detail::run_sort<TApi>(operation, flat.data(), static_cast<void*>(nullptr), flat.size(), less);
}

/// Moves each value as its key moves.
template <RuntimeApi TApi, detail::Output Keys, detail::Output Values,
          std::copy_constructible Less = detail::Ascending>
void sort_by_key(const StreamBase<TApi>& stream, Keys&& keys, Values&& values, const Less& less = {},
                 Site site = Site::here()) {
  using detail::Access;
  detail::Operation operation{Access::handle(stream), "sort_by_key", site};
  const auto flat_keys = keys.view().flat();
  const auto flat_values = values.view().flat();
  detail::require_same_shape(Access::handle(flat_keys), Access::handle(flat_values));
  detail::require_apart(Access::handle(flat_keys), Access::handle(flat_values), false);
  operation.uses(Access::handle(flat_keys));
  operation.uses(Access::handle(flat_values));
  detail::run_sort<TApi>(operation, flat_keys.data(), flat_values.data(), flat_keys.size(), less);
}

}  // namespace suri
