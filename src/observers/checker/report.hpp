// The words of each hazard.
#pragma once

#include "observers/checker/history.hpp"

namespace suri::detail::checked {

Error unordered_accesses(const CheckedBuffer& buffer, const Access& first, const Access& second);
Error host_access_too_early(const CheckedBuffer& buffer, const Access& pending, const Access& host);
Error host_access_to_device(const CheckedBuffer& buffer, const Access& host);
/// `buffer` is null if it was dropped too long ago.
[[noreturn]] void fail_dead_view(const BufferFacts* buffer);
Error alive_at_exit(const std::vector<const CheckedBuffer*>& buffers);

}  // namespace suri::detail::checked
