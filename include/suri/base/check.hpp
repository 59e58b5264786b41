// Checks for calls that return a backend's status. Each yields that status.
#pragma once

#include <suri/base/api.hpp>

// The macros are variadic so that a call may contain the commas of a template argument list.

/// SURI_CHECK(call) throws an Error unless the call succeeds.
#define SURI_CHECK(...) SURI_DETAIL_CHECK(true, #__VA_ARGS__, (__VA_ARGS__))
/// SURI_CHECK_IGNORE(call, codes...) lets the given codes pass too.
#define SURI_CHECK_IGNORE(...) SURI_DETAIL_CHECK(true, #__VA_ARGS__, __VA_ARGS__)
/// These two report to the error handler instead of throwing, and allocate nothing.
#define SURI_CHECK_NOEXCEPT(...) SURI_DETAIL_CHECK(false, #__VA_ARGS__, (__VA_ARGS__))
#define SURI_CHECK_IGNORE_NOEXCEPT(...) SURI_DETAIL_CHECK(false, #__VA_ARGS__, __VA_ARGS__)

#define SURI_DETAIL_CHECK(throws, text, ...) \
  ::suri::detail::check<throws>(text, __FILE__, __LINE__, __VA_ARGS__)

// After the other headers.
#include <suri/base/hide_macros.inc>

namespace suri::detail {

struct FailedCall {
  const char* text;
  Site site;
  const char* backend;
  const char* name;
  const char* description;
  const char* setup_advice;
  ErrorKind kind;
  int code;
  /// Negative if the runtime cannot say.
  int device;
};

[[gnu::cold]] Error make_error(const FailedCall& call);
[[noreturn, gnu::cold]] void raise(const FailedCall& call);
[[gnu::cold]] void report(const FailedCall& call) noexcept;

template <class Status>
concept BackendStatus = requires { typename ApiOfStatus<Status>::Type; };

template <BackendStatus Status>
FailedCall describe(Status status, const char* text, Site site, int device) noexcept {
  using Api = typename ApiOfStatus<Status>::Type;
  return {text,
          site,
          Api::name,
          Api::error_name(status),
          Api::error_description(status),
          Api::setup_advice,
          Api::error_kind(status),
          static_cast<int>(status),
          device};
}

template <bool Throws, BackendStatus Status>
[[gnu::cold, gnu::noinline]] void on_failure(Status status, const char* text, Site site) noexcept(!Throws) {
  using Api = typename ApiOfStatus<Status>::Type;
  int device = -1;
  if (Api::get_device(&device) != Api::success) device = -1;
  Api::clear_last_error();
  if constexpr (Throws) {
    detail::raise(detail::describe(status, text, site, device));
  } else {
    detail::report(detail::describe(status, text, site, device));
  }
}

template <bool Throws, BackendStatus Status, Same<Status>... Ignored>
SURI_INLINE typename ApiOfStatus<Status>::Yield check(const char* text, const char* file, int line,
                                                      Status status, Ignored... ignored) noexcept(!Throws) {
  using Api = typename ApiOfStatus<Status>::Type;
  if (status == Api::success) [[likely]]
    return Api::success;
  if ((false || ... || (status == ignored))) {
    Api::clear_last_error();
  } else {
    detail::on_failure<Throws>(status, text, {file, line});
  }
  if constexpr (std::is_reference_v<typename ApiOfStatus<Status>::Yield>) {
    thread_local Status kept;
    return kept = status;
  } else {
    return status;
  }
}

}  // namespace suri::detail

#include <suri/base/restore_macros.inc>
