// How the CPU searches a view in any layout for an extremum: in the order of its memory.
#pragma once

#include <suri/algorithm/detail/extremum_search.hpp>

namespace suri::detail {

/// Searches one chunk of a view whose dimensions have been ordered by their strides.
template <class Op, int Rank>
struct MemoryOrderSearch {
  template <class T>
  using Ordered = View<const T, Rank, Strided>;

  template <class T>
  Contender<T> operator()(Index chunk, Ordered<T> view) const {
    const Index begin = chunk * chunk_size;
    const Index end = suri::min(begin + chunk_size, view.size());
    const Extents<Rank> start = detail::index_at(view.extents(), begin);
    Extremum<T> best{number_of(start), *detail::element_at(view, start)};
    if constexpr (std::is_arithmetic_v<T>) {
      if (view.stride(Rank - 1) == 1) {
        Extents<Rank> runs = view.extents();
        for (int d = 0; d < Rank && is_dense; ++d) runs[d] = d == Rank - 1 ? view.size() : 1;
        Index first = begin;
        detail::for_each_row(runs, begin, end, [&](const Extents<Rank>& index, Index count) {
          search_adjacent(view, detail::element_at(view, index), first, count, best);
          first += count;
        });
        return {best.index, best.value};
      }
    }
    search(view, begin, end, true, best);
    return {best.index, best.value};
  }

  /// Few groups hold a value as good as the best, and vector instructions can tell which.
  template <class T>
  SURI_INLINE void search_adjacent(const Ordered<T>& view, const T* in, Index first, Index count,
                                   Extremum<T>& best) const {
    constexpr int group = 512 / sizeof(T);
    Index done = 0;
    for (; done + group <= count; done += group) {
      for (std::size_t i = 0; i < group; i += 64 / sizeof(T)) detail::prefetch_ahead<8192>(in + done + i);
      const T value = best.value;
      int worse = 0;
      for (int i = 0; i < group; ++i) worse += op.beats(value, in[done + i]) ? 1 : 0;
      if (worse == group) continue;
      int better = 0;
      for (int i = 0; i < group; ++i) better += op.beats(in[done + i], value) ? 1 : 0;
      search(view, first + done, first + done + group, better > 0, best);
    }
    search(view, first + done, first + count, true, best);
  }

  /// An equal value wins if its number is lower. Numbers rise along a row.
  template <class T>
  [[gnu::noinline]] void search(const Ordered<T>& view, Index begin, Index end, bool may_be_better,
                                Extremum<T>& best) const {
    detail::for_each_row(view.extents(), begin, end, [&](const Extents<Rank>& index, Index count) {
      const auto row = detail::row_at(view, index);
      Index number = number_of(index);
      Index i = 0;
      for (; i < count && number < best.index; ++i, number += weights[Rank - 1]) {
        if (!op.beats(best.value, row[i])) best = {number, row[i]};
      }
      for (; i < count && may_be_better; ++i, number += weights[Rank - 1]) {
        if (op.beats(row[i], best.value)) best = {number, row[i]};
      }
    });
  }

  [[nodiscard]] Index number_of(const Extents<Rank>& index) const {
    Index number = 0;
    for (int d = 0; d < Rank; ++d) number += index[d] * weights[d];
    return number;
  }

  Op op;
  Index chunk_size;
  /// What a step in each dimension adds to an element's number in the caller's view.
  Extents<Rank> weights;
  bool is_dense;
};

/// The call that takes a chunk's number.
template <class Op, class T, int Rank, class Layout>
auto search_in_memory_order(const Op& op, const View<const T, Rank, Layout>& view, Index chunk_size) {
  const auto spread = [&](Index d) {
    const Index stride = view.stride(static_cast<int>(d));
    return view.extent(static_cast<int>(d)) == 1 || stride == 0 ? INT64_MAX : suri::max(stride, -stride);
  };
  Extents<Rank> axes{};
  for (int d = 0; d < Rank; ++d) {
    int place = d;
    for (; place > 0 && spread(axes[place - 1]) < spread(d); --place) axes[place] = axes[place - 1];
    axes[place] = d;
  }
  const View<const T, Rank, Strided> ordered = view.permuted(axes);
  MemoryOrderSearch<Op, Rank> search{op, chunk_size, {}, ordered.is_contiguous()};
  const Extents<Rank> weights = detail::dense_strides<RowMajor>(view.extents());
  for (int d = 0; d < Rank; ++d) search.weights[d] = weights[static_cast<int>(axes[d])];
  return detail::bind(search, ordered);
}

}  // namespace suri::detail
