// Checks for calls that return a backend's status, or a library's that has StatusTraits. Each yields that
// status.
#pragma once

#include <suri/base/api.hpp>
#include <suri/base/status_traits.hpp>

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
  /// The backend or library whose status it is.
  const char* origin;
  const char* name;
  /// These two are null for a library.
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

/// For a check that yields a reference.
template <class Status>
const Status& keep(Status status) noexcept {
  thread_local Status kept;
  return kept = status;
}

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
    return detail::keep(status);
  } else {
    return status;
  }
}

template <bool Throws, LibraryStatus Status>
[[gnu::cold, gnu::noinline]] void on_library_failure(Status status, const char* text,
                                                     Site site) noexcept(!Throws) {
  using Traits = StatusTraits<Status>;
  ErrorKind kind = ErrorKind::invalid_state;
  if constexpr (requires { Traits::kind(status); }) kind = Traits::kind(status);
  const FailedCall call{
      text, site, Traits::library, Traits::name(status), nullptr, nullptr, kind, static_cast<int>(status),
      -1};
  if constexpr (Throws) {
    detail::raise(call);
  } else {
    detail::report(call);
  }
}

/// It yields a reference, since the type may be [[nodiscard]].
template <bool Throws, class Status, Same<Status>... Ignored>
  requires(!BackendStatus<Status>)
SURI_INLINE const Status& check(const char* text, const char* file, int line, Status status,
                                Ignored... ignored) noexcept(!Throws) {
  constexpr bool is_known = LibraryStatus<Status>;  // GCC would explain the concept in a second error.
  static_assert(is_known,
                "SURI_CHECK does not know this status type: specialise suri::StatusTraits for it, with "
                "library, success and name");
  if constexpr (is_known) {
    if (status == StatusTraits<Status>::success) [[likely]]
      return StatusTraits<Status>::success;
    if ((true && ... && (status != ignored))) detail::on_library_failure<Throws>(status, text, {file, line});
  }
  return detail::keep(status);
}

}  // namespace suri::detail

#include <suri/base/restore_macros.inc>
