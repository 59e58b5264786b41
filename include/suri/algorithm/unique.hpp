// Keeping the first of each run of equal elements. `equal(previous, element)` is asked once for each element
// but the first, always about neighbours in the input.
#pragma once

#include <suri/algorithm/detail/selection.hpp>

namespace suri {
namespace detail {

/// With no `out`, it works in place.
template <class TApi, class Equal, class Result, class In, class... Out>
auto run_unique(const StreamBase<TApi>& stream, Site site, Schedule schedule, const Equal& equal,
                Result result, const In& in, const Out&... out) {
  using Heads = RunHeads<typename In::value_type, Equal>;
  if constexpr (!can_find_runs<TApi, Equal, typename In::value_type>()) {
  } else if constexpr (sizeof...(Out) == 0) {
    detail::select_in_place<Heads>(stream, "unique", site, schedule, in, equal, result);
  } else {
    detail::select_into<Heads>(stream, "unique", site, schedule, detail::read_only(in), out..., equal,
                               result);
  }
  return result.finish(stream);
}

}  // namespace detail

/// Copies the first of each run to the front of `out`, as far as they fit, and gives the number of runs.
template <RuntimeApi TApi, detail::Input In, detail::Output Out,
          detail::FunctionOrOptions Equal = detail::EqualTo, detail::AnyOptions O = detail::NoOptions>
  requires detail::Same<detail::ValueOf<In>, detail::ValueOf<Out>>
Future<Index, TApi> unique(const StreamBase<TApi>& stream, In&& in, Out&& out, const Equal& equal = {},
                           const O& options = {}, Site site = Site::here()) {
  return detail::run_unique(stream, site, detail::options_among(equal, options).run.schedule,
                            detail::operator_or<detail::EqualTo>(equal), detail::future_count(stream, site),
                            detail::view_of(in), detail::view_of(out));
}

/// Sends the number to `suri::into(place)`.
template <RuntimeApi TApi, detail::Input In, detail::Output Out, std::copy_constructible Equal,
          detail::Integer Count, class Init, detail::AnyOptions O = detail::NoOptions>
  requires detail::Same<detail::ValueOf<In>, detail::ValueOf<Out>>
void unique(const StreamBase<TApi>& stream, In&& in, Out&& out, const Equal& equal,
            const Into<Count, Init>& count, const O& options = {}, Site site = Site::here()) {
  const auto from = detail::view_of(in);
  detail::run_unique(stream, site, options.run.schedule, equal, detail::placed_count(count, from.size()),
                     from, detail::view_of(out));
}

template <RuntimeApi TApi, detail::Input In, detail::Output Out, detail::Integer Count, class Init,
          detail::AnyOptions O = detail::NoOptions>
  requires detail::Same<detail::ValueOf<In>, detail::ValueOf<Out>>
void unique(const StreamBase<TApi>& stream, In&& in, Out&& out, const Into<Count, Init>& count,
            const O& options = {}, Site site = Site::here()) {
  suri::unique(stream, in, out, detail::EqualTo{}, count, options, site);
}

/// Moves the first of each run to the front of `data`, and gives their number. The rest stays as it was.
template <RuntimeApi TApi, detail::Output Data, detail::FunctionOrOptions Equal = detail::EqualTo,
          detail::AnyOptions O = detail::NoOptions>
Future<Index, TApi> unique(const StreamBase<TApi>& stream, Data&& data, const Equal& equal = {},
                           const O& options = {}, Site site = Site::here()) {
  return detail::run_unique(stream, site, detail::options_among(equal, options).run.schedule,
                            detail::operator_or<detail::EqualTo>(equal), detail::future_count(stream, site),
                            detail::view_of(data));
}

template <RuntimeApi TApi, detail::Output Data, detail::FunctionOrOptions Equal, detail::Integer Count,
          class Init, detail::AnyOptions O = detail::NoOptions>
void unique(const StreamBase<TApi>& stream, Data&& data, const Equal& equal, const Into<Count, Init>& count,
            const O& options = {}, Site site = Site::here()) {
  const auto view = detail::view_of(data);
  detail::run_unique(stream, site, options.run.schedule, equal, detail::placed_count(count, view.size()),
                     view);
}

template <RuntimeApi TApi, detail::Output Data, detail::Integer Count, class Init,
          detail::AnyOptions O = detail::NoOptions>
void unique(const StreamBase<TApi>& stream, Data&& data, const Into<Count, Init>& count,
            const O& options = {}, Site site = Site::here()) {
  suri::unique(stream, data, detail::EqualTo{}, count, options, site);
}

}  // namespace suri
