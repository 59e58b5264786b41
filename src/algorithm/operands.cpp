#include <suri/algorithm/detail/operands.hpp>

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
  bool is_in_place = from.data == to.data && from.element_bytes == to.element_bytes;
  for (int d = 0; d < to.rank; ++d)
    is_in_place = is_in_place && (to.extents[d] == 1 || from.strides[d] == to.strides[d]);
  if ((may_be_in_place && is_in_place) || !overlap(from, to)) return;
  fail(ErrorKind::invalid_argument, "%ld elements at %p and %ld at %p overlap%s", from.size(),
       static_cast<void*>(from.data), to.size(), static_cast<void*>(to.data),
       may_be_in_place ? " in part, or in another order" : "");
}

bool are_dense_alike(std::initializer_list<const ViewHeader*> views) {
  const auto in_elements = [](const ViewHeader& view) {
    Box box = box_of(view);
    box.element_bytes = 1;
    std::copy_n(shape_of(view) + box.rank, box.rank, &box.strides[0]);
    return box;
  };
  const Box first = in_elements(**views.begin());
  return first.lowest() == first.data && std::ranges::all_of(views, [&](const ViewHeader* view) {
           return simplified(in_elements(*view), first).to.element_bytes == first.size();
         });
}

}  // namespace suri::detail
