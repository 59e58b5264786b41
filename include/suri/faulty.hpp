// Faulty<TApi> makes runtime calls fail, so that a program can test its error paths.
#pragma once

#include <mutex>
#include <optional>
#include <suri/default_api.hpp>
#include <suri/intercepted.hpp>

// After the other headers.
#include <suri/base/hide_macros.inc>

namespace suri {

/// The same backend, with one planned failure. A call that fails is not made. Each Faulty type has one
/// plan for all threads, and pools of its own.
template <RuntimeApi TApi = DefaultApi>
struct Faulty : Intercepted<TApi, Faulty<TApi>> {
  struct Fault {
    /// Only calls of this kind count and fail. All do if it is empty.
    std::optional<ApiCall> call;
    /// Which of them fails, counted from 1 at `inject`.
    Index nth = 1;
    /// What the call returns. `Error::is_sticky()` follows from this alone: it is true for
    /// `error_device_fault`.
    typename TApi::Status status = TApi::error_invalid_value;
    /// Every call of any kind after it fails too, until `reset()`.
    bool sticky = false;
  };

  /// Replaces the plan.
  static void inject(const Fault& fault) {
    if (fault.nth < 1) {
      detail::fail(ErrorKind::invalid_argument, "a fault's nth is %lld, but calls are counted from 1",
                   static_cast<long long>(fault.nth));
    }
    if (fault.status == TApi::success)
      detail::fail(ErrorKind::invalid_argument, "a fault's status is success");
    replace(fault);
  }

  /// Lets all calls succeed again.
  static void reset() { replace(std::nullopt); }

  /// How many calls have counted since `inject` or `reset`.
  static Index calls() {
    const std::scoped_lock lock{mutex_};
    return calls_;
  }

  /// The kind of the first call that was made to fail since `inject`, if any was.
  static std::optional<ApiCall> failed_call() {
    const std::scoped_lock lock{mutex_};
    return failed_;
  }

 private:
  friend Intercepted<TApi, Faulty>;

  static void replace(const std::optional<Fault>& fault) {
    const std::scoped_lock lock{mutex_};
    fault_ = fault;
    failed_.reset();
    calls_ = 0;
  }

  static typename TApi::Status planned_status(ApiCall call) {
    const std::scoped_lock lock{mutex_};
    if (!fault_ || fault_->call.value_or(call) == call) ++calls_;
    if (!fault_ || calls_ < fault_->nth || (failed_ && !fault_->sticky)) return TApi::success;
    if (!failed_) failed_ = call;
    return fault_->status;
  }

  template <ApiCall Call, class Proceed, class... Arguments>
  static typename TApi::Status intercept(Proceed proceed, [[maybe_unused]] const Arguments&... arguments) {
    const auto status = planned_status(Call);
    if (status == TApi::success) return proceed();
    if constexpr (Call == ApiCall::capture_end) abandon_capture(arguments...);
    return status;
  }

  /// The vendors' runtimes end a capture even when they fail to make its graph.
  static void abandon_capture(typename TApi::NativeGraph* /*graph*/, typename TApi::NativeStream stream) {
    if (TApi::capture_end(nullptr, stream) != TApi::success) TApi::clear_last_error();
  }

  static inline std::mutex mutex_;
  static inline std::optional<Fault> fault_;
  static inline std::optional<ApiCall> failed_;
  static inline Index calls_ = 0;
};

}  // namespace suri

#include <suri/base/restore_macros.inc>
