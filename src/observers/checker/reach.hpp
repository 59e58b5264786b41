// Who may touch which memory, beyond what is checked in every mode.
#pragma once

#include <suri/detail/operation.hpp>

namespace suri::detail::checked {

/// Where a view of a raw pointer lies, for a kernel on the stream.
MemoryLocation locate(const ViewHeader& view, const StreamHandle& stream);

/// Throws if a kernel's callable or argument holds a pointer to ordinary memory.
void require_reachable_pointers(const KernelPart& part, const StreamHandle& stream);

}  // namespace suri::detail::checked
