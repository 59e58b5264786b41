// The base of traits structs that stand between suri and another traits struct.
#pragma once

#include <suri/base/api.hpp>

// After the other headers.
#include <suri/base/hide_macros.inc>

namespace suri {

/// Every function of a traits struct that returns a status.
enum class ApiCall {
#define SURI_VALUE(...)
#define SURI_QUERY(...)
#define SURI_CALL(need, member, ...) member,
#include <suri/base/members.inc>
};

/// The function's name, such as "stream_create".
constexpr const char* name_of(ApiCall call) noexcept {
  constexpr const char* names[] = {
#define SURI_VALUE(...)
#define SURI_QUERY(...)
#define SURI_CALL(need, member, ...) #member,
#include <suri/base/members.inc>
  };
  return names[static_cast<int>(call)];
}

/// A traits struct whose every call becomes `Self::intercept<ApiCall::name>(proceed, arguments...)`,
/// where `proceed()` makes the call of TApi and gives its status.
///
/// It does not derive from TApi, so a function that members.inc lacks cannot be called past it.
template <RuntimeApi TApi, class Self, class TStatus = typename TApi::Status>
struct Intercepted {
  using Status = TStatus;
  using NativeStream = typename TApi::NativeStream;
  using NativeEvent = typename TApi::NativeEvent;
  using NativeGraph = typename TApi::NativeGraph;
  using Callback = void (*)(NativeStream, Status, void*);
  using HostFunction = detail::members::HostFunction;

#define SURI_VALUE(need, type, member)                                                                  \
  static constexpr auto member = detail::members::constant<detail::members::member, TApi, Intercepted>( \
      detail::members::member::Type{});
#define SURI_QUERY(need, result, member, ...)                    \
  template <class... Arguments>                                  \
  static auto member(const Arguments&... arguments)              \
    requires detail::members::Has<TApi, detail::members::member> \
  {                                                              \
    return TApi::member(arguments...);                           \
  }
#define SURI_CALL(need, member, ...)                                                             \
  template <class... Arguments>                                                                  \
  static Status member(const Arguments&... arguments)                                            \
    requires detail::members::Has<TApi, detail::members::member>                                 \
  {                                                                                              \
    return Self::template intercept<ApiCall::member>([&] { return TApi::member(arguments...); }, \
                                                     arguments...);                              \
  }
#include <suri/base/members.inc>
};

}  // namespace suri

#include <suri/base/restore_macros.inc>
