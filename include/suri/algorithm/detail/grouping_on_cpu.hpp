// With few groups, each thread counts and moves a chunk of the items. With many, the threads would write the
// same cache lines and their counts would take too much memory. So the items first go to buckets, by the top
// bits of their keys, and each bucket is then sorted on its own.
#pragma once

#include <suri/algorithm/detail/grouping.hpp>

namespace suri::detail {

/// A counting sort of the items from `first` to `end` by a digit of their keys. In each of its steps, the
/// parts can run at the same time.
template <class Key, class Offset, class Member>
struct CountingSort {
  using Code = typename KeyRange<Key>::Code;
  static constexpr int steps = 4;

  void run(int step, Index part) const {
    if (step == 0) return count_digits(part);
    if (step == 1) return total_digits(part);
    if (step == 2) return scan_digits(part);
    if (members != nullptr) return move_items<true, false>(part);
    return sorted_keys != nullptr ? move_items<false, true>(part) : move_items<false, false>(part);
  }

  [[gnu::flatten]] void count_digits(Index part) const {
    const CountingSort local = *this;
    Offset* counts = row(part);
    __builtin_memset(counts, 0, static_cast<std::size_t>(digits) * sizeof(Offset));
    Index first_bad = no_bad_item;
    local.for_each_batch(part, [&]<int Count>(Index i, const Code(&codes)[Count]) {
      SURI_UNROLL_BY(4)
      for (int k = 0; k < Count; ++k) {
        if (codes[k] > local.range.last) [[unlikely]]
          first_bad = suri::min(first_bad, i + k);
        ++counts[local.digit_of(local.range.group_of(codes[k]))];
      }
    });
    if (first_bad != no_bad_item) bad_keys.report(first_bad);
  }

  void total_digits(Index part) const {
    // No part comes after the last.
    if (part == parts - 1) return;
    Index total = 0;
    for (Index other = 0; other < parts; ++other) {
      const Offset* counts = row(other);
      for (Index d = first_digit(part), last = first_digit(part + 1); d < last; ++d)
        total += static_cast<Index>(counts[d]);
    }
    totals[part] = total;
  }

  /// Turns each count into the place of that part's first item with that digit.
  void scan_digits(Index part) const {
    const CountingSort local = *this;
    Index next = first;
    for (Index before = 0; before < part; ++before) next += totals[before];
    const auto take = [&](Offset& count) {
      next += static_cast<Index>(std::exchange(count, static_cast<Offset>(next)));
    };
    if (parts == 1) {
      SURI_UNROLL_BY(4)
      for (Index d = 0; d < local.digits; ++d) take(local.ends[d]);
      return;
    }
    for (Index d = first_digit(part), last = first_digit(part + 1); d < last; ++d) {
      for (Index other = 0; other < local.parts - 1; ++other) take(local.rows[other * local.row_size + d]);
      take(local.ends[d]);
    }
  }

  template <bool ReadsMembers, bool WritesKeys>
  [[gnu::flatten]] void move_items(Index part) const {
    const CountingSort local = *this;
    Offset* next = row(part);
    local.for_each_batch(part, [&]<int Count>(Index i, const Code(&codes)[Count]) {
      Offset to[Count];
      Member moved[Count];
      SURI_UNROLL_BY(4)
      for (int k = 0; k < Count; ++k) {
        moved[k] = ReadsMembers ? local.members[i + k] : static_cast<Member>(i + k);
        to[k] = next[local.digit_of(local.range.group_of(codes[k]))]++;
      }
      SURI_UNROLL_BY(4)
      for (int k = 0; k < Count; ++k) {
        if constexpr (WritesKeys) local.sorted_keys[to[k]] = static_cast<Key>(local.range.group_of(codes[k]));
        local.sorted_members[to[k]] = moved[k];
      }
    });
  }

  /// A load may have to wait for the addresses of all earlier stores, so a batch's loads come first.
  template <class F>
  SURI_INLINE void for_each_batch(Index part, const F& visit) const {
    const auto code = [&](Index i) { return static_cast<Code>(keys[i]); };
    const Index last = first_item(part + 1);
    Index i = first_item(part);
    for (; i + 4 <= last; i += 4) visit(i, {code(i), code(i + 1), code(i + 2), code(i + 3)});
    for (; i < last; ++i) visit(i, {code(i)});
  }

  [[nodiscard]] Index digit_of(Code code) const {
    return static_cast<Index>(std::uint64_t{code} >> shift) - base;
  }
  [[nodiscard]] Offset* row(Index part) const { return part == parts - 1 ? ends : rows + part * row_size; }
  [[nodiscard]] Index first_item(Index part) const { return first + (end - first) * part / parts; }
  [[nodiscard]] Index first_digit(Index part) const { return digits * part / parts; }

  KeyRange<Key> range;
  BadItems bad_keys;
  const Key* keys;
  /// Null if they are the positions.
  const Member* members = nullptr;
  /// Null in the last sort.
  Key* sorted_keys = nullptr;
  Member* sorted_members;
  Index first = 0;
  Index end;
  int shift = 0;
  Index base = 0;
  Index digits;
  /// The last part's counts, which finish as the end of each digit's items.
  Offset* ends;
  Index parts;
  /// The other parts' counts and totals.
  Offset* rows = nullptr;
  Index row_size = 0;
  Index* totals = nullptr;
};

/// Gives a sort the memory for its parts, that many times over.
template <class TApi, class Key, class Offset, class Member>
void take_counts(Enqueuer<TApi>& enqueuer, CountingSort<Key, Offset, Member>& sort, Index copies = 1) {
  if (sort.parts == 1) return;
  // With a gap, so that two parts share no cache line.
  sort.row_size = sort.digits + 128 / Index{sizeof(Offset)};
  sort.rows = detail::scratch_for<Offset>(enqueuer, copies * (sort.parts - 1) * sort.row_size);
  sort.totals = detail::scratch_for<Index>(enqueuer, copies * sort.parts);
}

/// The sorts of all buckets. A thread takes a whole bucket, unless that has so many of the items that all
/// threads must share it.
template <class Key, class Offset, class Member>
struct BucketSorts {
  using Sort = CountingSort<Key, Offset, Member>;
  static constexpr int bits = 8;
  static constexpr Index most_shared = 7;

  /// Of the shared buckets.
  void run(int step, Index part) const {
    for (Index bucket = 0, slot = 0; bucket < count; ++bucket) {
      if (!is_shared(bucket)) continue;
      Sort sort = of(bucket);
      sort.rows += slot * (sort.parts - 1) * sort.row_size;
      sort.totals += slot++ * sort.parts;
      sort.run(step, part);
    }
  }

  void run_unless_shared(Index bucket) const {
    if (is_shared(bucket)) return;
    Sort sort = of(bucket);
    sort.parts = 1;
    for (int step = 0; step < Sort::steps; ++step) sort.run(step, 0);
  }

  [[nodiscard]] bool is_shared(Index bucket) const {
    const Sort sort = of(bucket);
    return sort.parts > 1 && (sort.end - sort.first) * (most_shared + 1) > whole.end;
  }

  [[nodiscard]] Sort of(Index bucket) const {
    Sort sort = whole;
    sort.first = bucket > 0 ? static_cast<Index>(ends[bucket - 1]) : 0;
    sort.end = static_cast<Index>(ends[bucket]);
    sort.base = bucket * whole.digits;
    sort.digits = suri::min(whole.digits, groups - sort.base);
    sort.ends += sort.base;
    return sort;
  }

  /// With all the items, and the digits of the first bucket.
  Sort whole;
  const Offset* ends;
  Index count;
  Index groups;
};

template <class Key, class Offset, class Member>
template <class TApi>
void Grouping<Key, Offset, Member>::enqueue_on_cpu(Enqueuer<TApi>& enqueuer) const {
  using Sort = CountingSort<Key, Offset, Member>;
  using Buckets = BucketSorts<Key, Offset, Member>;
  // Below this, threads would lose more to each other's caches than they gain.
  constexpr Index least_shared_size = 65536;
  constexpr Index least_part = 16384;
  constexpr Index least_run = 16;
  const Index threads = enqueuer.operation().device().compute_units;
  const Index parts = size < least_shared_size ? 1 : suri::min(size / least_part, threads);
  const auto enqueue_steps = [&, first_offset = offsets](const auto& sort) {
    const int at_once = parts == 1 ? Sort::steps : 1;
    for (int first = 0; first < Sort::steps; first += at_once) {
      detail::enqueue_loop(enqueuer, parts, 1, [=](Index part, Index end) {
        if (part == 0) *first_offset = 0;
        for (; part < end; ++part) {
          for (int step = first; step < first + at_once; ++step) sort.run(step, part);
        }
      });
    }
  };
  Sort sort{.range = KeyRange<Key>{groups},
            .bad_keys = BadItems{enqueuer, InputFault::key},
            .keys = keys,
            .sorted_members = members,
            .end = size,
            .digits = groups,
            .ends = offsets + 1,
            .parts = parts};
  const Index most_direct_groups =
      parts > 1 ? suri::max<Index>(size / (parts * least_run), 1 << Buckets::bits) : least_shared_size;
  if (threads == 1 || groups <= most_direct_groups) {
    detail::take_counts(enqueuer, sort);
    return enqueue_steps(sort);
  }

  Sort by_bucket = sort;
  by_bucket.shift = detail::bits_for(static_cast<std::uint64_t>(groups - 1)) - Buckets::bits;
  by_bucket.digits = ((groups - 1) >> by_bucket.shift) + 1;
  by_bucket.ends = detail::scratch_for<Offset>(enqueuer, by_bucket.digits);
  sort.keys = by_bucket.sorted_keys = detail::scratch_for<Key>(enqueuer, size);
  sort.members = by_bucket.sorted_members = detail::scratch_for<Member>(enqueuer, size);
  sort.digits = Index{1} << by_bucket.shift;
  detail::take_counts(enqueuer, by_bucket);
  detail::take_counts(enqueuer, sort, Buckets::most_shared);
  const Buckets buckets{sort, by_bucket.ends, by_bucket.digits, groups};
  enqueue_steps(by_bucket);
  detail::enqueue_loop(enqueuer, buckets.count, 1, [buckets](Index bucket, Index end) {
    for (; bucket < end; ++bucket) buckets.run_unless_shared(bucket);
  });
  if (parts > 1) enqueue_steps(buckets);
}

}  // namespace suri::detail
