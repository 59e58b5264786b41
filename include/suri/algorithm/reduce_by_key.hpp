#pragma once

#include <suri/algorithm/detail/run_reduction.hpp>

namespace suri {
namespace detail {

template <class TApi, class Keys, class Values, class OutKeys, class OutValues, class Op, class Equal,
          class Result>
auto run_reduce_by_key(const StreamBase<TApi>& stream, Site site, Schedule schedule, const Keys& keys,
                       const Values& values, const OutKeys& out_keys, const OutValues& out_values,
                       const Op& op, const Equal& equal, Result result) {
  using Key = typename Keys::value_type;
  using In = typename Values::value_type;
  using Out = typename OutValues::value_type;
  using T = ScanType<Op, In, Out>;
  if constexpr (can_find_runs<TApi, Equal, Key>() && can_launch<TApi, Op, Equal>() &&
                can_combine<T, Op, In>() && values_fit<In, Out>()) {
    const auto check = [&] {
      detail::require_same_shape(Access::handle(keys), Access::handle(values));
      for (const ViewHeader* out : {&Access::handle(out_keys), &Access::handle(out_values)}) {
        detail::require_apart(Access::handle(keys), *out, false);
        detail::require_apart(Access::handle(values), *out, false);
      }
      detail::require_apart(Access::handle(out_keys), Access::handle(out_values), false);
      detail::require_count_apart(result, out_keys, keys.size());
      detail::require_count_apart(result, out_values, keys.size());
    };
    detail::check_operands(stream, "reduce_by_key", site, check, keys, values, out_keys, out_values);
    Packed packed_keys{stream, keys, site};
    Packed packed_values{stream, values, site};
    Packed packed_out_keys{stream, out_keys, site};
    Packed packed_out_values{stream, out_values, site};
    const auto from_keys = packed_keys.flat();
    const auto from_values = packed_values.flat();
    const auto to_keys = packed_out_keys.flat();
    const auto to_values = packed_out_values.flat();
    const RunReduction<Key, Equal, In, Out, T, Op, typename Result::Sink> job{
        {from_keys.data(), equal},
        from_values.data(),
        keys.size(),
        {to_keys.data(), to_keys.size()},
        {to_values.data(), to_values.size()},
        op,
        result.sink()};
    Submission{stream, "reduce_by_key", site, schedule}.submit(
        job, result, detail::bind(equal, from_keys, to_keys).parts().list,
        detail::bind(op, from_values, to_values).parts().list);
    packed_out_keys.write_back();
    packed_out_values.write_back();
  }
  return result.finish(stream);
}

template <class Out, class Keys>
concept OutputFor = Output<Out> && Same<ValueOf<Out>, ValueOf<Keys>>;

}  // namespace detail

/// For each run of equal adjacent keys, writes its first key and the total of its values, as far as they fit.
/// It gives the number of runs, which may be more. `op` is associative.
template <RuntimeApi TApi, detail::Input Keys, detail::Input Values, detail::OutputFor<Keys> OutKeys,
          detail::Output OutValues, detail::FunctionOrOptions Op = Plus,
          detail::FunctionOrOptions Equal = detail::EqualTo, detail::AnyOptions O = detail::NoOptions>
Future<Index, TApi> reduce_by_key(const StreamBase<TApi>& stream, Keys&& keys, Values&& values,
                                  OutKeys&& out_keys, OutValues&& out_values, const Op& op = {},
                                  const Equal& equal = {}, const O& options = {}, Site site = Site::here()) {
  return detail::run_reduce_by_key(
      stream, site, detail::options_among(op, detail::options_among(equal, options)).run.schedule,
      detail::input_view(keys), detail::input_view(values), detail::view_of(out_keys),
      detail::view_of(out_values), detail::operator_or<Plus>(op), detail::operator_or<detail::EqualTo>(equal),
      detail::future_count(stream, site));
}

/// Sends the number to `suri::into(place)`.
template <RuntimeApi TApi, detail::Input Keys, detail::Input Values, detail::OutputFor<Keys> OutKeys,
          detail::Output OutValues, std::copy_constructible Op, std::copy_constructible Equal,
          detail::Integer Count, class Init, detail::AnyOptions O = detail::NoOptions>
void reduce_by_key(const StreamBase<TApi>& stream, Keys&& keys, Values&& values, OutKeys&& out_keys,
                   OutValues&& out_values, const Op& op, const Equal& equal, const Into<Count, Init>& count,
                   const O& options = {}, Site site = Site::here()) {
  const auto from = detail::input_view(keys);
  detail::run_reduce_by_key(stream, site, options.run.schedule, from, detail::input_view(values),
                            detail::view_of(out_keys), detail::view_of(out_values), op, equal,
                            detail::placed_count(count, from.size()));
}

template <RuntimeApi TApi, detail::Input Keys, detail::Input Values, detail::OutputFor<Keys> OutKeys,
          detail::Output OutValues, std::copy_constructible Op, detail::Integer Count, class Init,
          detail::AnyOptions O = detail::NoOptions>
void reduce_by_key(const StreamBase<TApi>& stream, Keys&& keys, Values&& values, OutKeys&& out_keys,
                   OutValues&& out_values, const Op& op, const Into<Count, Init>& count,
                   const O& options = {}, Site site = Site::here()) {
  suri::reduce_by_key(stream, keys, values, out_keys, out_values, op, detail::EqualTo{}, count, options,
                      site);
}

template <RuntimeApi TApi, detail::Input Keys, detail::Input Values, detail::OutputFor<Keys> OutKeys,
          detail::Output OutValues, detail::Integer Count, class Init,
          detail::AnyOptions O = detail::NoOptions>
void reduce_by_key(const StreamBase<TApi>& stream, Keys&& keys, Values&& values, OutKeys&& out_keys,
                   OutValues&& out_values, const Into<Count, Init>& count, const O& options = {},
                   Site site = Site::here()) {
  suri::reduce_by_key(stream, keys, values, out_keys, out_values, Plus{}, count, options, site);
}

}  // namespace suri
