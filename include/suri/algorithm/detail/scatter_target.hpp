// A grid among a kernel's arguments, and how the kernel's function is called with an Accumulator for it.
#pragma once

#include <bit>
#include <suri/algorithm/detail/accumulator_type.hpp>
#include <suri/algorithm/detail/job_steps.hpp>
#include <suri/algorithm/detail/operands.hpp>

namespace suri::detail {

/// Where the cells of a dense copy lie in a grid. They are numbered with the last dimension fastest.
template <int Rank>
struct CellOrder {
  static CellOrder flat(Index size) {
    CellOrder order;
    for (int d = 0; d < Rank; ++d) order.extents[d] = d == Rank - 1 ? size : 1;
    order.strides[Rank - 1] = 1;
    return order;
  }

  [[nodiscard]] SURI_FN SURI_INLINE Index offset_at(const Extents<Rank>& index) const {
    Index offset = 0;
    SURI_UNROLL
    for (int d = 0; d < Rank; ++d) offset += index[d] * strides[d];
    return offset;
  }

  template <class Number>
  [[nodiscard]] SURI_FN SURI_INLINE Index offset_of(Number cell) const {
    return cell < extents[Rank - 1] ? cell * strides[Rank - 1] : offset_at(detail::index_at(extents, cell));
  }

  Extents<Rank> extents;
  Extents<Rank> strides;
};

template <class T, int Rank>
struct AddStagedCell {
  SURI_FN void operator()(Index cell) const {
    const auto sum = staged[cell].parts[0];
    if (sum == 0) return;
    staged[cell] = {};
    T& target = grid[order.offset_of(cell)];
    target = static_cast<T>(static_cast<decltype(sum)>(target) + sum);  // NOLINT(*-signed-char-misuse)
  }

  CellSumOf<T>* staged;
  T* grid;
  CellOrder<Rank> order;
};

template <class T, int Rank, class Layout>
struct ScatterTarget {
  using Sum = CellSumOf<T>;
  /// Narrow cells are summed in a wider grid, so that a 16-bit float rounds once whichever way is taken.
  static constexpr bool is_staged = sizeof(T) < sizeof(Sum);

  explicit ScatterTarget(const View<T, Rank, Layout>& grid) : view{grid} {}

  /// Makes it ready for atomics.
  template <class TApi>
  void prepare(Enqueuer<TApi>& enqueuer) {
    const Index cells = view.size();
    if (cells == 0) return;
    dense_strides = is_dense() ? view.strides() : detail::dense_strides<Layout>(view.extents());
    if constexpr (is_staged) {
      adder.grid = detail::scratch_for<Sum>(enqueuer, cells, Scratch::zeroed);
      strides = dense_strides;
      order = CellOrder<Rank>::flat(cells);
    } else {
      adder.grid = reinterpret_cast<Sum*>(view.data());
      strides = view.strides();
      order = order_of_view();
    }
  }

  template <class TApi>
  void finish([[maybe_unused]] Enqueuer<TApi>& enqueuer) const {
    if constexpr (is_staged) {
      if (view.empty()) return;
      detail::enqueue_each(enqueuer, view.size(),
                           AddStagedCell<T, Rank>{adder.grid, view.data(), order_of_view()});
    }
  }

  /// The constants tell the compiler what the types and `IsCopy` say.
  template <bool IsCopy>
  [[nodiscard]] SURI_FN SURI_INLINE suri::Accumulator<T, Rank> accumulator(CellAdder<Sum> own,
                                                                           const CurrentItem& item) const {
    Extents<Rank> known = strides;
    if constexpr (unit_dimension<Layout, Rank> >= 0) known[unit_dimension<Layout, Rank>] = 1;
    if constexpr (IsCopy) own.privatization = Privatization::copy;
    return suri::Accumulator<T, Rank>{{own, view.extents(), known, item}};
  }

  [[nodiscard]] SURI_FN Index private_sums() const {
    return adder.privatization == Privatization::copy ? view.size() * adder.replicas : adder.slots;
  }

  /// Takes its place after `bytes` of private memory, and returns their new count.
  Index place_after(Index bytes, std::size_t key_bytes) {
    private_offset = bytes;
    bytes += private_sums() * Index{sizeof(Sum)} + adder.slots * static_cast<Index>(key_bytes);
    return suri::divide_up(bytes, 16) * 16;
  }

  [[nodiscard]] SURI_FN SURI_INLINE CellAdder<Sum> adder_in(std::byte* private_memory) const {
    CellAdder<Sum> own = adder;
    own.sums = reinterpret_cast<Sum*>(private_memory + private_offset);
    own.keys = own.sums + own.slots;
    return own;
  }

  [[nodiscard]] bool is_dense() const {
    return view.is_contiguous() || detail::are_dense_alike({&Access::handle(view)});
  }

  [[nodiscard]] CellOrder<Rank> order_of_view() const {
    if (is_dense()) return CellOrder<Rank>::flat(view.size());
    if constexpr (is_column_major<Layout>) {
      return {view.transposed().extents(), view.transposed().strides()};
    } else {
      return {view.extents(), view.strides()};
    }
  }

  View<T, Rank, Layout> view;
  CellAdder<Sum> adder{};
  /// Of what the adder adds to.
  Extents<Rank> strides{};
  /// Of a copy.
  Extents<Rank> dense_strides{};
  /// Of a copy in the adder's grid.
  CellOrder<Rank> order{};
  Index private_offset = 0;
};

template <class T, int Rank, class Layout>
struct Received<ScatterTarget<T, Rank, Layout>> {
  using Type = suri::Accumulator<T, Rank>;
};

template <class T, int Rank, class Layout>
inline constexpr bool starts_with_view<ScatterTarget<T, Rank, Layout>> = true;

template <class T>
constexpr bool can_sum() {
  static_assert(Summable<T>,
                "suri adds into integers, floats of 16 to 64 bits, and complex floats and doubles");
  return Summable<T>;
}

template <class Call>
struct ScatterCall;

template <class F, int... Position, class... Args>
struct ScatterCall<CallOf<F, std::integer_sequence<int, Position...>, Args...>> {
  using Bound = Call<F, Args...>;
  static constexpr int target_count = (0 + ... + is_scatter_target<Args>);

  /// `call` may be const.
  SURI_CALLS_ANY
  template <class Self, class Visit>
  SURI_FN SURI_INLINE static void for_each_target(Self& call, const Visit& visit) {
    (visit_if_target(call.BoundArgument<Position, Args>::value, visit), ...);
  }

  /// A kernel that read a grid would see some of the sums on one backend, and none on another.
  static void require_targets_apart(const Bound& call) {
    const auto parts = call.parts();
    for_each_target(call, [&](const auto& target) {
      for (const KernelPart& part : parts.list) {
        if (part.is_view && part.object != &target)
          detail::require_apart(*static_cast<const ViewHeader*>(part.object), Access::handle(target.view),
                                false);
      }
    });
  }

  /// `AreCopies`: every target is known to have a private copy.
  template <bool AreCopies, class... Leading>
  SURI_INLINE static void on_host(const Bound& call, const CurrentItem& item, Leading&&... leading) {
    call.function(leading..., static_cast<const ReceivedAs<Args>&>(
                                  arrive_on_host<AreCopies>(detail::bound_at<Position>(call), item))...);
  }

#if SURI_DEVICE_COMPILER
  template <bool AreCopies, class... Leading>
  SURI_DEVICE static void on_device(const Bound& call, const CurrentItem& item, Leading&&... leading) {
    call.function(leading..., static_cast<const ReceivedAs<Args>&>(
                                  arrive_on_device<AreCopies>(detail::bound_at<Position>(call), item))...);
  }
#endif

 private:
  SURI_CALLS_ANY
  template <class T, class Visit>
  SURI_FN SURI_INLINE static void visit_if_target([[maybe_unused]] T& argument,
                                                  [[maybe_unused]] const Visit& visit) {
    if constexpr (is_scatter_target<std::remove_const_t<T>>) visit(argument);
  }

  template <bool IsCopy, class T>
  SURI_INLINE static decltype(auto) arrive_on_host(const T& argument,
                                                   [[maybe_unused]] const CurrentItem& item) {
    if constexpr (is_scatter_target<T>) {
      return argument.template accumulator<IsCopy>(argument.adder, item);
    } else {
      return argument;  // NOLINT(bugprone-return-const-ref-from-parameter)
    }
  }

#if SURI_DEVICE_COMPILER
  template <bool IsCopy, class T>
  SURI_DEVICE static decltype(auto) arrive_on_device(const T& argument,
                                                     [[maybe_unused]] const CurrentItem& item) {
    if constexpr (is_scatter_target<T>) {
      auto own = argument.adder_in(gpu::dynamic_shared());
      // The same lane of two warps takes two replicas, since a run's sum always ends in its last lane.
      const unsigned thread = gpu::thread_index();
      own.sums += (thread + thread / 32) & static_cast<unsigned>(own.replicas - 1);
      return argument.template accumulator<IsCopy>(own, item);
    } else {
      return detail::unrestricted(argument);
    }
  }
#endif
};

/// The greatest power of two up to `most`, or 1.
inline int power_of_two_within(Index most) {
  return static_cast<int>(std::bit_floor(static_cast<std::uint64_t>(suri::max<Index>(most, 1))));
}

}  // namespace suri::detail
