// The elements of arrays as the items of a scatter.
#pragma once

#include <suri/algorithm/detail/pack.hpp>
#include <suri/algorithm/detail/scatter.hpp>

namespace suri::detail {

/// The elements of two arrays, side by side.
template <class Key, class Value, bool IsLight = true>
struct PairItems {
  static constexpr bool is_light = IsLight;
  static constexpr bool has_few_cells = false;
  /// Fewer threads have fewer private sums to flush, but a heavy function needs them all.
  static constexpr int per_thread = IsLight ? 2 : 1;

  [[nodiscard]] Index count() const { return size; }

  template <class Visit>
  void on_host(Index begin, Index end, const Visit& visit) const {
    SURI_UNROLL_BY(2)
    for (Index i = begin; i < end; ++i) visit(i, keys[i], values[i]);
  }

#if SURI_DEVICE_COMPILER
  /// Adjacent lanes take adjacent items, whose cells are often adjacent or the same.
  template <class Visit>
  SURI_DEVICE void on_device(Index thread, Index threads, const Visit& visit) const {
    constexpr int batch = 4;
    Index i = thread;
    for (; i + (batch - 1) * threads < size; i += batch * threads) {
      Pack<Key, batch> own_keys;
      Pack<Value, batch> own_values;
      SURI_UNROLL
      for (int k = 0; k < batch; ++k) {
        own_keys[k] = keys[i + k * threads];
        own_values[k] = values[i + k * threads];
      }
      SURI_UNROLL
      for (int k = 0; k < batch; ++k) visit(i + k * threads, own_keys[k], own_values[k]);
    }
    SURI_NO_UNROLL
    for (; i < size; i += threads) visit(i, keys[i], values[i]);
  }
#endif

  const Key* keys;
  const Value* values;
  Index size;
};

/// The elements of one array, whose positions do not matter.
template <class T, bool IsLight, bool HasFewCells = false>
struct SampleItems {
  static constexpr bool is_light = IsLight;
  static constexpr bool has_few_cells = HasFewCells;
  static constexpr int per_thread = pack_length(sizeof(T));

  SampleItems(const T* samples, Index sample_count)
      : data{samples},
        size{sample_count},
        head{suri::min<Index>(detail::unaligned_head<per_thread>(samples), size)} {
    if (detail::is_aligned(data + head, Pack<T, per_thread>::word_bytes)) packs = (size - head) / per_thread;
  }

  [[nodiscard]] Index count() const { return size; }

  template <class Visit>
  void on_host(Index begin, Index end, const Visit& visit) const {
    SURI_UNROLL_BY(2)
    for (Index i = begin; i < end; ++i) visit(0, data[i]);
  }

#if SURI_DEVICE_COMPILER
  template <class Visit>
  SURI_DEVICE void on_device(Index thread, Index threads, const Visit& visit) const {
    const auto visit_pack = [&](const auto& samples) {
      SURI_UNROLL
      for (int k = 0; k < per_thread; ++k) visit(0, samples[k]);
    };
    const Index packed = packs * per_thread;
    const Index step = threads * per_thread;
    const T* const end = data + head + packed;
    const T* at = data + head + thread * per_thread;
    // Two loads in flight are enough for the memory's full rate.
    SURI_NO_UNROLL
    for (; at + step < end; at += 2 * step) {
      const auto first = detail::load_aligned<per_thread>(at);
      const auto second = detail::load_aligned<per_thread>(at + step);
      visit_pack(first);
      visit_pack(second);
    }
    if (at < end) visit_pack(detail::load_aligned<per_thread>(at));
    SURI_NO_UNROLL
    for (Index i = thread; i < size - packed; i += threads) visit(0, data[i < head ? i : i + packed]);
  }
#endif

  const T* data;
  Index size;
  /// The elements before the first aligned pack.
  Index head;
  Index packs = 0;
};

/// Whether values can be added to cells of type T, with no fraction or imaginary part dropped.
template <class Value, class T>
constexpr bool can_add() {
  constexpr bool converts =
      std::is_convertible_v<Value, Addend<T>> && (!Integer<T> || std::is_integral_v<Value>);
  static_assert(converts || !Summable<T>,
                "the values must convert to the output's type, and be integers if that is one");
  return detail::can_sum<T>() && converts;
}

template <class T, class Value>
SURI_FN SURI_INLINE Addend<T> to_addend(const Value& value) {
  if constexpr (ComplexLike<T> && ComplexLike<Value>) {
    return detail::complex_cast<T>(value);
  } else {
    return static_cast<Addend<T>>(static_cast<RealPart<Addend<T>>>(value));  // NOLINT(*-signed-char-misuse)
  }
}

}  // namespace suri::detail
