// A scatter on the CPU. The loop has one part for each thread, and each part has private memory.
#pragma once

#include <suri/algorithm/detail/fold_on_host.hpp>
#include <suri/algorithm/detail/scatter_target.hpp>

namespace suri::detail {

inline constexpr Index most_cpu_copy_bytes = Index{8} << 20;
inline constexpr int most_cpu_cache_slots = 4096;

/// The private memory of all parts. The first part needs no copies, since it adds to the grids themselves.
struct PrivateMemory {
  [[nodiscard]] std::byte* of(Index part) const { return data + part * pitch; }

  std::byte* data;
  Index pitch;
  Index parts;
};

/// Its items are equal shares of each grid, to which it adds the parts' copies.
template <class Call>
struct MergeCopiesLoop {
  void operator()(Index begin, Index end) const {
    ScatterCall<Call>::for_each_target(call, [&](const auto& target) {
      if (target.adder.privatization != Privatization::copy) return;
      constexpr Index run = 1024;
      const Index share = suri::divide_up(target.view.size(), memory.parts * 16) * 16;
      const Index last = suri::min(end * share, target.view.size());
      for (Index first = begin * share; first < last; first += run)
        merge(target, first, suri::min(first + run, last));
    });
  }

  template <class Target>
  void merge(const Target& target, Index first, Index last) const {
    auto* totals = target.adder_in(memory.of(1)).sums;
    for (Index part = 2; part < memory.parts; ++part) {
      const auto* copy = target.adder_in(memory.of(part)).sums;
      SURI_INDEPENDENT_LOOP
      for (Index cell = first; cell < last; ++cell) totals[cell] += copy[cell];
    }
    totals += first;
    const Index step = target.order.strides[target.view.rank - 1];
    detail::for_each_row(target.order.extents, first, last, [&](const auto& index, Index count) {
      auto* row = target.adder.grid + target.order.offset_at(index);
      for (Index x = 0; x < count; ++x) {
        auto sum = row[x * step];
        sum += totals[x];
        // Adding zero would turn an untouched -0 into +0.
        row[x * step] = totals[x].is_zero() ? row[x * step] : sum;
      }
      totals += count;
    });
  }

  Call call;
  PrivateMemory memory;
};

template <class Items>
concept LightPairs = Items::is_light && std::is_arithmetic_v<std::decay_t<decltype(*Items::keys)>>;

struct alignas(128) PartCounter {
  Index value;
};

template <class Items, class Call>
struct ScatterLoop {
  using Targets = ScatterCall<Call>;

  void operator()(Index begin, Index end) const {
    for (Index part = begin; part < end; ++part) run_part(part);
  }

  void run_part(Index part) const {
    Call own = merge.call;
    Targets::for_each_target(own, [&](auto& target) { open(target, part); });
    const Index parts = merge.memory.parts;
    const Index size = items.count();
    if (parts == 1) return run<true>(own, 0, size);

    // As the scheduler does, a part works through its own share and then steals from the others.
    const Index piece = suri::divide_up(size, parts * pieces_per_share);
    for (Index step = 0; step < (pieces_per_share > 1 ? parts : 1); ++step) {
      const Index share = (part + step) % parts;
      const AtomicRef<Index> taken{counters[share].value};
      for (Index k = 0;
           taken.load(relaxed) < pieces_per_share && (k = taken.fetch_add(1, relaxed)) < pieces_per_share;) {
        const Index first = suri::min((share * pieces_per_share + k) * piece, size);
        const Index last = suri::min(first + piece, size);
        are_copies ? run<true>(own, first, last) : run<false>(own, first, last);
      }
    }
    Targets::for_each_target(own, [](const auto& target) { evict_all(target.adder); });

    if (AtomicRef{counters[parts].value}.fetch_add(1, acq_rel) < parts - 1) return;
    for (Index k = 0; k <= parts; ++k) counters[k].value = 0;
    if (last_part_merges) merge(0, parts);
  }

  template <bool AreCopies>
  [[gnu::flatten, gnu::noinline]] void run(const Call& own, Index begin, Index end) const {
    // Copies that no store in the loop can alias, so their members stay in registers.
    const Call call = own;
    const Items local = items;
    const auto visit = [&](Index position, auto... leading) {
      Targets::template on_host<AreCopies>(call, {position, &bad_items, nullptr}, leading...);
    };
    if constexpr (AreCopies && LightPairs<Items>) {
      // A load may have to wait for the addresses of all earlier stores, so a batch's loads come first.
      constexpr int batch = 8;
      for (; begin + batch <= end; begin += batch) {
        detail::prefetch_ahead<2048>(local.keys + begin);
        detail::prefetch_ahead<2048>(local.values + begin);
        std::decay_t<decltype(*local.keys)> keys[batch];
        SURI_UNROLL_BY(8)
        for (int k = 0; k < batch; ++k) keys[k] = local.keys[begin + k];
        SURI_UNROLL_BY(8)
        for (int k = 0; k < batch; ++k) visit(begin + k, keys[k], local.values[begin + k]);
      }
    }
    local.on_host(begin, end, visit);
  }

  template <class Target>
  void open(Target& target, Index part) const {
    auto& adder = target.adder;
    if (adder.privatization == Privatization::copy && part == 0) {
      adder.sums = adder.grid;
      return;
    }
    adder = target.adder_in(merge.memory.of(part));
    if (adder.privatization == Privatization::copy) {
      target.strides = target.dense_strides;
      __builtin_memset(adder.sums, 0, static_cast<std::size_t>(target.view.size()) * sizeof *adder.sums);
    }
    for (int slot = 0; slot < adder.slots; ++slot)
      static_cast<CpuCacheKey*>(adder.keys)[slot] = no_cache_key<CpuCacheKey>;
  }

  template <class Sum>
  static void evict_all(const CellAdder<Sum>& adder) {
    for (int slot = 0; slot < adder.slots; ++slot) {
      const CpuCacheKey key = static_cast<const CpuCacheKey*>(adder.keys)[slot];
      if (key != no_cache_key<CpuCacheKey>) adder.add_to_grid(key, adder.sums[slot]);
    }
  }

  Items items;
  MergeCopiesLoop<Call> merge;
  BadItems bad_items;
  /// The pieces taken of each share, and then the parts that have ended.
  PartCounter* counters;
  Index pieces_per_share;
  bool are_copies;
  bool last_part_merges;
};

template <class Items, class Call>
class CpuScatter {
  using Targets = ScatterCall<Call>;

 public:
  template <class TApi>
  CpuScatter(Enqueuer<TApi>& enqueuer, Call& call, Index size) {
    const Index parts = memory_.parts = count_parts(call, size, enqueuer.operation().device().compute_units);
    Index bytes = 0;
    Targets::for_each_target(call, [&](auto& target) {
      if (parts == 1 || is_worth_copying(target, size, parts)) {
        target.adder.privatization = Privatization::copy;
        copied_cells_ += (parts - 1) * target.view.size();
      } else {
        target.adder.privatization = Privatization::cache;
        target.adder.slots =
            detail::power_of_two_within(suri::clamp<Index>(size / parts, 64, most_cpu_cache_slots));
        are_copies_ = false;
      }
      bytes = target.place_after(bytes, sizeof(CpuCacheKey));
    });
    if (parts == 1) return;
    // The gap keeps a core's prefetcher out of the next part's memory.
    memory_.pitch = (suri::divide_up(bytes, 128) + 33) * 128;
    memory_.data = static_cast<std::byte*>(
        enqueuer.scratch(static_cast<std::size_t>(parts * memory_.pitch), Scratch::device, 128));
    counters_ = detail::scratch_for<PartCounter>(enqueuer, parts + 1, Scratch::zeroed);
  }

  template <class TApi>
  void enqueue(Enqueuer<TApi>& enqueuer, const Items& items, const Call& call,
               const BadItems& bad_items) const {
    const Schedule schedule = enqueuer.schedule();
    const Index pieces = schedule == Schedule::fixed ? 1 : schedule == Schedule::dynamic ? 1024 : 8;
    // A small merge takes less time than a loop takes to start.
    const bool last_part_merges = copied_cells_ <= 4096;
    const MergeCopiesLoop<Call> merge{call, memory_};
    detail::enqueue_loop(
        enqueuer, memory_.parts, 1,
        ScatterLoop<Items, Call>{items, merge, bad_items, counters_, pieces, are_copies_, last_part_merges});
    if (!last_part_merges) detail::enqueue_loop(enqueuer, memory_.parts, 1, merge);
  }

 private:
  /// An atomic costs as much as clearing and merging some tens of cells.
  template <class Target>
  static bool is_worth_copying(const Target& target, Index size, Index parts) {
    const Index cells = target.view.size();
    return cells <= most_cpu_copy_bytes / Index{sizeof(typename Target::Sum)} &&
           (cells <= 1024 || cells / (Items::is_light ? 8 : 32) <= size / parts);
  }

  /// Where an item is little more than its add, one thread with plain adds may beat several.
  static Index count_parts(const Call& call, Index size, Index threads) {
    if (!Items::is_light) return suri::min(size, threads);
    Index parts = suri::clamp<Index>(size / 16384, 1, threads);
    Targets::for_each_target(call, [&](const auto& target) {
      if (is_worth_copying(target, size, parts) ? size < target.view.size() : parts < 6) parts = 1;
    });
    return parts;
  }

  PrivateMemory memory_{};
  PartCounter* counters_ = nullptr;
  Index copied_cells_ = 0;
  bool are_copies_ = true;
};

}  // namespace suri::detail
