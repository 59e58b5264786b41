#pragma once

#include <suri/algorithm/detail/selection.hpp>

namespace suri {
namespace detail {

template <class TApi, class In, class Out, class F, class Result>
auto run_copy_if(const StreamBase<TApi>& stream, Site site, Schedule schedule, const In& in, const Out& out,
                 const F& keeps, Result result) {
  using T = typename Out::value_type;
  if constexpr (can_test<TApi, F, T>())
    detail::select_into<PassingElements<T, F>>(stream, "copy_if", site, schedule, in, out, keeps, result);
  return result.finish(stream);
}

template <class TApi, class Out, class F, class Result>
auto run_copy_if(const StreamBase<TApi>& stream, Site site, Schedule schedule, const Indices<1>& in,
                 const Out& out, const F& keeps, Result result) {
  using T = typename Out::value_type;
  if constexpr (can_test<TApi, F, Index>()) {
    const auto check = [&] {
      detail::require_count_apart(result, out, in.size);
      if (in.size == 0) return;
      for (const Index index : {in.first[0], in.first[0] + (in.size - 1)}) {
        if (static_cast<Index>(static_cast<T>(index)) != index || (std::is_unsigned_v<T> && index < 0))
          detail::fail(ErrorKind::invalid_argument, "the output's type cannot hold the index %ld", index);
      }
    };
    detail::check_operands(stream, "copy_if", site, check, out);
    Packed packed_out{stream, out, site};
    const auto to = packed_out.flat();
    const Selection<PassingIndices<T, F>, false, typename Result::Sink> job{
        {in.first[0], keeps}, in.size, {to.data(), to.size()}, result.sink()};
    Submission{stream, "copy_if", site, schedule}.submit(job, result, detail::bind(keeps, to).parts().list);
    packed_out.write_back();
  }
  return result.finish(stream);
}

}  // namespace detail

/// Copies the elements for which `keeps` is true to the front of `out`, in the order of their indices, as far
/// as they fit. It gives the number that passed, which may be more. `out` is apart from `in`.
template <RuntimeApi TApi, detail::Input In, detail::Output Out, std::copy_constructible F,
          detail::AnyOptions O = detail::NoOptions>
  requires detail::Same<detail::ValueOf<In>, detail::ValueOf<Out>>
Future<Index, TApi> copy_if(const StreamBase<TApi>& stream, In&& in, Out&& out, const F& keeps,
                            const O& options = {}, Site site = Site::here()) {
  return detail::run_copy_if(stream, site, options.run.schedule, detail::input_view(in), detail::view_of(out),
                             keeps, detail::future_count(stream, site));
}

/// Sends the number to `suri::into(place)`.
template <RuntimeApi TApi, detail::Input In, detail::Output Out, std::copy_constructible F,
          detail::Integer Count, class Init, detail::AnyOptions O = detail::NoOptions>
  requires detail::Same<detail::ValueOf<In>, detail::ValueOf<Out>>
void copy_if(const StreamBase<TApi>& stream, In&& in, Out&& out, const F& keeps,
             const Into<Count, Init>& count, const O& options = {}, Site site = Site::here()) {
  const auto from = detail::input_view(in);
  detail::run_copy_if(stream, site, options.run.schedule, from, detail::view_of(out), keeps,
                      detail::placed_count(count, from.size()));
}

/// Lists the indices for which `keeps(index)` is true. The output's type must hold all of `in`.
template <RuntimeApi TApi, detail::Output Out, std::copy_constructible F,
          detail::AnyOptions O = detail::NoOptions>
  requires detail::Integer<detail::ValueOf<Out>>
Future<Index, TApi> copy_if(const StreamBase<TApi>& stream, const Indices<1>& in, Out&& out, const F& keeps,
                            const O& options = {}) {
  return detail::run_copy_if(stream, in.site, options.run.schedule, in, detail::view_of(out), keeps,
                             detail::future_count(stream, in.site));
}

template <RuntimeApi TApi, detail::Output Out, std::copy_constructible F, detail::Integer Count, class Init,
          detail::AnyOptions O = detail::NoOptions>
  requires detail::Integer<detail::ValueOf<Out>>
void copy_if(const StreamBase<TApi>& stream, const Indices<1>& in, Out&& out, const F& keeps,
             const Into<Count, Init>& count, const O& options = {}) {
  detail::run_copy_if(stream, in.site, options.run.schedule, in, detail::view_of(out), keeps,
                      detail::placed_count(count, in.size));
}

}  // namespace suri
