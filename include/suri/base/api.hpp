// What a backend's traits struct supplies.
#pragma once

#include <suri/base/members.hpp>

// After the other headers.
#include <suri/base/hide_macros.inc>

namespace suri {

/// members.inc lists the members, and says what each must do. The native handles are pointers.
template <class T>
concept RuntimeApi =
    requires {
      typename T::Status;
      typename T::NativeStream;
      typename T::NativeEvent;
      typename T::NativeGraph;
    }
#define SURI_CALL(need, member, ...) &&detail::members::HasIfNeeded<T, detail::members::member>
#define SURI_QUERY(need, result, ...) SURI_CALL(need, __VA_ARGS__)
#define SURI_VALUE SURI_QUERY
#include <suri/base/members.inc>
;

/// For a static_assert: names each member that keeps a traits struct from being a RuntimeApi.
template <class T>
constexpr bool has_all_members() {
#define SURI_CALL(need, member, ...)                                      \
  static_assert(detail::members::HasIfNeeded<T, detail::members::member>, \
                "the traits struct lacks " #member ", or its types are not those in suri/base/members.inc");
#define SURI_QUERY(need, result, ...) SURI_CALL(need, __VA_ARGS__)
#define SURI_VALUE SURI_QUERY
#include <suri/base/members.inc>
  return true;
}

namespace detail {
/// Specialised by each backend, so that a check finds the backend from a status. `Type` is the traits struct.
/// `Yield` is what SURI_CHECK gives: the status, or a const reference if its type is [[nodiscard]].
template <class Status>
struct ApiOfStatus;
}  // namespace detail

}  // namespace suri

#include <suri/base/restore_macros.inc>
