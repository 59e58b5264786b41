// Takes the pointers out of a kernel's views and puts them back, so that a kernel can restrict them. nvcc
// honours `__restrict__` only on a kernel's own parameters.
#pragma once

#include <suri/kernel/call.hpp>

namespace suri::detail {

/// Whether no view argument can be reached through another argument, a capture, or a pointer loaded from
/// either. The fewer the kernel's threads, the sooner it gives up and says no.
bool are_free_of_aliases(const Operation& operation, std::span<const KernelPart> parts, Index threads);
/// Whether a kernel could reach the view's elements to write them, in any of those ways.
bool may_write(const Operation& operation, std::span<const KernelPart> parts, const ViewHeader& view);

#if SURI_DEVICE_COMPILER

template <class Call>
struct ViewPointers {
  static constexpr int count = 0;
};

/// The pointers of as many of a call's first arguments as leave a kernel's parameters within their limit.
template <class F, int... Position, class... Args>
struct ViewPointers<CallOf<F, std::integer_sequence<int, Position...>, Args...>> {
  using Bound = Call<F, Args...>;
  static constexpr int room = 8 + static_cast<int>(max_kernel_bytes - (sizeof(F) + ... + sizeof(Args))) / 8;

  /// How many pointers the arguments before that one have.
  template <int At>
  static constexpr int before = (0 + ... + (Position < At ? ArgumentPointers<Args>::count : 0));
  template <int At>
  static constexpr bool is_taken = before<At + 1> <= room;
  static constexpr int count = (0 + ... + (is_taken<Position> ? ArgumentPointers<Args>::count : 0));

  /// Whether the argument is known to be only read.
  template <int At, class T>
  static constexpr bool is_input =
      is_const_view<T> || (starts_with_view<T> && only_reads<F, sizeof...(Args) - At>());

  /// Returns `use(pointers...)`.
  template <class Use>
  static auto pass_to(const Bound& call, const Use& use) {
    ViewPointers pointers{};
    ((is_taken<Position>
          ? ArgumentPointers<Args>::get(detail::bound_at<Position>(call), pointers.at + before<Position>)
          : void()),
     ...);
    return [&]<int... K>(std::integer_sequence<int, K...> /*numbers*/) {
      return use(pointers.at[K]...);
    }(std::make_integer_sequence<int, count>{});
  }

  /// The call with these in place of its own. It may refer to this object.
  template <bool OnlyInputs = false>
  SURI_DEVICE Bound put_in(const Bound& call) const {
    return {{replace < Position, !OnlyInputs || is_input < Position,
             Args >> (detail::bound_at<Position>(call))}...,
            call.function};
  }

  template <int At, bool IsWanted, class T>
  SURI_DEVICE T replace(const T& argument) const {
    if constexpr (IsWanted && is_taken<At>) {
      return ArgumentPointers<T>::replace(argument, at + before<At>);
    } else {
      return detail::unrestricted(argument);
    }
  }

  void* at[static_cast<std::size_t>(count) + 1];
};

#endif

}  // namespace suri::detail
