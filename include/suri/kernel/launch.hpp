#pragma once

#include <suri/kernel/block.hpp>
#include <suri/kernel/detail/view_pointers.hpp>
#include <suri/kernel/detail/widest_vectors.hpp>
#include <suri/kernel/submission.hpp>

namespace suri {

/// How many blocks to run. A `Grid<Rank, Threads>` gives its kernel a `Block<Rank, Threads>&`.
template <int Rank = 1, int Threads = default_threads>
class Grid {
  static_assert(Rank <= 3, "a grid has 1 to 3 dimensions");
  static_assert(Threads >= 0 && Threads <= detail::max_block_threads, "a block has 1 to 1024 threads");

 public:
  explicit Grid(Extents<Rank> blocks, Site site = Site::here())
      : blocks_{blocks}, threads_{Threads == dynamic_threads ? default_threads : Threads}, site_{site} {}

  Grid(Extents<Rank> blocks, detail::Integer auto threads, Site site = Site::here())
    requires(Threads == dynamic_threads)
      : blocks_{blocks}, threads_{static_cast<Index>(threads)}, site_{site} {}

  template <detail::Integer T, std::size_t Axes>
  Grid(Extents<Rank> blocks, const T (& /*threads*/)[Axes]) : Grid{blocks} {
    static_assert(
        Axes == 0,
        "a block's threads have one dimension: give its phases a shape, as in block.each({16, 16}, ...)");
  }

  /// The grid with room for `count` T more in each block's dynamic shared memory.
  template <class T = std::byte>
  [[nodiscard]] Grid with_shared(detail::Integer auto count) const {
    const auto elements = static_cast<Index>(count);
    const Index bytes = detail::checked_size(&elements, 1, sizeof(T));
    Grid grid = *this;
    grid.shared_bytes_ =
        divide_up(shared_bytes_, alignof(T)) * Index{alignof(T)} + suri::min(bytes, INT64_MAX / 1024);
    return grid;
  }

  [[nodiscard]] const Extents<Rank>& blocks() const noexcept { return blocks_; }
  [[nodiscard]] Index threads() const noexcept { return threads_; }
  [[nodiscard]] Index shared_bytes() const noexcept { return shared_bytes_; }
  [[nodiscard]] Site site() const noexcept { return site_; }

 private:
  Extents<Rank> blocks_;
  Index threads_;
  Index shared_bytes_ = 0;
  Site site_;
};

template <detail::Integer Blocks>
Grid(Blocks) -> Grid<1>;
template <detail::Integer Blocks, detail::Integer Threads>
Grid(Blocks, Threads) -> Grid<1, dynamic_threads>;

namespace detail {

/// What a kernel can be launched with on one device.
struct BlockLimits {
  int threads;
  int shared_bytes;
  /// The shared memory that its scopes and collectives take, which lies before the dynamic part.
  int stack_bytes = 0;
};

/// Throws an Error that names the limit.
void require_block_fits(Index threads, Index shared_bytes, BlockLimits limits);

inline BlockLimits limits_of(const DeviceProperties& device) {
  return {device.max_block_threads, static_cast<int>(device.shared_bytes)};
}

/// Takes the shared stack out of the dynamic shared memory. detail/gpu_executor.hpp says how its size is
/// known.
BlockLimits with_shared_stack(BlockLimits limits, const DeviceProperties& device);

/// Calls `prepare` the first time that it sees the kernel on the operation's device of that backend.
BlockLimits kernel_limits(const Operation& operation, BackendId backend, const void* kernel,
                          BlockLimits (*prepare)(const void*, const DeviceProperties&));

/// The dynamic shared memory of the blocks that a CPU thread runs one after another.
struct CpuSharedMemory {
  explicit CpuSharedMemory(int bytes);
  CpuSharedMemory(const CpuSharedMemory&) = delete;
  CpuSharedMemory& operator=(const CpuSharedMemory&) = delete;
  ~CpuSharedMemory();

  std::byte* const data;
};

template <int Rank, int Threads, class Call>
struct BlockLoop {
  void operator()(Index begin, Index end) const {
    const CpuSharedMemory shared{setup.shared_bytes};
    detail::with_widest_vectors([&]() SURI_INLINE_LAMBDA {
      const Call local = call;
      detail::for_each_row(setup.blocks, begin, end,
                           [&](Extents<Rank> index, Index count) SURI_INLINE_LAMBDA {
                             for (; count > 0; --count, ++index[Rank - 1]) {
                               Block<Rank, Threads> block{setup, index, shared.data};
                               local.on_host(block);
                             }
                           });
    });
  }

  BlockSetup<Rank> setup;
  Call call;
};

#if defined(SURI_CHECKED)

template <int Rank, int Threads, class Call>
struct CheckedBlockLoop {
  void operator()(Index begin, Index end) const {
    if (!is_watched) return run(ends + begin, ends + end);
    run(0, ends);
    run(suri::max(ends, setup.blocks.product() - ends), setup.blocks.product());
  }

  void run(Index begin, Index end) const {
    struct Place {
      const CheckedBlockLoop* loop;
      Extents<Rank> index;
    };
    const auto run_thread = [](const void* at, std::byte* shared) {
      const Place& place = *static_cast<const Place*>(at);
      Block<Rank, Threads> block{place.loop->setup, place.index, shared};
      place.loop->call.on_host(block);
    };
    const CheckedLaunch sizes{setup.threads, setup.warp_size, setup.shared_bytes};
    for (Index number = begin; number < end; ++number) {
      const Place place{this, detail::index_at(setup.blocks, number)};
      detail::run_checked_block(sizes, number, is_watched, run_thread, &place);
    }
  }

  BlockSetup<Rank> setup;
  Call call;
  /// How many blocks at each end of the grid are watched. A watched loop has one item, which runs them all.
  Index ends;
  bool is_watched;
};

#endif

template <int Threads, class TApi, int Rank, class Call>
void enqueue_cpu_blocks(Enqueuer<TApi>& enqueuer, const BlockSetup<Rank>& setup, const Call& call) {
  const Index blocks = setup.blocks.product();
#if defined(SURI_CHECKED)
  // Watched blocks run alone, so that the checker can put every change of memory down to them.
  using Loop = CheckedBlockLoop<Rank, Threads, Call>;
  const Index ends = suri::min(blocks, watched_blocks_at_each_end);
  detail::enqueue_loop(enqueuer, 1, 1, Loop{setup, call, ends, true});
  if (blocks > 2 * ends) detail::enqueue_loop(enqueuer, blocks - 2 * ends, 1, Loop{setup, call, ends, false});
#else
  detail::enqueue_loop(enqueuer, blocks, 1, BlockLoop<Rank, Threads, Call>{setup, call});
#endif
}

#if SURI_DEVICE_COMPILER

template <int Rank>
SURI_DEVICE Extents<Rank> index_of_block(const GridOrigin& origin) {
  Extents<Rank> index;
  SURI_UNROLL
  for (int d = 0; d < Rank; ++d) index[d] = detail::block_index(origin, Rank - 1 - d);
  return index;
}

template <int Rank, int Threads, class Call>
SURI_KERNEL(Threads == dynamic_threads ? gpu::no_launch_bound : Threads)
block_kernel(const GridOrigin origin, const BlockSetup<Rank> setup, const Call call) {
  detail::wait_for_grid_dependency(origin);
  Block<Rank, Threads> block{setup, detail::index_of_block<Rank>(origin),
                             gpu::dynamic_shared() + setup.stack_bytes};
  call.on_device(block);
}

/// For a grid of one launch, whose views do not overlap. Only those that it cannot write are restricted:
/// NVIDIA's compiler would move the accesses of the others across barriers.
template <int Rank, int Threads, class Call, class... Void>
SURI_KERNEL(Threads == dynamic_threads ? gpu::no_launch_bound : Threads)
restricted_block_kernel(const GridOrigin /*origin*/, const BlockSetup<Rank> setup, const Call call,
                        Void* __restrict__... pointers) {
  const ViewPointers<Call> table{{pointers...}};
  const Call restricted = table.template put_in<true>(call);
  // Beside a constant bound, the markers of frames in constant places vanish. So any static shared memory
  // tells the host of a fence, an ordered atomic or a frame that needs its check, and it takes the other
  // kernel.
  BlockSetup<Rank> unmarked = setup;
  unmarked.stack_bytes = static_cast<int>(max_static_shared_bytes) - 1024;
  Block<Rank, Threads> block{unmarked, detail::index_of_block<Rank>(GridOrigin{}),
                             gpu::dynamic_shared() + setup.stack_bytes};
  restricted.template on_device<true>(block);
}

/// Looks the limits up, and lets the kernel have all the shared memory there is. Asking for just
/// what one launch needs would race with another thread's launch.
template <class TApi>
BlockLimits prepare_kernel(const void* kernel, const DeviceProperties& device) {
  KernelLimits native{};
  SURI_CHECK(TApi::kernel_limits(&native, kernel));
  const std::size_t shared_bytes = device.shared_bytes - native.static_shared_bytes;
  SURI_CHECK(TApi::kernel_allow_shared(kernel, shared_bytes));
  return {native.max_block_threads, static_cast<int>(shared_bytes)};
}

template <class TApi>
BlockLimits prepare_block_kernel(const void* kernel, const DeviceProperties& device) {
  return detail::with_shared_stack(detail::prepare_kernel<TApi>(kernel, device), device);
}

#endif

template <class TApi, int Rank, int Threads, class Call>
BlockLimits block_limits(const Operation& operation) {
#if SURI_DEVICE_COMPILER
  if constexpr (TApi::is_gpu) {
    const auto kernel = block_kernel<Rank, Threads, Call>;
    return detail::kernel_limits(operation, TApi::backend, reinterpret_cast<const void*>(kernel),
                                 prepare_block_kernel<TApi>);
  }
#endif
  return limits_of(operation.device());
}

template <class Call>
struct AccumulatingBlockCall;

/// What the kernel of a launch is compiled for.
template <class F, class... Args>
using BlockCallOf = std::conditional_t<(... || is_scatter_target<Args>),
                                       AccumulatingBlockCall<Call<F, Args...>>, Call<F, Args...>>;

template <int Rank, int Threads>
GridShape shape_of(const Grid<Rank, Threads>& grid) {
  GridShape shape{{1, 1, 1},
                  {static_cast<unsigned>(grid.threads()), 1, 1},
                  static_cast<std::size_t>(grid.shared_bytes())};
  for (int d = 0; d < Rank; ++d) shape.blocks[Rank - 1 - d] = grid.blocks()[d];
  return shape;
}

template <int Rank, int Threads, class Call>
struct BlockLaunch {
  template <class TApi>
  void enqueue_on_cpu(Enqueuer<TApi>& enqueuer) const {
    detail::enqueue_cpu_blocks<Threads>(enqueuer, setup(enqueuer.operation(), 0), call);
  }
  template <class TApi>
  void enqueue_on_gpu(Enqueuer<TApi>& enqueuer) const;

  [[nodiscard]] BlockSetup<Rank> setup(const Operation& operation, int stack_bytes) const {
    return {grid.blocks(), static_cast<int>(grid.threads()), operation.device().warp_size,
            static_cast<int>(grid.shared_bytes()), stack_bytes};
  }

  const Grid<Rank, Threads>& grid;
  const Call& call;
};

template <int Rank, int Threads, class Call>
BlockLaunch(const Grid<Rank, Threads>&, const Call&) -> BlockLaunch<Rank, Threads, Call>;

#if SURI_DEVICE_COMPILER

template <int Rank, int Threads, class Call>
template <class TApi>
void BlockLaunch<Rank, Threads, Call>::enqueue_on_gpu(Enqueuer<TApi>& enqueuer) const {
  const Operation& operation = enqueuer.operation();
  const GridShape shape = detail::shape_of(grid);
  const int stack_bytes = detail::block_limits<TApi, Rank, Threads, Call>(operation).stack_bytes;
  const auto enqueue = [&](auto kernel, Overlap overlap, auto*... pointers) {
    GridShape with_stack = shape;
    with_stack.shared_bytes += static_cast<std::size_t>(stack_bytes);
    detail::enqueue_kernel(enqueuer, kernel, with_stack, overlap, setup(operation, stack_bytes), call,
                           pointers...);
  };
  if constexpr (ViewPointers<Call>::count > 0) {
    const auto try_restricted = [&]<class... Void>(Void*... pointers) {
      const auto kernel = +restricted_block_kernel<Rank, Threads, Call, Void...>;
      const BlockLimits limits = detail::kernel_limits(
          operation, TApi::backend, reinterpret_cast<const void*>(kernel), prepare_block_kernel<TApi>);
      // It may need more registers than the kernel that the grid was checked against.
      const bool serves = limits.stack_bytes == 0 && grid.threads() <= limits.threads;
      if (serves) enqueue(kernel, Overlap::never, pointers...);
      return serves;
    };
    if (detail::is_one_launch(shape, TApi::grid_limits) && !detail::overlaps_in_graph(operation, shape) &&
        detail::are_free_of_aliases(operation, call.parts().list,
                                    suri::min<Index>(grid.blocks().product(), INT32_MAX) * grid.threads()) &&
        ViewPointers<Call>::pass_to(call, try_restricted))
      return;
  }
  enqueue(block_kernel<Rank, Threads, Call>, Overlap::in_graphs);
}

#endif

}  // namespace detail

/// Calls `kernel(block, args...)` for each block of the grid, in any order and at the same time.
/// Buffers among the arguments arrive as views.
template <RuntimeApi TApi, int Rank, int Threads, std::copy_constructible F, class... Args>
void launch(const StreamBase<TApi>& stream, const Grid<Rank, Threads>& grid, const F& kernel,
            Args&&... args) {
  using namespace detail;
  constexpr bool takes_block =
      std::is_invocable_v<const F&, Block<Rank, Threads>&, const ReceivedAs<ArgumentOf<Args>>&...>;
  static_assert(
      takes_block,
      "a block kernel takes the grid's Block<Rank, Threads>& and then the arguments, with buffers as "
      "views. Grid{n, threads} gives a Block<1, dynamic_threads>");
  if constexpr (takes_block && can_launch<TApi, F, ArgumentOf<Args>...>()) {
    Submission submission{stream, "launch", grid.site()};
    auto call = detail::bind(kernel, args...);
    const Index blocks = detail::checked_size(&grid.blocks()[0], Rank);
    // The launch bounds make sure that a block of a fixed size fits.
    if (Threads == dynamic_threads || grid.shared_bytes() != 0) {
      detail::require_block_fits(
          grid.threads(), grid.shared_bytes(),
          detail::block_limits<TApi, Rank, Threads, BlockCallOf<F, ArgumentOf<Args>...>>(
              submission.operation()));
    }
    if constexpr ((... || is_scatter_target<ArgumentOf<Args>>)) {
      Accumulating<decltype(call)>::submit_blocks(submission, grid, call);
    } else if (blocks > 0) {
      submission.submit(BlockLaunch{grid, call}, call.launched_parts().list);
    }
  }
}

/// The most dynamic shared memory that `launch` would accept with these arguments.
template <RuntimeApi TApi, int Rank, int Threads, std::copy_constructible F, class... Args>
Index max_shared_bytes(const StreamBase<TApi>& stream, const Grid<Rank, Threads>& grid, const F& /*kernel*/,
                       Args&&... /*args*/) {
  using namespace detail;
  static_assert(can_launch<TApi, F, ArgumentOf<Args>...>());
  const Operation operation{Access::handle(stream), "max_shared_bytes", grid.site()};
  return detail::block_limits<TApi, Rank, Threads, BlockCallOf<F, ArgumentOf<Args>...>>(operation)
      .shared_bytes;
}

}  // namespace suri
