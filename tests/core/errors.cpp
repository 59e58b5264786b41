// The check macros and the error handler.
#include <csignal>
#include <cstdlib>
#include <new>

#include "support/suite.hpp"

namespace {

thread_local int allocations = 0;
int calls = 0;

template <class A, class B>
Api::Status yield(Api::Status status) {
  ++calls;
  return status;
}

volatile std::sig_atomic_t traps = 0;

enum class [[nodiscard]] Zip { full = -2, busy = 0, fine = 1, newer = 9 };
enum class Bare { fine, broken };

}  // namespace

template <>
struct suri::StatusTraits<Zip> {
  static constexpr const char* library = "libzip";
  static constexpr Zip success = Zip::fine;
  static const char* name(Zip status) { return status == Zip::newer ? nullptr : "ZIP_FAILURE"; }
  static ErrorKind kind(Zip status) {
    return status == Zip::full ? ErrorKind::out_of_memory : ErrorKind::no_device;
  }
};

template <>
struct suri::StatusTraits<Bare> {
  static constexpr const char* library = "bare";
  static constexpr Bare success = Bare::fine;
  static const char* name(Bare /*status*/) { return "broken"; }
};

// Kept out of line, or GCC takes the pair for a mismatch.
[[gnu::noinline]] void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return std::malloc(bytes + 1);
}
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  if (void* memory = operator new(bytes, std::nothrow)) return memory;
  throw std::bad_alloc{};
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

static_assert(suri::RuntimeApi<Api> && suri::RuntimeApi<suri::CpuApi> && !suri::RuntimeApi<int>);
static_assert(noexcept(SURI_CHECK_NOEXCEPT(Api::success)) && !noexcept(SURI_CHECK(Api::success)));
static_assert(std::is_nothrow_copy_constructible_v<suri::Error>);

TEST_CASE("a check runs its call once, even with commas and without braces") {
  calls = 0;
  if (calls == 0)
    SURI_CHECK(yield<int, char>(Api::success));
  else
    FAIL();
  SURI_CHECK_IGNORE(yield<int, char>(Api::error_not_ready), Api::error_not_ready);
  SURI_CHECK_NOEXCEPT(yield<int, char>(Api::success));
  SURI_CHECK_IGNORE_NOEXCEPT(yield<int, char>(Api::error_not_ready), Api::error_not_ready);
  CHECK(calls == 4);
}

TEST_CASE("a failed check names the call, the place and the error", "[errors]") {
  constexpr Api::Status status = Api::error_invalid_value;
  const int line = __LINE__ + 1;
  const suri::Error error = error_of([] { SURI_CHECK(yield<int, char>(status)); }).value();
  INFO(error.what());
  CHECK(contains(error.what(), "yield<int, char>(status)"));
  CHECK(contains(error.what(), __FILE__ ":" + std::to_string(line)));
  CHECK(contains(error.what(), Api::error_name(status)));
  CHECK(contains(error.what(), Api::error_description(status)));
  CHECK(contains(error.what(), "device 0") == (Device::count() > 0));
  CHECK(error.kind() == ErrorKind::invalid_argument);
  CHECK(error.native_code() == static_cast<int>(status));
  CHECK_FALSE(error.is_sticky());
}

TEST_CASE("a check finds the backend from the status") {
  CHECK_ERROR(invalid_argument, "on CPU device 0", SURI_CHECK(suri::CpuApi::set_device(-1)));
}

TEST_CASE("ignored codes pass and are yielded, and no others", "[errors]") {
  const Reports reports;
  CHECK(SURI_CHECK_IGNORE(Api::error_invalid_value, Api::error_not_ready, Api::error_invalid_value) ==
        Api::error_invalid_value);
  CHECK(SURI_CHECK_IGNORE_NOEXCEPT(Api::error_not_ready, Api::error_not_ready) == Api::error_not_ready);
  CHECK(Reports::count == 0);
  CHECK_ERROR(out_of_memory, "error_out_of_memory",
              SURI_CHECK_IGNORE(Api::error_out_of_memory, Api::error_not_ready));
}

TEST_CASE("the noexcept checks report, yield the status and allocate nothing", "[errors]") {
  const Reports reports;
  static_cast<void>(Device::count());  // A vendor's runtime allocates as it starts.
  SURI_CHECK_NOEXCEPT(Api::error_invalid_device);
  const int before = allocations;
  const Api::Status first = SURI_CHECK_NOEXCEPT(Api::error_invalid_value);
  const Api::Status second = SURI_CHECK_IGNORE_NOEXCEPT(Api::error_out_of_memory, Api::error_not_ready);
  const int made = allocations - before;
  CHECK(made == 0);
  CHECK(first == Api::error_invalid_value);
  CHECK(second == Api::error_out_of_memory);
  CHECK(Reports::count == 3);
  CHECK(contains(Reports::last_message, "Api::error_out_of_memory, Api::error_not_ready failed at"));

  const int before_throw = allocations;
  static_cast<void>(error_of([] { SURI_CHECK(Api::error_invalid_value); }));
  CHECK(allocations > before_throw);
}

TEST_CASE("a check takes a status that has StatusTraits", "[errors]") {
  SURI_CHECK(Zip::fine);
  CHECK(SURI_CHECK_IGNORE(Zip::busy, Zip::full, Zip::busy) == Zip::busy);
  CHECK_ERROR(out_of_memory, "Zip::full failed at " __FILE__, SURI_CHECK(Zip::full));
  CHECK_ERROR(no_device, "with ZIP_FAILURE (0), from libzip", SURI_CHECK_IGNORE(Zip::busy, Zip::full));
  CHECK_ERROR(no_device, "with an unknown status (9), from libzip", SURI_CHECK(Zip::newer));
  CHECK_ERROR(invalid_state, "with broken (1), from bare", SURI_CHECK(Bare::broken));
  CHECK(error_of([] { SURI_CHECK(Zip::full); }).value().native_code() == -2);

  const Reports reports;
  const int before = allocations;
  const Zip reported = SURI_CHECK_NOEXCEPT(Zip::full);
  SURI_CHECK_IGNORE_NOEXCEPT(Zip::busy, Zip::busy);
  const int made = allocations - before;
  CHECK(made == 0);
  CHECK(reported == Zip::full);
  CHECK(Reports::count == 1);
  CHECK(contains(Reports::last_message, "ZIP_FAILURE (-2), from libzip"));
}

TEST_CASE("a failure breaks into the debugger when asked to", "[errors]") {
  const Reports reports;
  const auto fail_twice = [] {
    SURI_CHECK_NOEXCEPT(Api::error_invalid_value);
    static_cast<void>(error_of([] { SURI_CHECK(Api::error_invalid_value); }));
    SURI_CHECK_IGNORE(Api::error_not_ready, Api::error_not_ready);
  };
  const auto previous = std::signal(SIGTRAP, [](int) { traps = traps + 1; });
  suri::break_on_error(true);
  fail_twice();
  suri::break_on_error(false);
  fail_twice();
  static_cast<void>(std::signal(SIGTRAP, previous));
  CHECK(int{traps} == 2);
}

TEST_CASE("a stream can be made if there is a device, and otherwise the error says what to do") {
  if (Device::count() > 0) {
    CHECK(Stream{}.is_done());
  } else {
    CHECK_ERROR(no_device, Api::setup_advice, Stream{});
  }
}
