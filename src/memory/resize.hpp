// The steps that the resizing of buffers and of columns share.
#pragma once

#include <algorithm>
#include <suri/memory/copy.hpp>
#include <utility>

namespace suri::detail {

/// One call that may give an owner other memory. What it allocates is dropped again unless it commits.
class Resizing {
 public:
  /// `old` is the owner's view.
  Resizing(const StreamHandle& stream, const ViewHeader& old, MemoryKind kind, Index capacity,
           const char* name, Site site);
  Resizing(const Resizing&) = delete;
  Resizing& operator=(const Resizing&) = delete;
  ~Resizing();

  /// Call before allocating, if there are values to keep.
  void refuse_in_capture() const;
  void allocate(const MemoryRequest& request, Index capacity);

  /// Calls `allocate_for(capacity)` for at least `needed`, with room to spare unless memory is short.
  template <class F>
  void grow_to(Index needed, const F& allocate_for) {
    const Index old = storage_.capacity;
    if (const Index ample = needed <= old ? old : old + old / 2; ample > needed) {
      try {
        return allocate_for(ample);
      } catch (const OutOfMemory&) {  // NOLINT(bugprone-empty-catch)
      }
    }
    allocate_for(needed);
  }

  /// The old memory, until `allocate` has been called.
  [[nodiscard]] const Memory& memory() const noexcept { return storage_.memory; }
  /// Drops the old memory if there is new.
  Storage commit() noexcept;

  const CurrentCall call;

 private:
  Allocation* old_;
  Storage storage_;
};

/// A view of a box that lies in the buffer which the header names.
ViewCopy view_of_part(const ViewHeader& owner, const Box& box, bool writes) noexcept;

/// Copy and fill boxes that lie in the buffers which the headers name.
void copy_part(const CurrentCall& call, const ViewHeader& from, const Box& source, const ViewHeader& to,
               const Box& target);
void fill_part(const CurrentCall& call, const ViewHeader& to, const Box& target, const void* value);

}  // namespace suri::detail
