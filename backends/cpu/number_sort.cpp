#include <algorithm>
#include <cstring>
#include <new>
#include <numeric>
#include <span>
#include <suri/base/extents.hpp>
#include <suri/cpu/number_sort.hpp>
#include <utility>

#include "backends/cpu/key_ranks.hpp"
#include "backends/cpu/sort_column.hpp"
#include "backends/cpu/splitters.hpp"

namespace suri::cpu {
namespace {

/// Up to here, comparing all pairs is faster than a call of the vector sort.
constexpr int longest_counted = 48;
constexpr Index least_shared_range = 12'288;
constexpr Index least_chunk = 2048;
/// A longer range with values is cut into buckets again, so that its tags and values stay in the cache.
constexpr Index most_tags = Index{1} << 18;

/// A range that all threads sort.
struct LongRange {
  Index begin;
  Index end;
  Index first_chunk;
  Index chunks;
  Splitters splitters;
  BucketCounts bucket_ends;
};

/// A rank above a position. No two are equal, so any sort of them is stable.
template <class Bits>
struct Tags {
  using Tag = std::uint64_t;
  static Tag make(Bits rank, Index position) { return Tag{rank} << 32 | static_cast<Tag>(position); }
  static std::size_t position(Tag tag) { return tag & UINT32_MAX; }
};

template <>
struct Tags<std::uint64_t> {
  using Tag = hwy::uint128_t;
  static Tag make(std::uint64_t rank, Index position) {
    return {.lo = static_cast<std::uint64_t>(position), .hi = rank};
  }
  static std::size_t position(const Tag& tag) { return tag.lo; }
};

/// Turns the counts of consecutive chunks into the places where their keys go, and gives the buckets' ends.
BucketCounts place_buckets(std::span<BucketCounts> chunks, Index begin) {
  BucketCounts next{};
  for (const BucketCounts& counts : chunks) std::ranges::transform(next, counts, next.begin(), std::plus{});
  for (Index& place : next) place = std::exchange(begin, begin + place);
  for (BucketCounts& counts : chunks) {
    for (int b = 0; b < most_buckets; ++b) counts[b] = std::exchange(next[b], next[b] + counts[b]);
  }
  return next;
}

template <class F>
void with_key_type(std::size_t bytes, const F& use) {
  if (bytes == 4) return use(std::uint32_t{});
  if (bytes == 8) return use(std::uint64_t{});
  bytes == 2 ? use(std::uint16_t{}) : use(std::uint8_t{});
}

}  // namespace

template <class Bits>
class NumberSort::Worker {
 public:
  Worker(const NumberSort& sort, int worker)
      : sort_{sort},
        worker_{worker},
        ranks_{sort.arrays_.kind, sort.arrays_.is_descending},
        keys_{static_cast<std::byte*>(sort.arrays_.keys), sort.scratch_ + sort.offsets_.keys, sizeof(Bits)},
        values_{static_cast<std::byte*>(sort.arrays_.values), sort.scratch_ + sort.offsets_.values,
                sort.arrays_.value_bytes} {}

  void start(Index begin, Index end) const {
    if (end - begin <= sort_.longest_for_one_thread_) return sort_alone(begin, end);
    Counters& counters = *sort_.counters_;
    LongRange& range = *::new (part<LongRange>(sort_.offsets_.long_ranges) +
                               std::atomic_ref { counters.long_ranges } ++) LongRange;
    range.begin = begin;
    range.end = end;
    range.chunks = divide_up(end - begin, sort_.chunk_size_);
    range.first_chunk = std::atomic_ref{counters.chunks}.fetch_add(range.chunks);
    choose(range.splitters, begin, end);
  }

  void classify() const {
    const bool is_last = for_each_chunk([&](const LongRange& range, Index chunk, Index begin, Index end) {
      range.splitters.classify(keys() + begin, end - begin, ranks_, buckets() + begin, places()[chunk]);
    });
    if (!is_last) return;
    for (LongRange& range : long_ranges())
      range.bucket_ends =
          place_buckets({places() + range.first_chunk, static_cast<std::size_t>(range.chunks)}, range.begin);
  }

  void scatter() const {
    for_each_chunk([&](const LongRange& /*range*/, Index chunk, Index begin, Index end) {
      scatter(begin, end, places()[chunk]);
    });
  }

  /// A bucket of equal keys may be most of a range, so those are copied back by chunks.
  void sort_buckets() const {
    Counters& counters = *sort_.counters_;
    const Index to_sort = counters.long_ranges * Splitters::most;
    const auto task = [&](Index ticket) {
      if (ticket < to_sort) {
        const LongRange& range = long_ranges()[static_cast<std::size_t>(ticket / Splitters::most)];
        return sort_bucket(range.begin, range.bucket_ends, static_cast<int>(ticket % Splitters::most));
      }
      with_chunk(ticket - to_sort, [&](const LongRange& range, Index /*chunk*/, Index begin, Index end) {
        restore_equal_buckets(begin, end, range.bucket_ends);
      });
    };
    if (counters.tickets.serve(to_sort + counters.chunks, sort_.workers_, task)) counters = {};
  }

 private:
  static constexpr bool has_splitters = sizeof(Bits) > 1;

  template <class T>
  [[nodiscard]] T* part(std::size_t offset) const {
    return reinterpret_cast<T*>(sort_.scratch_ + offset);
  }
  [[nodiscard]] Bits* keys() const { return reinterpret_cast<Bits*>(keys_.data); }
  [[nodiscard]] Bits* spare_keys() const { return reinterpret_cast<Bits*>(keys_.spare); }
  [[nodiscard]] std::uint8_t* buckets() const { return part<std::uint8_t>(sort_.offsets_.buckets); }
  [[nodiscard]] BucketCounts* places() const { return part<BucketCounts>(sort_.offsets_.places); }
  [[nodiscard]] std::span<LongRange> long_ranges() const {
    return {part<LongRange>(sort_.offsets_.long_ranges),
            static_cast<std::size_t>(sort_.counters_->long_ranges)};
  }

  template <class F>
  void with_chunk(Index chunk, const F& use) const {
    const LongRange& range = *std::ranges::find_if(long_ranges(), [&](const LongRange& candidate) {
      return chunk >= candidate.first_chunk && chunk < candidate.first_chunk + candidate.chunks;
    });
    const Index begin = range.begin + (chunk - range.first_chunk) * sort_.chunk_size_;
    use(range, chunk, begin, std::min(begin + sort_.chunk_size_, range.end));
  }

  template <class F>
  bool for_each_chunk(const F& use) const {  // NOLINT(*-use-nodiscard)
    return sort_.counters_->tickets.serve(sort_.counters_->chunks, sort_.workers_,
                                          [&](Index chunk) { with_chunk(chunk, use); });
  }

  [[nodiscard]] bool is_sorted(const Bits* keys, Index begin, Index end) const {
    const KeyRanks ranks = ranks_;
    constexpr Index group = 32;
    for (Index first = begin + 1; first < end; first += group) {
      Bits falls = 0;
      const Index stop = std::min(first + group, end);
      for (Index i = first; i < stop; ++i) falls |= ranks.rank(keys[i]) < ranks.rank(keys[i - 1]) ? 1 : 0;
      if (falls != 0) return false;
    }
    return true;
  }

  /// A few buckets for each worker, and more where that lets one fit in the cache.
  void choose(Splitters& splitters, Index begin, Index end) const {
    if constexpr (has_splitters) {
      const Index size = end - begin;
      const Index cached = values_.bytes > 0 ? 32'768 : (1 << 20) / Index{sizeof(Bits)};
      const Index wanted = std::min(std::max(Index{6} * sort_.workers_, size / cached), size / 512);
      const auto count = static_cast<unsigned>(std::min<Index>(wanted, Splitters::most));
      splitters.choose(keys() + begin, size, static_cast<int>(std::bit_floor(count)), ranks_);
    }
  }

  void scatter(Index begin, Index end, const BucketCounts& places) const {
    keys_.scatter(begin, end, buckets(), places);
    values_.scatter(begin, end, buckets(), places);
  }

  void restore(Index begin, Index end) const {
    keys_.restore(begin, end);
    values_.restore(begin, end);
  }

  void restore_equal_buckets(Index begin, Index end, const BucketCounts& ends) const {
    if (!has_splitters) return restore(begin, end);
    for (int bucket = 1; bucket < most_buckets; bucket += 2) {
      const Index first = std::max(begin, ends[bucket - 1]);
      const Index stop = std::min(end, ends[bucket]);
      if (first < stop) restore(first, stop);
    }
  }

  [[nodiscard]] bool needs_buckets(Index size) const {
    return size > longest_counted && (!has_splitters || (values_.bytes > 0 && size > sort_.tags_per_worker_));
  }

  /// Sorts the keys that lie just below a splitter.
  void sort_bucket(Index range_begin, const BucketCounts& ends, int splitter) const {
    const int bucket = 2 * splitter;
    const Index begin = bucket == 0 ? range_begin : ends[bucket - 1];
    const Index end = ends[bucket];
    if (!has_splitters || begin == end) return;
    if (is_sorted(spare_keys(), begin, end)) return restore(begin, end);
    if (!needs_buckets(end - begin)) return sort_from_spare(begin, end - begin);
    restore(begin, end);
    sample_sort_alone(begin, end);
  }

  void sort_alone(Index begin, Index end) const {
    if (end - begin > longest_counted && is_sorted(keys(), begin, end)) return;
    if (needs_buckets(end - begin)) return sample_sort_alone(begin, end);
    keys_.save(begin, end);
    values_.save(begin, end);
    sort_from_spare(begin, end - begin);
  }

  [[gnu::noinline]] void sample_sort_alone(Index begin, Index end) const {
    Splitters splitters;
    choose(splitters, begin, end);
    BucketCounts places;
    splitters.classify(keys() + begin, end - begin, ranks_, buckets() + begin, places);
    const BucketCounts ends = place_buckets({&places, 1}, begin);
    scatter(begin, end, places);
    restore_equal_buckets(begin, end, ends);
    for (int splitter = 0; splitter < splitters.count(); ++splitter) sort_bucket(begin, ends, splitter);
  }

  void sort_from_spare(Index begin, Index size) const {
    if (size <= longest_counted) return sort_by_counting(begin, static_cast<int>(size));
    if constexpr (has_splitters) values_.bytes > 0 ? sort_tags(begin, size) : sort_keys(begin, size);
  }

  /// A key's place is the number of keys that go before it. That takes no branch.
  void sort_by_counting(Index begin, int size) const {
    // SSE2 compares only signed integers.
    using Signed = std::conditional_t<(sizeof(Bits) < 8), std::int32_t, std::int64_t>;
    using Vector [[gnu::vector_size(16)]] = Signed;
    constexpr int lanes = sizeof(Vector) / sizeof(Signed);
    Signed ranks[longest_counted + 2 * lanes];
    for (int i = 0; i < size; ++i)
      ranks[i] =
          static_cast<Signed>(ranks_.rank(spare_keys()[begin + i])) ^ std::numeric_limits<Signed>::min();
    std::fill_n(ranks + size, 2 * lanes, 0);
    Signed lesser[std::size(ranks)];
    for (int first = 0; first < size; first += 2 * lanes) {
      Vector own[2];
      std::memcpy(own, ranks + first, sizeof own);
      Vector counts[2]{};
      for (int other = 0; other < size; ++other) {
        counts[0] -= own[0] > ranks[other];
        counts[1] -= own[1] > ranks[other];
      }
      std::memcpy(lesser + first, counts, sizeof counts);
    }
    std::uint8_t origins[longest_counted]{};
    std::uint8_t equals[longest_counted]{};
    for (int i = 0; i < size; ++i) origins[lesser[i] + equals[lesser[i]]++] = static_cast<std::uint8_t>(i);
    gather(begin, size, [&](Index i) { return std::size_t{origins[i]}; });
  }

  template <class F>
  void gather(Index begin, Index size, const F& origin) const {
    for (Index i = 0; i < size; ++i) keys()[begin + i] = (spare_keys() + begin)[origin(i)];
    values_.gather(begin, size, origin);
  }

  void sort_tags(Index begin, Index size) const {
    const KeyRanks ranks = ranks_;
    const Bits* const from = spare_keys() + begin;
    auto* const tags = part<typename Tags<Bits>::Tag>(sort_.offsets_.tags) + worker_ * sort_.tags_per_worker_;
    for (Index i = 0; i < size; ++i) tags[i] = Tags<Bits>::make(ranks.rank(from[i]), i);
    cpu::vector_sort(tags, size);
    gather(begin, size, [tags](Index i) { return Tags<Bits>::position(tags[i]); });
  }

  /// Zeros of both signs are the only equals whose order shows. They are put back into it.
  void sort_keys(Index begin, Index size) const {
    const KeyRanks ranks = ranks_;
    const Bits* const from = spare_keys() + begin;
    Bits* const to = keys() + begin;
    for (Index i = 0; i < size; ++i) to[i] = ranks.encode(from[i]);
    cpu::vector_sort(to, size);
    const Bits negative_zero = ranks.negative_zero();
    if (negative_zero != 0 && std::binary_search(to, to + size, ranks.encode(negative_zero))) {
      Bits* zeros = std::lower_bound(to, to + size, std::min(ranks.encode(0), ranks.encode(negative_zero)));
      for (Index i = 0; i < size; ++i) {
        if (from[i] == 0 || from[i] == negative_zero) *zeros++ = ranks.encode(from[i]);
      }
    }
    for (Index i = 0; i < size; ++i) to[i] = ranks.decode(to[i]);
  }

  const NumberSort& sort_;
  int worker_;
  KeyRanks<Bits> ranks_;
  SortColumn keys_;
  SortColumn values_;
};

NumberSort::NumberSort(const NumberArrays& arrays, int threads)
    : arrays_{arrays},
      workers_{static_cast<int>(std::clamp<Index>(arrays.size / 1024, 1, threads))},
      longest_for_one_thread_{workers_ == 1 ? arrays.size
                                            : std::max(least_shared_range, arrays.size / workers_ / 2)},
      chunk_size_{std::max(least_chunk, divide_up(arrays.size, Index{4} * workers_))},
      tags_per_worker_{
          std::min(arrays.size, std::clamp(arrays.size / workers_, least_shared_range, most_tags))} {
  const auto take = [&](Index count, std::size_t bytes) {
    const std::size_t lines =
        (static_cast<std::size_t>(count) * bytes + scratch_alignment - 1) / scratch_alignment;
    return std::exchange(scratch_bytes_, scratch_bytes_ + lines * scratch_alignment);
  };
  const Index long_ranges = arrays.size / (longest_for_one_thread_ + 1);
  const bool has_tags = arrays.value_bytes > 0 && arrays.key_bytes > 1;
  offsets_ = {
      .keys = take(arrays.size, arrays.key_bytes),
      .values = take(arrays.size, arrays.value_bytes),
      .buckets = take(arrays.size, 1),
      .tags = take(has_tags ? workers_ * tags_per_worker_ : 0, arrays.key_bytes == 8 ? 16 : 8),
      .long_ranges = take(long_ranges, sizeof(LongRange)),
      .places = take(long_ranges == 0 ? 0 : arrays.size / chunk_size_ + long_ranges, sizeof(BucketCounts))};
}

void NumberSort::start(int worker, Index begin, Index end) const {
  if (end - begin < 2) return;
  with_key_type(arrays_.key_bytes, [&]<class Bits>(Bits) { Worker<Bits>{*this, worker}.start(begin, end); });
}

bool try_sort_on_stack(const NumberArrays& arrays) {
  alignas(NumberSort::scratch_alignment) std::byte scratch[96 << 10];
  NumberSort sort{arrays, 1};
  if (sort.scratch_bytes() > sizeof scratch) return false;
  sort.use(scratch, nullptr);
  sort.start(0, 0, arrays.size);
  return true;
}

void NumberSort::run(Step step, int worker) const {
  with_key_type(arrays_.key_bytes, [&]<class Bits>(Bits) {
    const Worker<Bits> part{*this, worker};
    if (step == Step::classify) return part.classify();
    step == Step::scatter ? part.scatter() : part.sort_buckets();
  });
}

}  // namespace suri::cpu
