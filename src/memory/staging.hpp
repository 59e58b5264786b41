// Copies to and from ordinary memory, which go through pinned memory in pieces.
#pragma once

#include <suri/detail/operation.hpp>

namespace suri::detail {

/// Enqueues a copy between memory that the runtime can work on by itself.
void enqueue_copy(const StreamHandle& stream, const BoxCopy& copy);

/// Returns once the source has been read.
void stage_upload(Operation& operation, const BoxCopy& copy);

/// Returns once the destination has been written.
void stage_download(Operation& operation, const BoxCopy& copy);

}  // namespace suri::detail
