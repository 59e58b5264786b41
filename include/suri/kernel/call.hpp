// A kernel's callable bound to its arguments, and the checks that they can go to a device.
#pragma once

#include <suri/base/numbering.hpp>
#include <suri/detail/operation.hpp>
#include <suri/gpu/compiler.hpp>
#include <suri/gpu/intrinsics.hpp>
#include <suri/kernel/detail/widest_vectors.hpp>
#include <suri/memory/buffer.hpp>
#include <suri/memory/detail/argument.hpp>
#include <utility>

namespace suri {

/// The most bytes that a kernel's callable and arguments may take together, on every backend.
inline constexpr std::size_t max_kernel_bytes = 3584;

namespace detail {

/// An owner goes to a kernel as its view, anything else as a copy.
template <class T>
decltype(auto) to_argument(T& value) {
  if constexpr (HasView<T> || std::is_base_of_v<OwnsColumns, T>) {
    return value.view();
  } else {
    return static_cast<const T&>(value);
  }
}

template <class T>
using ArgumentOf = std::decay_t<decltype(detail::to_argument(std::declval<std::remove_reference_t<T>&>()))>;

/// What the kernel's function gets for an argument. Only `accumulate(grid)` arrives as something else.
template <class T>
struct Received {
  using Type = T;
};

template <class T>
using ReceivedAs = typename Received<T>::Type;

template <class T>
inline constexpr bool is_scatter_target = !Same<ReceivedAs<T>, T>;

/// Submits a Call that has such an argument. It comes with <suri/algorithm/accumulate.hpp>.
template <class Call>
struct Accumulating;

using gpu::is_device_lambda;
using gpu::is_wrapped_lambda;

/// The host cannot see the parameters of a lambda that only the device has.
template <class F, class... Args>
concept CallableWith = is_device_lambda<F> || std::is_invocable_v<const F&, Args...>;

template <class F, class Result, class... Args>
concept Gives = is_device_lambda<F> ||
                requires(const F& function, Args... args) { static_cast<Result>(function(args...)); };

inline constexpr int max_loop_rank = 6;

template <int Dimension>
using IndexArgument = Index&;

template <class F, class... Args, int... D>
constexpr bool is_callable_at(std::integer_sequence<int, D...> /*dimensions*/) {
  return sizeof...(D) <= max_loop_rank && CallableWith<F, IndexArgument<D>..., const Args&...>;
}

/// True, with a message, if there is one among arguments that arrive as they are.
template <class... Args>
constexpr bool refuses_accumulators() {
  constexpr bool accumulates = (... || is_scatter_target<Args>);
  static_assert(!accumulates, "only for_each and launch take accumulate(grid)");
  return accumulates;
}

template <class F, int Rank, class... Args>
constexpr bool takes_indices() {
  constexpr bool accumulates = detail::refuses_accumulators<Args...>();
  constexpr bool takes = detail::is_callable_at<F, Args...>(Dimensions<Rank>{});
  static_assert(takes || accumulates,
                "the function must take one Index for each dimension and then the arguments, with buffers as "
                "views of the same layout or Strided, and must not be mutable");
  return takes && !accumulates;
}

template <class T>
concept Sendable = DeviceCopyable<T> || is_wrapped_lambda<T>;

/// A lambda cannot opt in for its captures. One that needs no destructor owns nothing.
template <class F>
concept SendableCallable = Sendable<F> || std::is_trivially_destructible_v<F>;

#if defined(SURI_ALLOW_SLOW_CPU_LAMBDAS)
template <class T>
inline constexpr bool is_slow_on_cpu = false;
#else
/// nvcc's host code calls such a lambda through a pointer, for each index.
template <class T>
inline constexpr bool is_slow_on_cpu = is_wrapped_lambda<T>;
#endif

/// Each failure is one short message, and the caller then compiles nothing more.
template <class TApi, class F, class... Args>
constexpr bool can_launch() {
  constexpr bool has_compiler = !TApi::is_gpu || SURI_DEVICE_COMPILER;
  constexpr bool is_sendable = (SendableCallable<F> && ... && Sendable<Args>);
  constexpr bool fits = (sizeof(F) + ... + sizeof(Args)) <= max_kernel_bytes;
  static_assert(TApi::is_gpu || !(is_slow_on_cpu<F> || ... || is_slow_on_cpu<Args>),
                "under nvcc, a SURI_FN lambda is many times slower on the CPU: use a functor, or a lambda "
                "without SURI_FN, or define SURI_ALLOW_SLOW_CPU_LAMBDAS");
  static_assert(has_compiler,
                "this file launches GPU kernels: list it in suri_kernel_sources(target file...)");
  static_assert(is_sendable,
                "a kernel's callable and arguments must be trivially copyable, or opt in with "
                "suri::is_device_copyable");
  static_assert(
      fits,
      "a kernel's callable and arguments exceed suri::max_kernel_bytes (3584): pass large data in a buffer");
  return has_compiler && is_sendable && fits;
}

template <class Result, class F, bool Noexcept, class... Parameters>
constexpr bool takes_const_view(Result (F::* /*call*/)(Parameters...) const noexcept(Noexcept),
                                std::size_t from_end) {
  constexpr bool is_const[] = {false, is_const_view<std::remove_cvref_t<Parameters>>...};
  return from_end <= sizeof...(Parameters) && is_const[sizeof...(Parameters) + 1 - from_end];
}

/// Whether the callable is known only to read an argument. The last is 1 from the end.
template <class F, std::size_t FromEnd>
constexpr bool only_reads() {
  if constexpr (requires { detail::takes_const_view(&F::operator(), FromEnd); }) {
    return detail::takes_const_view(decltype(&F::operator()){}, FromEnd);
  } else {
    return false;
  }
}

template <int Position, class T>
struct BoundArgument {
  T value;
};

template <int Position, class T>
SURI_FN const T& bound_at(const BoundArgument<Position, T>& bound) {
  return bound.value;
}

template <class F, class Positions, class... Args>
struct CallOf;

template <class F, int... Position, class... Args>
struct CallOf<F, std::integer_sequence<int, Position...>, Args...> : BoundArgument<Position, Args>... {
  F function;

  /// The callable, then each argument.
  struct Parts {
    KernelPart list[1 + sizeof...(Args)];
  };

  [[nodiscard]] Parts parts(bool is_launched = false) const {
    return {{{&function, sizeof function, false, false, &layout_of<F>, is_launched},
             {static_cast<const void*>(&this->BoundArgument<Position, Args>::value), sizeof(Args),
              starts_with_view<Args>, only_reads<F, sizeof...(Args) - Position>(), &layout_of<Args>,
              is_launched}...}};
  }

  /// For the object that the kernel will get a copy of.
  [[nodiscard]] Parts launched_parts() { return parts(true); }

  // Host and device have separate members, so that the CPU takes plain lambdas while a GPU refuses them at
  // compile time.
  template <class... Leading>
  SURI_DETAIL_INLINES_CALLEE SURI_INLINE decltype(auto) on_host(Leading&&... leading) const {
    return function(leading..., this->BoundArgument<Position, Args>::value...);
  }

  /// Passes an index as one argument for each of `Dimensions<Rank>`.
  template <int Rank, int... D>
  SURI_INLINE decltype(auto) on_host_at(Extents<Rank> index,
                                        std::integer_sequence<int, D...> /*dimensions*/) const {
    return on_host(Index{index[D]}...);
  }

#if SURI_DEVICE_COMPILER
  /// `IsRestricted`: the arguments have come from `ArgumentPointers::replace`.
  template <bool IsRestricted = false, int Rank, int... D>
  SURI_DEVICE decltype(auto) on_device_at(Extents<Rank> index,
                                          std::integer_sequence<int, D...> /*dimensions*/) const {
    return on_device<IsRestricted>(Index{index[D]}...);
  }

  template <bool IsRestricted = false, class... Leading>
  SURI_DEVICE decltype(auto) on_device(Leading&&... leading) const {
    if constexpr (IsRestricted) {
      return function(leading..., this->BoundArgument<Position, Args>::value...);
    } else {
      return function(leading..., static_cast<const Args&>(
                                      detail::unrestricted(this->BoundArgument<Position, Args>::value))...);
    }
  }
#endif
};

template <class F, class... Args>
using Call = CallOf<F, std::make_integer_sequence<int, sizeof...(Args)>, Args...>;

template <class F, class... Args>
auto bind(const F& function, Args&... args) {
  return Call<F, ArgumentOf<Args>...>{{detail::to_argument(args)}..., function};
}

}  // namespace detail
}  // namespace suri
