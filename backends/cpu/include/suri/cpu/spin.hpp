#pragma once

#include <suri/base/config.hpp>

namespace suri::cpu {

/// For a loop's body: waits until an item that is already running stores `value`. Throws if the
/// backend fails meanwhile.
void spin_until(Index& counter, Index value);

}  // namespace suri::cpu
