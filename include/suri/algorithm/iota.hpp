#pragma once

#include <suri/algorithm/detail/operands.hpp>
#include <suri/kernel/for_each.hpp>
#include <suri/kernel/operators.hpp>

namespace suri {
namespace detail {

template <class T>
concept IotaNumber = Integer<T> || std::is_floating_point_v<T> || is_float16<T>;

/// Integers are computed modulo 2^64, since `i * step` may overflow where the term does not.
template <class T>
struct Progression {
  using Term = std::conditional_t<Integer<T>, std::uint64_t, double>;

  SURI_FN void operator()(Index i, View<T> out) const {
    out[i] = static_cast<T>(Plus{}(first, static_cast<Term>(i) * step));
  }

  Term first;
  Term step;
};

template <Integer T>
void require_terms_fit(Integer auto first, Integer auto step, Index count) {
  __extension__ using Wide = __int128;
  const auto fits = [](Wide term) { return static_cast<T>(term) == term; };
  if (count > 0 && !(fits(first) && fits(first + Wide{count - 1} * step)))
    detail::fail(ErrorKind::invalid_argument, "the type of out is too narrow for these %ld terms", count);
}

}  // namespace detail

/// `out[i] = first + i * step`, in the order of the indices. Floats are computed in double.
template <RuntimeApi TApi, detail::Output Out, detail::IotaNumber First = int, detail::IotaNumber Step = int,
          detail::AnyOptions O = detail::NoOptions>
  requires detail::IotaNumber<detail::ValueOf<Out>>
void iota(const StreamBase<TApi>& stream, Out&& out, First first = First(0), Step step = Step(1),
          const O& options = {}, Site site = Site::here()) {
  using T = detail::ValueOf<Out>;
  using Terms = detail::Progression<T>;
  constexpr bool is_exact = !detail::Integer<T> || (detail::Integer<First> && detail::Integer<Step>);
  static_assert(is_exact, "an iota of integers needs integers as its first value and its step");
  if constexpr (is_exact && detail::can_launch<TApi, Terms>()) {
    const auto view = detail::view_of(out);
    const auto check = [&] {
      if constexpr (detail::Integer<T>) detail::require_terms_fit<T>(first, step, view.size());
    };
    detail::check_operands(stream, "iota", site, check, view);
    detail::Packed packed{stream, view, site, detail::Contents::overwritten};
    const auto flat = packed.flat();
    if (detail::Submission submission{stream, "iota", site, options.run.schedule}; !flat.empty()) {
      using Term = typename Terms::Term;
      const auto call = detail::bind(Terms{static_cast<Term>(first), static_cast<Term>(step)}, flat);
      detail::submit_for_each(submission, Bounds<1>{{}, flat.extents()}, options, call, flat);
    }
    packed.write_back();
  }
}

template <RuntimeApi TApi, detail::Output Out>
void iota(const StreamBase<TApi>& stream, Out&& out, const detail::AnyOptions auto& options,
          Site site = Site::here()) {
  suri::iota(stream, out, 0, 1, options, site);
}

template <RuntimeApi TApi, detail::Output Out>
void iota(const StreamBase<TApi>& stream, Out&& out, detail::IotaNumber auto first,
          const detail::AnyOptions auto& options, Site site = Site::here()) {
  suri::iota(stream, out, first, 1, options, site);
}

}  // namespace suri
