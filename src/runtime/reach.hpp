// Which memory a stream's work can reach.
#pragma once

#include <optional>

#include "base/message.hpp"
#include "runtime/runtime.hpp"

namespace suri::detail {

/// Whether the pool's memory lies on a GPU of another backend, where neither the host nor `runtime` reaches
/// it.
inline bool is_other_gpus(const Pool& pool, const Runtime& runtime) noexcept {
  return pool.kind == MemoryKind::device && pool.runtime.api.traits.is_gpu &&
         !is_same_backend(pool.runtime, runtime);
}

/// Why a kernel on the stream cannot use memory of that pool or, if it is null, at that location.
std::optional<Message> find_obstacle(MemoryLocation location, const Pool* pool, const StreamHandle& stream);

}  // namespace suri::detail
