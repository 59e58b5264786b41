// Atomic operations in device code. Each vendor defines Atomics<Scope> with fence, load, store,
// compare_exchange (which returns the value found) and update<Update>. They take `unsigned` or
// `unsigned long long`, the signed types too for min and max, and floats too for add. All but update take
// `unsigned short`. An order may be a run-time value.
//
// Each also defines is_warp_converged(), true where all lanes of a warp happen to run together and so can
// combine their updates.
#pragma once

#include <suri/base/memory_order.hpp>

#if SURI_DEVICE_COMPILER && defined(__HIP__)
#include <suri/hip/atomics.hpp>
#elif SURI_DEVICE_COMPILER
#include <suri/cuda/atomics.hpp>
#endif

#if SURI_DEVICE_COMPILER

namespace suri::gpu::inline SURI_BACKEND_NAMESPACE {

/// Whether the hardware's atomic add is exact for this addend. It flushes subnormal floats to zero, which
/// changes a sum only if the addend is tiny too.
template <class T>
SURI_DEVICE bool can_add_atomically(T value) {
  return sizeof(T) == 8 || !(value < T(0x1p-100) && value > T(-0x1p-100));
}

}  // namespace suri::gpu::inline SURI_BACKEND_NAMESPACE

#endif
