#include "observers/checker/reach.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backends/cpu/scheduler.hpp"
#include "observers/checker/checker.hpp"
#include "observers/checker/type_map.hpp"
#include "runtime/pools/address_index.hpp"
#include "runtime/reach.hpp"

namespace suri::detail {
namespace {

void require_not_local(std::uintptr_t address) {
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
  if (frame >= stack.first && address >= frame && address <= stack.second) {
    fail(ErrorKind::hazard,
         "hazard: a kernel refers to a local variable, but runs later and on a GPU cannot reach it\n"
         "  mend:   capture by value, with [=] or [*this], and pass buffers as arguments");
  }
}

// NOLINTBEGIN(performance-no-int-to-ptr)
bool is_mapped(std::uintptr_t address) noexcept {
  const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  unsigned char is_resident = 0;
  return mincore(reinterpret_cast<void*>(address - address % page), 1, &is_resident) == 0;
}

bool is_ordinary(std::uintptr_t address, const StreamHandle& stream) {
  // It may be a buffer of another backend.
  const auto* pointer = reinterpret_cast<const void*>(address);
  return AddressIndex::pool_at(pointer) == nullptr && !Imports::contain(address) &&
         stream.runtime->api.locate(pointer).kind == MemoryKind::ordinary;
}
// NOLINTEND(performance-no-int-to-ptr)

void require_not_ordinary(std::uintptr_t address, const StreamHandle& stream) {
  // A pointer may be just past the end.
  if (address == 0 || !is_ordinary(address, stream) || !is_ordinary(address - 1, stream) ||
      !is_mapped(address))
    return;
  fail(ErrorKind::hazard,
       "hazard: a kernel holds `this` or another pointer to ordinary host memory (%#zx), which a GPU cannot "
       "reach\n  mend:   capture [*this] or copies of the members, and keep data in buffers",
       address);
}

std::uintptr_t word_at(const std::byte* at) noexcept {
  std::uintptr_t word = 0;
  std::memcpy(&word, at, sizeof word);
  return word;
}

/// For a class that has pointers, though it is not known where.
void check_words(const std::byte* object, const TypeLayout& layout, const StreamHandle& stream) {
  std::vector<std::byte> storage(layout.bytes + layout.alignment);
  std::byte* copy = storage.data() + -reinterpret_cast<std::uintptr_t>(storage.data()) % layout.alignment;
  std::memcpy(copy, object, layout.bytes);
  if (layout.clear_padding != nullptr) layout.clear_padding(copy);
  for (std::size_t at = 0; at + sizeof(void*) <= layout.bytes; at += sizeof(void*)) {
    if (const ViewHeader* view = view_at(copy, layout.bytes, at)) {
      at += view_bytes(*view) - sizeof(void*);
      continue;
    }
    const std::uintptr_t word = word_at(copy + at);
    // A bool or a char, with the rest of an old pointer in the padding after it.
    const bool may_be_stale = layout.clear_padding == nullptr && (word % 4 != 0 || word % 256 == 0);
    if (!may_be_address(word)) continue;
    require_not_local(word);
    if (layout.kind != ValueKind::wrapped_lambda && !may_be_stale) require_not_ordinary(word, stream);
  }
}

const Pool* pool_of(const ViewHeader& view) noexcept {
  return view.allocation != nullptr ? view.allocation->pool : nullptr;
}

MemoryLocation location_of(const ViewHeader& view, const StreamHandle& stream) {
  // The user's word is taken for memory that the runtime did not allocate.
  if (view.kind != MemoryKind::unknown || box_of(view).size() == 0) return {view.kind, stream.device};
  return stream.runtime->api.locate(data_of(view));
}

}  // namespace

__thread bool is_host_code = false;

void checked::require_reachable_view(const ViewHeader& view, const StreamHandle& stream) {
  if (const auto obstacle = find_obstacle(location_of(view, stream), pool_of(view), stream))
    fail(ErrorKind::hazard, "%s", obstacle->c_str());
}

bool checked::disable_if_unusable([[maybe_unused]] const ViewHeader& view,
                                  [[maybe_unused]] const KernelPart& part,
                                  [[maybe_unused]] const StreamHandle& stream) {
#if defined(SURI_CHECKED)
  if (part.is_launched) {
    auto& launched = const_cast<ViewHeader&>(view);
    launched.is_dead = !is_alive(view);
    launched.is_unreachable =
        !launched.is_dead && find_obstacle(location_of(view, stream), pool_of(view), stream);
    return launched.is_dead || launched.is_unreachable;
  }
#endif
  return false;
}

void checked::require_reachable_pointers(const KernelPart& part, const StreamHandle& stream) {
  const TypeMap& type = TypeMap::of(*part.layout);
  const auto* object = static_cast<const std::byte*>(part.object);
  for (std::size_t at = 0; at < part.bytes;) {
    const auto [offset, layout] = type.leaf_at(at, part.bytes);
    if (layout->kind == ValueKind::pointer) {
      require_not_local(word_at(object + offset));
      require_not_ordinary(word_at(object + offset), stream);
    } else if (layout->kind == ValueKind::with_pointers || layout->kind == ValueKind::wrapped_lambda) {
      check_words(object + offset, *layout, stream);
    }
    at = offset + layout->bytes;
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
  if (count == 0 || is_forked_child || Observers::Unreported::applies()) return;
  Checker& checker = Checker::instance();
  if (!is_alive(view)) {
    // A host function may use what was dropped after it had been enqueued.
    const Runtime& runtime = view.allocation->pool->runtime;
    if (!runtime.api.traits.checks_order || running_host_task(runtime) != nullptr) return;
    checker.fail_dead_view(view);
  }
  checker.check_host(Box::dense(first, view.element_bytes, &count, 1), view.writes);
}

}  // namespace suri::detail
