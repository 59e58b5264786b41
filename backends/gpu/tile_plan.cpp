#include "backends/gpu/tile_plan.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>

#include "base/tiling.hpp"

namespace suri::gpu::inline SURI_BACKEND_NAMESPACE {
namespace {

using detail::CopyTiling;

constexpr Index most_shared_bytes = 48 << 10;
constexpr int no_skew = 30;

Index word_bytes_of(Index unit) { return std::max<Index>(unit, least_word_bytes); }

/// A tile on one side, with its fastest axis first. Its strides there are positive.
struct TileShape {
  struct Axis {
    Index extent;
    Index stride;
    Index shared_stride;
  };

  void add(const Axis& axis) { axes[rank++] = axis; }

  std::array<Axis, TileWalk::max_axes + 1> axes{};
  int rank = 0;
  /// So many axes leave no gap.
  int run_rank = 0;
  /// All tiles' addresses, joined by a bitwise or.
  Index address_bits = 0;
};

/// Which part of a tile the threads cover in one step: the axes before `axis`, and `extent` of that one.
struct Slab {
  int axis;
  Index extent;
  Index run_units;
  Index run_words;
  Index threads;
};

/// The largest slab whose runs fit the threads, if they may start `slack` bytes into a word.
Slab slab_of(const TileShape& shape, Index unit, Index slack) {
  const Index word = word_bytes_of(unit);
  Slab slab{0, 1, 1, 1, 1};
  for (;; ++slab.axis) {
    const bool is_in_run = slab.axis < shape.run_rank;
    const Index whole = shape.axes[slab.axis].extent;
    Index most = is_in_run ? (max_tile_threads * word - slack) / (slab.run_units * unit)
                           : max_tile_threads / slab.threads;
    slab.extent = whole;
    if (whole > most) {
      // Even parts repeat the least, and round ones keep warps aligned.
      const Index round = is_in_run && most >= 64 ? 8 * word / unit : 1;
      most -= most % round;
      slab.extent = divide_up(divide_up(whole, divide_up(whole, most)), round) * round;
    }
    if (is_in_run) {
      slab.run_units *= slab.extent;
      slab.threads = slab.run_words = divide_up(slab.run_units * unit + slack, word);
    } else {
      slab.threads *= slab.extent;
    }
    if (slab.extent < whole || slab.axis == shape.rank - 1) return slab;
  }
}

bool are_runs_aligned(const TileShape& shape, const Slab& slab) {
  const TileShape::Axis& cut = shape.axes[slab.axis];
  Index bits = shape.address_bits;
  if (slab.extent < cut.extent) bits |= slab.extent * cut.stride | cut.extent * cut.stride;
  for (int d = std::min(shape.run_rank, slab.axis + 1); d < shape.rank; ++d) bits |= shape.axes[d].stride;
  return bits % least_word_bytes == 0;
}

/// False if it takes too many steps. Those of a group have offsets that are equal modulo `remainders`.
bool plan_walk(TileWalk& walk, const TileShape& shape, Index unit, Index remainders) {
  Slab slab = slab_of(shape, unit, 0);
  if (unit < least_word_bytes && !are_runs_aligned(shape, slab))
    slab = slab_of(shape, unit, least_word_bytes - unit);
  walk.threads = static_cast<unsigned>(slab.threads);
  walk.run_units = static_cast<int>(slab.run_units);
  walk.run_words = detail::Divisor{slab.run_words};
  walk.rank = slab.axis + 1;
  walk.run_rank = std::min(shape.run_rank, walk.rank);
  for (int d = 0; d < walk.rank; ++d) {
    const TileShape::Axis& axis = shape.axes[d];
    walk.axes[d] = {detail::Divisor{d == slab.axis ? slab.extent : axis.extent},
                    static_cast<int>(axis.shared_stride), axis.stride};
  }

  walk.last_shared_stride = walk.run_rank > 0 ? walk.axes[walk.run_rank - 1].shared_stride : 0;

  constexpr int capacity = TileWalk::Group::capacity;
  const int max_groups = max_step_groups(static_cast<int>(unit));
  std::array<std::pair<Index, Index>, std::size_t{capacity} * max_step_groups(1)> steps;
  int count = 1;
  for (int d = slab.axis; d < shape.rank; ++d) {
    const auto [extent, stride, shared_stride] = shape.axes[d];
    const Index part = d == slab.axis ? slab.extent : 1;
    const int before = count;
    for (Index next = part; next < extent; next += part) {
      if (count + before > capacity * max_groups) return false;
      const Index first = std::min(next, extent - part);
      for (int i = 0; i < before; ++i)
        steps[count++] = {steps[i].first + first * stride, steps[i].second + first * shared_stride};
    }
  }
  walk.step_count = count;
  walk.group_count = 0;
  for (Index remainder = 0; remainder < remainders; remainder += unit) {
    TileWalk::Group* group = nullptr;
    for (int i = 0; i < count; ++i) {
      if ((steps[i].first & (remainders - 1)) != remainder) continue;
      if (group == nullptr || group->size == capacity) {
        if (walk.group_count == max_groups) return false;
        walk.groups[walk.group_count] = {0, group == nullptr};
        group = &walk.groups[walk.group_count++];
      }
      group->offsets[group->size] = steps[i].first;
      group->shared_offsets[group->size++] = static_cast<int>(steps[i].second);
    }
  }
  return true;
}

/// The skew with which the first threads that write to the target meet least in shared memory's banks.
int best_skew(const TileWalk& write, Index unit) {
  constexpr int bank_row_shift = 7;
  const auto word = static_cast<unsigned>(word_bytes_of(unit));
  const int word_shift = std::countr_zero(word);
  const unsigned banks = (1U << bank_row_shift) / word;
  const unsigned lanes = std::min(banks, write.threads);
  std::array<unsigned, 32> offsets{};
  for (unsigned lane = 0; lane < lanes; ++lane) {
    unsigned run = lane;
    unsigned place = write.run_words.divide(run) * word / static_cast<unsigned>(unit);
    offsets[lane] = write.shared_start;
    for (int d = 0; d < write.rank; ++d)
      offsets[lane] +=
          write.axes[d].extent.divide(d < write.run_rank ? place : run) * write.axes[d].shared_stride;
  }
  int best = no_skew;
  int least = INT32_MAX;
  for (const int skew : {no_skew, bank_row_shift, 8, 9, 10, 11}) {
    std::array<std::uint8_t, 32> loads{};
    std::array<unsigned, 32> latest{};
    int most = 0;
    for (unsigned lane = 0; lane < lanes; ++lane) {
      const unsigned at = (offsets[lane] >> word_shift) + (offsets[lane] >> skew);
      const unsigned bank = at & (banks - 1);
      // Threads that read one word share the access.
      if (loads[bank] == 0 || latest[bank] != at) most = std::max<int>(most, ++loads[bank]);
      latest[bank] = at;
    }
    if (most < least) best = skew;
    least = std::min(least, most);
    if (least == 1) break;
  }
  return best;
}

/// Numbers the tiles so that those which share cache lines run at about the same time.
void plan_grid(TilePlan& plan, const CopyTiling& tiling, TileShape& source, TileShape& target) {
  plan.rank = 0;
  plan.blocks = static_cast<unsigned>(tiling.tiles());
  for (const bool is_cut : {true, false}) {
    for (int d = 0; d < tiling.rank; ++d) {
      const auto [extent, from_stride, to_stride, tile] = tiling.axes[d];
      if (tile == extent || (tile > 1) != is_cut) continue;
      plan.axes[plan.rank++] = {detail::Divisor{tiling.axes[d].tiles()}, tile, extent - tile, from_stride,
                                to_stride};
      source.address_bits |= tile * from_stride | extent * from_stride;
      target.address_bits |= tile * to_stride | extent * to_stride;
    }
  }
}

/// False if the tiles are too large.
bool plan_with(TilePlan& plan, const BoxCopy& copy, const CopyTiling& tiling) {
  const Index unit = tiling.unit;
  const Index word = word_bytes_of(unit);
  plan.from = copy.from.data;
  plan.to = copy.to.data;
  plan.tile_span = unit;
  plan.read.shared_start = plan.write.shared_start = 0;

  // Shared memory has the source's order, and each byte has the same place in its word on both.
  TileShape source;
  source.add({1, unit, unit});
  source.run_rank = 1;
  std::array<Index, CopyTiling::max_rank> shared_strides{};
  Index shared_span = unit;
  for (int place = 0; place < tiling.rank; ++place) {
    const int d = tiling.source_order[place];
    const auto [extent, signed_stride, to_stride, tile] = tiling.axes[d];
    const Index stride = std::abs(signed_stride);
    if (tile == 1 || stride == 0) continue;
    // A run takes in gaps that are shorter than a word. Other runs have words of their own.
    const bool extends_run = source.rank == 1 && stride < shared_span + word;
    const Index least = shared_span + word - unit;
    const Index shared_stride = extends_run ? stride : least + ((stride - least) & (word - 1));
    shared_span += (tile - 1) * shared_stride;
    plan.tile_span += (tile - 1) * stride;
    extends_run ? void(source.axes[0].extent = shared_span / unit)
                : source.add({tile, stride, shared_stride});
    shared_strides[d] = signed_stride > 0 ? shared_stride : -shared_stride;
    if (signed_stride < 0) {
      plan.from -= (tile - 1) * stride;
      plan.write.shared_start += static_cast<int>((tile - 1) * shared_stride);
    }
  }

  TileShape target;
  Index run_bytes = unit;
  for (int d = 0; d < tiling.rank; ++d) {
    const CopyTiling::Axis& axis = tiling.axes[d];
    if (axis.tile == 1) continue;
    if (target.run_rank == target.rank && axis.to_stride == run_bytes) ++target.run_rank;
    run_bytes *= axis.tile;
    target.add({axis.tile, axis.to_stride, shared_strides[d]});
  }
  if (target.rank == 0) target.add({1, 0, 0});

  source.address_bits = reinterpret_cast<std::intptr_t>(plan.from) & (word - 1);
  target.address_bits = reinterpret_cast<std::intptr_t>(plan.to) & (word - 1);
  plan_grid(plan, tiling, source, target);
  if (!plan_walk(plan.read, source, unit, 1) || !plan_walk(plan.write, target, unit, least_word_bytes))
    return false;
  plan.threads = std::max(plan.read.threads, plan.write.threads);
  plan.skew = best_skew(plan.write, unit);
  shared_span += 2 * word;
  shared_span += (shared_span >> plan.skew) * word;
  plan.shared_bytes = static_cast<unsigned>(shared_span);
  return shared_span <= most_shared_bytes;
}

}  // namespace

TilePlan plan_tiles(const BoxCopy& copy, int unit_bytes) noexcept {
  TilePlan plan{};
  plan.lowest = copy.from.lowest();
  plan.end = plan.lowest + copy.from.span_bytes();
  // A smaller copy has smaller tiles, so as to occupy the whole GPU.
  const Index most_bytes = (unit_bytes == 1 ? 40 : unit_bytes == 2 ? 28 : 20) << 10;
  Index most = std::clamp<Index>(copy.to.bytes() / 512, 5 << 10, most_bytes) / unit_bytes;
  // Two tiles that write parts of one sector cost far more than two that read it.
  constexpr Index target_bias = 4;
  while (!plan_with(plan, copy, CopyTiling{copy, unit_bytes, most, target_bias})) most = most * 2 / 3;
  return plan;
}

}  // namespace suri::gpu::inline SURI_BACKEND_NAMESPACE
