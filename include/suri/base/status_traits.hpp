#pragma once

#include <suri/base/concepts.hpp>
#include <suri/base/error.hpp>

namespace suri {

/// Specialise this for a library's status type, an enum or integer, and the check macros take it:
///
///     static constexpr const char* library;
///     static constexpr T success;
///     static const char* name(T);  // Null for a status that it does not know.
///     static ErrorKind kind(T);    // Optional. Without it, every failure is invalid_state.
template <class T>
struct StatusTraits {};

namespace detail {

template <class T>
concept LibraryStatus = Same<decltype(StatusTraits<T>::success), const T> && requires(T status) {
  static_cast<int>(status);
  static_cast<const char*>(StatusTraits<T>::library);
  static_cast<const char*>(StatusTraits<T>::name(status));
};

}  // namespace detail
}  // namespace suri
