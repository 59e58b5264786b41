// A reduction of (index, value) pairs. Ties go to the lesser index, so the order does not matter, and each
// thread can search many elements before it makes one pair.
#pragma once

#include <suri/algorithm/detail/split_index.hpp>
#include <suri/algorithm/reduce.hpp>

namespace suri {

/// What `argmin` and `argmax` give. Of an empty input, `index` is -1 and `value` is zero bytes.
template <class T>
struct Extremum {
  Index index;
  T value;
};

template <class T>
inline constexpr bool is_device_copyable<Extremum<T>> = DeviceCopyable<T>;

namespace detail {

/// An Extremum while the search goes on.
template <class T>
struct Contender {
  SURI_FN operator Extremum<T>() const { return {index, value}; }  // NOLINT(*-explicit-*)

  SplitIndex index;
  T value;
};

}  // namespace detail

template <class T>
inline constexpr bool is_device_copyable<detail::Contender<T>> = DeviceCopyable<T>;

namespace detail {

struct LessThan {
  template <class T>
    requires requires(const T& a, const T& b) { a < b; }
  SURI_FN bool operator()(const T& a, const T& b) const {
    return a < b;
  }
};

enum class Extreme { least, greatest };

/// The reduction's operator.
template <Extreme Wanted, class Less, class Side>
struct FirstExtreme {
  /// A NaN beats any number, unless the comparison itself ranks the two.
  template <class T>
  [[nodiscard]] SURI_FN SURI_INLINE bool beats(const T& a, const T& b) const {
    if constexpr (Same<Less, LessThan> && std::is_floating_point_v<T>) {
      const bool is_no_better = Wanted == Extreme::least ? a >= b : a <= b;
      return !is_no_better && !detail::is_unordered(b);
    } else {
      return is_ahead(a, b) || (detail::is_unordered(a) && !detail::is_unordered(b) && !is_ahead(b, a));
    }
  }

  template <class T>
  SURI_FN SURI_INLINE Contender<T> operator()(const Contender<T>& a, const Contender<T>& b) const {
    const bool is_better = beats(b.value, a.value);
    const bool is_worse = beats(a.value, b.value);
    const bool takes_b = b.index < a.index ? !is_worse : is_better;
    return {takes_b ? b.index : a.index, takes_b ? T(b.value) : T(a.value)};
  }

  SURI_CALLS_ANY
  template <class T>
  [[nodiscard]] SURI_FN SURI_INLINE bool is_ahead(const T& a, const T& b) const {
    return static_cast<bool>(Wanted == Extreme::least ? Side::call(less, a, b) : Side::call(less, b, a));
  }

  Less less;
};

template <Extreme Wanted, class Side>
inline constexpr bool is_built_in<FirstExtreme<Wanted, LessThan, Side>> = true;

/// For a view in any layout: pairs an element with its number.
template <class Positions>
struct NumberedElement;

template <int... D>
struct NumberedElement<std::integer_sequence<int, D...>> {
  template <class View>
  SURI_FN Contender<typename View::value_type> operator()(IndexValue<D>... at, const View& view) const {
    Index number = 0;
    ((number = number * view.extent(D) + at), ...);
    return {number, view(at...)};
  }
};

/// For a CPU and a view with no gaps: searches one chunk of it.
template <class Op>
struct ChunkSearch {
  template <class T>
  Contender<T> operator()(Index chunk, View<const T> view) const {
    const T* const in = view.data();
    Index first = chunk * chunk_size;
    const Index end = suri::min(first + chunk_size, view.size());
    Extremum<T> best{first, in[first]};
    const auto search = [&](Index stop) {
      for (Index i = first; i < stop; ++i) {
        if (op.beats(in[i], best.value)) best = {i, in[i]};
      }
    };
    // Few groups hold a better value, and vector instructions can tell which.
    if constexpr (std::is_arithmetic_v<T>) {
      for (constexpr int group = 256 / sizeof(T); first + group <= end; first += group) {
        for (std::size_t i = 0; i < group; i += 64 / sizeof(T)) detail::prefetch_ahead<8192>(in + first + i);
        int better = 0;
        for (int i = 0; i < group; ++i) better += op.beats(in[first + i], best.value) ? 1 : 0;
        if (better > 0) search(first + group);
      }
    }
    search(end);
    return {best.index, best.value};
  }

  Op op;
  Index chunk_size;
};

#if SURI_DEVICE_COMPILER

/// For a GPU and a view with no gaps. An item is a lane's share of the elements that its warp takes in one
/// step.
template <class Job>
struct ExtremumReader {
  using Source = decltype(Job::source);
  using T = typename Source::Value;
  static constexpr int length = detail::pack_length(sizeof(T));
  static constexpr int packs_in_flight = detail::rounds_for(length * sizeof(T), 4);
  static constexpr int rounds = 1;
  static constexpr int resident_blocks = 4;
  static constexpr Index most_span = reduce_threads;

  /// Long shares make the warp's shuffles rare, but leave few blocks.
  explicit ExtremumReader(const Source& source)
      : share{length * packs_in_flight *
              static_cast<int>(suri::clamp<Index>(source.size / (length * packs_in_flight) >> 17, 1, 32))},
        items{suri::divide_up(source.size, share)},
        are_aligned{source.template are_aligned<length>()} {}

  SURI_DEVICE void load(const Job& job, const GpuWarp& warp, Index first_item, int lanes,
                        Slot<Contender<T>>* values) const {
    if (warp.lane >= lanes) return;
    const Index first = first_item * share;
    const T* const in = job.source.first().data() + first;
    const auto count = static_cast<int>(suri::min<Index>(job.source.size - first, lanes * share));
    const int packs = count / length;
    int best_at = warp.lane * length;
    T best = in[best_at];
    const auto consider = [&](int at, const T& value) {
      const bool wins = job.op.beats(value, best);
      best_at = wins ? at : best_at;
      best = wins ? T(value) : T(best);
    };
    SURI_NO_UNROLL
    for (int pack = warp.lane; pack < packs; pack += packs_in_flight * lanes) {
      Slot<Loaded<T, length>> loaded[static_cast<std::size_t>(packs_in_flight)];
      // A load past the end repeats the lane's first, which cannot win again. That saves all branches.
      const auto at = [&](int k) { return (pack + k * lanes < packs ? pack + k * lanes : pack) * length; };
      if (are_aligned) {
        load_packs<Alignment::of_packs>(in, at, loaded);
      } else {
        load_packs<Alignment::of_elements>(in, at, loaded);
      }
      SURI_UNROLL
      for (int k = 0; k < packs_in_flight; ++k) {
        SURI_UNROLL
        for (int i = 0; i < length; ++i) consider(at(k) + i, loaded[k].value[i]);
      }
    }
    SURI_NO_UNROLL
    for (int at = packs * length + warp.lane; at < count; at += lanes) consider(at, in[at]);
    values[0].value = {first + best_at, best};
  }

  template <Alignment Known, class At>
  SURI_DEVICE static void load_packs(const T* in, const At& at, Slot<Loaded<T, length>>* loaded) {
    SURI_UNROLL
    for (int k = 0; k < packs_in_flight; ++k) loaded[k].value = detail::load_pack<length, Known>(in + at(k));
  }

  int share;
  Index items;
  bool are_aligned;
};

#endif

template <class Reduction>
struct ExtremumSearch {
  template <class TApi>
  void enqueue_on_gpu(Enqueuer<TApi>& enqueuer) const;

  Reduction reduction;
};

#if SURI_DEVICE_COMPILER
template <class Reduction>
template <class TApi>
void ExtremumSearch<Reduction>::enqueue_on_gpu(Enqueuer<TApi>& enqueuer) const {
  detail::enqueue_reduce<ExtremumReader<Reduction>>(enqueuer, reduction);
}
#endif

}  // namespace detail
}  // namespace suri
