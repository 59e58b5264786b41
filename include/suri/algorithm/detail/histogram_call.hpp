// What the forms of histogram and weighted_histogram share.
#pragma once

#include <suri/algorithm/detail/histogram_steps.hpp>

namespace suri::detail {

struct NoWeights {};

/// One call of `histogram` or `weighted_histogram`.
template <class TApi, class Samples, class Weights, class Out>
class HistogramCall {
  using Sample = typename Samples::value_type;
  static constexpr bool is_weighted = !Same<Weights, NoWeights>;
  static constexpr const char* name = is_weighted ? "weighted_histogram" : "histogram";

 public:
  HistogramCall(const StreamBase<TApi>& stream, Site site, Schedule schedule, const Samples& samples,
                const Weights& weights, const Out& out)
      : stream_{stream}, site_{site}, schedule_{schedule}, samples_{samples}, weights_{weights}, out_{out} {}

  template <class Low, class High>
  void run_even(Low low, High high) const {
    if constexpr (has_numbers() && is_valid()) {
      if constexpr (!(Integer<Sample> && Integer<Low> && Integer<High>)) {
        run_between<EvenRealBins>(static_cast<double>(low), static_cast<double>(high));
      } else if constexpr (sizeof(Sample) == 1 && !is_weighted) {
        // Their bins are found only 256 times.
        run_between<EvenIntegerBins<Sample, false>>(low, high);
      } else if (__int128_t{high} - low <= most_narrow_width) {
        run_between<EvenIntegerBins<Sample, true>>(low, high);
      } else if constexpr (may_be_far_apart<Low, High>) {
        run_between<EvenIntegerBins<Sample, false>>(low, high);
      }
    }
  }

  /// By edges, or by a function.
  template <class Rule>
  void run_by(Rule& rule) const {
    if constexpr (Input<Rule>) {
      run_by_edges(detail::input_view(rule));
    } else if constexpr (gives_bins<std::remove_const_t<Rule>>() && is_valid()) {
      check([] {});
      run(FunctionBins<SideOf<TApi>, std::remove_const_t<Rule>>{{}, rule, out_.size()});
    }
  }

 private:
  static constexpr bool is_valid() {
    using T = typename Out::value_type;
    static_assert(Out::rank == 1, "a histogram has rank 1, which flat() gives");
    static_assert(is_weighted || Integer<T>, "a histogram's counts are integers");
    bool can_add_to = Integer<T>;
    if constexpr (is_weighted) can_add_to = detail::can_add<typename Weights::value_type, T>();
    return Out::rank == 1 && can_add_to && detail::can_launch<TApi, ByteValues>();
  }

  template <class Edge = Sample>
  static constexpr bool has_numbers() {
    static_assert(RealNumber<Sample> && RealNumber<Edge>,
                  "samples and edges must be real numbers: give others a function that finds their bin");
    return RealNumber<Sample> && RealNumber<Edge>;
  }

  template <class F>
  static constexpr bool gives_bins() {
    constexpr bool gives = is_device_lambda<F> || requires(const F& function, const Sample& sample) {
      requires std::is_integral_v<std::decay_t<decltype(function(sample))>>;
    };
    static_assert(
        gives,
        "a histogram takes a buffer, view or span of edges, or a function from a sample to an integer");
    if constexpr (gives) return detail::can_launch<TApi, F>();
    return false;
  }

  template <class Bins>
  void run_between(auto low, auto high) const {
    const auto bins = [&] {
      const CurrentCall call{Access::handle(stream_), name, site_};
      return Bins{low, high, out_.size()};
    }();
    check([] {});
    run(bins);
  }

  template <class Edges>
  void run_by_edges(const Edges& edges) const {
    if constexpr (has_numbers<typename Edges::value_type>() && is_valid()) {
      const auto check_edges = [&] {
        if (edges.size() != out_.size() + 1)
          detail::fail(ErrorKind::invalid_argument, "%ld bins need %ld edges, not %ld", out_.size(),
                       out_.size() + 1, edges.size());
        detail::require_apart(Access::handle(edges), Access::handle(out_), false);
      };
      check(check_edges, edges);
      Packed packed{stream_, edges, site_};
      run(EdgeBins<typename Edges::value_type>{packed.flat()});
    }
  }

  template <class Check, class... Others>
  void check(const Check& check_others, const Others&... others) const {
    const auto check_all = [&] {
      detail::require_apart(Access::handle(samples_), Access::handle(out_), false);
      if (out_.size() > most_bins)
        detail::fail(ErrorKind::invalid_argument, "a histogram has up to %ld bins, not %ld", most_bins,
                     out_.size());
      check_others();
    };
    detail::check_operands(stream_, name, site_, check_all, samples_, out_, others...);
    if constexpr (is_weighted) {
      const auto check_weights = [&] {
        detail::require_same_shape(Access::handle(samples_), Access::handle(weights_));
        detail::require_apart(Access::handle(weights_), Access::handle(out_), false);
      };
      detail::check_operands(stream_, name, site_, check_weights, weights_);
    }
  }

  template <class Bins>
  void run(const Bins& bins) const {
    if (out_.empty()) return;
    if constexpr (is_weighted) {
      Packed packed_samples{stream_, samples_, site_};
      Packed packed_weights{stream_, weights_, site_};
      const auto samples = packed_samples.flat();
      const auto values = packed_weights.flat();
      const PairItems<Sample, typename Weights::value_type, Bins::is_light> items{
          samples.data(), values.data(), samples.size()};
      submit([&](Enqueuer<TApi>& enqueuer) { detail::enqueue_histogram(enqueuer, items, bins, out_); }, bins,
             samples, values);
    } else if (!samples_.empty() && detail::are_dense_alike({&Access::handle(samples_)})) {
      count(detail::memory_of(samples_), bins);
    } else {
      Packed packed{stream_, samples_, site_};
      count(packed.flat(), bins);
    }
  }

  template <class Bins>
  void count(View<const Sample> samples, const Bins& bins) const {
    const auto enqueue = [&](Enqueuer<TApi>& enqueuer) {
      if constexpr (Integer<Sample> && sizeof(Sample) == 1) {
        detail::enqueue_byte_histogram(enqueuer, samples, bins, out_);
      } else {
        detail::enqueue_histogram(
            enqueuer, SampleItems<Sample, Bins::is_light>{samples.data(), samples.size()}, bins, out_);
      }
    };
    submit(enqueue, bins, samples);
  }

  template <class Enqueue, class... Operands>
  void submit(const Enqueue& enqueue, const Operands&... operands) const {
    Submission{stream_, name, site_, schedule_}.submit(JobOf{enqueue}, operands..., out_);
  }

  const StreamBase<TApi>& stream_;
  Site site_;
  Schedule schedule_;
  Samples samples_;
  Weights weights_;
  Out out_;
};

}  // namespace suri::detail
