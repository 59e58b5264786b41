// Who may touch which memory, beyond what is checked in every mode.
#pragma once

#include <suri/detail/operation.hpp>

namespace suri::detail::checked {

/// Where a view of a raw pointer lies, for a kernel on the stream.
MemoryLocation locate(const ViewHeader& view, const StreamHandle& stream);

/// Throws if the callable points into the calling thread's stack.
void require_no_locals(const KernelPart& callable);

}  // namespace suri::detail::checked
