// Where the least or greatest element is. Each gives the first of equals, and counts in the order of the
// indices. `less` is a strict weak order. The first NaN wins, unless `less` itself ranks NaNs.
#pragma once

#include <suri/algorithm/detail/extremum_on_cpu.hpp>
#include <suri/algorithm/detail/extremum_search.hpp>

namespace suri {
namespace detail {

template <class TApi, class Less, class T>
constexpr bool can_rank() {
  constexpr bool compares = Gives<Less, bool, const T&, const T&>;
  static_assert(compares, "`less` must take two elements and return a bool: a type that lacks < needs one");
  return compares && can_launch<TApi, Less>() && values_fit<Extremum<T>>();
}

template <Extreme Wanted, class TApi, class In, class Less, class O, class Result>
auto find_extremum(const StreamBase<TApi>& stream, Site site, const In& in, const Less& less,
                   const O& options, Result result) {
  using T = typename In::value_type;
  if constexpr (can_rank<TApi, Less, T>()) {
    const char* name = Wanted == Extreme::least ? "argmin" : "argmax";
    using Op = FirstExtreme<Wanted, Less, SideOf<TApi>>;
    const Op op{less};
    Start<Contender<T>> start{zeroed_slot<Contender<T>>(), true};
    start.init.value.index = -1;
    const auto reduce_indices = [&]<int Rank>(const auto& call, const Extents<Rank>& extents) {
      const IndexSource<Rank, std::decay_t<decltype(call)>> source{call, {}, extents, extents.product()};
      return detail::run_reduce(stream, site, source, start, op, options, std::move(result), name);
    };
    [[maybe_unused]] const Index chunk_size = suri::clamp<Index>(in.size() / 64, 4096, 1 << 16);
    [[maybe_unused]] const Extents<1> chunks{suri::divide_up(in.size(), chunk_size)};
    if constexpr (In::rank > 1 || Same<typename In::Layout, Strided>) {
      if (!detail::is_in_index_order(in)) {
        if constexpr (TApi::is_gpu) {
          return reduce_indices(detail::bind(NumberedElement<Dimensions<In::rank>>{}, in), in.extents());
        } else {
          return reduce_indices(detail::search_in_memory_order(op, in, chunk_size), chunks);
        }
      }
    }
    const View<const T> flat = detail::memory_of(in);
    if constexpr (TApi::is_gpu) {
      const auto source = detail::elements_of(Identity{}, flat);
      using Job = Reduction<std::decay_t<decltype(source)>, Contender<T>, Op, typename Result::Sink>;
      Submission{stream, name, site}.submit(ExtremumSearch<Job>{{source, op, start, result.sink()}},
                                            detail::bind(less, flat).parts().list, result);
      return result.finish(stream);
    } else {
      return reduce_indices(detail::bind(ChunkSearch<Op>{op, chunk_size}, flat), chunks);
    }
  } else {
    return result.finish(stream);
  }
}

template <Extreme Wanted, class TApi, class In, class Less, class O>
auto find_extremum(const StreamBase<TApi>& stream, Site site, const In& in, const Less& less,
                   const O& options) {
  return detail::find_extremum<Wanted>(stream, site, in, detail::operator_or<LessThan>(less),
                                       detail::options_among(less, options),
                                       FutureResult<Extremum<typename In::value_type>, TApi>{stream, site});
}

template <class In>
using ExtremumOf = Extremum<ValueOf<In>>;

}  // namespace detail

template <RuntimeApi TApi, detail::Input In, detail::FunctionOrOptions Less = detail::LessThan,
          detail::AnyOptions O = detail::NoOptions>
Future<detail::ExtremumOf<In>, TApi> argmin(const StreamBase<TApi>& stream, In&& in, const Less& less = {},
                                            const O& options = {}, Site site = Site::here()) {
  return detail::find_extremum<detail::Extreme::least>(stream, site, detail::input_view(in), less, options);
}

/// Sends the result to `suri::into(place)`.
template <RuntimeApi TApi, detail::Input In, std::copy_constructible Less,
          detail::AnyOptions O = detail::NoOptions>
void argmin(const StreamBase<TApi>& stream, In&& in, const Less& less,
            const Into<detail::ExtremumOf<In>, detail::NoStart>& to, const O& options = {},
            Site site = Site::here()) {
  detail::find_extremum<detail::Extreme::least>(stream, site, detail::input_view(in), less, options,
                                                detail::PlacedResult{to.out});
}

template <RuntimeApi TApi, detail::Input In, detail::AnyOptions O = detail::NoOptions>
void argmin(const StreamBase<TApi>& stream, In&& in, const Into<detail::ExtremumOf<In>, detail::NoStart>& to,
            const O& options = {}, Site site = Site::here()) {
  suri::argmin(stream, in, detail::LessThan{}, to, options, site);
}

template <RuntimeApi TApi, detail::Input In, detail::FunctionOrOptions Less = detail::LessThan,
          detail::AnyOptions O = detail::NoOptions>
Future<detail::ExtremumOf<In>, TApi> argmax(const StreamBase<TApi>& stream, In&& in, const Less& less = {},
                                            const O& options = {}, Site site = Site::here()) {
  return detail::find_extremum<detail::Extreme::greatest>(stream, site, detail::input_view(in), less,
                                                          options);
}

/// Sends the result to `suri::into(place)`.
template <RuntimeApi TApi, detail::Input In, std::copy_constructible Less,
          detail::AnyOptions O = detail::NoOptions>
void argmax(const StreamBase<TApi>& stream, In&& in, const Less& less,
            const Into<detail::ExtremumOf<In>, detail::NoStart>& to, const O& options = {},
            Site site = Site::here()) {
  detail::find_extremum<detail::Extreme::greatest>(stream, site, detail::input_view(in), less, options,
                                                   detail::PlacedResult{to.out});
}

template <RuntimeApi TApi, detail::Input In, detail::AnyOptions O = detail::NoOptions>
void argmax(const StreamBase<TApi>& stream, In&& in, const Into<detail::ExtremumOf<In>, detail::NoStart>& to,
            const O& options = {}, Site site = Site::here()) {
  suri::argmax(stream, in, detail::LessThan{}, to, options, site);
}

}  // namespace suri
