#include <suri/detail/operation.hpp>
#include <suri/faulty.hpp>

#include "checked/checked_suite.hpp"

namespace {

using Faulty = suri::Faulty<Api>;
using suri::ApiCall;

struct WithFaulty : NeedsDevice {
  WithFaulty() = default;
  WithFaulty(const WithFaulty&) = delete;
  WithFaulty& operator=(const WithFaulty&) = delete;
  ~WithFaulty() { Faulty::reset(); }

  suri::Stream<Faulty> stream;
};

}  // namespace

TEST_CASE_METHOD(WithFaulty, "Faulty fails the n-th call of a kind, once", "[faulty]") {
  Faulty::inject({.call = ApiCall::stream_synchronize, .nth = 2});
  stream.synchronize();
  stream.record_event().wait();
  CHECK_FALSE(Faulty::failed_call().has_value());
  const auto error = checked::required_error_of([&] { stream.synchronize(); });
  check_error(error, ErrorKind::invalid_argument, "stream_synchronize");
  CHECK(error.native_code() == static_cast<int>(Faulty::error_invalid_value));
  stream.synchronize();
  CHECK(Faulty::calls() == 3);
  CHECK(Faulty::failed_call() == ApiCall::stream_synchronize);
}

TEST_CASE_METHOD(WithFaulty, "Faulty fails the n-th call of any kind, and does not make it", "[faulty]") {
  int count = -1;
  Faulty::inject({.nth = 2, .status = Faulty::error_invalid_device});
  CHECK(Faulty::set_device(0) == Faulty::success);
  CHECK(Faulty::device_count(&count) == Faulty::error_invalid_device);
  CHECK(count == -1);
}

TEST_CASE_METHOD(WithFaulty, "a sticky fault fails every later call until a reset", "[faulty]") {
  const suri::Event<Faulty> event;
  Faulty::inject({.call = ApiCall::event_record, .status = Faulty::error_device_fault, .sticky = true});
  stream.synchronize();
  CHECK_ERROR(device_fault, "", event.record(stream));
  CHECK(checked::required_error_of([&] { stream.synchronize(); }).is_sticky());
  Faulty::reset();
  stream.synchronize();
}

TEST_CASE_METHOD(WithFaulty, "a fault that cannot happen is refused", "[faulty]") {
  CHECK_ERROR(invalid_argument, "counted from 1", Faulty::inject({.nth = 0}));
  CHECK_ERROR(invalid_argument, "success", Faulty::inject({.status = Faulty::success}));
}

TEST_CASE_METHOD(WithFaulty, "a call that fails half way leaves nothing in the next call's zeroed scratch",
                 "[faulty]") {
  using suri::detail::Scratch;
  const auto handle = suri::detail::Access::handle(stream);
  int found = -1;
  const auto use_scratch = [&] {
    suri::detail::Operation operation{handle, "test", suri::Site::here()};
    void* zeros = operation.scratch(sizeof found, Scratch::zeroed);
    operation.begin();
    const int dirt = 7;
    SURI_CHECK(Faulty::copy(stream.get(), zeros, &found, sizeof found));
    SURI_CHECK(Faulty::copy(stream.get(), &dirt, zeros, sizeof dirt));
    SURI_CHECK(Faulty::stream_synchronize(stream.get()));
    Faulty::inject({});
    SURI_CHECK(Faulty::stream_synchronize(stream.get()));
  };
  for (int round = 0; round < 2; ++round) {
    CHECK_ERROR(invalid_argument, "stream_synchronize", use_scratch());
    CHECK(found == 0);
  }
}
