// Binary searches of sorted keys, for one value in a kernel or for many from the host. No overload takes
// iterators, so none competes with the standard's.
#pragma once

#include <suri/algorithm/detail/integer_range.hpp>
#include <suri/algorithm/detail/partition_point.hpp>
#include <suri/algorithm/detail/search_order.hpp>
#include <suri/algorithm/detail/source.hpp>
#include <suri/kernel/for_each.hpp>

namespace suri {
namespace detail {

enum class SearchBound { lower, upper };

/// For where the caller's side is not known.
struct OnEitherSide {
  SURI_CALLS_ANY
  template <class F, class... Args>
  SURI_FN SURI_INLINE static auto call(const F& function, const Args&... args) {
    return function(args...);
  }
};

/// Whether the key at a position comes before the value's bound.
template <SearchBound Kind, class Side, class Sorted, class Value, class Less>
struct IsBeforeBound {
  SURI_CALLS_ANY
  SURI_FN SURI_INLINE bool operator()(Index i) const {
    if constexpr (Kind == SearchBound::lower) {
      return static_cast<bool>(Side::call(less, sorted[i], value));
    } else {
      return !static_cast<bool>(Side::call(less, value, sorted[i]));
    }
  }

  const Sorted& sorted;
  const Value& value;
  const Less& less;
};

template <SearchBound Kind, class Key, class Value, class Less>
inline constexpr bool compares_for = Kind == SearchBound::lower ? Gives<Less, bool, const Key&, const Value&>
                                                                : Gives<Less, bool, const Value&, const Key&>;

template <SearchBound Kind, class Side, class Sorted, class Value, class Less>
SURI_FN SURI_INLINE Index find_bound(const Sorted& sorted, const Value& value, const Less& less) {
  constexpr bool compares = compares_for<Kind, typename Sorted::value_type, Value, Less>;
  static_assert(compares,
                "a search needs a comparison that returns a bool: less(key, value) for lower_bound, and "
                "less(value, key) for upper_bound");
  if constexpr (compares) {
    return detail::partition_point(0, sorted.size(),
                                   IsBeforeBound<Kind, Side, Sorted, Value, Less>{sorted, value, less});
  } else {
    return 0;
  }
}

template <SearchBound Kind, class Side, class Less>
struct SearchEach {
  template <class Sorted, class Query, class Position>
  SURI_FN void operator()(Index i, const Sorted& sorted, const View<const Query>& queries,
                          const View<Position>& out) const {
    const Query query = queries[i];  // NOLINT(*-unnecessary-copy-*): it stays in registers.
    out[i] = static_cast<Position>(detail::find_bound<Kind, Side>(sorted, query, less));
  }

  Less less;
};

template <SearchBound Kind, class TApi, class O, class Sorted, class Queries, class Out, class Less>
void run_search(const StreamBase<TApi>& stream, Site site, const O& options, const Sorted& sorted,
                const Queries& queries, const Out& out, const Less& less) {
  static_assert(Sorted::rank == 1, "the sorted keys must have rank 1: flat() gives that");
  if constexpr (Sorted::rank == 1 && can_launch<TApi, Less>()) {
    const char* name = Kind == SearchBound::lower ? "lower_bound" : "upper_bound";
    const auto check = [&] {
      detail::require_same_shape(Access::handle(queries), Access::handle(out));
      detail::require_apart(Access::handle(queries), Access::handle(out), true);
      detail::require_apart(Access::handle(sorted), Access::handle(out), false);
      detail::require_wide_enough<typename Out::value_type>("out", sorted.size());
    };
    detail::check_operands(stream, name, site, check, sorted, queries, out);
    Packed packed_queries{stream, queries, site};
    Packed packed_out{stream, out, site, Contents::overwritten};
    const auto from = packed_queries.flat();
    const auto to = packed_out.flat();
    if (Submission submission{stream, name, site, options.run.schedule}; !to.empty()) {
      const auto call = detail::bind(SearchEach<Kind, SideOf<TApi>, Less>{less}, sorted, from, to);
      detail::submit_for_each(submission, Bounds<1>{{}, to.extents()}, options, call,
                              detail::bind(less, sorted, from, to).parts().list);
    }
    packed_out.write_back();
  }
}

}  // namespace detail

/// For kernels: the first position whose key is not less than the value, or the size. The default order is
/// that of `sort`.
template <class Key, class Layout, class Value, std::copy_constructible Less = detail::SearchOrder>
[[nodiscard]] SURI_FN Index lower_bound(const View<Key, 1, Layout>& sorted, const Value& value,
                                        const Less& less = {}) {
  return detail::find_bound<detail::SearchBound::lower, detail::OnEitherSide>(sorted, value, less);
}

/// For kernels: the first position whose key is greater than the value, or the size.
template <class Key, class Layout, class Value, std::copy_constructible Less = detail::SearchOrder>
[[nodiscard]] SURI_FN Index upper_bound(const View<Key, 1, Layout>& sorted, const Value& value,
                                        const Less& less = {}) {
  return detail::find_bound<detail::SearchBound::upper, detail::OnEitherSide>(sorted, value, less);
}

/// `out[i] = lower_bound(sorted, queries[i], less)`
template <RuntimeApi TApi, detail::Input Sorted, detail::Input Queries, detail::Output Out,
          std::copy_constructible Less = detail::SearchOrder, detail::AnyOptions O = detail::NoOptions>
  requires detail::Integer<detail::ValueOf<Out>>
void lower_bound(const StreamBase<TApi>& stream, Sorted&& sorted, Queries&& queries, Out&& out,
                 const Less& less = {}, const O& options = {}, Site site = Site::here()) {
  detail::run_search<detail::SearchBound::lower>(
      stream, site, detail::options_among(less, options), detail::input_view(sorted),
      detail::input_view(queries), detail::view_of(out), detail::operator_or<detail::SearchOrder>(less));
}

/// `out[i] = upper_bound(sorted, queries[i], less)`
template <RuntimeApi TApi, detail::Input Sorted, detail::Input Queries, detail::Output Out,
          std::copy_constructible Less = detail::SearchOrder, detail::AnyOptions O = detail::NoOptions>
  requires detail::Integer<detail::ValueOf<Out>>
void upper_bound(const StreamBase<TApi>& stream, Sorted&& sorted, Queries&& queries, Out&& out,
                 const Less& less = {}, const O& options = {}, Site site = Site::here()) {
  detail::run_search<detail::SearchBound::upper>(
      stream, site, detail::options_among(less, options), detail::input_view(sorted),
      detail::input_view(queries), detail::view_of(out), detail::operator_or<detail::SearchOrder>(less));
}

}  // namespace suri
