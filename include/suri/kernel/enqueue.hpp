// The last step of every launch, on a GPU and on the CPU.
#pragma once

#include <suri/base/for_each_row.hpp>
#include <suri/kernel/call.hpp>

namespace suri::detail {

template <class TApi>
class Submission;

/// What a job enqueues its work with. Only a Submission makes one, once the operands are declared.
template <class TApi>
class Enqueuer {
 public:
  Enqueuer(const Enqueuer&) = delete;
  Enqueuer& operator=(const Enqueuer&) = delete;

  [[nodiscard]] const Operation& operation() const noexcept { return operation_; }
  [[nodiscard]] Schedule schedule() const noexcept { return schedule_; }

  /// Memory that lasts until the work is done. Take all of it before the first call of `stream`.
  void* scratch(std::size_t bytes, Scratch kind, std::size_t alignment = 1) {
    return operation_.scratch(bytes, kind, alignment);
  }

  /// The stream for native calls. The first call begins the operation, and so may throw a hazard.
  typename TApi::NativeStream stream() {
    if (!std::exchange(has_begun_, true)) operation_.begin();
    return typename TApi::NativeStream(operation_.stream().native);
  }

 private:
  friend Submission<TApi>;
  Enqueuer(Operation& operation, Schedule schedule) noexcept : operation_{operation}, schedule_{schedule} {}

  Operation& operation_;
  Schedule schedule_;
  bool has_begun_ = false;
};

template <class T, class TApi>
T* scratch_for(Enqueuer<TApi>& enqueuer, Index count, Scratch kind = Scratch::device) {
  return static_cast<T*>(enqueuer.scratch(static_cast<std::size_t>(count) * sizeof(T), kind, alignof(T)));
}

/// Any item may be heavy, so a grain is a tiny part of the loop. The scheduler joins light ones.
inline Index grain_for(Index count) { return count >= 1 << 22 ? 64 : count >= 1 << 19 ? 8 : 1; }

#if defined(SURI_CHECKED)

/// The call that enqueued a loop.
struct LoopOrigin {
  explicit LoopOrigin(const CurrentCall& current_call) noexcept;
  /// Throws the error with this call's name added.
  [[noreturn]] void rethrow(const Error& error) const;

  const char* name;
  Site site;
  char label[64];
};

template <class Body>
struct NamedLoop {
  void operator()(Index begin, Index end) const {
    try {
      body(begin, end);
    } catch (const Error& error) {
      origin.rethrow(error);
    }
  }

  LoopOrigin origin;
  Body body;
};

#endif

/// Enqueues `body(begin, end)` over `count` items.
template <class TApi, class Body>
void enqueue_loop(Enqueuer<TApi>& enqueuer, Index count, Index grain, const Body& body) {
  const auto stream = enqueuer.stream();
#if defined(SURI_CHECKED)
  HostLoopOf loop{count, grain, NamedLoop<Body>{LoopOrigin{enqueuer.operation().current_call()}, body}};
#else
  HostLoopOf loop{count, grain, body};
#endif
  loop.schedule = enqueuer.schedule();
  SURI_CHECK(TApi::launch_loop(stream, loop));
}

/// Axis 0 is the fastest.
struct GridShape {
  Index blocks[3];
  unsigned threads[3];
  std::size_t shared_bytes = 0;
};

inline GridShape linear_grid(Index blocks, unsigned threads) { return {{blocks, 1, 1}, {threads, 1, 1}}; }

// Every kernel takes a GridOrigin, so this namespace gives each backend's kernels symbols of their own.
inline namespace SURI_BACKEND_NAMESPACE {
/// The index of a launch's first block. A grid past a vendor's limits takes several launches.
struct GridOrigin {
  Index first[3];
  /// Whether the kernel runs while its predecessor does, and so must wait for it.
  bool overlaps;
};
}  // namespace SURI_BACKEND_NAMESPACE

/// How many blocks of that many threads one launch can have along an axis.
constexpr Index most_blocks(const GridLimits& limits, int axis, Index threads) {
  return suri::min(limits.blocks[axis], limits.grid_threads / threads);
}

/// The same for blocks of any size.
constexpr Index most_blocks(const GridLimits& limits, int axis) {
  return most_blocks(limits, axis, limits.block_threads[axis]);
}

constexpr bool is_one_launch(const GridShape& shape, const GridLimits& limits) {
  return shape.blocks[0] <= most_blocks(limits, 0) && shape.blocks[1] <= most_blocks(limits, 1) &&
         shape.blocks[2] <= most_blocks(limits, 2);
}

/// The wait for the kernel before costs each block a little time, so only a small grid gains from an early
/// start.
inline bool overlaps_in_graph(const Operation& operation, const GridShape& shape) {
  return operation.capture() != nullptr && operation.is_in_own_capture() &&
         shape.blocks[0] * shape.blocks[1] * shape.blocks[2] <= 2048;
}

/// Whether a kernel may start while the one before it runs: programmatic dependent launch.
enum class Overlap {
  never,
  /// If `origin.overlaps`, the kernel must call `wait_for_grid_dependency` before it touches memory.
  in_graphs,
  /// The same on a stream too, for a call whose kernels are short or many.
  within_call,
};

#if SURI_DEVICE_COMPILER

SURI_DEVICE Index block_index(const GridOrigin& origin, int axis) {
  return origin.first[axis] + gpu::block_index(axis);
}

SURI_DEVICE void wait_for_grid_dependency(const GridOrigin& origin) {
  if (!origin.overlaps) return;
  gpu::launch_dependents();
  gpu::wait_for_grid_dependency();
}

/// `arguments[0]` points to the kernel's first parameter, which is a GridOrigin.
template <class TApi>
void enqueue_grid(Enqueuer<TApi>& enqueuer, const void* kernel, const GridShape& shape, Overlap overlap,
                  void** arguments) {
  constexpr Index most[3] = {detail::most_blocks(TApi::grid_limits, 0),
                             detail::most_blocks(TApi::grid_limits, 1),
                             detail::most_blocks(TApi::grid_limits, 2)};
  const auto stream = enqueuer.stream();
  Index* first = static_cast<GridOrigin*>(arguments[0])->first;
  const Operation& operation = enqueuer.operation();
  const bool overlaps = overlap == Overlap::within_call
                            ? operation.capture() == nullptr || operation.is_in_own_capture()
                            : overlap == Overlap::in_graphs && detail::overlaps_in_graph(operation, shape);
  static_cast<GridOrigin*>(arguments[0])->overlaps = overlaps;
  const auto part = [&](int axis) {
    const Index left = shape.blocks[axis] - first[axis];
    return static_cast<unsigned>(left < most[axis] ? left : most[axis]);
  };
  for (first[2] = 0; first[2] < shape.blocks[2]; first[2] += most[2]) {
    for (first[1] = 0; first[1] < shape.blocks[1]; first[1] += most[1]) {
      for (first[0] = 0; first[0] < shape.blocks[0]; first[0] += most[0]) {
        const KernelLaunch launch{kernel,
                                  arguments,
                                  {part(0), part(1), part(2)},
                                  {shape.threads[0], shape.threads[1], shape.threads[2]},
                                  shape.shared_bytes,
                                  overlaps};
        SURI_CHECK(TApi::launch_kernel(stream, launch));
      }
    }
  }
}

template <class TApi, class... Parameters>
void enqueue_kernel(Enqueuer<TApi>& enqueuer, void (*kernel)(GridOrigin, Parameters...),
                    const GridShape& shape, Overlap overlap,
                    const std::type_identity_t<Parameters>&... parameters) {
  GridOrigin origin{};
  void* arguments[] = {&origin, const_cast<void*>(static_cast<const void*>(&parameters))...};
  detail::enqueue_grid(enqueuer, reinterpret_cast<const void*>(kernel), shape, overlap, arguments);
}

#endif

}  // namespace suri::detail
