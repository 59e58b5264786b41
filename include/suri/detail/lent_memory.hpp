// Memory that another library lends to suri, or suri to it. This part needs no DLPack header.
#pragma once

#include <suri/detail/handles.hpp>
#include <suri/detail/view_header.hpp>

namespace suri::detail {

class BorrowedStream;

/// Gives memory back to the library that lent it.
struct ForeignDeleter {
  void (*function)(void*);
  void* argument;
};

/// Returns the header of a view that owns what `view` shows, whose kind must be known. It takes over the
/// deleter unless it throws.
ViewHeader import_memory(const StreamHandle& stream, const ViewHeader& view, ForeignDeleter deleter);
void drop_import(Allocation* record) noexcept;
void drain_imports();

/// Throws unless the view is of a live buffer or import that the stream's kernels can use.
void require_exportable(const StreamHandle& stream, const ViewHeader& view);
/// Throws if a wait for `stream` would draw `consumer` into a capture.
void require_no_new_capture(const StreamHandle& stream, const StreamHandle& consumer);

/// Keeps a view's memory from reuse while it lives, and then until the consumer's work so far is done.
class ExportedMemory {
 public:
  /// An empty `consumer` stands for any stream of the device on a GPU, and for no stream on the CPU.
  ExportedMemory(const StreamHandle& stream, const ViewHeader& view, const StreamHandle& consumer);
  ExportedMemory(const ExportedMemory&) = delete;
  ExportedMemory& operator=(const ExportedMemory&) = delete;
  /// Any thread may call it at any time: it makes no native call.
  ~ExportedMemory();

 private:
  Allocation* allocation_;
  /// At most one of these is set.
  StreamState* owned_consumer_ = nullptr;
  BorrowedStream* borrowed_consumer_ = nullptr;
};

}  // namespace suri::detail
