// The kernels of a histogram. It clears its bins and scatters into them, or scatters into a tally, which is
// scratch memory that holds zeros, and then moves that to the cleared bins.
#pragma once

#include <suri/algorithm/detail/bins.hpp>
#include <suri/algorithm/detail/scatter_items.hpp>

namespace suri::detail {

template <class Bins>
struct AddToBin {
  template <class Sample, class Weight, class T>
  SURI_FN SURI_INLINE void operator()(const Sample& sample, const Weight& weight,
                                      const Accumulator<T>& sums) const {
    const Bin bin = bins.bin_of(sample);
    Access::handle(sums).add_if(bin >= 0, bin, detail::to_cell_sum<T>(detail::to_addend<T>(weight)));
  }

  template <class Sample, class T>
  SURI_FN SURI_INLINE void operator()(const Sample& sample, const Accumulator<T>& counts) const {
    (*this)(sample, 1, counts);
  }

  Bins bins;
};

template <class Bins, class Out>
struct ClearBin {
  SURI_FN void operator()(Index bin) const {
    *detail::element_at(out, Extents<1>{bin}) = typename Out::value_type{};
    bins.check(bin, bad_items);
  }

  Bins bins;
  Out out;
  BadItems bad_items;
};

/// For a tally that has a cell for each bin.
template <class Sum>
struct MoveSum {
  SURI_FN void operator()(Index bin) const {
    const Sum sum = tally[bin];
    tally[bin] = {};
    out[bin * stride] = sum;
  }

  Sum* tally;
  Sum* out;
  Index stride;
};

/// For a tally that has a cell for each value of a byte.
template <class Sample, class Bins, class Sum>
struct MoveByteCount {
  SURI_FN void operator()(Index value) const {
    const std::uint32_t count = tally[value];
    if (count == 0) return;
    tally[value] = 0;
    const Bin bin = bins.bin_of(static_cast<Sample>(value));
    if (bin >= 0) out[bin * stride].template add_atomically<Scope::device>({{count}});
  }

  std::uint32_t* tally;
  Bins bins;
  Sum* out;
  Index stride;
};

/// Up to this many bins, a GPU's last block clears them and moves the tally, which saves launches.
inline constexpr Index most_bins_for_last_block = 2048;

template <class Clear, class Move>
struct HistogramEnding {
#if SURI_DEVICE_COMPILER
  SURI_DEVICE void run_in_last_block() const {
    if (ended_blocks == nullptr) return;
    bool& is_last = gpu::ThreadBlock::shared<bool, HistogramEnding>();
    const Index thread = gpu::thread_index();
    gpu::ThreadBlock::barrier();
    if (thread == 0) is_last = AtomicRef{*ended_blocks}.fetch_add(1, acq_rel) == gpu::block_count() - 1;
    gpu::ThreadBlock::barrier();
    if (!is_last) return;
    if (thread == 0) *ended_blocks = 0;
    SURI_NO_UNROLL
    for (Index bin = thread; bin < bins; bin += gpu::thread_count()) clear(bin);
    gpu::ThreadBlock::barrier();
    SURI_NO_UNROLL
    for (Index cell = thread; cell < cells; cell += gpu::thread_count()) move(cell);
  }
#endif

  /// Null if the steps have launches of their own.
  unsigned* ended_blocks;
  Clear clear;
  Index bins;
  Move move;
  Index cells;
};

template <class Items, class Clear, class Move>
struct EndingItems : Items {
  HistogramEnding<Clear, Move> ending;
};

template <class TApi>
unsigned* counter_for_last_block(Enqueuer<TApi>& enqueuer, Index bins) {
  const bool is_used = TApi::is_gpu && bins <= most_bins_for_last_block;
  return is_used ? detail::scratch_for<unsigned>(enqueuer, 1, Scratch::zeroed) : nullptr;
}

template <class TApi, class Items, class Bins, class Out>
void enqueue_histogram(Enqueuer<TApi>& enqueuer, const Items& items, const Bins& bins, const Out& out) {
  using T = typename Out::value_type;
  using Target = ScatterTarget<T, 1, typename Out::Layout>;
  using Sum = typename Target::Sum;
  using Clear = ClearBin<Bins, Out>;
  using Bound = Call<AddToBin<Bins>, Target>;
  const Index size = out.size();
  unsigned* counter = Target::is_staged ? nullptr : detail::counter_for_last_block(enqueuer, size);
  Sum* tally = counter != nullptr ? detail::scratch_for<Sum>(enqueuer, size, Scratch::zeroed) : nullptr;
  const Bound call{{Target{tally != nullptr ? Out{reinterpret_cast<T*>(tally), size} : out}}, {bins}};
  const Scatter<TApi, EndingItems<Items, Clear, MoveSum<Sum>>, Bound> scatter{
      enqueuer, call, suri::max<Index>(items.size, 1), InputFault::edge};
  const Clear clear{bins, out, scatter.bad_items()};
  if (tally == nullptr) detail::enqueue_each(enqueuer, size, clear);
  scatter.enqueue(
      {items, {counter, clear, size, {tally, reinterpret_cast<Sum*>(out.data()), out.stride(0)}, size}});
}

struct ByteValues {
  static constexpr Index count = 256;
  [[nodiscard]] SURI_FN static Bin bin_of(Integer auto sample) { return static_cast<std::uint8_t>(sample); }
};

/// Bytes are counted by value first, so that a bin is found 256 times and not for each sample.
template <class TApi, class Sample, class Bins, class Out>
void enqueue_byte_histogram(Enqueuer<TApi>& enqueuer, View<const Sample> samples, const Bins& bins,
                            const Out& out) {
  using Tally = ScatterTarget<std::uint32_t, 1, RowMajor>;
  using Clear = ClearBin<Bins, Out>;
  using Move = MoveByteCount<Sample, Bins, CellSumOf<typename Out::value_type>>;
  using Bound = Call<AddToBin<ByteValues>, Tally>;
  unsigned* counter = detail::counter_for_last_block(enqueuer, out.size());
  auto* tally = detail::scratch_for<std::uint32_t>(enqueuer, ByteValues::count, Scratch::zeroed);
  ScatterTarget target{out};
  target.prepare(enqueuer);
  const Index size = samples.size();
  const Scatter<TApi, EndingItems<SampleItems<Sample, true, true>, Clear, Move>, Bound> scatter{
      enqueuer, {{Tally{{tally, ByteValues::count}}}, {}}, suri::max<Index>(size, 1), InputFault::edge};
  const Clear clear{bins, out, scatter.bad_items()};
  const Move move{tally, bins, target.adder.grid, target.strides[0]};
  if (counter == nullptr) detail::enqueue_each(enqueuer, out.size(), clear);
  // The tally's 32 bits hold the counts of one round.
  constexpr Index round = Index{1} << 31;
  for (Index first = 0; first == 0 || first < size; first += round) {
    scatter.enqueue({{samples.data() + first, suri::min(size - first, round)},
                     {counter, clear, first == 0 ? out.size() : 0, move, ByteValues::count}});
    if (counter == nullptr) detail::enqueue_each(enqueuer, ByteValues::count, move);
  }
  target.finish(enqueuer);
}

}  // namespace suri::detail
