// A scatter on a GPU. A few large blocks stride over the items, and each has private sums in shared memory.
#pragma once

#include <suri/algorithm/detail/scatter_target.hpp>
#include <suri/kernel/launch.hpp>

namespace suri::detail {

template <class Items, class Call>
class GpuScatter;

#if SURI_DEVICE_COMPILER

template <class Target>
SURI_DEVICE void clear_shared_sums(const Target& target) {
  const auto adder = target.adder_in(gpu::dynamic_shared());
  const auto count = static_cast<int>(target.private_sums());
  SURI_NO_UNROLL
  for (int i = gpu::ThreadBlock::thread(); i < count; i += static_cast<int>(gpu::thread_count())) {
    adder.sums[i] = {};
    if (i < adder.slots) static_cast<GpuCacheKey*>(adder.keys)[i] = no_cache_key<GpuCacheKey>;
  }
}

template <class Target>
SURI_DEVICE void flush_shared_sums(const Target& target) {
  const auto adder = target.adder_in(gpu::dynamic_shared());
  const bool is_copy = adder.privatization == Privatization::copy;
  const int count = is_copy ? static_cast<int>(target.view.size()) : adder.slots;
  SURI_NO_UNROLL
  for (int i = gpu::ThreadBlock::thread(); i < count; i += static_cast<int>(gpu::thread_count())) {
    typename Target::Sum sum{};
    // Each lane starts in another bank.
    SURI_UNROLL_BY(4)
    for (int k = 0; k < adder.replicas; ++k)
      sum += adder.sums[i * adder.replicas + ((i + k) & (adder.replicas - 1))];
    if (!sum.is_zero())
      adder.add_to_grid(is_copy ? target.order.offset_of(i) : static_cast<const GpuCacheKey*>(adder.keys)[i],
                        sum);
  }
}

/// A user's function may need more registers than the largest block leaves it.
template <bool AreCopies, class Items, class Call>
SURI_KERNEL(Items::is_light ? max_block_threads : gpu::no_launch_bound)
scatter_kernel(const GridOrigin origin, const Items items, const Call call, const BadItems bad_items) {
  using Targets = ScatterCall<Call>;
  Targets::for_each_target(call, [](const auto& target) { detail::clear_shared_sums(target); });
  gpu::ThreadBlock::barrier();
  detail::wait_for_grid_dependency(origin);
  Index first_bad = no_bad_item;
  items.on_device(gpu::block_index() * gpu::thread_count() + gpu::thread_index(),
                  gpu::block_count() * gpu::thread_count(), [&](Index position, auto... leading) {
                    Targets::template on_device<AreCopies>(call, {position, nullptr, &first_bad}, leading...);
                  });
  if (first_bad != no_bad_item) bad_items.report(first_bad);
  gpu::ThreadBlock::barrier();
  Targets::for_each_target(call, [](const auto& target) { detail::flush_shared_sums(target); });
  if constexpr (requires { items.ending; }) items.ending.run_in_last_block();
}

template <class Items, class Call>
class GpuScatter {
  using Targets = ScatterCall<Call>;
  static constexpr int small_block = 256;
  /// Before each copy, for the replicas of the discarded cell.
  static constexpr Index padding = 32 * sizeof(std::uint64_t);

 public:
  template <class TApi>
  GpuScatter(Enqueuer<TApi>& enqueuer, Call& call, Index size) {
    const Operation& operation = enqueuer.operation();
    const Index units = operation.device().compute_units;
    const Index wanted_threads = suri::divide_up(size, Items::per_thread);
    // Fewer blocks have fewer private sums to flush. They grow evenly, so that no multiprocessor gets twice
    // the work.
    const Index each = suri::divide_up(suri::divide_up(wanted_threads, units), 64) * 64;
    const Index block = suri::clamp<Index>(each > max_block_threads ? suri::divide_up(each, 128) * 64 : each,
                                           small_block, max_block_threads);
    const Index per_block = size / suri::min(suri::divide_up(wanted_threads, block), 2 * units);

    const Kernel for_copies = kernel_;
    BlockLimits limits = limits_of<TApi>(operation, for_copies);
    const Index room = limits.shared_bytes;
    // Two blocks share a multiprocessor if each leaves a little of its half to the system.
    const Index half_room = room / 2 - 1024;
    Index targets_left = Targets::target_count;
    Index bytes = 0;
    Targets::for_each_target(call, [&](auto& target) {
      plan(target, per_block, (room - bytes) / targets_left-- - 2 * padding,
           half_room / 2 / Targets::target_count);
      bytes = target.place_after(bytes + padding, sizeof(GpuCacheKey));
      if constexpr (!Items::has_few_cells) {
        if (target.adder.privatization != Privatization::copy) kernel_ = scatter_kernel<false, Items, Call>;
      }
    });
    if (kernel_ != for_copies) limits = limits_of<TApi>(operation, kernel_);
    const Index threads = suri::min<Index>(block, limits.threads);
    const Index most_blocks = bytes > half_room ? units : 2 * units;
    shape_ = detail::linear_grid(suri::min(suri::divide_up(wanted_threads, threads), most_blocks),
                                 static_cast<unsigned>(threads));
    shape_.shared_bytes = static_cast<std::size_t>(bytes);
  }

  template <class TApi>
  void enqueue(Enqueuer<TApi>& enqueuer, const Items& items, const Call& call,
               const BadItems& bad_items) const {
    detail::enqueue_kernel(enqueuer, kernel_, shape_, Overlap::in_graphs, items, call, bad_items);
  }

 private:
  using Kernel = void (*)(GridOrigin, Items, Call, BadItems);

  template <class TApi>
  static BlockLimits limits_of(const Operation& operation, Kernel kernel) {
    return detail::kernel_limits(operation, TApi::backend, reinterpret_cast<const void*>(kernel),
                                 prepare_kernel<TApi>);
  }

  /// A copy may take all the `room`. Replicas and caches, which only help, keep within `spare` bytes.
  template <class Target>
  static void plan(Target& target, Index per_block, Index room, Index spare) {
    constexpr Index sum_bytes = sizeof(typename Target::Sum);
    const Index cells = target.view.size();
    spare = suri::min(spare, room);
    if (cells <= room / sum_bytes && (Items::has_few_cells || cells / 8 <= per_block)) {
      target.adder.privatization = Privatization::copy;
      target.adder.replicas = detail::power_of_two_within(
          suri::min<Index>(32, suri::min(spare / sum_bytes, per_block) / suri::max<Index>(cells, 1)));
      target.strides = target.dense_strides;
    } else if (per_block >= small_block && offsets_fit_keys(target)) {
      target.adder.privatization = Privatization::cache;
      target.adder.slots = detail::power_of_two_within(
          suri::min(spare / (sum_bytes + Index{sizeof(GpuCacheKey)}), per_block / 8));
    }
  }

  template <class Target>
  static bool offsets_fit_keys(const Target& target) {
    Index span = 0;
    for (int d = 0; d < target.view.rank; ++d)
      span += (target.view.extent(d) - 1) * suri::max(target.strides[d], -target.strides[d]);
    return span <= INT32_MAX;
  }

  Kernel kernel_ = scatter_kernel<true, Items, Call>;
  GridShape shape_{};
};

#endif

}  // namespace suri::detail
