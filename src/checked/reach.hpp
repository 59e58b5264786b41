// Who may touch which memory, beyond what is checked in every mode.
#pragma once

#include <suri/memory/view.hpp>

namespace suri::detail::checked {

/// Where a view of a raw pointer lies, for a kernel on the stream.
MemoryLocation locate(const ViewHeader& view, const StreamHandle& stream);

}  // namespace suri::detail::checked
