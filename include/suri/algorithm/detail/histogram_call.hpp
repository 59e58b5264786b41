// What the forms of histogram and weighted_histogram share.
#pragma once

#include <suri/algorithm/detail/bins.hpp>
#include <suri/algorithm/detail/scatter_items.hpp>

namespace suri::detail {

template <class Bins>
struct AddToBin {
  template <class Sample, class Weight, class T>
  SURI_FN SURI_INLINE void operator()(const Sample& sample, const Weight& weight,
                                      const suri::Accumulator<T>& sums) const {
    const Index bin = bins.bin_of(sample);
    if (bin >= 0)
      Access::handle(sums).add_unchecked(bin, detail::to_cell_sum<T>(detail::to_addend<T>(weight)));
  }

  template <class Sample, class T>
  SURI_FN SURI_INLINE void operator()(const Sample& sample, const suri::Accumulator<T>& counts) const {
    (*this)(sample, 1, counts);
  }

  Bins bins;
};

template <class Bins, class Out>
struct ClearBin {
  SURI_FN void operator()(Index bin) const {
    __builtin_memset(static_cast<void*>(detail::element_at(out, Extents<1>{bin})), 0,
                     sizeof(typename Out::value_type));
    bins.check(bin, bad_items);
  }

  Bins bins;
  Out out;
  BadItems bad_items;
};

inline constexpr int byte_values = 256;

struct ByteBins {
  [[nodiscard]] SURI_FN static Index bin_of(Integer auto sample) { return static_cast<std::uint8_t>(sample); }
};

/// Moves the count of one value of a byte to its bin.
template <class Sample, class Bins, class Sum>
struct AddByteCount {
  SURI_FN void operator()(Index value) const {
    const std::uint64_t count = tally[value];
    if (count == 0) return;
    tally[value] = 0;
    const Index bin = bins.bin_of(static_cast<Sample>(value));
    if (bin >= 0) adder.add_to_grid(bin * stride, {{static_cast<typename Sum::Part>(count)}});
  }

  std::uint64_t* tally;
  Bins bins;
  CellAdder<Sum> adder;
  Index stride;
};

template <class TApi, class Items, class Bins, class Out>
void enqueue_histogram(Enqueuer<TApi>& enqueuer, const Items& items, const Bins& bins, const Out& out) {
  using Target = decltype(ScatterTarget{out});
  const Call<AddToBin<Bins>, Target> call{{Target{out}}, {bins}};
  const Scatter<TApi, Items, Call<AddToBin<Bins>, Target>> scatter{
      enqueuer, call, suri::max<Index>(items.size, 1), InputFault::edge};
  detail::enqueue_each(enqueuer, out.size(), ClearBin<Bins, Out>{bins, out, scatter.bad_items()});
  scatter.enqueue(items);
}

/// Bytes are counted by value first, so that a bin is found 256 times and not for each sample.
template <class TApi, class Sample, class Bins, class Out>
void enqueue_byte_histogram(Enqueuer<TApi>& enqueuer, View<const Sample> samples, const Bins& bins,
                            const Out& out) {
  using Items = SampleItems<Sample, true, true>;
  using Tally = ScatterTarget<std::uint64_t, 1, RowMajor>;
  auto* tally = detail::scratch_for<std::uint64_t>(enqueuer, byte_values, Scratch::zeroed);
  ScatterTarget target{out};
  target.prepare(enqueuer);
  const Call<AddToBin<ByteBins>, Tally> call{{Tally{{tally, byte_values}}}, {}};
  const Scatter<TApi, Items, Call<AddToBin<ByteBins>, Tally>> scatter{
      enqueuer, call, suri::max<Index>(samples.size(), 1), InputFault::edge};
  detail::enqueue_each(enqueuer, out.size(), ClearBin<Bins, Out>{bins, out, scatter.bad_items()});
  scatter.enqueue({samples.data(), samples.size()});
  using AddCount = AddByteCount<Sample, Bins, typename decltype(target)::Sum>;
  detail::enqueue_each(enqueuer, byte_values, AddCount{tally, bins, target.adder, target.strides[0]});
  target.finish(enqueuer);
}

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
      const auto bins = [&] {
        const CurrentCall call{Access::handle(stream_), name, site_};
        return detail::even_bins<Sample>(low, high, out_.size());
      }();
      check([] {});
      run(bins);
    }
  }

  /// By edges, or by a function.
  template <class Rule>
  void run_by(Rule& rule) const {
    if constexpr (Input<Rule>) {
      run_by_edges(detail::read_only(detail::view_of(rule)));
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
    return Out::rank == 1 && can_add_to && detail::can_launch<TApi, ByteBins>();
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
    Submission{stream_, name, site_, schedule_}.submit(PortableJob{enqueue}, operands..., out_);
  }

  const StreamBase<TApi>& stream_;
  Site site_;
  Schedule schedule_;
  Samples samples_;
  Weights weights_;
  Out out_;
};

}  // namespace suri::detail
