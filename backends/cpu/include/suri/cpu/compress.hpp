// Packs the marked elements of an array with the processor's own instruction.
#pragma once

#include <suri/base/config.hpp>

namespace suri::cpu {

/// Copies the first `count` elements whose bit in `marks` is `mark`, and reads no other. Returns false,
/// having done nothing, unless the machine has an instruction for elements of that size.
bool try_compress(const void* from, std::size_t element_bytes, const std::uint64_t* marks, bool mark,
                  Index count, void* to);

}  // namespace suri::cpu
