// What every file of the conformance suite includes.
#pragma once

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <suri/suri.hpp>
#include <vector>

// The traits struct under test. Configure with -DSURI_TEST_API=<header> to test another, which that
// header names `Api`.
#if defined(SURI_TEST_API_HEADER)
#include SURI_TEST_API_HEADER
#else
using Api = suri::DefaultApi;
#endif

using suri::ErrorKind;
using suri::Index;
using suri::View;
using Device = suri::Device<Api>;
using Stream = suri::Stream<Api>;
using StreamRef = suri::StreamRef<Api>;
using Event = suri::Event<Api>;
template <class T, int Rank = 1>
using Buffer = suri::Buffer<T, Rank, Api>;
template <class T, int Rank = 1>
using HostBuffer = suri::HostBuffer<T, Rank, Api>;

struct NeedsDevice {
  NeedsDevice() {
    if (Device::count() == 0) SKIP("there is no " << Api::name << " device");
  }
};

/// A test that is skipped where there is no device.
#define DEVICE_TEST(...) TEST_CASE_METHOD(NeedsDevice, __VA_ARGS__)

/// `full` divided by SURI_TEST_SCALE, for a slow device. `least` keeps the boundaries that the test crosses.
inline Index scaled(Index full, Index least) {
  const char* scale = std::getenv("SURI_TEST_SCALE");
  return std::max(least, scale != nullptr ? full / std::stol(scale) : full);
}

/// For a test whose point is its size.
inline void need_full_scale() {
  if (scaled(2, 1) != 2) SKIP("SURI_TEST_SCALE is set");
}

/// The Error that `function()` throws, if any.
template <class F>
std::optional<suri::Error> error_of(F function) {
  try {
    function();
  } catch (const suri::Error& error) {
    return error;
  }
  return std::nullopt;
}

inline void check_error(const std::optional<suri::Error>& error, ErrorKind kind, std::string_view words) {
  REQUIRE(error.has_value());
  INFO(error->what());
  CHECK(error->kind() == kind);
  CHECK(std::string_view{error->what()}.find(words) != std::string_view::npos);
}

/// Checks that the statement throws an Error of that kind whose message has those words.
#define CHECK_ERROR(kind, ...) CHECK_ERROR_OF_KIND(ErrorKind::kind, __VA_ARGS__)
/// The same for a misuse of memory, which checked mode calls a hazard.
#define CHECK_MISUSE(kind, ...) \
  CHECK_ERROR_OF_KIND(suri::CheckedApi<Api> ? ErrorKind::hazard : ErrorKind::kind, __VA_ARGS__)
#define CHECK_ERROR_OF_KIND(kind, words, ...)                                    \
  do {                                                                           \
    INFO(#__VA_ARGS__ " at line " << __LINE__);                                  \
    check_error(error_of([&] { static_cast<void>(__VA_ARGS__); }), kind, words); \
  } while (false)

template <class T>
Buffer<T> upload(StreamRef stream, const std::vector<T>& values) {
  Buffer<T> buffer{stream, values.size()};
  suri::copy(stream, values, buffer);
  return buffer;
}

template <class Memory>
auto download(StreamRef stream, const Memory& memory) {
  std::vector<typename Memory::value_type> values(memory.size());
  suri::copy(stream, memory, values);
  return values;
}

template <class Range, class T>
bool all_equal(const Range& values, const T& expected) {
  return std::all_of(values.begin(), values.end(), [&](const auto& value) { return value == expected; });
}

inline void need_two_devices() {
  if (Device::count() < 2) SKIP("there is only one " << Api::name << " device");
}

/// A stream that suri did not make.
struct NativeStream {
  NativeStream() { SURI_CHECK(Api::stream_create(&handle, suri::Priority::normal)); }
  NativeStream(const NativeStream&) = delete;
  NativeStream& operator=(const NativeStream&) = delete;
  ~NativeStream() { SURI_CHECK_NOEXCEPT(Api::stream_destroy(handle)); }

  Api::NativeStream handle{};
};

/// Collects what reaches the error handler while it lives.
class Reports {
 public:
  Reports() {
    count = 0;
    previous_ = suri::set_error_handler([](const suri::ErrorReport& report) {
      static_cast<void>(std::snprintf(last_message, sizeof last_message, "%s", report.message));
      ++count;
    });
  }
  Reports(const Reports&) = delete;
  Reports& operator=(const Reports&) = delete;
  ~Reports() { suri::set_error_handler(previous_); }

  static inline int count = 0;
  static inline char last_message[1024];

 private:
  suri::ErrorHandler previous_;
};

inline bool contains(std::string_view text, std::string_view words) {
  return text.find(words) != std::string_view::npos;
}
