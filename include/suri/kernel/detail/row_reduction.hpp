// A block's reduction of each of some rows, in the same order on every backend. A row has `Lanes` lanes: a
// GPU's adjacent threads, or a CPU's vector lanes. Value `i` falls to lane `i % Lanes`.
//
// Where operands may change places, each lane keeps a running total, and the lanes are combined once.
// Otherwise they are combined after every step, in the order of pairwise.hpp.
#pragma once

#include <suri/kernel/detail/phases.hpp>
#include <suri/kernel/detail/warp.hpp>

namespace suri::detail {

/// A start value such as 0 must not narrow the values.
template <class Op, class Init, class Value>
auto row_total_of() {
  using Start = Accumulated<Op, Init>;
  if constexpr (std::is_arithmetic_v<Start> && std::is_arithmetic_v<Accumulated<Op, Value>>) {
    using Common = std::common_type_t<Start, Accumulated<Op, Value>>;
    // Nor may unsigned values make a start value such as -1 the greatest.
    constexpr bool loses_sign = std::is_unsigned_v<Common> &&
                                (std::is_signed_v<Start> || std::is_signed_v<Value>) &&
                                (Same<Op, Minimum> || Same<Op, Maximum>) && sizeof(Common) < 8;
    return std::type_identity<std::conditional_t<loses_sign, std::int64_t, Common>>{};
  } else {
    return std::type_identity<std::conditional_t<
        std::is_arithmetic_v<Start> && std::is_convertible_v<Start, Value>, Value, Start>>{};
  }
}

template <int Lanes, class Row, class Length, class Init, class Op, class F, class Store>
struct RowReduction {
  using Place = PhaseIndex<std::decay_t<std::invoke_result_t<const Length&, Row>>>;
  using Value = std::decay_t<std::invoke_result_t<const F&, Row, Place>>;
  using Total = typename decltype(row_total_of<Op, Init, Value>())::type;
  /// A minimum of floats is not, as it gives the first of -0 and +0.
  static constexpr bool is_commutative =
      OrderFree<Op, Total> || (std::is_floating_point_v<Total> && (Same<Op, Plus> || Same<Op, Multiplies>));

  /// For a block whose threads each call it.
  SURI_CALLS_ANY
  template <class ThreadBlock>
  SURI_FN SURI_INLINE void on_threads(int thread, int threads) const {
    if (threads < Lanes) {
      return ThreadBlock::as_phase([&] {
        for (Index row = thread; row < rows; row += threads) reduce_alone(static_cast<Row>(row));
      });
    }
    const Warp<ThreadBlock> warp{threads};
    const int groups = threads / Lanes;
    const auto group = static_cast<int>(static_cast<unsigned>(thread) / Lanes);
    const int lane = thread & (Lanes - 1);
    // Threads with no row still take part in their warp's shuffles.
    for (Row left = rows; left > 0; left -= groups) {
      const bool has_row = group < left && (threads % Lanes == 0 || group < groups);
      const Row row = has_row ? rows - left + group : 0;
      const Total total = total_of_group(warp, has_row, row, lane);
      ThreadBlock::as_phase([&] {
        if (has_row && lane == 0) put(row, total);
      });
    }
  }

  SURI_CALLS_ANY
  SURI_FN SURI_INLINE void reduce_alone(Row row) const {
    const Place count = count_of(row);
    Total total = static_cast<Total>(init);
    if constexpr (OrderFree<Op, Total>) {
      for (Place i = 0; i < count; ++i) total = op(total, value_at(row, i));
    } else if constexpr (is_commutative) {
      total = op(total, total_of_lanes(row, count));
    } else {
      for (Place left = count; left > 0; left -= Lanes) {
        const int size = left < Lanes ? static_cast<int>(left) : Lanes;
        Slot<Total> values[static_cast<std::size_t>(Lanes)];
        // GCC cannot see that the fold reads only those that are set.
        if (size < Lanes) __builtin_memset(static_cast<void*>(values), 0, sizeof values);
        load_step(row, count - left, size, values);
        total = static_cast<Total>(op(total, detail::fold_unrolled_until<Lanes, Total>(
                                                 size, op, [&](int k) { return values[k].value; })));
      }
    }
    put(row, total);
  }

  Row rows;
  const Length& length;
  const Init& init;
  const Op& op;
  const F& function;
  const Store& store;

 private:
  SURI_CALLS_ANY
  SURI_FN SURI_INLINE Place count_of(Row row) const {
    return suri::max<Place>(static_cast<Place>(length(row)), 0);
  }
  SURI_CALLS_ANY
  SURI_FN SURI_INLINE Total value_at(Row row, Place i) const { return static_cast<Total>(function(row, i)); }

  SURI_CALLS_ANY
  SURI_FN SURI_INLINE void put(Row row, const Total& total) const {
    if constexpr (requires { typename Store::value_type; }) {
      static_assert(
          !(Integer<typename Store::value_type> && std::is_floating_point_v<Total>),
          "the totals of these rows are floats: store them in floats, or convert them in a function");
      store[row] = static_cast<typename Store::value_type>(total);
    } else {
      store(row, total);
    }
  }

  /// What a lane's running total starts from. It changes no result.
  [[nodiscard]] SURI_FN SURI_INLINE Total neutral() const {
    return static_cast<Total>(Same<Op, Plus>         ? static_cast<Total>(-0.0)
                              : Same<Op, Multiplies> ? Total{1}
                                                     : static_cast<Total>(init));
  }

  /// The row's result, in its first lane.
  SURI_CALLS_ANY
  template <class ThreadBlock>
  SURI_FN SURI_INLINE Total total_of_group(const Warp<ThreadBlock>& warp, bool has_row, Row row,
                                           int lane) const {
    // A lane past the last whole group may have no partner.
    const auto from_right = [&](const auto& value, int distance) {
      const int partner = warp.lane ^ distance;
      return warp.shuffle(value, warp.lanes % Lanes == 0 || partner < warp.lanes ? partner : warp.lane);
    };
    if constexpr (is_commutative) {
      Total own = neutral();
      ThreadBlock::as_phase(
          [&] {
            if (!has_row) return;
            // The loads of a batch are in flight together.
            constexpr int batch = Lanes == min_warp_size ? 8 : 4;
            const Place count = count_of(row);
            SURI_NO_UNROLL
            for (Place left = count - lane; left > 0; left -= batch * Lanes) {
              Total values[batch];
              SURI_UNROLL
              for (int k = 0; k < batch; ++k)
                values[k] = left > k * Lanes ? value_at(row, count - left + k * Lanes) : neutral();
              SURI_UNROLL
              for (const Total& value : values) own = op(own, value);
            }
          },
          own);
      SURI_UNROLL
      for (int distance = Lanes / 2; distance > 0; distance /= 2) own = op(own, from_right(own, distance));
      return op(static_cast<Total>(init), own);
    } else {
      Total total = static_cast<Total>(init);
      Place count = 0;
      ThreadBlock::as_phase([&] { count = has_row ? count_of(row) : 0; }, count);
      for (Place left = count; warp.ballot(left > 0) != 0; left = left > Lanes ? left - Lanes : 0) {
        auto own = zeroed_slot<Total>();
        ThreadBlock::as_phase(
            [&] {
              if (lane < left) own.value = value_at(row, count - left + lane);
            },
            own);
        SURI_UNROLL
        for (int distance = 1; distance < Lanes; distance *= 2) {
          const Slot<Total> right = from_right(own, distance);
          if ((lane & (2 * distance - 1)) == 0 && lane + distance < left)
            own.value = static_cast<Total>(op(own.value, right.value));
        }
        if (lane == 0 && left > 0) total = static_cast<Total>(op(total, own.value));
      }
      return total;
    }
  }

  SURI_CALLS_ANY
  SURI_FN SURI_INLINE void load_step(Row row, Place first, int size,
                                     Slot<Total> (&values)[static_cast<std::size_t>(Lanes)]) const {
    SURI_INDEPENDENT_LOOP
    for (int lane = 0; lane < size; ++lane) values[lane].value = value_at(row, first + lane);
#if !SURI_DEVICE_PASS
    if constexpr (host_may_fuse) detail::keep_unfused(values);
#endif
  }

  SURI_CALLS_ANY
  SURI_FN SURI_INLINE Total total_of_lanes(Row row, Place count) const {
    Total totals[static_cast<std::size_t>(Lanes)];
    for (Total& total : totals) total = neutral();
    const auto add_step = [&](Place first, int size) __attribute__((always_inline)) {
      if constexpr (host_may_fuse) {
        Slot<Total> values[static_cast<std::size_t>(Lanes)];
        load_step(row, first, size, values);
        for (int lane = 0; lane < size; ++lane) totals[lane] = op(totals[lane], values[lane].value);
      } else {
        SURI_INDEPENDENT_LOOP
        for (int lane = 0; lane < size; ++lane) totals[lane] = op(totals[lane], value_at(row, first + lane));
      }
    };
    for (Place step = 0; step < count / Lanes; ++step) add_step(step * Lanes, Lanes);
    add_step(count / Lanes * Lanes, static_cast<int>(count % Lanes));
    return fold_halves<Lanes / 2>(totals);
  }

  /// As a GPU's shuffles do.
  template <int Half>
  SURI_FN SURI_INLINE Total fold_halves(Total* totals) const {
    if constexpr (Half == 0) {
      return totals[0];
    } else {
      for (int lane = 0; lane < Half; ++lane) totals[lane] = op(totals[lane], totals[lane + Half]);
      return fold_halves<Half / 2>(totals);
    }
  }
};

}  // namespace suri::detail
