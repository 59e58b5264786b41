#include <suri/algorithm/detail/source.hpp>

#include "runtime/untyped_view.hpp"

namespace suri::detail {

void require_same_shape(const ViewHeader& a, const ViewHeader& b) {
  const Box first = box_of(a);
  const Box second = box_of(b);
  if (first.rank != second.rank || first.extents != second.extents) {
    fail(ErrorKind::invalid_argument, "the shapes %s and %s differ", shape_text(first).c_str(),
         shape_text(second).c_str());
  }
}

void require_apart(const ViewHeader& input, const ViewHeader& output, bool may_be_in_place) {
  const Box from = box_of(input);
  const Box to = box_of(output);
  const bool is_in_place =
      from.data == to.data && from.element_bytes == to.element_bytes && from.strides == to.strides;
  if ((may_be_in_place && is_in_place) || !overlap(from, to)) return;
  fail(ErrorKind::invalid_argument, "%ld elements at %p and %ld at %p overlap%s", from.size(),
       static_cast<void*>(from.data), to.size(), static_cast<void*>(to.data),
       may_be_in_place ? " in part" : "");
}

}  // namespace suri::detail
