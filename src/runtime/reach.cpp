#include "runtime/reach.hpp"

namespace suri::detail {

std::optional<Message> find_obstacle(MemoryLocation location, const Pool* pool, const StreamHandle& stream) {
  Runtime& runtime = *stream.runtime;
  const MemberTable& traits = runtime.api.traits;
  if (pool != nullptr) {
    location = {pool->kind, pool->device};
    if (!is_same_backend(pool->runtime, runtime) && (traits.is_gpu || pool->kind == MemoryKind::device))
      return Message{}.append("a %s kernel cannot use a %s buffer", traits.name,
                              pool->runtime.api.traits.name);
  }
  if (location.kind == MemoryKind::ordinary)
    return Message{}.append("a kernel cannot use ordinary memory; copy it to a Buffer or HostBuffer");
  if (location.kind == MemoryKind::device && !runtime.can_reach(stream.device, location.device)) {
    return Message{}.append("%s device %d cannot reach the memory of device %d", traits.name, stream.device,
                            location.device);
  }
  return std::nullopt;
}

}  // namespace suri::detail
