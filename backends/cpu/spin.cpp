#include <suri/cpu/spin.hpp>

#include "backends/cpu/fault.hpp"
#include "base/spin_lock.hpp"

namespace suri::cpu {

void spin_until(Index& counter, Index value) {
  for (detail::Backoff backoff; std::atomic_ref{counter}.load(std::memory_order_acquire) != value;
       backoff.pause()) {
    if (health() != Status::success)
      detail::fail(ErrorKind::device_fault, "the item that was waited for has failed");
  }
}

}  // namespace suri::cpu
