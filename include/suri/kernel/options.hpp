#pragma once

#include <suri/base/box.hpp>
#include <suri/base/launch.hpp>
#include <suri/base/numbering.hpp>
#include <suri/memory/layout.hpp>

namespace suri {
namespace detail {

/// The options that are set at run time.
struct RunOptions {
  Schedule schedule = Schedule::stealing;
  /// 0 if no tile is set.
  int tile_rank = 0;
  Box::Indices tile{};
};

/// Throws unless the tile's extents are positive.
void require_valid_tile(const Index* tile, int rank);

/// Stands for options that were left out. Such a call compiles no code for tiles.
struct NoOptions {
  static constexpr int thread_count = 0;
  static constexpr int unroll_count = 0;
  using Order = void;
  static constexpr RunOptions run{};
};

}  // namespace detail

/// Tuning for a loop or an algorithm, given as its last argument. It never changes a result. Each member
/// returns the options with one more thing set, and a backend ignores what does not apply to it.
template <int Threads = 0, int Unroll = 0, class TOrder = void>
struct Options {
  /// The threads of a GPU's block.
  template <int Count>
    requires(Count >= 1 && Count <= 1024)
  [[nodiscard]] Options<Count, Unroll, TOrder> threads() const {
    return {run};
  }

  /// How many indices each thread of a GPU takes.
  template <int Count>
    requires(Count >= 1 && Count <= 64)
  [[nodiscard]] Options<Threads, Count, TOrder> unroll() const {
    return {run};
  }

  /// The layout that the loop's order should suit, for data that suri cannot see.
  template <ViewLayout Layout>
    requires(!detail::Same<Layout, Strided>)
  [[nodiscard]] Options<Threads, Unroll, Layout> order() const {
    return {run};
  }

  /// The indices that one CPU thread runs together. A GPU's blocks take its shape, as far as their threads
  /// reach.
  template <int Rank>
    requires(Rank <= Box::max_rank)
  [[nodiscard]] Options tile(const Extents<Rank>& extents) const {
    detail::require_valid_tile(&extents[0], Rank);
    Options options = *this;
    options.run.tile_rank = Rank;
    for (int d = 0; d < Rank; ++d) options.run.tile[d] = extents[d];
    return options;
  }

  template <std::size_t Rank>
  [[nodiscard]] Options tile(const detail::AnyInteger (&sizes)[Rank]) const {
    return tile(detail::to_extents(sizes));
  }

  [[nodiscard]] Options tile(detail::Integer auto size) const { return tile(Extents<1>{size}); }

  [[nodiscard]] Options schedule(Schedule kind) const {
    Options options = *this;
    options.run.schedule = kind;
    return options;
  }

  // 0 and void leave the choice to suri.
  static constexpr int thread_count = Threads;
  static constexpr int unroll_count = Unroll;
  using Order = TOrder;
  detail::RunOptions run{};
};

namespace detail {

template <class T>
inline constexpr bool is_options = Same<T, NoOptions>;
template <int Threads, int Unroll, class Order>
inline constexpr bool is_options<Options<Threads, Unroll, Order>> = true;

template <class T>
concept AnyOptions = is_options<T>;

/// Where an algorithm's operator may be left out, the options may stand in its place. These two sort that
/// out.
template <class Default, class Op>
decltype(auto) operator_or([[maybe_unused]] const Op& op) {
  if constexpr (is_options<Op>) {
    return Default{};
  } else {
    return (op);
  }
}

template <class Op, class O>
const auto& options_among([[maybe_unused]] const Op& op, [[maybe_unused]] const O& options) {
  if constexpr (is_options<Op>) {
    return op;
  } else {
    return options;
  }
}

template <class Default, class Op>
using OperatorOr = std::conditional_t<is_options<Op>, Default, Op>;

template <int Position, class First, class... Rest>
auto& argument_at([[maybe_unused]] First& first, [[maybe_unused]] Rest&... rest) {
  if constexpr (Position == 0) {
    return first;
  } else {
    return detail::argument_at<Position - 1>(rest...);
  }
}

template <class Run, int... Position, class... Args>
auto with_last_first(const Run& run, std::integer_sequence<int, Position...> /*others*/, Args&... args) {
  return run(detail::argument_at<sizeof...(Position)>(args...), detail::argument_at<Position>(args...)...);
}

/// Calls `run(options, the kernel's arguments...)`, since no parameter can follow a pack.
template <class Run, class... Args>
auto with_options_first(const Run& run, Args&... args) {
  constexpr bool are_options[] = {false, is_options<std::remove_cv_t<Args>>...};
  static_assert((0 + ... + is_options<std::remove_cv_t<Args>>) == are_options[sizeof...(Args)],
                "suri::Options must be the last argument");
  if constexpr (are_options[sizeof...(Args)]) {
    return detail::with_last_first(run, Dimensions<sizeof...(Args) - 1>{}, args...);
  } else {
    return run(NoOptions{}, args...);
  }
}

}  // namespace detail
}  // namespace suri
