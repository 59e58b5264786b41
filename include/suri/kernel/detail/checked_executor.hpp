// A CPU block in a SURI_CHECKED build: each thread is a fiber that runs the whole kernel, as on a GPU.
#pragma once

#include <suri/detail/type_layout.hpp>
#include <suri/kernel/detail/thread_executor.hpp>

namespace suri::detail {

/// Its address stands for the types.
template <class...>
inline char tag_of = 0;

/// GpuThreadBlock for the calling fiber. A hazard ends the kernel, without unwinding.
struct FiberThreadBlock {
  static constexpr bool has_voting_barrier = true;

  static int thread() noexcept;
  static int warp_size() noexcept;
  static void barrier() noexcept { barrier_any(false); }
  static void leading_barrier() noexcept;
  static void end_scope() noexcept;
  static bool barrier_any(bool vote) noexcept;
  static unsigned shuffle(unsigned word, int lane, int lanes) noexcept;
  static unsigned shuffle_up(unsigned word, int by, int lanes) noexcept;
  static std::uint64_t ballot(bool vote, int lanes) noexcept;

  /// Only the kernel's own shared memory is watched: the collectives use theirs between phases.
  template <class Tag, class T, SharedUse Use>
  static T& place(const SharedFrame<T, Use>& frame, unsigned /*reserved*/) {
    T& object = frame.in(shared_stack());
    if constexpr (Use == SharedUse::scratch)
      return object;
    else {
      const void* at = const_cast<std::remove_cv_t<T>*>(__builtin_addressof(object));
      return *static_cast<T*>(
          begin_scope(at, sizeof(T), suri::max(alignof(T), std::size_t{16}), layout_of<T>));
    }
  }

  /// Notes where the next phase is written, and its callable.
  static void announce(Site site, const void* callable, std::size_t bytes) noexcept;
  /// Notes a step that all threads must take alike.
  static void step(const void* tag, Index shape) noexcept;
  /// Lets the next phase change an object outside it.
  static void lend(void* object, std::size_t bytes);

  template <class F>
  static void run_phase(const F& phase) {
    run_phase([](const void* held) { (*static_cast<const F*>(held))(); }, &phase);
  }

  template <class F, class... T>
  static void as_phase(const F& phase, T&... changed) {
    (lend(__builtin_addressof(changed), sizeof changed), ...);
    run_phase(phase);
  }

 private:
  static std::byte* shared_stack() noexcept;
  /// Returns the memory that stands in for that place of the stack.
  static void* begin_scope(const void* place, std::size_t bytes, std::size_t alignment,
                           const TypeLayout& layout) noexcept;
  static void run_phase(void (*run)(const void*), const void* phase);
};

template <int MaxThreads>
class CheckedExecutor : public ThreadExecutor<FiberThreadBlock, MaxThreads> {
  using Base = ThreadExecutor<FiberThreadBlock, MaxThreads>;

 public:
  using Base::Base;

  template <bool UsesSlot, class Shape, class F>
  void each(const Shape& shape, const F& visit) const {
    if constexpr (Integer<Shape>) {
      FiberThreadBlock::step(&tag_of<F>, shape);
    } else {
      FiberThreadBlock::step(&tag_of<F>, shape.product());
    }
    FiberThreadBlock::run_phase([&] { Base::template each<UsesSlot>(shape, visit); });
  }

  template <class Scan>
  auto scan_view(const Scan& scan) const {
    FiberThreadBlock::step(&tag_of<Scan>, scan.size());
    return Base::scan_view(scan);
  }

  template <class Reduction>
  void reduce_rows(const Reduction& reduction) const {
    FiberThreadBlock::step(&tag_of<Reduction>, reduction.rows);
    Base::reduce_rows(reduction);
  }

  template <class F>
  auto once(F& function) const {
    using Result = std::decay_t<decltype(function())>;
    FiberThreadBlock::step(&tag_of<F>, 1);
    auto as_phase = [&] {
      if constexpr (std::is_void_v<Result>) {
        FiberThreadBlock::run_phase([&] { function(); });
      } else {
        Slot<Result> result;
        FiberThreadBlock::lend(&result, sizeof result);
        FiberThreadBlock::run_phase([&] { result.value = function(); });
        return result.value;
      }
    };
    return Base::once(as_phase);
  }
};

/// What `run_checked_block` needs to know of a launch.
struct CheckedLaunch {
  int threads;
  int warp_size;
  int shared_bytes;
};

/// A launch's first and last so many blocks run alone, and have their memory accesses watched.
inline constexpr Index watched_blocks_at_each_end = 16;

/// Runs `body(kernel, dynamic shared memory)` in each thread of a block. Throws its first hazard.
void run_checked_block(const CheckedLaunch& launch, Index number, bool is_watched,
                       void (*body)(const void*, std::byte*), const void* kernel);

}  // namespace suri::detail
