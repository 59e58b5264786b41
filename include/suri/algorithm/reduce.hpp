// Reductions. The operator must be associative, and needs no identity. Each returns
// a Future, or nothing if `init` is `suri::into(place, init)`.
#pragma once

#include <limits>
#include <suri/algorithm/detail/group_totals.hpp>
#include <suri/algorithm/detail/memory_order_source.hpp>
#include <suri/algorithm/detail/reduce_on_cpu.hpp>
#include <suri/algorithm/detail/reduce_on_gpu.hpp>

namespace suri {
namespace detail {

template <class TApi, class Source, class T, class Op, class Result, class O>
auto run_reduce(const StreamBase<TApi>& stream, Site site, const Source& source, const Start<T>& start,
                const Op& op, const O& options, Result result, const char* name = "reduce") {
  const auto submit = [&]<class From>(const From& from) {
    Submission submission{stream, name, site, options.run.schedule};
    submission.submit(Reduction<From, T, Op, typename Result::Sink>{from, op, start, result.sink()},
                      from.call.parts().list, detail::bind(op).parts().list, StartValue<T>{start.init.value},
                      result);
  };
  if constexpr (can_launch<TApi, decltype(source.call.function), T>() && can_launch<TApi, Op>() &&
                can_combine<T, Op, typename Source::Value>()) {
    if constexpr (OrderFree<Op, T> && StridedElements<Source>) {
      if (detail::are_dense_alike(source))
        return submit(detail::in_memory_order(source)), result.finish(stream);
    }
    if constexpr (detail::may_reduce_by_groups<Source, T, O>()) {
      const auto totals = detail::group_totals<T>(stream, site, source, op, options);
      totals ? submit(detail::elements_of(Identity{}, totals.view())) : submit(source);
    } else {
      submit(source);
    }
  }
  return result.finish(stream);
}

template <class TApi, class Source, class Init, class Op, class O>
auto reduce_source(const StreamBase<TApi>& stream, Site site, const Source& source, const Init& init,
                   const Op& op, const O& options) {
  static_assert(!BuiltIn<Init>, "a reduction takes its start value before its operator");
  using Result = Reduced<Op, typename Source::Value, Init>;
  using T = RunningType<Op, typename Source::Value, Result>;
  return detail::run_reduce(stream, site, source,
                            Start<T>{detail::start_as<T, Op>(init, source.size == 0), false}, op, options,
                            FutureResult<Result, TApi, ReducePlace<TApi, Result, T, Op>>{stream, site});
}

template <AnyTuple T, class Op>
Slot<T> identity_of() {
  return PartByPart<Op, T>::identity();
}

template <class T, class Op>
Slot<T> identity_of() {
  using Limits = std::numeric_limits<T>;
  constexpr bool is_known = Same<Op, Plus> || (SuppliedOperator<Op> && Limits::is_specialized) ||
                            (Same<Op, Multiplies> && std::is_convertible_v<float, T>);
  static_assert(is_known,
                "suri knows no identity of this operator: give a start value, as in suri::into(place, init)");
  // Some types, such as Eigen's, have a constructor that sets nothing.
  auto identity = zeroed_slot<T>();
  if constexpr (!is_known) {
  } else if constexpr (Same<Op, Multiplies>) {
    identity.value = T(1);
  } else if constexpr (Same<Op, Minimum>) {
    identity.value = Limits::has_infinity ? Limits::infinity() : Limits::max();
  } else if constexpr (Same<Op, Maximum>) {
    identity.value = Limits::has_infinity ? static_cast<T>(-Limits::infinity()) : Limits::lowest();
  } else if constexpr (std::is_trivially_copyable_v<T> && std::is_default_constructible_v<T>) {
    identity.value = T{};
  }
  return identity;
}

template <class TApi, class Source, class Out, class Init, class Op, class O>
void reduce_source(const StreamBase<TApi>& stream, Site site, const Source& source, const Into<Out, Init>& to,
                   const Op& op, const O& options) {
  using In = typename Source::Value;
  constexpr bool has_init = !Same<Init, NoStart>;
  using T = RunningType<Op, In, Reduced<Op, In, std::conditional_t<has_init, Init, Out>, Out>>;
  Start<T> start{{}, !has_init};
  if constexpr (has_init) {
    start.init = detail::start_as<T, Op>(to.init);
  } else {
    start.init.value = static_cast<T>(identity_of<Out, Op>().value);
  }
  detail::run_reduce(stream, site, source, start, op, options, PlacedResult<Out>{to.out});
}

template <class TApi, class Init, class Op, class O, class F, class... Views>
auto reduce_elements(const StreamBase<TApi>& stream, Site site, const Init& init, const Op& op,
                     const O& options, const F& function, const Views&... views) {
  constexpr bool takes = CallableWith<F, const typename Views::value_type&...>;
  static_assert(
      takes,
      "transform_reduce's function must take one element of each input, and return its term; suri's "
      "operators take two of one type");
  if constexpr (takes) {
    const auto source = detail::elements_of(function, views...);
    if constexpr (!decltype(source)::is_row_major) {
      if ((... && detail::is_in_index_order(views)))
        return detail::reduce_source(stream, site, detail::elements_of(function, detail::memory_of(views)...),
                                     init, op, options);
    }
    return detail::reduce_source(stream, site, source, init, op, options);
  } else {
    return Future<int, TApi>{no_init};
  }
}

}  // namespace detail

template <RuntimeApi TApi, detail::Input In, std::copy_constructible Init, std::copy_constructible Op = Plus,
          detail::AnyOptions O = detail::NoOptions>
auto reduce(const StreamBase<TApi>& stream, In&& in, const Init& init, const Op& op = {},
            const O& options = {}, Site site = Site::here()) {
  return detail::reduce_elements(stream, site, init, detail::operator_or<Plus>(op),
                                 detail::options_among(op, options), detail::Identity{}, detail::view_of(in));
}

/// Reduces `function(element)`.
template <RuntimeApi TApi, detail::Input In, std::copy_constructible Init, std::copy_constructible Op,
          std::copy_constructible F, detail::AnyOptions O = detail::NoOptions>
  requires(!detail::Input<Init>)
auto transform_reduce(const StreamBase<TApi>& stream, In&& in, const Init& init, const Op& op,
                      const F& function, const O& options = {}, Site site = Site::here()) {
  return detail::reduce_elements(stream, site, init, op, options, function, detail::view_of(in));
}

/// Reduces `function(element of a, element of b)`.
template <RuntimeApi TApi, detail::Input A, detail::Input B, std::copy_constructible Init,
          std::copy_constructible Op, std::copy_constructible F, detail::AnyOptions O = detail::NoOptions>
auto transform_reduce(const StreamBase<TApi>& stream, A&& a, B&& b, const Init& init, const Op& op,
                      const F& function, const O& options = {}, Site site = Site::here()) {
  return detail::reduce_elements(stream, site, init, op, options, function, detail::view_of(a),
                                 detail::view_of(b));
}

/// A for_each that also reduces what `function(i..., args...)` returns.
template <RuntimeApi TApi, int Rank, std::copy_constructible Init, std::copy_constructible Op,
          std::copy_constructible F, class... All>
auto transform_reduce(const StreamBase<TApi>& stream, const Indices<Rank>& indices, const Init& init,
                      const Op& op, const F& function, All&&... all) {
  const auto run = [&]<class... Args>([[maybe_unused]] const auto& options, Args&... args) {
    if constexpr (detail::takes_indices<F, Rank, detail::ArgumentOf<Args>...>() &&
                  detail::can_launch<TApi, F, detail::ArgumentOf<Args>...>()) {
      using Source = detail::IndexSource<Rank, detail::Call<F, detail::ArgumentOf<Args>...>>;
      const Source source{detail::bind(function, args...), indices.first, indices.extents, indices.size};
      return detail::reduce_source(stream, indices.site, source, init, op, options);
    } else {
      return Future<int, TApi>{no_init};
    }
  };
  return detail::with_options_first(run, all...);
}

/// Reduces the indices themselves.
template <RuntimeApi TApi, std::copy_constructible Init, std::copy_constructible Op = Plus,
          detail::AnyOptions O = detail::NoOptions>
auto reduce(const StreamBase<TApi>& stream, const Indices<1>& indices, const Init& init, const Op& op = {},
            const O& options = {}) {
  return suri::transform_reduce(stream, indices, init, detail::operator_or<Plus>(op), detail::Identity{},
                                detail::options_among(op, options));
}

}  // namespace suri
