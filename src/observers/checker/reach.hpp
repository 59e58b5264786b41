// Who may use which memory, beyond what is checked in every mode.
#pragma once

#include <suri/detail/operation.hpp>

namespace suri::detail::checked {

/// Throws if a kernel on the stream cannot use the view, whose buffer must be alive. It asks the runtime
/// about a raw pointer.
void require_reachable_view(const ViewHeader& view, const StreamHandle& stream);

/// In a SURI_CHECKED build, marks a view inside a kernel's argument if the kernel must not use it, so that
/// only a use is reported. Says whether it did.
bool disable_if_unusable(const ViewHeader& view, const KernelPart& part, const StreamHandle& stream);

/// Throws if a kernel's callable or argument holds a pointer to ordinary memory.
void require_reachable_pointers(const KernelPart& part, const StreamHandle& stream);

}  // namespace suri::detail::checked
