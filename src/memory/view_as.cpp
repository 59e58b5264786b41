#include <suri/memory/view_as.hpp>

#include "runtime/untyped_view.hpp"

namespace suri::detail {

void fail_view_as_gaps(const ViewHeader& source) {
  fail(ErrorKind::invalid_argument,
       "cannot take the bytes of a view of %s with the strides %s: it has gaps, or its elements are out of "
       "order",
       shape_text(box_of(source)).c_str(), shape_text(shape_of(source) + source.rank, source.rank).c_str());
}

void fail_view_as_bounds(Index source_bytes, Index byte_offset, const Index* extents, int rank,
                         std::size_t element_bytes) {
  checked_size(extents, rank, element_bytes);
  fail(ErrorKind::invalid_argument, "%s elements of %zu bytes at the offset %ld are not within the %ld bytes",
       shape_text(extents, rank).c_str(), element_bytes, byte_offset, source_bytes);
}

void fail_view_as_alignment(const void* source, Index byte_offset, std::size_t alignment) {
  fail(ErrorKind::invalid_argument,
       "a typed view is misaligned: the offset %ld from %p is not aligned to %zu bytes", byte_offset, source,
       alignment);
}

void fail_view_as_remainder(Index source_bytes, std::size_t element_bytes) {
  fail(ErrorKind::invalid_argument, "%ld bytes are not a whole number of elements of %zu bytes", source_bytes,
       element_bytes);
}

}  // namespace suri::detail
