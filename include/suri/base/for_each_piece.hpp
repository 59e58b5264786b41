// Cuts a copy into pieces of a bounded size.
#pragma once

#include <initializer_list>
#include <suri/base/box.hpp>
#include <suri/base/min_max.hpp>

namespace suri::detail {

/// Calls `visit(piece)` for parts of the copy of at most `most` bytes. It cuts the dimensions from `d` on,
/// the first of them first, and an element only if that is longer than `most`: then at multiples of `most`.
template <class F>
void for_each_piece(const BoxCopy& copy, Index most, const F& visit,
                    int d = 0) {  // NOLINT(misc-no-recursion)
  const Index bytes = copy.to.bytes();
  if (bytes <= most) return visit(copy);
  const bool cuts_element = d == copy.to.rank;
  const Index extent = cuts_element ? bytes : copy.to.extents[d];
  const Index step = suri::max<Index>(1, most / (bytes / extent));
  for (Index first = 0; first < extent; first += step) {
    BoxCopy piece = copy;
    for (Box* box : {&piece.from, &piece.to}) {
      box->data += cuts_element ? first : first * box->strides[d];
      (cuts_element ? box->element_bytes : box->extents[d]) = suri::min(step, extent - first);
    }
    detail::for_each_piece(piece, most, visit, d + 1);
  }
}

}  // namespace suri::detail
