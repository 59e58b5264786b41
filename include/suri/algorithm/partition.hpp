// Splitting elements by a test, which is called once for each: keeping both sides, or one side in place.
#pragma once

#include <suri/algorithm/detail/stable_partition.hpp>

namespace suri {
namespace detail {

template <class TApi, class In, class Out, class F, class Result>
auto run_partition(const StreamBase<TApi>& stream, Site site, Schedule schedule, const In& in, const Out& out,
                   const F& test, Result result) {
  using T = typename Out::value_type;
  if constexpr (can_test<TApi, F, T>()) {
    const auto check = [&] {
      if (out.size() != in.size()) {
        detail::fail(ErrorKind::invalid_argument, "the input has %ld elements, but the output has %ld",
                     in.size(), out.size());
      }
      detail::require_apart(Access::handle(in), Access::handle(out), false);
      detail::require_count_apart(result, in, in.size());
      detail::require_count_apart(result, out, in.size());
    };
    detail::check_operands(stream, "partition", site, check, in, out);
    Packed packed_in{stream, in, site};
    Packed packed_out{stream, out, site, Contents::overwritten};
    const auto from = packed_in.flat();
    const auto to = packed_out.flat();
    const Partition<T, F, typename Result::Sink> job{
        {from.data(), test}, in.size(), to.data(), result.sink()};
    Submission{stream, "partition", site, schedule}.submit(job, result,
                                                           detail::bind(test, from, to).parts().list);
    packed_out.write_back();
  }
  return result.finish(stream);
}

template <class TApi, class Data, class F, class Result>
auto run_remove_if(const StreamBase<TApi>& stream, Site site, Schedule schedule, const Data& data,
                   const F& test, Result result) {
  using T = typename Data::value_type;
  if constexpr (can_test<TApi, F, T>())
    detail::select_in_place<PassingElements<T, F, false>>(stream, "remove_if", site, schedule, data, test,
                                                          result);
  return result.finish(stream);
}

}  // namespace detail

/// Copies the elements that pass to the front of `out` and the others after them, both in the order of their
/// indices, and gives the number that passed. The two are apart, and of one size.
template <RuntimeApi TApi, detail::Input In, detail::Output Out, std::copy_constructible F,
          detail::AnyOptions O = detail::NoOptions>
  requires detail::Same<detail::ValueOf<In>, detail::ValueOf<Out>>
Future<Index, TApi> partition(const StreamBase<TApi>& stream, In&& in, Out&& out, const F& test,
                              const O& options = {}, Site site = Site::here()) {
  return detail::run_partition(stream, site, options.run.schedule, detail::input_view(in),
                               detail::view_of(out), test, detail::future_count(stream, site));
}

/// Sends the number to `suri::into(place)`.
template <RuntimeApi TApi, detail::Input In, detail::Output Out, std::copy_constructible F,
          detail::Integer Count, class Init, detail::AnyOptions O = detail::NoOptions>
  requires detail::Same<detail::ValueOf<In>, detail::ValueOf<Out>>
void partition(const StreamBase<TApi>& stream, In&& in, Out&& out, const F& test,
               const Into<Count, Init>& count, const O& options = {}, Site site = Site::here()) {
  const auto from = detail::input_view(in);
  detail::run_partition(stream, site, options.run.schedule, from, detail::view_of(out), test,
                        detail::placed_count(count, from.size()));
}

/// Moves the elements that fail the test to the front, in the order of their indices, and gives their number.
/// The rest stays as it was.
template <RuntimeApi TApi, detail::Output Data, std::copy_constructible F,
          detail::AnyOptions O = detail::NoOptions>
Future<Index, TApi> remove_if(const StreamBase<TApi>& stream, Data&& data, const F& test,
                              const O& options = {}, Site site = Site::here()) {
  return detail::run_remove_if(stream, site, options.run.schedule, detail::view_of(data), test,
                               detail::future_count(stream, site));
}

template <RuntimeApi TApi, detail::Output Data, std::copy_constructible F, detail::Integer Count, class Init,
          detail::AnyOptions O = detail::NoOptions>
void remove_if(const StreamBase<TApi>& stream, Data&& data, const F& test, const Into<Count, Init>& count,
               const O& options = {}, Site site = Site::here()) {
  const auto view = detail::view_of(data);
  detail::run_remove_if(stream, site, options.run.schedule, view, test,
                        detail::placed_count(count, view.size()));
}

}  // namespace suri
