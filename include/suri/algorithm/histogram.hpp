// A histogram replaces what its output holds. Each bin has its lower edge and not its upper one. NaNs and
// samples outside all bins are left out.
#pragma once

#include <suri/algorithm/detail/histogram_call.hpp>

namespace suri {

/// Counts the samples in bins of one width, from `low` up to `high`.
template <RuntimeApi TApi, detail::Input Samples, detail::Output Out, detail::RealNumber Low,
          detail::RealNumber High, detail::AnyOptions O = detail::NoOptions>
void histogram(const StreamBase<TApi>& stream, Samples&& samples, Out&& counts, Low low, High high,
               const O& options = {}, Site site = Site::here()) {
  const detail::HistogramCall call{stream,
                                   site,
                                   options.run.schedule,
                                   detail::input_view(samples),
                                   detail::NoWeights{},
                                   detail::view_of(counts)};
  call.run_even(low, high);
}

/// The bins lie between edges, of which there is one more than of counts, or a function gives the number of a
/// sample's bin.
template <RuntimeApi TApi, detail::Input Samples, detail::Output Out, class Rule,
          detail::AnyOptions O = detail::NoOptions>
  requires(!detail::RealNumber<std::remove_cvref_t<Rule>>)
void histogram(const StreamBase<TApi>& stream, Samples&& samples, Out&& counts, Rule&& edges_or_function,
               const O& options = {}, Site site = Site::here()) {
  const detail::HistogramCall call{stream,
                                   site,
                                   options.run.schedule,
                                   detail::input_view(samples),
                                   detail::NoWeights{},
                                   detail::view_of(counts)};
  call.run_by(edges_or_function);
}

/// These two sum the samples' weights.
template <RuntimeApi TApi, detail::Input Samples, detail::Input Weights, detail::Output Out,
          detail::RealNumber Low, detail::RealNumber High, detail::AnyOptions O = detail::NoOptions>
void weighted_histogram(const StreamBase<TApi>& stream, Samples&& samples, Weights&& weights, Out&& sums,
                        Low low, High high, const O& options = {}, Site site = Site::here()) {
  const detail::HistogramCall call{stream,
                                   site,
                                   options.run.schedule,
                                   detail::input_view(samples),
                                   detail::input_view(weights),
                                   detail::view_of(sums)};
  call.run_even(low, high);
}

template <RuntimeApi TApi, detail::Input Samples, detail::Input Weights, detail::Output Out, class Rule,
          detail::AnyOptions O = detail::NoOptions>
  requires(!detail::RealNumber<std::remove_cvref_t<Rule>>)
void weighted_histogram(const StreamBase<TApi>& stream, Samples&& samples, Weights&& weights, Out&& sums,
                        Rule&& edges_or_function, const O& options = {}, Site site = Site::here()) {
  const detail::HistogramCall call{stream,
                                   site,
                                   options.run.schedule,
                                   detail::input_view(samples),
                                   detail::input_view(weights),
                                   detail::view_of(sums)};
  call.run_by(edges_or_function);
}

}  // namespace suri
