// exp, log and their kin. Where it can, the host takes them from functions that a compiler may vectorise.
#pragma once

#include <cmath>
#include <suri/base/config.hpp>
#include <suri/base/empty_pack.hpp>
#include <type_traits>

// Only GCC lets a declaration say that a function has variants for vectors.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && !SURI_DEVICE_PASS

namespace suri::detail {

template <class T>
concept FloatOrDouble = std::is_same_v<T, float> || std::is_same_v<T, double>;

/// Not a valarray, whose expression would refer to the parameter.
template <class... T>
concept PassedByValue = (... && std::is_trivially_copyable_v<T>);

/// Whether the compiler can replace a call by its value.
template <class T>
SURI_FN SURI_INLINE constexpr bool is_constant(T x) {
  return __builtin_is_constant_evaluated() || __builtin_constant_p(x);
}

/// The same for two arguments, or by a product or a division if the function is `pow`.
template <class T>
SURI_FN SURI_INLINE constexpr bool is_folded(bool is_pow, T x, T y) {
  return detail::is_constant(y) &&
         (detail::is_constant(x) || (is_pow && (y == -1 || y == 0 || y == 1 || y == 2)));
}

}  // namespace suri::detail

// src/kernel/vector_math.cpp defines the functions that have this mark, and their variants. The standard's
// own names cannot be given it: that would change loops outside kernels, and a loop's remainder would get
// other bits than its vectors.
#define SURI_DETAIL_HAS_VARIANTS extern "C" __attribute__((simd("notinbranch"), const, nothrow))

#define SURI_DETAIL_UNARY(name, ...)                                                          \
  namespace detail {                                                                          \
  SURI_DETAIL_HAS_VARIANTS float suri_##name##f(float x);                                     \
  SURI_DETAIL_HAS_VARIANTS double suri_##name(double x);                                      \
  }                                                                                           \
  template <class T, class... Empty>                                                          \
    requires(detail::PassedByValue<T> && detail::EmptyPack<Empty...>)                         \
  SURI_FN SURI_INLINE constexpr auto name(T x, Empty...) noexcept -> decltype(std::name(x)) { \
    using Result = decltype(std::name(x));                                                    \
    if constexpr (detail::FloatOrDouble<Result>) {                                            \
      const auto a = static_cast<Result>(x);                                                  \
      if (detail::is_constant(a)) return std::name(a);                                        \
      if constexpr (std::is_same_v<Result, float>) {                                          \
        return detail::suri_##name##f(a);                                                     \
      } else {                                                                                \
        return detail::suri_##name(a);                                                        \
      }                                                                                       \
    } else {                                                                                  \
      return std::name(x);                                                                    \
    }                                                                                         \
  }                                                                                           \
  template <class... Empty>                                                                   \
    requires detail::EmptyPack<Empty...>                                                      \
  SURI_FN SURI_INLINE constexpr float name##f(float x, Empty...) noexcept {                   \
    return suri::name(x);                                                                     \
  }

#define SURI_DETAIL_BINARY(name, ...)                                                                 \
  namespace detail {                                                                                  \
  SURI_DETAIL_HAS_VARIANTS float suri_##name##f(float x, float y);                                    \
  SURI_DETAIL_HAS_VARIANTS double suri_##name(double x, double y);                                    \
  }                                                                                                   \
  template <class T, class U, class... Empty>                                                         \
    requires(detail::PassedByValue<T, U> && detail::EmptyPack<Empty...>)                              \
  SURI_FN SURI_INLINE constexpr auto name(T x, U y, Empty...) noexcept -> decltype(std::name(x, y)) { \
    using Result = decltype(std::name(x, y));                                                         \
    if constexpr (detail::FloatOrDouble<Result>) {                                                    \
      const auto a = static_cast<Result>(x);                                                          \
      const auto b = static_cast<Result>(y);                                                          \
      if (detail::is_folded(__builtin_strcmp(#name, "pow") == 0, a, b)) return std::name(a, b);       \
      if constexpr (std::is_same_v<Result, float>) {                                                  \
        return detail::suri_##name##f(a, b);                                                          \
      } else {                                                                                        \
        return detail::suri_##name(a, b);                                                             \
      }                                                                                               \
    } else {                                                                                          \
      return std::name(x, y);                                                                         \
    }                                                                                                 \
  }                                                                                                   \
  template <class... Empty>                                                                           \
    requires detail::EmptyPack<Empty...>                                                              \
  SURI_FN SURI_INLINE constexpr float name##f(float x, float y, Empty...) noexcept {                  \
    return suri::name(x, y);                                                                          \
  }

#else

#define SURI_DETAIL_UNARY(name, ...) using std::name, ::name##f;
#define SURI_DETAIL_BINARY(name, ...) using std::name, ::name##f;

#endif

namespace suri {
#include <suri/kernel/detail/vector_math.inc>
}  // namespace suri
