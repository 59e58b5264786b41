// What the checker is told of a type: where its scalars and pointers lie, as far as C++20 can find out.
#pragma once

#include <suri/base/config.hpp>
#include <suri/gpu/compiler.hpp>
#include <type_traits>

#if defined(SURI_CHECKED)
#include <suri/detail/aggregate_members.hpp>
#endif

namespace suri::detail {

enum class ValueKind : std::uint8_t {
  /// Nothing is known of its parts.
  opaque,
  integer,
  floating,
  pointer,
  /// Opaque, with a pointer or reference among its words.
  with_pointers,
  /// The same, but some of them may be the compiler's own.
  wrapped_lambda,
  aggregate,
};

struct MemberProbe;

struct TypeLayout {
  std::size_t bytes;
  std::size_t alignment;
  ValueKind kind;
  int members = 0;
  /// Builds the aggregate in `room`, with that member made from the probe.
  void (*build)(int member, void* room, const MemberProbe& probe) = nullptr;
  /// Null if the type may have padding that cannot be found.
  void (*clear_padding)(void* object) = nullptr;
};

template <std::size_t Count>
struct ZeroBytes {
  unsigned char at[Count];
};

/// GCC 12 stops taking a lambda for trivially copyable once it is asked whether it can be assigned. A
/// struct around it keeps the first answer.
template <class T>
struct Boxed {
  T value;
};

template <class T>
constexpr bool cast_from_zeros() {
  [[maybe_unused]] const auto object = __builtin_bit_cast(Boxed<T>, ZeroBytes<sizeof(T)>{});
  return true;
}

/// A bit_cast is no constant expression if the type holds a pointer, a reference or a union.
template <class T>
concept FreeOfPointers = std::is_trivially_copyable_v<Boxed<T>> &&
                         requires { typename std::bool_constant<detail::cast_from_zeros<T>()>; };

template <class T>
concept PairOfFloats = std::is_floating_point_v<typename T::value_type> &&
                       sizeof(T) == 2 * sizeof(typename T::value_type) && requires(T z) { z.imag(); };

template <class T>
constexpr TypeLayout describe_type();

/// That of an array is its element's.
template <class T>
inline constexpr TypeLayout layout_of =
    detail::describe_type<std::remove_cv_t<std::remove_all_extents_t<T>>>();

/// Initialises a member of any type from the bytes at `image`, and notes that type.
struct MemberProbe {
  template <class T>
    requires(!std::is_array_v<T>)
  operator T&() const {  // NOLINT(*-explicit-*)
    *found = &layout_of<T>;
    return *static_cast<T*>(image);
  }

  void* image;
  const TypeLayout** found;
};

/// Larger objects are not looked into.
inline constexpr std::size_t max_watched_bytes = std::size_t{16} << 20;

template <class T>
constexpr TypeLayout describe_class() {
  TypeLayout layout{sizeof(T), alignof(T), ValueKind::opaque};
#if defined(SURI_CHECKED) && !SURI_DEVICE_PASS
  if constexpr (sizeof(T) <= max_watched_bytes) {
    if constexpr (constexpr int members = detail::count_members<T, MemberProbe>(); members > 0) {
      return {sizeof(T), alignof(T), ValueKind::aggregate, members, build_aggregate<T, MemberProbe, members>};
    }
  }
#endif
  // No kernel is given more.
  if constexpr (sizeof(T) <= 4096) {
    [[maybe_unused]] constexpr bool has_pointers = !FreeOfPointers<T>;
    // Other classes may have bytes that were never set, as an empty optional has.
    constexpr bool is_like_lambda = !std::is_copy_assignable_v<T>;
    if constexpr (is_like_lambda && gpu::wraps_lambdas) {
      layout.kind = ValueKind::wrapped_lambda;
    } else if constexpr (std::has_unique_object_representations_v<T>) {
      if (has_pointers) layout.kind = ValueKind::with_pointers;
#if defined(SURI_CHECKED)
      layout.clear_padding = [](void* /*object*/) {};
#endif
    } else if constexpr (is_like_lambda) {
      if (has_pointers) layout.kind = ValueKind::with_pointers;
#if defined(SURI_CHECKED) && !SURI_DEVICE_COMPILER && __has_builtin(__builtin_clear_padding)
      if constexpr (std::is_trivially_copyable_v<Boxed<T>>)
        layout.clear_padding = [](void* object) { __builtin_clear_padding(static_cast<Boxed<T>*>(object)); };
#endif
    }
  }
  return layout;
}

template <class T>
constexpr TypeLayout describe_type() {
  [[maybe_unused]] constexpr std::size_t bytes = sizeof(T);  // NOLINT(bugprone-sizeof-expression)
  if constexpr (PairOfFloats<T>) {
    return layout_of<typename T::value_type>;
  } else if constexpr (std::is_class_v<T>) {
    return detail::describe_class<T>();
  } else if constexpr (!std::is_scalar_v<T> || bytes > 8 || std::is_same_v<T, std::byte> ||
                       std::is_same_v<T, char>) {
    return {bytes, alignof(T), ValueKind::opaque};
  } else if constexpr (std::is_pointer_v<T> && !std::is_function_v<std::remove_pointer_t<T>>) {
    return {bytes, alignof(T), ValueKind::pointer};
  } else {
    return {bytes, alignof(T), std::is_floating_point_v<T> ? ValueKind::floating : ValueKind::integer};
  }
}

}  // namespace suri::detail
