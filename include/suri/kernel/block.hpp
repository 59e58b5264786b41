// What a block kernel works with. The kernel is a series of phases. Code between phases runs in
// every thread of a GPU but once on a CPU, so it must be uniform and have no side effects.
#pragma once

#include <suri/kernel/assert.hpp>
#include <suri/kernel/atomic.hpp>
#include <suri/kernel/detail/loop_team.hpp>
#include <suri/kernel/detail/thread_team.hpp>
#include <suri/memory/view.hpp>

#if defined(SURI_CHECKED)
#include <suri/kernel/detail/checked_team.hpp>
#endif

namespace suri {

inline constexpr int default_threads = 256;
/// In place of a thread count: the grid gives it at run time.
inline constexpr int dynamic_threads = 0;
inline constexpr std::size_t max_static_shared_bytes = std::size_t{48} << 10;

namespace detail {

template <int Threads>
inline constexpr int most_threads = Threads == dynamic_threads ? max_block_threads : Threads;

#if SURI_DEVICE_PASS
template <int Threads>
using Team = ThreadTeam<gpu::Lanes, most_threads<Threads>>;
#elif defined(SURI_CHECKED)
template <int Threads>
using Team = CheckedTeam<most_threads<Threads>>;
#else
template <int Threads>
using Team = LoopTeam<most_threads<Threads>>;
#endif

/// Tells a checked block that the next phase may change these, though they lie outside it.
template <class... T>
SURI_FN SURI_INLINE void lend_to_phase([[maybe_unused]] T&... objects) {
#if defined(SURI_CHECKED) && !SURI_DEVICE_PASS
  (FiberLanes::lend(&objects, sizeof objects), ...);
#endif
}

/// A count of any integer type, or `{y, x}`, or `{z, y, x}`.
template <class T>
concept PhaseShape = Integer<T> || Same<T, Extents<2>> || Same<T, Extents<3>>;

/// What a launch tells each block.
template <int Rank>
struct BlockSetup {
  Extents<Rank> blocks;
  int threads;
  int warp_size;
  int shared_bytes;
};

}  // namespace detail

/// A value in each thread of a block, which lasts across phases. A phase that is given it receives
/// the calling thread's own.
template <class T, int Threads = default_threads>
class PerThread {
  template <int, int>
  friend class Block;
  detail::Slot<T> slots_[detail::Team<Threads>::slots];
};

template <int Rank = 1, int Threads = default_threads>
class Block {
  template <class T>
  using Values = PerThread<T, Threads>;

 public:
  SURI_CALLS_ANY
  SURI_FN Block(const detail::BlockSetup<Rank>& setup, Extents<Rank> index, std::byte* shared)
      : setup_{setup}, index_{index}, shared_{shared}, team_{threads(), setup.warp_size} {}
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  /// The block's place in the grid, and the grid's size. Dimension 0 is the slowest.
  [[nodiscard]] SURI_FN Index index(int dimension = 0) const { return index_[dimension]; }
  [[nodiscard]] SURI_FN Index blocks(int dimension = 0) const { return setup_.blocks[dimension]; }
  [[nodiscard]] SURI_FN int threads() const { return Threads == dynamic_threads ? setup_.threads : Threads; }
  SURI_CALLS_ANY
  [[nodiscard]] SURI_FN int warp_size() const { return team_.warp_size(); }

  // Phases. Each calls `phase(i..., values...)` for every index of a shape of any size. Counted with
  // the last index fastest, index number n falls to thread `n % threads()`.

  /// A phase with no barrier after it.
  SURI_CALLS_ANY
  template <detail::PhaseShape Shape = Extents<2>, class F, class... T>
  SURI_FN SURI_INLINE void each_unsynced(Shape shape, F&& phase, Values<T>&... values) const {
    detail::lend_to_phase(values...);
    team_.template each<(sizeof...(T) > 0)>(widened(shape), [&]([[maybe_unused]] int slot, auto... index) {
      phase(index..., values.slots_[slot].value...);
    });
  }

  SURI_CALLS_ANY
  template <detail::PhaseShape Shape = Extents<2>, class F, class... T>
  SURI_FN SURI_INLINE void each(Shape shape, F&& phase, Values<T>&... values) const {
    each_unsynced(shape, phase, values...);
    sync();
  }

  /// A phase with one index for each thread.
  SURI_CALLS_ANY
  template <class F, class... T>
  SURI_FN SURI_INLINE void each_thread(F&& phase, Values<T>&... values) const {
    each(threads(), phase, values...);
  }

  SURI_CALLS_ANY
  SURI_FN SURI_INLINE void sync() const { team_.barrier(); }

  /// Runs `function()` in one thread, and returns its value to all.
  SURI_CALLS_ANY
  template <class F>
  SURI_FN SURI_INLINE auto once(F&& function) const {
    return team_.once(function);
  }

  /// A phase that returns a bool. It runs for every index, whatever the others return.
  SURI_CALLS_ANY
  template <detail::PhaseShape Shape = Extents<2>, class F, class... T>
  SURI_FN SURI_INLINE bool any(Shape shape, F&& phase, Values<T>&... values) const {
    return team_.any(any_own<true>(shape, phase, values...));
  }

  SURI_CALLS_ANY
  template <detail::PhaseShape Shape = Extents<2>, class F, class... T>
  SURI_FN SURI_INLINE bool all(Shape shape, F&& phase, Values<T>&... values) const {
    return !team_.any(any_own<false>(shape, phase, values...));
  }

  SURI_CALLS_ANY
  template <detail::PhaseShape Shape = Extents<2>, class F, class... T>
  SURI_FN SURI_INLINE Index count(Shape shape, F&& phase, Values<T>&... values) const {
    Index own = 0;
    detail::lend_to_phase(own);
    each_unsynced(shape, [&](auto&&... arguments) { own += phase(arguments...) ? 1 : 0; }, values...);
    return team_.total(own);
  }

  // Memory.

  /// Uninitialised. T may be an array.
  template <class T>
  [[nodiscard]] SURI_FN SURI_INLINE Values<T> per_thread() const {
    Values<T> values;
#if defined(SURI_CHECKED) && !SURI_DEVICE_PASS
    detail::fill_with_poison(&values, sizeof values);
#endif
    return values;
  }

  SURI_CALLS_ANY
  template <class T>
  [[nodiscard]] SURI_FN SURI_INLINE Values<T> per_thread(T initial) const {
    Values<T> values;
    each_unsynced(threads(), [&](int /*thread*/, T& value) { value = initial; }, values);
    return values;
  }

  /// Calls `use(T&)` with uninitialised shared memory, and returns its value. Calls may nest.
  SURI_CALLS_ANY
  template <class T, class F>
    requires std::is_trivially_destructible_v<T>
  SURI_FN SURI_INLINE decltype(auto) shared(F&& use) const {
    static_assert(sizeof(T) <= max_static_shared_bytes,
                  "block.shared holds up to 48 KiB: take more with block.dynamic_shared");
    return team_.template shared<T>(use);
  }

  /// `count` elements of the shared memory that the grid asked for, from a byte offset on. By
  /// default all that fit.
  template <class T>
  [[nodiscard]] SURI_FN SURI_INLINE View<T> dynamic_shared(Index offset = 0, Index count = -1) const {
    static_assert(alignof(T) <= 64, "dynamic shared memory is aligned to 64 bytes");
    const Index fitting = (setup_.shared_bytes - offset) / Index{sizeof(T)};
    SURI_ASSERT(offset >= 0 && offset <= setup_.shared_bytes && offset % Index{alignof(T)} == 0 &&
                count <= fitting);
    return detail::Access::make<View<T>>(detail::ViewHeader{}, reinterpret_cast<T*>(shared_ + offset),
                                         Extents<1>{count < 0 ? fitting : count});
  }

  // Collectives. They keep the order of the threads, so an operator need only be associative.

  SURI_CALLS_ANY
  template <class T, class Op = Plus>
  [[nodiscard]] SURI_FN SURI_INLINE T reduce(const Values<T>& values, Op op = {}) const {
    return team_.reduce(values.slots_, op);
  }

  /// Scans in place, and returns the total.
  SURI_CALLS_ANY
  template <class T, class Op = Plus>
  SURI_FN SURI_INLINE T inclusive_scan(Values<T>& values, Op op = {}) const {
    return team_.inclusive_scan(values.slots_, threads(), op);
  }

  SURI_CALLS_ANY
  template <class T, class Op = Plus>
  SURI_FN SURI_INLINE T exclusive_scan(Values<T>& values, std::type_identity_t<T> init, Op op = {}) const {
    return op(init, team_.exclusive_scan(values.slots_, init, op));
  }

  /// Scans elements in shared or global memory in place, however many they are.
  SURI_CALLS_ANY
  template <class T, class Op = Plus>
  SURI_FN void inclusive_scan(View<T> elements, Op op = {}) const {
    if (elements.empty()) return;
    T carried = elements[0];
    Values<T> values = per_thread(carried);
    for (Index first = 1; first < elements.size(); first += threads()) {
      const int valid = static_cast<int>(suri::min<Index>(threads(), elements.size() - first));
      each_unsynced(valid, [&](int i, T& value) { value = elements[first + i]; }, values);
      const T total = team_.inclusive_scan(values.slots_, valid, op);
      each_unsynced(valid, [&](int i, T& value) { elements[first + i] = op(carried, value); }, values);
      carried = op(carried, total);
    }
    sync();
  }

  SURI_CALLS_ANY
  template <class T>
  [[nodiscard]] SURI_FN SURI_INLINE T broadcast(const Values<T>& values, int thread) const {
    SURI_ASSERT(thread >= 0 && thread < threads());
    return team_.broadcast(values.slots_, thread);
  }

  /// True in the block that calls it last, which then sees all that the others wrote before their
  /// call. Every block calls it once. The counter must be 0, and is 0 again afterwards.
  SURI_CALLS_ANY
  [[nodiscard]] SURI_FN bool is_last(unsigned& counter) const {
    sync();
    return once([&] {
      const AtomicRef arrived{counter};
      const bool is_last = arrived.fetch_add(1, acq_rel) + Index{1} == setup_.blocks.product();
      if (is_last) arrived.store(0, relaxed);
      return is_last;
    });
  }

  // Warp collectives. Thread t is lane `t % warp_size()`. The last warp may have fewer lanes. These
  // are no barriers.

  SURI_CALLS_ANY
  template <class T, class Op = Plus>
  [[nodiscard]] SURI_FN SURI_INLINE Values<T> warp_inclusive_scan(Values<T> values, Op op = {}) const {
    team_.warp_inclusive_scan(values.slots_, op);
    return values;
  }

  /// Gives every lane its warp's total.
  SURI_CALLS_ANY
  template <class T, class Op = Plus>
  [[nodiscard]] SURI_FN SURI_INLINE Values<T> warp_reduce(const Values<T>& values, Op op = {}) const {
    return warp_broadcast(warp_inclusive_scan(values, op), -1);
  }

  /// Each thread reads the lane that it names, modulo the lanes in its warp, so -1 is the last.
  SURI_CALLS_ANY
  template <class T>
  [[nodiscard]] SURI_FN SURI_INLINE Values<T> warp_shuffle(const Values<T>& values,
                                                           const Values<int>& lanes) const {
    Values<T> results;
    team_.warp_shuffle(values.slots_, results.slots_, [&](int slot, int count) {
      const int lane = lanes.slots_[slot].value % count;
      return lane < 0 ? lane + count : lane;
    });
    return results;
  }

  template <class T>
  [[nodiscard]] SURI_FN SURI_INLINE Values<T> warp_broadcast(const Values<T>& values, int lane) const {
    return warp_shuffle(values, per_thread(lane));
  }

  /// Gives every lane a mask with bit n set if lane n voted true.
  SURI_CALLS_ANY
  [[nodiscard]] SURI_FN SURI_INLINE Values<std::uint64_t> warp_ballot(const Values<bool>& votes) const {
    Values<std::uint64_t> masks;
    team_.warp_ballot(votes.slots_, masks.slots_);
    return masks;
  }

 private:
  /// Indices are `int` if the count is an `int` or narrower, and Index otherwise.
  template <class Shape>
  SURI_FN static auto widened(Shape shape) {
    if constexpr (detail::Integer<Shape>) {
      return static_cast<std::conditional_t<(sizeof(Shape) < 4 || detail::Same<Shape, int>), int, Index>>(
          shape);
    } else {
      return shape;
    }
  }

  /// Whether any of this thread's calls of the phase returns `Wanted`.
  SURI_CALLS_ANY
  template <bool Wanted, class Shape, class F, class... T>
  SURI_FN SURI_INLINE bool any_own(Shape shape, F& phase, Values<T>&... values) const {
    // A CPU's compiler vectorises this for a narrow integer, and not for a bool.
    std::conditional_t<SURI_DEVICE_PASS, bool, std::uint16_t> found = 0;
    detail::lend_to_phase(found);
    each_unsynced(
        shape, [&](auto&&... arguments) { found |= static_cast<bool>(phase(arguments...)) == Wanted; },
        values...);
    return found;
  }

  detail::BlockSetup<Rank> setup_;
  Extents<Rank> index_;
  std::byte* shared_;
  detail::Team<Threads> team_;
};

}  // namespace suri
