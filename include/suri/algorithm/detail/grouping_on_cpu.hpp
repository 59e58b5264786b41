#pragma once

#include <suri/algorithm/detail/grouping.hpp>

namespace suri::detail {

/// The steps of one pass. Each takes the number of a chunk, or of an equal part of the digits.
template <class Key, class Offset, class Member>
struct CountingSortSteps {
  static constexpr int step_count = 4;

  void run(int step, Index part) const {
    if (step == 0) return count_digits(part);
    if (step == 1) return total_digits(part);
    if (step == 2) return scan_digits(part);
    if (pass.members != nullptr) return move_items<true, true>(part);
    return pass.sorted_keys != nullptr ? move_items<true, false>(part) : move_items<false, false>(part);
  }

  void count_digits(Index chunk) const {
    const auto local = pass;
    Offset* own = row(chunk);
    __builtin_memset(own, 0, static_cast<std::size_t>(local.digits()) * sizeof(Offset));
    FirstFault fault;
    for (Index i = local.chunk_first(chunk), end = local.chunk_first(chunk + 1); i < end; ++i) {
      if (const Key key = local.keys[i]; local.is_valid(key)) [[likely]] {
        ++own[local.digit_of(local.code_of(key))];
      } else {
        ++own[0];
        fault.note(i);
      }
    }
    fault.report(check, InputFault::key);
  }

  void total_digits(Index part) const {
    // No part comes after the last.
    if (part == chunks - 1) return;
    Index total = 0;
    for (Index chunk = 0; chunk < chunks; ++chunk) {
      const Offset* own = row(chunk);
      for (Index d = first_digit(part), end = first_digit(part + 1); d < end; ++d)
        total += static_cast<Index>(own[d]);
    }
    part_totals[part] = total;
  }

  /// Turns each count into the position of that chunk's first item with that digit.
  void scan_digits(Index part) const {
    const CountingSortSteps local = *this;
    Index next = 0;
    for (Index before = 0; before < part; ++before) next += part_totals[before];
    for (Index d = first_digit(part), end = first_digit(part + 1); d < end; ++d) {
      if (local.pass.sorted_keys == nullptr) local.offsets[d] = static_cast<Offset>(next);
      for (Index chunk = 0; chunk < local.chunks; ++chunk)
        next += static_cast<Index>(std::exchange(local.row(chunk)[d], static_cast<Offset>(next)));
    }
    if (pass.sorted_keys == nullptr && part == 0) offsets[pass.digits()] = static_cast<Offset>(pass.size);
  }

  template <bool WritesKeys, bool ReadsMembers>
  void move_items(Index chunk) const {
    const auto local = pass;
    Offset* next = row(chunk);
    for (Index i = local.chunk_first(chunk), end = local.chunk_first(chunk + 1); i < end; ++i) {
      const auto code = local.code_of(local.keys[i]);
      const Offset to = next[local.digit_of(code)]++;
      if constexpr (WritesKeys) local.sorted_keys[to] = static_cast<Key>(code);
      local.sorted_members[to] = ReadsMembers ? local.members[i] : static_cast<Member>(i);
    }
  }

  [[nodiscard]] Offset* row(Index chunk) const { return counts + chunk * row_size; }
  [[nodiscard]] Index first_digit(Index part) const { return pass.digits() * part / chunks; }

  DigitPass<Key, Member> pass;
  Index chunks;
  Index row_size;
  Offset* counts;
  Index* part_totals;
  Offset* offsets;
  InputCheck check;
};

/// Its items are batches of offsets.
template <class Key, class Offset>
struct OffsetsOfKeysLoop {
  static constexpr Index batch = 2048;

  void operator()(Index begin, Index end) const {
    for (; begin < end; ++begin) fill_batch(begin * batch, suri::min(batch, groups + 1 - begin * batch));
  }

  void fill_batch(Index first_group, Index count) const {
    const Index first = detail::offset_of_group(sorted_keys, 0, size, first_group);
    const Index end = detail::offset_of_group(sorted_keys, first, size, first_group + count);
    Offset* own = offsets + first_group;
    if (end - first > 16 * count) {
      for (Index g = 0; g < count; ++g)
        own[g] = static_cast<Offset>(detail::offset_of_group(sorted_keys, first, end, first_group + g));
      return;
    }
    // Marks where each group ends, which needs no branch that depends on the keys.
    Index ends[batch]{};
    for (Index i = first; i < end; ++i) ends[static_cast<Index>(sorted_keys[i]) - first_group] = i + 1;
    for (Index g = 0, next = first; g < count; next = suri::max(next, ends[g++]))
      own[g] = static_cast<Offset>(next);
  }

  const Key* sorted_keys;
  Offset* offsets;
  Index size;
  Index groups;
};

template <class Key, class Offset, class Member>
template <class TApi>
void Grouping<Key, Offset, Member>::enqueue_on_cpu(Enqueuer<TApi>& enqueuer) const {
  using Steps = CountingSortSteps<Key, Offset, Member>;
  using Offsets = OffsetsOfKeysLoop<Key, Offset>;
  constexpr Index least_chunk = 8192;
  constexpr int digit_bits = 12;
  const Index chunks = suri::clamp<Index>(size / least_chunk, 1, enqueuer.operation().device().compute_units);
  // One pass is the faster while the chunks' counts take no more memory than several passes would.
  const bool counts_groups = chunks * groups <= 3 * size;
  const DigitPasses<Key, Member> passes{
      enqueuer, keys, members, size, groups, suri::divide_up(size, chunks), counts_groups ? 63 : digit_bits};
  // With a gap, so that two chunks share no cache line.
  const Index row_size = passes[0].digits() + 128 / Index{sizeof(Offset)};
  Steps steps{{},
              chunks,
              row_size,
              detail::scratch_for<Offset>(enqueuer, chunks * row_size),
              detail::scratch_for<Index>(enqueuer, chunks),
              offsets,
              InputCheck{enqueuer}};
  // A single chunk takes all steps in one task.
  const int steps_at_once = chunks == 1 ? Steps::step_count : 1;
  for (int number = 0; number < passes.count(); ++number) {
    steps.pass = passes[number];
    for (int first = 0; first < Steps::step_count; first += steps_at_once) {
      detail::enqueue_loop(enqueuer, chunks, 1, [steps, first, steps_at_once](Index begin, Index end) {
        for (; begin < end; ++begin) {
          for (int step = first; step < first + steps_at_once; ++step) steps.run(step, begin);
        }
      });
    }
  }
  if (passes.sorted_keys() != nullptr) {
    detail::enqueue_loop(enqueuer, suri::divide_up(groups + 1, Offsets::batch), 1,
                         Offsets{passes.sorted_keys(), offsets, size, groups});
  }
}

}  // namespace suri::detail
