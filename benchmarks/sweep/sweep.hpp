// Times one call over sizes from 1 to 10^9, to find slow corners and cliffs. The tests check its results.
#pragma once

#include "sweep/operands.hpp"

namespace bench::sweep {

using Call = void (*)(const Operands&);

/// Adds the comparisons "sweep/name/SIZE", with a dense copy of as many elements, and "sweep/name/cliff".
void add(const std::string& name, Call call, Index most = 1'000'000'000);

}  // namespace bench::sweep
