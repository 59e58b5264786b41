#include <array>
#include <atomic>

#include "backends/cpu/fault.hpp"
#include "base/message.hpp"
#include "base/process.hpp"

namespace suri {
namespace {

struct StatusInfo {
  const char* name;
  const char* description;
  ErrorKind kind;
};

// In the order of cpu::Status.
constexpr std::array<StatusInfo, 12> statuses{{
    {"success", "no error", ErrorKind::invalid_state},
    {"not_ready", "the work is not done yet", ErrorKind::invalid_state},
    {"invalid_value", "an argument is not valid", ErrorKind::invalid_argument},
    {"invalid_device", "there is no such device", ErrorKind::invalid_argument},
    {"invalid_handle", "the stream or event cannot be used for this", ErrorKind::invalid_argument},
    {"out_of_memory", "out of memory", ErrorKind::out_of_memory},
    {"not_permitted", "not permitted in a host function or a kernel", ErrorKind::invalid_state},
    {"illegal_in_capture", "not permitted while the stream is capturing", ErrorKind::invalid_state},
    {"capture_invalidated", "an earlier error has invalidated the capture", ErrorKind::invalid_state},
    {"capture_unjoined", "a stream that forked from the capture was not joined back",
     ErrorKind::invalid_state},
    {"forked", "the process was forked after the backend had started", ErrorKind::invalid_state},
    {"kernel_fault", "a kernel failed", ErrorKind::device_fault},
}};
static_assert(statuses.size() == static_cast<std::size_t>(cpu::Status::kernel_fault) + 1);

std::atomic<bool> is_fault_claimed{false};
std::atomic<bool> has_fault{false};
constinit detail::Message fault_text;
ErrorKind fault_kind = ErrorKind::device_fault;

StatusInfo info_of(cpu::Status status) noexcept {
  const auto index = static_cast<std::size_t>(status);
  if (index >= statuses.size())
    return {"unknown", "not a status of this backend", ErrorKind::invalid_argument};
  if (status == cpu::Status::kernel_fault && has_fault)
    return {statuses[index].name, fault_text.c_str(), fault_kind};
  return statuses[index];
}

}  // namespace

void cpu::fault_with_current_exception() noexcept {
  if (is_fault_claimed.exchange(true)) return;
  try {
    throw;
  } catch (const std::exception& failure) {
    const auto* error = dynamic_cast<const Error*>(&failure);
    if (error != nullptr && error->kind() == ErrorKind::hazard) fault_kind = ErrorKind::hazard;
    fault_text.append("a kernel failed: %s", failure.what());
  } catch (...) {
    fault_text.append("a kernel threw");
  }
  has_fault = true;
}

cpu::Status cpu::health() noexcept {
  if (detail::is_forked_child.load(std::memory_order_relaxed)) return Status::forked;
  return has_fault.load(std::memory_order_acquire) ? Status::kernel_fault : Status::success;
}

const char* CpuApi::error_name(Status status) noexcept { return info_of(status).name; }
const char* CpuApi::error_description(Status status) noexcept { return info_of(status).description; }
ErrorKind CpuApi::error_kind(Status status) noexcept { return info_of(status).kind; }

}  // namespace suri
