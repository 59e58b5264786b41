#include "checked/reach.hpp"

#include <pthread.h>

#include "backends/cpu/crew.hpp"
#include "checked/checker.hpp"
#include "core/runtime.hpp"

namespace suri::detail {

__thread bool is_host_code = false;

MemoryLocation checked::locate(const ViewHeader& view, const StreamHandle& stream) {
  const Region region{view};
  // The user's word is taken for memory that the runtime did not allocate.
  if (view.kind != MemoryKind::unknown || region.size() == 0) return {view.kind, stream.device};
  return stream.runtime->driver.locate(region.data);
}

void checked::require_no_locals(const KernelPart& callable) {
  thread_local const auto stack = [] {
    void* lowest = nullptr;
    std::size_t bytes = 0;
    if (pthread_attr_t attributes; pthread_getattr_np(pthread_self(), &attributes) == 0) {
      pthread_attr_getstack(&attributes, &lowest, &bytes);
      pthread_attr_destroy(&attributes);
    }
    return std::pair{reinterpret_cast<std::uintptr_t>(lowest),
                     reinterpret_cast<std::uintptr_t>(lowest) + bytes};
  }();
  const auto frame = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  if (frame >= stack.first && holds_address_in(callable.object, callable.bytes, frame, stack.second)) {
    fail(ErrorKind::hazard,
         "hazard: a kernel refers to a local variable, but runs later and on a GPU cannot reach it\n"
         "  mend:   capture by value, with [=], and pass buffers as arguments");
  }
}

void fail_unusable_view(ViewHeader view) {
  if (view.is_dead != 0) Checker::instance().fail_dead_view(view);
  fail(ErrorKind::hazard,
       "hazard: a kernel uses a view of ordinary memory, or of memory that its device cannot reach");
}

void check_host_access(ViewHeader view, const void* first, Index count) {
  if (cpu::is_in_kernel()) {
    is_host_code = false;
    return;
  }
  if (count == 0 || is_forked_child) return;
  Checker& checker = Checker::instance();
  if (!is_alive(view)) {
    // A host function may use what was dropped after it had been enqueued.
    const Runtime& runtime = view.allocation->pool->runtime;
    if (runtime.checker == nullptr || running_host_task(runtime) != nullptr) return;
    checker.fail_dead_view(view);
  }
  checker.check_host({first, view.element_bytes, &count, 1}, view.writes);
}

}  // namespace suri::detail
