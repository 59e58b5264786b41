// Reductions along axes of a view. Each output is what `reduce` gives for its slice, to the bit.
#pragma once

#include <suri/algorithm/detail/axis_reduce_on_cpu.hpp>
#include <suri/algorithm/detail/axis_reduce_on_gpu.hpp>

namespace suri {

/// The axes to reduce, in any order: one integer, several in braces, or a range of them.
class Axes {
 public:
  template <detail::Integer... Numbers>
    requires(sizeof...(Numbers) <= detail::max_view_rank)
  Axes(Numbers... axes) {  // NOLINT(*-explicit-*)
    (add(static_cast<Index>(axes)), ...);
  }

  template <detail::ContiguousRange Range>
    requires detail::Integer<std::remove_cv_t<detail::RangeElement<const Range>>>
  Axes(const Range& axes) {  // NOLINT(*-explicit-*)
    for (const auto axis : axes) add(static_cast<Index>(axis));
  }

  [[nodiscard]] std::span<const Index> numbers() const { return {numbers_, count_}; }

 private:
  void add(Index axis) {
    if (count_ < std::size(numbers_)) numbers_[count_++] = axis;
  }

  /// One more than a view can have, so a list that is too long keeps a bad or repeated axis to report.
  Index numbers_[detail::max_view_rank + 1]{};
  std::size_t count_ = 0;
};

/// Reduces `function(element)`.
template <RuntimeApi TApi, detail::Input In, detail::Output Out, std::copy_constructible Init,
          std::copy_constructible Op, std::copy_constructible F, detail::AnyOptions O = detail::NoOptions>
void transform_reduce_axes(const StreamBase<TApi>& stream, In&& in, const Axes& axes, Out&& out,
                           const Init& init, const Op& op, const F& function, const O& options = {},
                           Site site = Site::here()) {
  using Element = detail::ValueOf<In>;
  using Result = detail::ValueOf<Out>;
  constexpr bool takes = std::is_invocable_v<const F&, const Element&>;
  static_assert(takes, "transform_reduce_axes's function must take one element of the input");
  static_assert(!detail::BuiltIn<Init>, "a reduction takes its start value before its operator");
  if constexpr (takes && !detail::BuiltIn<Init>) {
    using Value = std::decay_t<std::invoke_result_t<const F&, const Element&>>;
    using T = detail::RunningType<Op, Value, detail::Reduced<Op, Value, Init, Result>>;
    if constexpr (detail::can_launch<TApi, F, T>() && detail::can_launch<TApi, Op>() &&
                  detail::can_combine<T, Op, Value>()) {
      const auto from = detail::input_view(in);
      const auto to = detail::view_of(out);
      detail::Submission submission{stream, "reduce_axes", site, options.run.schedule};
      const auto plan = detail::plan_axes(detail::AxesOfView{from}, axes.numbers(), detail::AxesOfView{to});
      detail::require_apart(detail::Access::handle(from), detail::Access::handle(to), false);
      const detail::Start<T> start{detail::start_as<T, Op>(init), false};
      if (to.empty()) return;
      submission.submit(
          detail::AxisReduction<Element, F, T, Op, Result>{from.data(), to.data(), function, op, start, plan},
          from, to, detail::bind(function).parts().list, detail::bind(op).parts().list,
          detail::StartValue<T>{start.init.value});
    }
  }
}

/// `out` has the extents of the axes that remain, or one element if none does. The operator must be
/// associative.
template <RuntimeApi TApi, detail::Input In, detail::Output Out, std::copy_constructible Init,
          std::copy_constructible Op = Plus, detail::AnyOptions O = detail::NoOptions>
void reduce_axes(const StreamBase<TApi>& stream, In&& in, const Axes& axes, Out&& out, const Init& init,
                 const Op& op = {}, const O& options = {}, Site site = Site::here()) {
  suri::transform_reduce_axes(stream, in, axes, out, init, detail::operator_or<Plus>(op), detail::Identity{},
                              detail::options_among(op, options), site);
}

}  // namespace suri
