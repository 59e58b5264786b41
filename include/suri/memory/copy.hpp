#pragma once

#include <suri/memory/buffer.hpp>

namespace suri {
namespace detail {

struct Operand {
  const ViewHeader& view;
  /// A range takes the shape of the other side, and is done with when the call returns.
  bool is_range;
};

/// `name` is that of the user's call.
void copy(const StreamHandle& stream, Operand from, Operand to, Site site, const char* name = "copy");
void fill(const StreamHandle& stream, Operand to, const void* value, Site site, const char* name = "fill");

/// A buffer, a view or a contiguous range.
template <class T>
concept Elements = HasView<T> || ContiguousRange<T>;

template <Elements T>
auto view_of(T& elements) {
  if constexpr (HasView<T>) {
    return elements.view();
  } else {
    return View{elements};
  }
}

template <Elements T>
using ElementOf = typename decltype(detail::view_of(std::declval<T&>()))::Element;

template <class T>
concept WritableElements = Elements<T> && !std::is_const_v<ElementOf<T>> && DeviceCopyable<ElementOf<T>>;

}  // namespace detail

/// Copies between any two kinds of memory, in stream order. When it returns, a source in ordinary
/// memory may be changed or freed, and a destination in ordinary memory holds its data.
template <RuntimeApi TApi, detail::Elements From, detail::WritableElements To>
void copy(const StreamBase<TApi>& stream, From&& from, To&& to, Site site = Site::here()) {
  static_assert(detail::Same<std::remove_const_t<detail::ElementOf<From>>, detail::ElementOf<To>>,
                "a copy needs one element type on both sides: convert with suri::transform");
  using detail::Access;
  detail::copy(Access::handle(stream),
               {Access::handle(detail::read_only(detail::view_of(from))), !detail::HasView<From>},
               {Access::handle(detail::view_of(to)), !detail::HasView<To>}, site);
}

/// Sets every element to `value`, in stream order.
template <RuntimeApi TApi, detail::WritableElements To>
void fill(const StreamBase<TApi>& stream, To&& to, const detail::ElementOf<To>& value,
          Site site = Site::here()) {
  using detail::Access;
  detail::fill(Access::handle(stream), {Access::handle(detail::view_of(to)), !detail::HasView<To>}, &value,
               site);
}

}  // namespace suri
