#include <suri/memory/view.hpp>

#include "runtime/untyped_view.hpp"

namespace suri::detail {

static_assert(sizeof(View<char, 3>) == sizeof(ViewHeader) + sizeof(void*) + 6 * sizeof(Index));

void fail_subview(const Index* offsets, const Index* extents, const Index* whole, int rank) {
  fail(ErrorKind::invalid_argument, "a sub-view of %s at %s is not within %s",
       shape_text(extents, rank).c_str(), shape_text(offsets, rank).c_str(), shape_text(whole, rank).c_str());
}

void fail_index(const Index* at, const Index* extents, int rank) {
  // Not by `fail`, which would name the wait of a thread that helps to run the kernel.
  const std::string index = shape_text(at, rank);
  throw Error{
      ErrorKind::hazard,
      ("hazard: the index " + index + " is out of bounds in a view of " + shape_text(extents, rank)).c_str()};
}

void require_valid_view(const ViewHeader& view, std::size_t alignment) {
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
  bool nests = strides[rank - 1] == 1;
  for (int d = rank - 1; d > 0 && nests; --d) nests = strides[d - 1] / extents[d] >= strides[d];
  if (!nests) {
    fail(ErrorKind::invalid_argument,
         "the strides %s do not fit the extents %s: the last must be 1, and rows must not overlap",
         shape_text(strides, rank).c_str(), shape_text(extents, rank).c_str());
  }
  const std::array span{extents[0], strides[0]};
  checked_size(span.data(), 2, view.element_bytes);
}

}  // namespace suri::detail
