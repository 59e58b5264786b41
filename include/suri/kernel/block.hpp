// What a block kernel works with. The kernel is a series of phases. Code between phases runs in
// every thread of a GPU but once on a CPU, so it must be uniform and only read. The barrier before
// a phase keeps the phase from changing what a slower thread has yet to read.
#pragma once

#include <suri/kernel/assert.hpp>
#include <suri/kernel/atomic.hpp>
#include <suri/kernel/detail/block_sorts.hpp>
#include <suri/kernel/detail/gpu_executor.hpp>
#include <suri/kernel/detail/loop_executor.hpp>
#include <suri/kernel/detail/phases.hpp>
#include <suri/kernel/detail/row_reduction.hpp>
#include <suri/kernel/detail/thread_slots.hpp>
#include <suri/kernel/detail/view_scan.hpp>
#include <suri/memory/view.hpp>

#if defined(SURI_CHECKED)
#include <suri/kernel/detail/checked_executor.hpp>
#endif

namespace suri {

inline constexpr int default_threads = 256;
/// In place of a thread count: the grid gives it at run time.
inline constexpr int dynamic_threads = 0;

namespace detail {

template <int Threads>
inline constexpr int most_threads = Threads == dynamic_threads ? max_block_threads : Threads;

#if SURI_DEVICE_PASS
template <int Threads>
using Executor = ThreadExecutor<GpuThreadBlock, most_threads<Threads>, Threads != dynamic_threads>;
#elif defined(SURI_CHECKED)
template <int Threads>
using Executor = CheckedExecutor<most_threads<Threads>>;
#else
template <int Threads>
using Executor = LoopExecutor<most_threads<Threads>>;
#endif

/// Tells a checked block that the next phase may change these, though they lie outside it.
template <class... T>
SURI_FN SURI_INLINE void lend_to_phase([[maybe_unused]] T&... objects) {
#if defined(SURI_CHECKED) && !SURI_DEVICE_PASS
  (FiberThreadBlock::lend(__builtin_addressof(objects), sizeof objects), ...);
#endif
}

/// Tells a checked block where the next phase is written, and what it has captured.
template <class F>
SURI_FN SURI_INLINE void announce_phase([[maybe_unused]] Site site, [[maybe_unused]] const F& phase) {
#if defined(SURI_CHECKED) && !SURI_DEVICE_PASS
  if constexpr (std::is_class_v<F>) {
    FiberThreadBlock::announce(site, __builtin_addressof(phase), sizeof phase);
  } else {
    FiberThreadBlock::announce(site, nullptr, 0);
  }
#endif
}

/// What a launch tells each block.
template <int Rank>
struct BlockSetup {
  Extents<Rank> blocks;
  int threads;
  int warp_size;
  int shared_bytes;
  /// What a GPU has reserved for the shared stack.
  int stack_bytes;
};

}  // namespace detail

/// A value in each thread of a block, which lasts across phases. A phase that is given it receives
/// the calling thread's own.
template <class T, int Threads = default_threads>
class PerThread {
  static_assert(sizeof(T) <= detail::max_per_thread_bytes,
                "a per-thread value holds up to 96 KiB: keep more in a buffer");

  template <int, int>
  friend class Block;
  detail::ThreadSlots<T, detail::Executor<Threads>::slots> slots_;
};

template <int Rank = 1, int Threads = default_threads>
class Block : public detail::PhasesOfShapes<Block<Rank, Threads>, int, Index, Extents<2>, Extents<3>>,
              public detail::BlockSorts<Block<Rank, Threads>> {
  template <class T>
  using Values = PerThread<T, Threads>;

 public:
  SURI_CALLS_ANY
  SURI_FN Block(const detail::BlockSetup<Rank>& setup, Extents<Rank> index, std::byte* shared)
      : setup_{setup},
        index_{index},
        shared_{shared},
        executor_{threads(), setup.warp_size, setup.stack_bytes} {}
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  /// The block's place in the grid, and the grid's size. Dimension 0 is the slowest.
  [[nodiscard]] SURI_FN Index index(int dimension = 0) const { return index_[dimension]; }
  [[nodiscard]] SURI_FN Index blocks(int dimension = 0) const { return setup_.blocks[dimension]; }
  [[nodiscard]] SURI_FN int threads() const { return Threads == dynamic_threads ? setup_.threads : Threads; }
  SURI_CALLS_ANY
  [[nodiscard]] SURI_FN int warp_size() const { return executor_.warp_size(); }

  // Phases. `each`, `each_unsynced`, `any`, `all` and `count` are in detail/phases.hpp.

  /// A phase with one index for each thread. The overloads let a checked build name the caller's line.
  SURI_CALLS_ANY
  template <class F>
  SURI_FN SURI_INLINE void each_thread(F&& phase, Site site = Site::here()) const {
    run_synced(threads(), site, phase);
  }

  SURI_CALLS_ANY
  template <class F, class A>
  SURI_FN SURI_INLINE void each_thread(F&& phase, Values<A>& a, Site site = Site::here()) const {
    run_synced(threads(), site, phase, a);
  }

  SURI_CALLS_ANY
  template <class F, class A, class B>
  SURI_FN SURI_INLINE void each_thread(F&& phase, Values<A>& a, Values<B>& b,
                                       Site site = Site::here()) const {
    run_synced(threads(), site, phase, a, b);
  }

  SURI_CALLS_ANY
  template <class F, class A, class B, class C>
  SURI_FN SURI_INLINE void each_thread(F&& phase, Values<A>& a, Values<B>& b, Values<C>& c,
                                       Site site = Site::here()) const {
    run_synced(threads(), site, phase, a, b, c);
  }

  SURI_CALLS_ANY
  template <class F, class... T>
    requires(sizeof...(T) > 3)
  SURI_FN SURI_INLINE void each_thread(F&& phase, Values<T>&... values) const {
    run_synced(threads(), Site{}, phase, values...);
  }

  SURI_CALLS_ANY
  SURI_FN SURI_INLINE void sync() const {
    executor_.barrier();
    is_unsynced_ = false;
  }

  /// Runs `function()` in one thread, between barriers, and returns its value to all.
  SURI_CALLS_ANY
  template <class F>
  SURI_FN SURI_INLINE auto once(F&& function, Site site = Site::here()) const {
    detail::announce_phase(site, function);
    executor_.leading_barrier();
    return executor_.once(function);
  }

  // Memory.

  /// Uninitialised. T may be an array.
  template <class T>
  [[nodiscard]] SURI_FN SURI_INLINE Values<T> per_thread() const {
    Values<T> values;
#if defined(SURI_CHECKED) && !SURI_DEVICE_PASS
    detail::fill_with_poison(values.slots_.at, sizeof(T));
#endif
    return values;
  }

  SURI_CALLS_ANY
  template <class T>
    requires(!std::is_array_v<T>)
  [[nodiscard]] SURI_FN SURI_INLINE Values<T> per_thread(T initial, Site site = Site::here()) const {
    Values<T> values;
    run_unsynced(threads(), site, [&](int /*thread*/, T& value) { value = initial; }, values);
    return values;
  }

  SURI_CALLS_ANY
  template <class T>
    requires std::is_array_v<T> && std::is_trivially_copyable_v<T>
  [[nodiscard]] SURI_FN SURI_INLINE Values<T> per_thread(const std::type_identity_t<T>& initial,
                                                         Site site = Site::here()) const {
    Values<T> values;
    const auto start = [&](int /*thread*/, T& value) {
      __builtin_memcpy(static_cast<void*>(value), initial, sizeof(T));
    };
    run_unsynced(threads(), site, start, values);
    return values;
  }

  /// Calls `use(T&)` with uninitialised shared memory, and returns its value. Calls may nest. Each
  /// ends with a barrier, and the next reuses its memory.
  SURI_CALLS_ANY
  template <class T, class F>
    requires std::is_trivially_destructible_v<T>
  SURI_FN SURI_INLINE decltype(auto) shared(F&& use) const {
    static_assert(sizeof(T) <= max_static_shared_bytes,
                  "block.shared holds up to 48 KiB: take more with block.dynamic_shared");
    return executor_.template shared<T>(use);
  }

  /// Calls `use(First&, Second&, ...)`, as nested calls would.
  SURI_CALLS_ANY
  template <class First, class Second, class... Others, class F>
  SURI_FN SURI_INLINE decltype(auto) shared(F&& use) const {
    static_assert((sizeof(First) + ... + sizeof(Others)) + sizeof(Second) <= max_static_shared_bytes,
                  "block.shared holds up to 48 KiB: take more with block.dynamic_shared");
    return shared<First>([&](First& first) -> decltype(auto) {
      return shared<Second, Others...>(
          [&](Second& second, Others&... others) -> decltype(auto) { return use(first, second, others...); });
    });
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
    return executor_.reduce(values.slots_.at, op);
  }

  /// Scans in place, and returns the total.
  SURI_CALLS_ANY
  template <class T, class Op = Plus>
  SURI_FN SURI_INLINE T inclusive_scan(Values<T>& values, Op op = {}) const {
    return executor_.inclusive_scan(values.slots_.at, threads(), op);
  }

  SURI_CALLS_ANY
  template <class T, class Op = Plus>
  SURI_FN SURI_INLINE T exclusive_scan(Values<T>& values, std::type_identity_t<T> init, Op op = {}) const {
    return op(init, executor_.exclusive_scan(values.slots_.at, init, op));
  }

  /// These two scan elements in shared or global memory in place, however many they are.
  SURI_CALLS_ANY
  template <class T, class Op = Plus>
  SURI_FN SURI_INLINE void inclusive_scan(View<T> elements, Op op = {}, Site site = Site::here()) const {
    scan_view<false>(elements, detail::zeroed_slot<detail::Accumulated<Op, T>>(), op, site);
  }

  /// Returns the total, with `init`.
  SURI_CALLS_ANY
  template <class T, class Op = Plus>
  SURI_FN SURI_INLINE T exclusive_scan(View<T> elements, std::type_identity_t<T> init, Op op = {},
                                       Site site = Site::here()) const {
    detail::Slot<detail::Accumulated<Op, T>> start;
    start.value = init;
    return static_cast<T>(scan_view<true>(elements, start, op, site).value);
  }

  /// A phase that reduces `function(row, i)` for each `i` below `length(row)`, starting from `init`.
  /// `results` is a view, or is called with each row and its total. A row takes `Lanes` threads of a GPU, or
  /// as many vector lanes.
  SURI_CALLS_ANY
  template <int Lanes = detail::min_warp_size, detail::Integer Count, class Length, class Init, class Op,
            class F, class Results>
  SURI_FN SURI_INLINE void reduce_rows(Count rows, const Length& length, const Init& init, Op op,
                                       const F& function, const Results& results,
                                       Site site = Site::here()) const {
    static_assert(Lanes >= 1 && Lanes <= detail::min_warp_size && (Lanes & (Lanes - 1)) == 0,
                  "a row takes 1, 2, 4, 8, 16 or 32 lanes");
    using Row = detail::PhaseIndex<Count>;
    static_assert(!detail::Integer<Length>, "the length of a row is a function of the row");
    if constexpr (!detail::Integer<Length>) {
      using Reduction = detail::RowReduction<Lanes, Row, Length, Init, Op, F, Results>;
      if constexpr (std::is_signed_v<Init> && std::is_unsigned_v<typename Reduction::Total> &&
                    (detail::Same<Op, Minimum> || detail::Same<Op, Maximum>)) {
        SURI_ASSERT(init >= 0);
      }
      if constexpr (requires { typename Results::value_type; })
        SURI_ASSERT(static_cast<Index>(rows) <= static_cast<Index>(results.size()));
      detail::announce_phase(site, function);
      executor_.leading_barrier();
      executor_.reduce_rows(Reduction{static_cast<Row>(rows), length, init, op, function, results});
      sync();
    }
  }

  SURI_CALLS_ANY
  template <class T>
  [[nodiscard]] SURI_FN SURI_INLINE T broadcast(const Values<T>& values, int thread) const {
    SURI_ASSERT(thread >= 0 && thread < threads());
    return executor_.broadcast(values.slots_.at, thread);
  }

  /// True in the block that calls it last, which then sees all that the others wrote before their
  /// call. Every block calls it once. The counter must be 0, and is 0 again afterwards.
  SURI_CALLS_ANY
  [[nodiscard]] SURI_FN bool is_last(unsigned& counter, Site site = Site::here()) const {
    sync();
    return once(
        [&] {
          const AtomicRef arrived{counter};
          const bool ends = arrived.fetch_add(1, acq_rel) + Index{1} == setup_.blocks.product();
          if (ends) arrived.store(0, relaxed);
          return ends;
        },
        site);
  }

  // Warp collectives. Thread t is lane `t % warp_size()`. The last warp may have fewer lanes. These
  // are no barriers.

  SURI_CALLS_ANY
  template <class T, class Op = Plus>
  [[nodiscard]] SURI_FN SURI_INLINE Values<T> warp_inclusive_scan(Values<T> values, Op op = {}) const {
    executor_.warp_inclusive_scan(values.slots_.at, op);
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
    executor_.warp_shuffle(values.slots_.at, results.slots_.at, [&](int slot, int width) {
      const int lane = lanes.slots_.at[slot].value % width;
      return lane < 0 ? lane + width : lane;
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
    executor_.warp_ballot(votes.slots_.at, masks.slots_.at);
    return masks;
  }

 private:
  template <class, class>
  friend class detail::Phases;
  friend detail::BlockSorts<Block>;

  SURI_CALLS_ANY
  template <bool IsExclusive, class T, class Total, class Op>
  SURI_FN SURI_INLINE Total scan_view(const View<T>& elements, const Total& start, const Op& op,
                                      Site site) const {
    detail::announce_phase(site, op);
    // The scan has a barrier of its own before it writes, which orders the reads between phases.
    if (!SURI_DEVICE_PASS || is_unsynced_ || elements.empty()) executor_.leading_barrier();
    is_unsynced_ = false;
    return executor_.scan_view(
        detail::ViewScan<IsExclusive, T, Op, detail::most_threads<Threads>>{elements, start, op});
  }

  SURI_CALLS_ANY
  template <class Shape, class F, class... T>
  SURI_FN SURI_INLINE void run_unsynced(Shape shape, Site site, F&& phase, Values<T>&... values) const {
    detail::announce_phase(site, phase);
    visit(shape, phase, values...);
    is_unsynced_ = true;
  }

  SURI_CALLS_ANY
  template <class Shape, class F, class... T>
  SURI_FN SURI_INLINE void run_synced(Shape shape, Site site, F& phase, Values<T>&... values) const {
    detail::announce_phase(site, phase);
    executor_.leading_barrier();
    visit(shape, phase, values...);
    sync();
  }

  SURI_CALLS_ANY
  template <bool Wanted, class Shape, class F, class... T>
  SURI_FN SURI_INLINE bool any_returns(Shape shape, Site site, F& phase, Values<T>&... values) const {
    // A CPU's compiler vectorises this for a narrow integer, and not for a bool.
    using Flag = std::conditional_t<SURI_DEVICE_PASS, bool, std::uint16_t>;
    Flag found = 0;
    detail::announce_phase(site, phase);
    executor_.leading_barrier();
    detail::lend_to_phase(found);
    visit(
        shape,
        [&](auto&&... arguments) {
          found |= Flag{static_cast<bool>(detail::call_phase(phase, arguments...)) == Wanted};
        },
        values...);
    return executor_.any(found != 0);
  }

  SURI_CALLS_ANY
  template <class Shape, class F, class... T>
  SURI_FN SURI_INLINE Index count_true(Shape shape, Site site, F& phase, Values<T>&... values) const {
    Index own = 0;
    detail::announce_phase(site, phase);
    executor_.leading_barrier();
    detail::lend_to_phase(own);
    visit(
        shape, [&](auto&&... arguments) { own += detail::call_phase(phase, arguments...) ? 1 : 0; },
        values...);
    return executor_.total(own);
  }

  SURI_CALLS_ANY
  template <class Shape, class F, class... T>
  SURI_FN SURI_INLINE void visit(Shape shape, F&& phase, Values<T>&... values) const {
    detail::lend_to_phase(values...);
    executor_.template each<(sizeof...(T) > 0)>(shape, [&]([[maybe_unused]] int slot, auto... place) {
      detail::call_phase(phase, place..., values.slots_.at[slot].value...);
    });
  }

  detail::BlockSetup<Rank> setup_;
  Extents<Rank> index_;
  std::byte* shared_;
  detail::Executor<Threads> executor_;
  /// Whether an unsynced phase may have run since the last barrier.
  mutable bool is_unsynced_ = false;
};

}  // namespace suri
