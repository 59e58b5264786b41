// A CPU reduces slices in tasks: a tile of outputs, and a chunk of 2^k elements of each one's slice. Its
// vectors run along a slice or across the tile. If slices have several chunks, a second loop reduces those.
#pragma once

#include <suri/algorithm/detail/axis_plan.hpp>
#include <suri/kernel/detail/widest_vectors.hpp>

namespace suri::detail {

/// Calls `use(step)` with a constant if the step is 1, so that its loops load whole vectors.
template <class F>
SURI_INLINE void with_known_step(Index step, const F& use) {
  step == 1 ? use(std::integral_constant<Index, 1>{}) : use(step);
}

/// Totals each of `groups` adjacent groups of `size` values, a power of two, and returns where the totals
/// are. `spare` has room for half of the values.
template <class T, class Op>
const T* total_groups(T* values, T* spare, Index groups, Index size, const Op& op) {
  const auto fold = [&]() SURI_INLINE_LAMBDA {
    for (; size > 1; size /= 2) {
      const T* const from = values;
      T* const to = std::exchange(spare, values);
      const Index pairs = groups * size / 2;
      SURI_INDEPENDENT_LOOP
      for (Index i = 0; i < pairs; ++i) to[i] = static_cast<T>(op(from[2 * i], from[2 * i + 1]));
      values = to;
    }
  };
  detail::with_vectors_for<T>(fold);
  return values;
}

template <class Job>
struct AxisLoop {
  using In = typename Job::Input;
  using T = typename Job::Value;
  /// How many elements of a slice are combined in registers.
  static constexpr int run = sizeof(T) > 32 || (host_may_fuse && !std::is_integral_v<T> &&
                                                !Same<decltype(Job::function), Identity>)
                                 ? 1
                                 : 8;
  /// The elements in a cache line.
  static constexpr int line = suri::max<int>(64 / sizeof(In), 1);
  /// A longer burst of prefetches would outnumber the misses that a core can have pending.
  static constexpr Index runs_per_prefetch = 32;
  static constexpr Index most_width = suri::max<Index>(8192 / sizeof(T), 1);
  /// Room for the pending subtrees of a tile's outputs.
  static constexpr Index room = 8 * most_width;
  /// A longer slice takes a GroupedTotal, which is slow to start and to finish.
  static constexpr Index short_slice = room / 32;

  /// `most_tasks` is a hint.
  AxisLoop(const Job& reduction, Index most_tasks) : job{reduction} {
    auto& [outputs, slice] = job.plan;
    // A tile of a few short slices would cost more than they do, so the tiles run along the next axis.
    if (outputs.rank > 1 && outputs.row_length() < 8 && slice.size < 16 && outputs.axes[1].extent >= 64)
      std::swap(outputs.axes[0], outputs.axes[1]);
    const bool is_thin = outputs.row_length() < 8;
    const bool has_long_rows = slice.row_length() >= (slice.rank == 1 && run > 1 ? 16 : 64);
    is_across =
        slice.size == 0 || (is_thin ? slice.size < 16 : !(has_long_rows && job.plan.runs_along_slices()));
    // A few elements are not worth a second thread.
    const Index task_size = suri::max<Index>(outputs.size * slice.size / most_tasks, 8192);
    if (is_across) {
      const Index depth = static_cast<Index>(std::bit_width(static_cast<std::uint64_t>(slice.size))) + 1;
      // Slices that lie one after another are read several times, so their tile must stay in L1.
      width = suri::min(room / depth, job.plan.runs_along_slices() ? most_width / 16 : most_width);
      width = suri::min(width, suri::max<Index>(task_size / suri::max<Index>(slice.size, 1), most_width / 4));
    } else {
      width = job.plan.runs_along_slices() ? suri::min(2048 / slice.size, most_width) : outputs.row_length();
    }
    width = suri::clamp<Index>(width, 1, outputs.row_length());
    tiles_in_row = suri::divide_up(outputs.row_length(), width);
    width = suri::min(width, suri::divide_up(suri::divide_up(outputs.row_length(), tiles_in_row), 16) * 16);
    tiles = outputs.size / outputs.row_length() * tiles_in_row;
    chunk_size = detail::bit_ceil(suri::max<Index>(suri::min(task_size / width, slice.size), 64));
    if (2 * tiles > most_tasks) chunk_size = suri::max(chunk_size, slice.size);
    // Thin slices share their cache lines, which must last until the tile's last slice has read them.
    if (!is_across && !job.plan.runs_along_slices()) chunk_size = suri::min(chunk_size, max_run);
    chunks = suri::max<Index>(suri::divide_up(slice.size, chunk_size), 1);
    grain = suri::max<Index>(8192 / (width * suri::clamp<Index>(slice.size, 1, chunk_size)), 1);
  }

  [[gnu::flatten]] void operator()(Index begin, Index end) const {
    const Job local = job;
    const auto& [outputs, slice] = local.plan;
    alignas(64) alignas(T) Slot<T[room]> totals;
    detail::for_each_row(
        Extents<3>{chunks, tiles / tiles_in_row, tiles_in_row}, begin, end,
        [&](const Extents<3>& task, Index tasks) {
          const Index first = task[0] * chunk_size;
          const Index count = suri::min(chunk_size, slice.size - first);
          const auto row = outputs.place_of(task[1] * outputs.row_length());
          for (Index column = task[2] * width; tasks > 0; column += width, --tasks) {
            const Index columns = suri::min(width, outputs.row_length() - column);
            const In* from = local.in + row.offsets[0] + column * outputs.step();
            const Index to = row.offsets[1] + column * outputs.step(1);
            if (count == 0) {
              for (Index c = 0; c < columns; ++c) local.store_empty(to + c * outputs.step(1));
              continue;
            }
            if (is_across) {
              const auto total_tile = [&]() SURI_INLINE_LAMBDA {
                total_across(local, from, first, count, columns, totals.value);
              };
              // Wide vectors are the slower where they are gathered, or combined within themselves.
              detail::with_vectors_for<T>(
                  total_tile, outputs.step() == 1 ? InstructionSet::avx512 : InstructionSet::baseline);
            } else if (run > 1 && slice.rank == 1 && count <= short_slice) {
              const Index batch = room / 2 / count;
              for (Index c = 0; c < columns; c += batch)
                total_short(local, from + c * outputs.step() + first * slice.step(), count,
                            suri::min(batch, columns - c), totals.value + c, totals.value + most_width);
            } else {
              for (Index c = 0; c < columns; ++c)
                totals.value[c] = total_along(local, from + c * outputs.step(), first, count);
            }
            if (chunks > 1) {
              T* part = parts + task[0] * outputs.size + task[1] * outputs.row_length() + column;
              for (Index c = 0; c < columns; ++c) part[c] = totals.value[c];
            } else {
              detail::with_known_step(outputs.step(1), [&](auto step) {
                SURI_INDEPENDENT_LOOP
                for (Index c = 0; c < columns; ++c) local.store(to + c * step, totals.value[c]);
              });
            }
          }
        });
  }

  SURI_INLINE static T total_of_run(const Job& local, const In* from, Index step, int count) {
    return detail::fold_unrolled_until<run, T>(count, local.op,
                                               [&](int k) { return local.function(from[k * step]); });
  }

  /// A slice has a subtree for each bit of its length. The slices' subtrees of one size are laid end to end,
  /// so that each level of them all is one long loop.
  static void total_short(const Job& local, const In* from, Index count, Index slices, T* totals, T* work) {
    const Index apart = local.plan.outputs.step();
    for (Index left = count; left > 0; left &= left - 1) {
      const Index size = left & -left;
      const auto read = [&]<Index Piece>(std::integral_constant<Index, Piece> /*piece*/, auto step) {
        T* to = work;
        for (Index s = 0; s < slices; ++s) {
          const In* in = from + s * apart + (left - size) * step;
          for (Index done = 0; done < size; done += Piece, in += Piece * step, to += Piece) {
            detail::prefetch_ahead<8192>(in);
            // All loads come first, or the compiler would have to keep them in order with the stores.
            Slot<T[static_cast<std::size_t>(Piece)]> values;
            for (Index k = 0; k < Piece; ++k) values.value[k] = static_cast<T>(local.function(in[k * step]));
            for (Index k = 0; k < Piece; ++k) to[k] = values.value[k];
          }
        }
      };
      const Index step = local.plan.slice.step();
      if (step != 1 || size < 4) {
        read(std::integral_constant<Index, 1>{}, step);
      } else if (size < 16) {
        read(std::integral_constant<Index, 4>{}, std::integral_constant<Index, 1>{});
      } else {
        read(std::integral_constant<Index, 16>{}, std::integral_constant<Index, 1>{});
      }
      const T* const subtrees = detail::total_groups(work, work + slices * size, slices, size, local.op);
      if (left == count) {
        for (Index s = 0; s < slices; ++s) totals[s] = subtrees[s];
      } else {
        SURI_INDEPENDENT_LOOP
        for (Index s = 0; s < slices; ++s) totals[s] = static_cast<T>(local.op(subtrees[s], totals[s]));
      }
    }
  }

  static T total_along(const Job& local, const In* from, Index first, Index count) {
    const auto& slice = local.plan.slice;
    GroupedTotal<T, decltype(Job::op)> total{local.op};
    detail::with_known_step(slice.step(), [&](auto step) {
      const In* row = nullptr;
      const auto at = [&](Index i) { return local.function(row[i * step]); };
      const auto prefetch = [&](Index i) { detail::prefetch_ahead<16384, Cache::l2>(row + i * step); };
      if (run > 1 && slice.rank == 1) {
        row = from + first * step;
        for (Index left = count / run; left > 0; left -= runs_per_prefetch) {
          const Index runs = suri::min<Index>(left, runs_per_prefetch);
          total.template add<suri::max(line / run, 1)>(
              runs, [&](Index i) { return total_of_run(local, row + i * run * step, step, run); },
              [&](Index i) { prefetch(i * run); });
          row += runs * run * step;
        }
        const auto rest = static_cast<int>(count % run);
        if (rest == 0) return;
        const T last = total_of_run(local, row, step, rest);
        total.template add<1>(1, [&](Index /*i*/) { return last; }, [](Index /*i*/) {});
      } else {
        for (Index done = 0; done < count;) {
          const auto place = slice.place_of(first + done);
          const Index length = suri::min(place.left_in_row, count - done);
          row = from + place.offsets[0];
          total.template add<line>(length, at, prefetch);
          done += length;
        }
      }
    });
    return total.finish();
  }

  /// Keeps a stack of subtrees, each a row of `columns` totals, and leaves the results in the first.
  SURI_INLINE static void total_across(const Job& local, const In* from, Index first, Index count,
                                       Index columns, T (&stack)[room]) {
    T* top = stack;
    const auto merge = [&] {
      top -= columns;
      T* const left = top - columns;
      SURI_INDEPENDENT_LOOP
      for (Index c = 0; c < columns; ++c) left[c] = static_cast<T>(local.op(left[c], top[c]));
    };
    const auto push = [&]<int Rows>(std::integral_constant<int, Rows> /*rows*/) {
      const In* rows[static_cast<std::size_t>(Rows)];
      const auto& slice = local.plan.slice;
      for (const In*& row : rows)
        row = from + (slice.rank == 1 ? first++ * slice.step() : slice.place_of(first++).offsets[0]);
      detail::with_known_step(local.plan.outputs.step(), [&](auto step) {
        SURI_INDEPENDENT_LOOP
        for (Index c = 0; c < columns; ++c)
          top[c] = detail::fold_unrolled<Rows, T>(local.op,
                                                  [&](int k) { return local.function(rows[k][c * step]); });
      });
      if constexpr (run == 1) detail::keep_unfused(stack);
      top += columns;
    };
    for (Index runs = 0; runs < count / run; ++runs) {
      push(std::integral_constant<int, run>{});
      for (Index carries = runs; (carries & 1) != 0; carries /= 2) merge();
    }
    if constexpr (run > 1) {
      if ((count & 4) != 0) push(std::integral_constant<int, 4>{});
      if ((count & 2) != 0) push(std::integral_constant<int, 2>{});
      if ((count & 1) != 0) push(std::integral_constant<int, 1>{});
    }
    while (top != stack + columns) merge();
  }

  Job job;
  bool is_across;
  /// The outputs of a tile, which lie in one row.
  Index width;
  Index tiles_in_row;
  Index tiles;
  Index chunk_size;
  Index chunks;
  Index grain;
  /// A row of totals for each chunk.
  T* parts = nullptr;
};

template <class In, class F, class T, class Op, class Out>
template <class TApi>
void AxisReduction<In, F, T, Op, Out>::enqueue_on_cpu(Enqueuer<TApi>& enqueuer) const {
  AxisLoop<AxisReduction> loop{*this, Index{16} * enqueuer.operation().device().compute_units};
  if (loop.chunks > 1) loop.parts = detail::scratch_for<T>(enqueuer, loop.chunks * plan.outputs.size);
  detail::enqueue_loop(enqueuer, loop.chunks * loop.tiles, loop.grain, loop);
  if (loop.chunks == 1) return;

  using Rest = AxisReduction<T, Identity, T, Op, Out>;
  Rest rest{loop.parts, out, {}, op, start, {}};
  for (int d = 0; d < plan.outputs.rank; ++d) {
    const auto& axis = plan.outputs.axes[d];
    rest.plan.outputs.append({axis.extent, {rest.plan.outputs.size, axis.strides[1]}, {}});
  }
  rest.plan.slice.append({loop.chunks, {plan.outputs.size}, {}});
  AxisLoop<Rest> last{rest, 1};
  last.chunk_size = loop.chunks;
  last.chunks = 1;
  detail::enqueue_loop(enqueuer, last.tiles, last.grain, last);
}

}  // namespace suri::detail
