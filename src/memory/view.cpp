#include <suri/memory/view.hpp>

#include "runtime/untyped_view.hpp"

namespace suri::detail {

static_assert(sizeof(View<char, 3>) == sizeof(ViewHeader) + sizeof(void*) + 6 * sizeof(Index));

void fail_subview(const Index* offsets, const Index* extents, const Index* whole, int rank) {
  fail(ErrorKind::invalid_argument, "a sub-view of %s at %s is not within %s",
       shape_text(extents, rank).c_str(), shape_text(offsets, rank).c_str(), shape_text(whole, rank).c_str());
}

void fail_slice(const ViewHeader& view, int axis, Index index) {
  fail(ErrorKind::invalid_argument, "a view of %s has no slice %ld along axis %d",
       shape_text(box_of(view)).c_str(), index, axis);
}

void fail_steps(const Index* steps, int rank) {
  fail(ErrorKind::invalid_argument, "the steps %s include 0", shape_text(steps, rank).c_str());
}

void fail_permutation(const Index* axes, int rank) {
  fail(ErrorKind::invalid_argument, "the axes %s are no permutation of 0 to %d",
       shape_text(axes, rank).c_str(), rank - 1);
}

void fail_layout(const ViewHeader& view, bool first_is_fastest) {
  fail(ErrorKind::invalid_argument, "the strides %s of a view of %s are not %s; a Strided view takes any",
       shape_text(shape_of(view) + view.rank, view.rank).c_str(), shape_text(box_of(view)).c_str(),
       first_is_fastest ? "column-major, where the first is 1 and columns do not overlap"
                        : "row-major, where the last is 1 and rows do not overlap");
}

void fail_reshape(const ViewHeader& view, const Index* extents, int rank, bool needs_strided) {
  const Box box = box_of(view);
  const char* cause = checked_size(extents, rank) != box.size() ? "the sizes differ"
                      : needs_strided                           ? "that needs a copy, or a Strided view"
                                                                : "that needs a copy";
  fail(ErrorKind::invalid_argument, "cannot reshape a view of %s with the strides %s to %s: %s",
       shape_text(box).c_str(), shape_text(shape_of(view) + view.rank, view.rank).c_str(),
       shape_text(extents, rank).c_str(), cause);
}

void fail_index(const Index* at, const Index* extents, int rank) {
  // Not by `fail`, which would name the wait of a thread that helps to run the kernel.
  const std::string index = shape_text(at, rank);
  throw Error{
      ErrorKind::hazard,
      ("hazard: the index " + index + " is out of bounds in a view of " + shape_text(extents, rank)).c_str()};
}

void require_valid_view(const ViewHeader& view, std::size_t alignment, bool first_is_fastest) {
  const int rank = view.rank;
  const Index* extents = shape_of(view);
  const Index* strides = extents + rank;
  if (checked_size(extents, rank, view.element_bytes) == 0) return;
  const std::byte* data = data_of(view);
  if (data == nullptr)
    fail(ErrorKind::invalid_argument, "a view of %s has a null pointer", shape_text(extents, rank).c_str());
  if (reinterpret_cast<std::uintptr_t>(data) % alignment != 0) {
    fail(ErrorKind::invalid_argument, "a view's pointer %p is not aligned to %zu bytes",
         static_cast<const void*>(data), alignment);
  }
  // Each offset in bytes must fit, also one step past the end of every dimension.
  Index span = 0;
  for (int d = 0; d < rank; ++d) {
    Index length = 0;
    if (extents[d] == 1) continue;
    if (__builtin_mul_overflow(strides[d], extents[d] * view.element_bytes, &length) ||
        (length < 0 ? __builtin_sub_overflow(span, length, &span)
                    : __builtin_add_overflow(span, length, &span))) {
      fail(ErrorKind::invalid_argument, "the strides %s of a view of %s overflow a 64-bit size",
           shape_text(strides, rank).c_str(), shape_text(extents, rank).c_str());
    }
  }
  if (view.is_strided == 0 && !strides_nest(extents, strides, rank, first_is_fastest))
    fail_layout(view, first_is_fastest);
}

}  // namespace suri::detail
