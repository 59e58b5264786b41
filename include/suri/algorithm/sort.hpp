// Stable sorts in place, into the order of the indices. Without a comparison, floats go in this order on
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
void sort_on_cpu(Enqueuer<TApi>& enqueuer, Key* keys, Value* values, Index size, const Less& less) {
  if constexpr (std::is_void_v<Value>) {
    Key* spare = detail::scratch_for<Key>(enqueuer, size);
    detail::enqueue_loop(enqueuer, 1, 1, [=](Index, Index) {
      cpu::stable_sort(keys, spare, static_cast<std::size_t>(size), less);
    });
  } else {
    struct Pair {
      Key key;
      Value value;
    };
    Pair* pairs = detail::scratch_for<Pair>(enqueuer, 2 * size);
    detail::enqueue_loop(enqueuer, size, grain_for(size), [=](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) pairs[i] = {keys[i], values[i]};
    });
    detail::enqueue_loop(enqueuer, 1, 1, [=](Index, Index) {
      cpu::stable_sort(pairs, pairs + size, static_cast<std::size_t>(size),
                       [&](const Pair& a, const Pair& b) { return less(a.key, b.key); });
    });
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

template <class T, class TApi>
T* spare_for(Enqueuer<TApi>& enqueuer, [[maybe_unused]] Index count) {
  if constexpr (std::is_void_v<T>) {
    return nullptr;
  } else {
    return detail::scratch_for<T>(enqueuer, count);
  }
}

template <int MostKeys, class Key, class Value>
SURI_KERNEL(gpu::tile_sort_threads)
tile_sort_kernel(const GridOrigin origin, Key* keys, Value* values, const int size) {
  wait_for_grid_dependency(origin);
  gpu::sort_in_block<MostKeys>(keys, values, size);
}

template <class TApi, class Key, class Value, class Less>
void sort_by_merging(Enqueuer<TApi>& enqueuer, Key* keys, Value* values, Index size, const Less& less) {
  const SortArrays<Key, Value> spare{detail::spare_for<Key>(enqueuer, size),
                                     detail::spare_for<Value>(enqueuer, size)};
  const Index tiles = suri::divide_up(size, MergePass<Key, Value, Less>::tile_size);
  const Splits splits{detail::scratch_for<Index>(enqueuer, tiles), detail::scratch_for<bool>(enqueuer, 1),
                      detail::scratch_for<unsigned>(enqueuer, 1, Scratch::zeroed)};
  detail::merge_sort({keys, values}, spare, splits, size, less, [&](const auto& grid, const auto& pass) {
    const auto call = detail::bind(pass);
    BlockLaunch{grid, call}.enqueue_on_gpu(enqueuer);
  });
}

template <class TApi, class Key, class Value>
void sort_by_radix(Enqueuer<TApi>& enqueuer, Key* key_data, Value* value_data, Index size) {
  constexpr Index tile = gpu::sort_tile<Key, Value>;
  if constexpr (tile > 0) {
    if (size <= tile) {
      const auto kernel =
          size <= tile / 4 ? tile_sort_kernel<tile / 4, Key, Value> : tile_sort_kernel<tile, Key, Value>;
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
  SURI_CHECK(gpu::radix_sort(nullptr, bytes, keys, values, size, queried));
  void* scratch = enqueuer.scratch(bytes, Scratch::device);
  const auto stream = enqueuer.stream();
  SURI_CHECK(gpu::radix_sort(scratch, bytes, keys, values, size, stream));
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
  if constexpr (Same<Less, Ascending> && std::is_arithmetic_v<Key> && sizeof(Key) <= 8) {
    detail::sort_by_radix(enqueuer, keys, detail::as_plain(values), size);
  } else {
    detail::sort_by_merging(enqueuer, keys, values, size, less);
  }
}

#endif

template <class TApi, class Key, class Value, class Less, class... Views>
void run_sort(const StreamBase<TApi>& stream, const char* name, Site site, Schedule schedule, Key* keys,
              Value* values, Index size, const Less& less, const Views&... views) {
  constexpr bool compares = std::is_invocable_r_v<bool, const Less&, const Key&, const Key&>;
  static_assert(compares || Same<Less, Ascending>, "a sort's comparison takes two keys, and returns a bool");
  static_assert(compares || !Same<Less, Ascending>,
                "these keys have no operator<: give the sort a comparison");
  static_assert(sizeof(Key) <= max_key_bytes,
                "a sort's keys have up to 32 KiB: sort their indices, with sort_by_key");
  if constexpr (compares && sizeof(Key) <= max_key_bytes && can_launch<TApi, Less>()) {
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
                   static_cast<void*>(nullptr), flat.size(), detail::operator_or<detail::Ascending>(less),
                   flat);
  packed.write_back();
}

/// Moves each value as its key moves.
template <RuntimeApi TApi, detail::Output Keys, detail::Output Values,
          std::copy_constructible Less = detail::Ascending, detail::AnyOptions O = detail::NoOptions>
void sort_by_key(const StreamBase<TApi>& stream, Keys&& keys, Values&& values, const Less& less = {},
                 const O& options = {}, Site site = Site::here()) {
  using detail::Access;
  const auto key_view = detail::view_of(keys);
  const auto value_view = detail::view_of(values);
  const auto check = [&] {
    detail::require_same_shape(Access::handle(detail::memory_of(key_view)),
                               Access::handle(detail::memory_of(value_view)));
    detail::require_apart(Access::handle(key_view), Access::handle(value_view), false);
  };
  detail::check_operands(stream, "sort_by_key", site, check, key_view, value_view);
  detail::Packed packed_keys{stream, key_view, site};
  detail::Packed packed_values{stream, value_view, site};
  const auto flat_keys = packed_keys.flat();
  const auto flat_values = packed_values.flat();
  detail::run_sort(stream, "sort_by_key", site, detail::options_among(less, options).run.schedule,
                   flat_keys.data(), flat_values.data(), flat_keys.size(),
                   detail::operator_or<detail::Ascending>(less), flat_keys, flat_values);
  packed_keys.write_back();
  packed_values.write_back();
}

}  // namespace suri
