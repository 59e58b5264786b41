// Takes the pointers out of a kernel's views and puts them back, so that a kernel can restrict them.
#pragma once

#include <suri/kernel/call.hpp>

namespace suri::detail {

/// Whether no view argument can be reached through another argument, a capture, or a pointer loaded from
/// either.
bool are_free_of_aliases(const Operation& operation, std::span<const KernelPart> parts);
/// Whether a kernel could reach the view's elements to write them, in any of those ways.
bool may_write(const Operation& operation, std::span<const KernelPart> parts, const ViewHeader& view);

#if SURI_DEVICE_COMPILER

/// The pointers of the views among a call's first arguments.
struct ViewPointers {
  static constexpr int count = 8;
  void* at[count];
};

template <class F, int... Position, class... Args>
ViewPointers pointers_of(const CallOf<F, std::integer_sequence<int, Position...>, Args...>& call) {
  ViewPointers pointers{};
  [[maybe_unused]] const auto note = [&]<int At, class T>(const BoundArgument<At, T>& argument) {
    if constexpr (is_view<T> && At < ViewPointers::count) {
      pointers.at[At] = const_cast<typename T::value_type*>(argument.value.data());
    }
  };
  (note(static_cast<const BoundArgument<Position, Args>&>(call)), ...);
  return pointers;
}

template <int Position, class T>
SURI_DEVICE T with_pointer(const BoundArgument<Position, T>& argument,
                           [[maybe_unused]] const ViewPointers& pointers) {
  if constexpr (is_view<T> && Position < ViewPointers::count) {
    const T& view = argument.value;
    return Access::make<T>(Access::handle(view), static_cast<typename T::Element*>(pointers.at[Position]),
                           view.extents(), view.strides());
  } else {
    return argument.value;
  }
}

template <class F, int... Position, class... Args>
SURI_DEVICE auto with_pointers(const CallOf<F, std::integer_sequence<int, Position...>, Args...>& call,
                               [[maybe_unused]] const ViewPointers& pointers) {
  return Call<F, Args...>{{detail::with_pointer<Position, Args>(call, pointers)}..., call.function};
}

#endif

}  // namespace suri::detail
