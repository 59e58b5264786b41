// CpuApi's memory. All kinds are the host's, but the backend remembers which was asked for.
#include <sys/mman.h>
#include <unistd.h>

#include <map>
#include <mutex>

#include "backends/cpu/handles.hpp"

namespace suri {
namespace {

struct Mapping {
  std::size_t bytes;
  MemoryLocation location;
};

struct Mappings {
  std::mutex mutex;
  std::map<std::uintptr_t, Mapping> by_address;
};

Mappings& mappings() {
  static Mappings& never_destroyed = *new Mappings;
  return never_destroyed;
}

}  // namespace

using cpu::Status;

Status CpuApi::memory_info(MemoryInfo* info) {
  const auto bytes_in = [](int pages) {
    return static_cast<std::size_t>(sysconf(pages) * sysconf(_SC_PAGESIZE));
  };
  *info = {.free_bytes = bytes_in(_SC_AVPHYS_PAGES), .total_bytes = bytes_in(_SC_PHYS_PAGES)};
  return success;
}

Status CpuApi::allocate(void** pointer, std::size_t bytes, MemoryKind kind) {
  if (const Status status = cpu::callable(); status != success) return status;
  MemoryInfo memory{};
  MemoryLocation location{kind, 0};
  memory_info(&memory);
  get_device(&location.device);
  if (bytes == 0) return Status::invalid_value;
  // The kernel would promise more than it has, and kill the process later.
  if (bytes > memory.total_bytes) return Status::out_of_memory;
  void* mapped = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return Status::out_of_memory;
  madvise(mapped, bytes, MADV_HUGEPAGE);
  const std::scoped_lock lock{mappings().mutex};
  mappings().by_address[reinterpret_cast<std::uintptr_t>(mapped)] = {bytes, location};
  *pointer = mapped;
  return success;
}

Status CpuApi::deallocate(void* pointer, MemoryKind /*kind*/) {
  if (const Status status = cpu::callable(); status != success) return status;
  const std::scoped_lock lock{mappings().mutex};
  const auto mapping = mappings().by_address.extract(reinterpret_cast<std::uintptr_t>(pointer));
  if (!mapping) return Status::invalid_value;
  munmap(pointer, mapping.mapped().bytes);
  return success;
}

Status CpuApi::locate(MemoryLocation* location, const void* pointer) {
  if (const Status status = cpu::callable(); status != success) return status;
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  const std::scoped_lock lock{mappings().mutex};
  *location = {MemoryKind::ordinary, 0};
  const auto after = mappings().by_address.upper_bound(address);
  if (after == mappings().by_address.begin()) return success;
  const auto& [start, mapping] = *std::prev(after);
  if (address - start < mapping.bytes) *location = mapping.location;
  return success;
}

}  // namespace suri
