// The suite's names for the checked form of the traits struct under test, in any build.
#pragma once

#include <utility>

#include "support/suite.hpp"

namespace checked {

using Api = std::conditional_t<suri::CheckedApi<::Api>, ::Api, suri::Checked<::Api>>;
using Device = suri::Device<Api>;
using Stream = suri::Stream<Api>;
using StreamRef = suri::StreamRef<Api>;
using Event = suri::Event<Api>;
template <class T, int Rank = 1>
using Buffer = suri::Buffer<T, Rank, Api>;
template <class T, int Rank = 1>
using HostBuffer = suri::HostBuffer<T, Rank, Api>;

/// The first error that `program()` throws or, from a destructor, reports.
template <class F>
std::optional<suri::Error> first_error_of(F program) {
  static std::optional<suri::Error> reported;
  const suri::ErrorHandler before = suri::set_error_handler([](const suri::ErrorReport& report) {
    if (!reported) reported.emplace(report.kind, report.message);
  });
  const std::optional<suri::Error> thrown = error_of(program);
  suri::set_error_handler(before);
  const std::optional<suri::Error> from_destructor = std::exchange(reported, std::nullopt);
  return thrown ? thrown : from_destructor;
}

template <class F>
suri::Error required_error_of(F program) {
  const std::optional<suri::Error> error = error_of(program);
  REQUIRE(error.has_value());
  return *error;  // NOLINT(bugprone-unchecked-optional-access)
}

template <class F>
void check_no_error(F program) {
  const std::optional<suri::Error> error = first_error_of(program);
  INFO((error ? error->what() : ""));
  CHECK_FALSE(error.has_value());
}

}  // namespace checked
