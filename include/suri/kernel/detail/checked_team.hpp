// A CPU block in a SURI_CHECKED build: each thread is a fiber that runs the whole kernel, as on a GPU.
#pragma once

#include <suri/kernel/detail/thread_team.hpp>

namespace suri::detail {

/// Its address stands for the types.
template <class...>
inline char tag_of = 0;

struct SharedLayout {
  std::size_t bytes;
  std::size_t alignment;
  /// The size of each element, if it is a scalar or an array of them, and otherwise 0.
  std::size_t scalar_bytes;
};

/// gpu::Lanes for the calling fiber. A hazard ends the kernel, without unwinding.
struct FiberLanes {
  static int thread() noexcept;
  static int warp_size() noexcept;
  static void barrier() noexcept { barrier_any(false); }
  static bool barrier_any(bool vote) noexcept;
  static unsigned shuffle(unsigned word, int lane, int lanes) noexcept;
  static unsigned shuffle_up(unsigned word, int by, int lanes) noexcept;
  static std::uint64_t ballot(bool vote, int lanes) noexcept;

  /// Only the kernel's own shared memory is watched: the collectives use theirs between phases.
  template <class T, class Tag, bool IsWatched = false>
  static T& shared() {
    using Element = std::remove_all_extents_t<T>;
    const SharedLayout layout{sizeof(T), alignof(T), std::is_scalar_v<Element> ? sizeof(Element) : 0};
    return *static_cast<T*>(shared_bytes(&tag_of<T, Tag>, layout, IsWatched));
  }

  /// Notes a step that all threads must take alike.
  static void step(const void* tag, Index shape) noexcept;
  /// Lets the next phase change an object outside it.
  static void lend(void* object, std::size_t bytes);

  template <class F>
  static void run_phase(const F& phase) {
    run_phase([](const void* held) { (*static_cast<const F*>(held))(); }, &phase);
  }

 private:
  static void* shared_bytes(const void* tag, const SharedLayout& layout, bool is_watched);
  static void run_phase(void (*run)(const void*), const void* phase);
};

template <int MaxThreads>
class CheckedTeam : public ThreadTeam<FiberLanes, MaxThreads> {
  using Base = ThreadTeam<FiberLanes, MaxThreads>;

 public:
  CheckedTeam(int threads, int warp_size) : Base{threads, warp_size} {}

  template <bool UsesSlot, class Shape, class F>
  void each(const Shape& shape, const F& visit) const {
    if constexpr (Integer<Shape>) {
      FiberLanes::step(&tag_of<F>, shape);
    } else {
      FiberLanes::step(&tag_of<F>, shape.product());
    }
    FiberLanes::run_phase([&] { Base::template each<UsesSlot>(shape, visit); });
  }

  template <class T, class F>
  static decltype(auto) shared(F& use) {
    return use(FiberLanes::shared<T, F, true>());
  }

  template <class F>
  static auto once(F& function) {
    using Result = std::decay_t<decltype(function())>;
    FiberLanes::step(&tag_of<F>, 1);
    auto as_phase = [&] {
      if constexpr (std::is_void_v<Result>) {
        FiberLanes::run_phase([&] { function(); });
      } else {
        Slot<Result> result;
        FiberLanes::lend(&result, sizeof result);
        FiberLanes::run_phase([&] { result.value = function(); });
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
  Site site;
};

/// A launch's first and last so many blocks run alone, and have their memory accesses watched.
inline constexpr Index watched_blocks_at_each_end = 16;

/// Runs `body(kernel, dynamic shared memory)` in each thread of a block. Throws its first hazard.
void run_checked_block(const CheckedLaunch& launch, Index number, bool is_watched,
                       void (*body)(const void*, std::byte*), const void* kernel);

}  // namespace suri::detail
