#pragma once

#include <suri/kernel/count_in.hpp>
#include <suri/kernel/detail/domain.hpp>
#include <suri/kernel/detail/for_each_on_cpu.hpp>
#include <suri/kernel/detail/for_each_on_gpu.hpp>

namespace suri {
namespace detail {

struct TooManyExtents {
  template <template <int> class Shape, int Rank>
    requires(Rank > max_loop_rank)
  TooManyExtents(const Shape<Rank>& /*extents*/) {}  // NOLINT(*-explicit-*)
  template <Integer... Sizes>
    requires(sizeof...(Sizes) > max_loop_rank)
  TooManyExtents(Sizes... /*sizes*/) {}  // NOLINT(*-explicit-*)
};

template <NestOrder Order, class Code, class TApi, int Rank, class Call, class... Operands>
void submit_nest(Submission<TApi>& submission, const Bounds<Rank>& bounds, const LoopPlan* plan,
                 const Call& call, const Operands&... operands) {
  using Nest = LoopNest<Rank, Order>;
  submission.submit(ForEach<Nest, Call, Code>{Nest{bounds, plan}, call,
                                              plan != nullptr && plan->has_tile ? &plan->tile : nullptr},
                    operands...);
}

/// Picks the order. Each one that may be taken is another copy of the body to compile, so the arguments'
/// types decide where they can. The bounds are valid and not empty.
template <class TApi, int Rank, class O, class Call, class... Operands>
void submit_for_each(Submission<TApi>& submission, const Bounds<Rank>& bounds,
                     [[maybe_unused]] const O& options, const Call& call, const Operands&... operands) {
  using enum NestOrder;
  constexpr KnownLayouts known = detail::known_layouts<Rank, Call, typename O::Order>();
  constexpr bool is_mixed = known.seen == both_seen;
  constexpr NestOrder usual = known.seen == columns_seen ? reversed : forward;
  constexpr bool is_settled = !is_mixed && !known.may_hide_views;
  if constexpr (is_settled && Same<O, NoOptions>) {
    detail::submit_nest<usual, LoopCode<O, false, false>>(submission, bounds, nullptr, call, operands...);
  } else {
    using Full = LoopCode<O, true, false>;
    using Other = LoopCode<O, true, !is_mixed>;
    LoopPlan plan = detail::plan_loop(Rank, options.run);
    if constexpr (is_settled) {
      detail::submit_nest<usual, Full>(submission, bounds, &plan, call, operands...);
    } else {
      detail::follow_views(plan, Rank, call.parts().list);
      [[maybe_unused]] const int fastest = plan.dimensions[Rank - 1];
      if constexpr (!TApi::is_gpu || !is_mixed) {
        if (fastest == (usual == forward ? Rank - 1 : 0))
          return detail::submit_nest<usual, Full>(submission, bounds, &plan, call, operands...);
      }
      // A permuted nest is nearly as fast on a GPU, but a CPU cannot vectorise it.
      if constexpr (TApi::is_gpu) {
        detail::submit_nest<permuted, Other>(submission, bounds, &plan, call, operands...);
      } else if (fastest == 0 || fastest == Rank - 1) {
        detail::submit_nest<(usual == forward ? reversed : forward), Other>(submission, bounds, &plan, call,
                                                                            operands...);
      } else if constexpr (Rank > 2) {
        detail::submit_nest<permuted, LoopCode<O, true, true>>(submission, bounds, &plan, call, operands...);
      }
    }
  }
}

template <class TApi, int Rank, class O, class Call>
void submit_loop(Submission<TApi>& submission, const Domain<Rank>& domain, const O& options, Call& call) {
  if (domain.checked_size() == 0) return;
  detail::submit_for_each(submission, domain.bounds, options, call, call.launched_parts().list);
}

template <class TApi, class Count, class O, class Call>
void submit_loop(Submission<TApi>& submission, const CountIn<Count>& domain, const O& options, Call& call) {
  detail::plan_loop(1, options.run);  // For its check of the tile.
  if (domain.most == 0) return;
  submission.submit(CountedForEach<Count, Call, LoopCode<O, false, false>::threads>{domain, call},
                    domain.count, call.launched_parts().list);
}

template <class T>
inline constexpr int loop_rank = 1;
template <int Rank>
inline constexpr int loop_rank<Domain<Rank>> = Rank;

template <class TApi, class Indices, class F, class... All>
void run_for_each(const StreamBase<TApi>& stream, const Indices& domain, const F& function, All&... all) {
  const auto run = [&]<class... Args>([[maybe_unused]] const auto& options, Args&... args) {
    if constexpr (takes_indices<F, loop_rank<Indices>, ReceivedAs<ArgumentOf<Args>>...>() &&
                  can_launch<TApi, F, ArgumentOf<Args>...>()) {
      Submission submission{stream, "for_each", domain.site, options.run.schedule};
      auto call = detail::bind(function, args...);
      if constexpr ((... || is_scatter_target<ArgumentOf<Args>>)) {
        Accumulating<decltype(call)>::submit_loop(submission, domain, options, call);
      } else {
        detail::submit_loop(submission, domain, options, call);
      }
    }
  };
  detail::with_options_first(run, all...);
}

}  // namespace detail

/// Calls `function(i..., args...)` for every index of the extents or `Bounds`, in any order and at the same
/// time. Buffers among the arguments arrive as views, and `Options` may follow them. A call must not read
/// what another writes, save by atomics.
template <RuntimeApi TApi, std::copy_constructible F, class... Args>
void for_each(const StreamBase<TApi>& stream, detail::Domain<1> extents, const F& function, Args&&... args) {
  detail::run_for_each(stream, extents, function, args...);
}

template <RuntimeApi TApi, std::copy_constructible F, class... Args>
void for_each(const StreamBase<TApi>& stream, detail::Domain<2> extents, const F& function, Args&&... args) {
  detail::run_for_each(stream, extents, function, args...);
}

template <RuntimeApi TApi, std::copy_constructible F, class... Args>
void for_each(const StreamBase<TApi>& stream, detail::Domain<3> extents, const F& function, Args&&... args) {
  detail::run_for_each(stream, extents, function, args...);
}

template <RuntimeApi TApi, std::copy_constructible F, class... Args>
void for_each(const StreamBase<TApi>& stream, detail::Domain<4> extents, const F& function, Args&&... args) {
  detail::run_for_each(stream, extents, function, args...);
}

template <RuntimeApi TApi, std::copy_constructible F, class... Args>
void for_each(const StreamBase<TApi>& stream, detail::Domain<5> extents, const F& function, Args&&... args) {
  detail::run_for_each(stream, extents, function, args...);
}

template <RuntimeApi TApi, std::copy_constructible F, class... Args>
void for_each(const StreamBase<TApi>& stream, detail::Domain<6> extents, const F& function, Args&&... args) {
  detail::run_for_each(stream, extents, function, args...);
}

template <RuntimeApi TApi, detail::Integer Count, std::copy_constructible F, class... Args>
void for_each(const StreamBase<TApi>& stream, const CountIn<Count>& count, const F& function,
              Args&&... args) {
  detail::run_for_each(stream, count, function, args...);
}

template <RuntimeApi TApi, class F, class... Args>
void for_each(const StreamBase<TApi>& /*stream*/, detail::TooManyExtents /*extents*/, const F& /*function*/,
              Args&&... /*args*/) {
  static_assert(sizeof(F) == 0, "for_each has 1 to 6 dimensions: loop over the others in the function");
}

}  // namespace suri
