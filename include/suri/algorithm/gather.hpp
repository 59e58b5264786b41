#pragma once

#include <suri/algorithm/detail/bad_items.hpp>
#include <suri/algorithm/detail/operands.hpp>
#include <suri/algorithm/detail/running_type.hpp>
#include <suri/kernel/options.hpp>
#include <suri/kernel/submission.hpp>

namespace suri {
namespace detail {

template <class Place, class Value, class Out>
struct Gather {
  template <class TApi>
  void enqueue_on_cpu(Enqueuer<TApi>& enqueuer) const {
    const BadItems bad{enqueuer, InputFault::place};
    detail::enqueue_loop(enqueuer, size, detail::grain_for(size), [*this, bad](Index begin, Index end) {
      const Gather local = *this;
      Index first_bad = no_bad_item;
      for (Index i = begin; i < end; ++i) {
        if (const Place place = local.places[i]; local.has(place)) [[likely]] {
          local.out[i] = detail::result_as<Out>(local.value_at(place));
        } else {
          first_bad = suri::min(first_bad, i);
        }
      }
      if (first_bad != no_bad_item) bad.report(first_bad);
    });
  }
  template <class TApi>
  void enqueue_on_gpu(Enqueuer<TApi>& enqueuer) const;

  [[nodiscard]] SURI_FN bool has(Place place) const {
    return static_cast<std::uint64_t>(place) < static_cast<std::uint64_t>(value_count);
  }
  [[nodiscard]] SURI_FN const Value& value_at(Place place) const {
    return values[static_cast<Index>(place) * value_stride];
  }

  const Place* places;
  const Value* values;
  Out* out;
  Index size;
  Index value_count;
  Index value_stride;
};

#if SURI_DEVICE_COMPILER

inline constexpr int gather_threads = 256;

/// How many values a thread has in flight.
template <class Value>
inline constexpr int gather_rounds = sizeof(Value) <= 16 ? 4 : 1;

/// Blocks stride over the places, so that there are few to report bad ones.
template <class Place, class Value, class Out>
SURI_KERNEL(gather_threads)
gather_kernel(const GridOrigin origin, const Gather<Place, Value, Out> job, const BadItems bad) {
  constexpr int rounds = gather_rounds<Value>;
  constexpr Index tile = rounds * gather_threads;
  wait_for_grid_dependency(origin);
  Index first_bad = no_bad_item;
  for (Index first = gpu::block_index() * tile + gpu::thread_index(); first < job.size;
       first += gpu::block_count() * tile) {
    Place places[rounds];
    Slot<Value> values[rounds];
    SURI_UNROLL
    for (int k = 0; k < rounds; ++k)
      places[k] = first + k * gather_threads < job.size ? job.places[first + k * gather_threads] : Place{};
    SURI_UNROLL
    for (int k = 0; k < rounds; ++k) {
      if (job.has(places[k])) values[k].value = job.value_at(places[k]);
    }
    SURI_UNROLL
    for (int k = 0; k < rounds; ++k) {
      const Index i = first + k * gather_threads;
      if (i >= job.size) break;
      if (job.has(places[k])) {
        job.out[i] = detail::result_as<Out>(values[k].value);
      } else {
        first_bad = suri::min(first_bad, i);
      }
    }
  }
  if (first_bad != no_bad_item) bad.report(first_bad);
}

template <class Place, class Value, class Out>
template <class TApi>
void Gather<Place, Value, Out>::enqueue_on_gpu(Enqueuer<TApi>& enqueuer) const {
  const BadItems bad{enqueuer, InputFault::place};
  const Index blocks = suri::min<Index>(suri::divide_up(size, gather_rounds<Value> * gather_threads),
                                        32 * enqueuer.operation().device().compute_units);
  detail::enqueue_kernel(enqueuer, gather_kernel<Place, Value, Out>,
                         detail::linear_grid(blocks, gather_threads), Overlap::in_graphs, *this, bad);
}

#endif

template <class TApi, class Places, class Values, class Out>
void run_gather(const StreamBase<TApi>& stream, Site site, Schedule schedule, const Places& places,
                const Values& values, const Out& out) {
  using Job = Gather<typename Places::value_type, typename Values::value_type, typename Out::value_type>;
  if constexpr (can_launch<TApi, Job>()) {
    const auto check = [&] {
      detail::require_same_shape(Access::handle(places), Access::handle(out));
      detail::require_apart(Access::handle(places), Access::handle(out), true);
      detail::require_apart(Access::handle(values), Access::handle(out), false);
    };
    detail::check_operands(stream, "gather", site, check, places, values, out);
    Packed packed_places{stream, places, site};
    Packed packed_out{stream, out, site};
    const auto gather_from = [&](const auto& row) {
      const auto at = packed_places.flat();
      const auto to = packed_out.flat();
      if (Submission submission{stream, "gather", site, schedule}; !at.empty())
        submission.submit(Job{at.data(), row.data(), to.data(), at.size(), row.size(), row.stride(0)}, at,
                          row, to);
    };
    if constexpr (Values::rank == 1) {
      gather_from(values);
    } else {
      gather_from(Packed{stream, values, site}.flat());
    }
    packed_out.write_back();
  }
}

}  // namespace detail

/// `out[i] = values[places[i]]`, where places count the values in the order of their indices. A place out of
/// range leaves its output alone, and is an error at the next wait.
template <RuntimeApi TApi, detail::Input Places, detail::Input Values, detail::Output Out,
          detail::AnyOptions O = detail::NoOptions>
  requires detail::Integer<detail::ValueOf<Places>> &&
           std::constructible_from<detail::ValueOf<Out>, const detail::ValueOf<Values>&>
void gather(const StreamBase<TApi>& stream, Places&& places, Values&& values, Out&& out,
            const O& options = {}, Site site = Site::here()) {
  detail::run_gather(stream, site, options.run.schedule, detail::input_view(places),
                     detail::input_view(values), detail::view_of(out));
}

}  // namespace suri
