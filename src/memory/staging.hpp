// Copies to and from ordinary memory, which go through pinned memory in pieces.
#pragma once

#include <suri/detail/operation.hpp>

namespace suri::detail {

/// Returns once the source has been read.
void stage_upload(Operation& operation, const BoxCopy& copy, bool to_is_remote);

/// Returns once the destination has been written.
void stage_download(Operation& operation, const BoxCopy& copy, bool from_is_remote);

}  // namespace suri::detail
