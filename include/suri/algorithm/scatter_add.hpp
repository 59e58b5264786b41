#pragma once

#include <suri/algorithm/detail/scatter_items.hpp>

namespace suri {
namespace detail {

struct AddAtPlace {
  template <class Place, class Value, class T>
  SURI_FN SURI_INLINE void operator()(Place place, const Value& value,
                                      const suri::Accumulator<T>& out) const {
    out.add(place, detail::to_addend<T>(value));
  }
};

template <class TApi, class Places, class Values, class Out>
void run_scatter_add(const StreamBase<TApi>& stream, Site site, Schedule schedule, const Places& places,
                     const Values& values, const Out& out) {
  using Value = typename Values::value_type;
  static_assert(Out::rank == 1, "scatter_add's output has rank 1, which flat() gives");
  if constexpr (Out::rank == 1 && can_add<Value, typename Out::value_type>() &&
                can_launch<TApi, AddAtPlace>()) {
    const auto check = [&] {
      detail::require_same_shape(Access::handle(places), Access::handle(values));
      detail::require_apart(Access::handle(places), Access::handle(out), false);
      detail::require_apart(Access::handle(values), Access::handle(out), false);
    };
    detail::check_operands(stream, "scatter_add", site, check, places, values, out);
    if (places.empty()) return;
    Packed packed_places{stream, places, site};
    Packed packed_values{stream, values, site};
    const auto flat_places = packed_places.flat();
    const auto flat_values = packed_values.flat();
    using Items = PairItems<typename Places::value_type, Value>;
    const ScatterTarget target{out};
    const auto call = detail::bind(AddAtPlace{}, target);
    const auto enqueue = [&](Enqueuer<TApi>& enqueuer) {
      const Scatter<TApi, Items, std::remove_const_t<decltype(call)>> scatter{enqueuer, call, places.size(),
                                                                              InputFault::place};
      scatter.enqueue({flat_places.data(), flat_values.data(), places.size()});
    };
    Submission{stream, "scatter_add", site, schedule}.submit(JobOf{enqueue}, flat_places, flat_values, out);
  }
}

}  // namespace detail

/// Adds each `values[i]` to what `out[places[i]]` holds, in any order. A place out of range is skipped, and
/// is an error at the next wait.
template <RuntimeApi TApi, detail::Input Places, detail::Input Values, detail::Output Out,
          detail::AnyOptions O = detail::NoOptions>
  requires detail::Integer<detail::ValueOf<Places>>
void scatter_add(const StreamBase<TApi>& stream, Places&& places, Values&& values, Out&& out,
                 const O& options = {}, Site site = Site::here()) {
  detail::run_scatter_add(stream, site, options.run.schedule, detail::input_view(places),
                          detail::input_view(values), detail::view_of(out));
}

}  // namespace suri
