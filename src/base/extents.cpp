#include <algorithm>
#include <span>
#include <suri/base/bounds.hpp>
#include <suri/base/box.hpp>
#include <suri/base/error.hpp>

#include "base/shape_text.hpp"

namespace suri::detail {

std::string shape_text(const Index* extents, int rank) {
  std::string text = "{";
  for (int d = 0; d < rank; ++d) text.append(d > 0 ? ", " : "").append(std::to_string(extents[d]));
  return text + "}";
}

Index checked_size(const Index* extents, int rank, std::size_t element_bytes) {
  auto size = static_cast<Index>(element_bytes);
  bool overflows = false;
  bool is_empty = false;
  for (const Index extent : std::span{extents, static_cast<std::size_t>(rank)}) {
    if (extent < 0) {
      fail(ErrorKind::invalid_argument, "the extents %s are negative, or past 2^63",
           shape_text(extents, rank).c_str());
    }
    is_empty = is_empty || extent == 0;
    overflows = __builtin_mul_overflow(size, extent, &size) || overflows;
  }
  if (overflows && !is_empty) {
    fail(ErrorKind::invalid_argument, "the extents %s, at %zu bytes an element, overflow a 64-bit size",
         shape_text(extents, rank).c_str(), element_bytes);
  }
  return is_empty ? 0 : size;
}

Index checked_size(const Index* first, const Index* end, int rank) {
  Box::Indices extents;
  for (int d = 0; d < rank; ++d) {
    const bool is_reversed = end[d] < first[d];
    if (is_reversed || __builtin_sub_overflow(end[d], first[d], &extents[d])) {
      fail(ErrorKind::invalid_argument, "the bounds from %s to %s %s in dimension %d",
           shape_text(first, rank).c_str(), shape_text(end, rank).c_str(),
           is_reversed ? "are reversed" : "overflow a 64-bit size", d);
    }
  }
  return checked_size(&extents[0], rank);
}

void require_valid_halo(const Index* halo, int rank) {
  if (std::any_of(halo, halo + rank, [](Index width) { return width < 0; }))
    fail(ErrorKind::invalid_argument, "the halo %s is negative", shape_text(halo, rank).c_str());
}

}  // namespace suri::detail
