// What a launch needs to know of an argument that refers to memory. Columns specialise these.
#pragma once

#include <suri/memory/view.hpp>

namespace suri::detail {

/// A base of all owners of columns.
struct OwnsColumns {};

/// Whether its first member is a view of all the memory that it refers to.
template <class T>
inline constexpr bool starts_with_view = is_view<T>;

/// Whether a callable that takes the argument as this type only reads it.
template <class T>
inline constexpr bool is_const_view = false;
template <class T, int Rank, class Layout>
inline constexpr bool is_const_view<View<const T, Rank, Layout>> = true;

/// The pointers to an argument's separate arrays, for a kernel that takes them again as `__restrict__`
/// parameters. `get` writes `count` of them, and `replace` gives the argument that uses the kernel's.
template <class T>
struct ArgumentPointers {
  static constexpr int count = 0;
  static void get(const T& /*argument*/, void** /*pointers*/) noexcept {}
  SURI_FN SURI_INLINE static T replace(const T& argument, void* const* /*pointers*/) noexcept {
    return argument;
  }
};

template <class T, int Rank, class Layout>
struct ArgumentPointers<View<T, Rank, Layout>> {
  static constexpr int count = 1;
  static void get(const View<T, Rank, Layout>& view, void** pointers) noexcept {
    *pointers = const_cast<std::remove_cv_t<T>*>(view.data());
  }
  SURI_FN SURI_INLINE static auto replace(const View<T, Rank, Layout>& view, void* const* pointers) noexcept {
    return Access::make<View<T, Rank, Layout>>(Access::handle(view), static_cast<T*>(*pointers),
                                               view.extents(), view.strides());
  }
};

/// The argument of any other kernel. Columns are told so in a way that the compiler can see.
template <class T>
SURI_FN SURI_INLINE decltype(auto) unrestricted(const T& argument) noexcept {
  if constexpr (starts_with_view<T> && !is_view<T>) {
    return ArgumentPointers<T>::replace(argument, nullptr);
  } else {
    return argument;  // NOLINT(bugprone-return-const-ref-from-parameter)
  }
}

}  // namespace suri::detail
