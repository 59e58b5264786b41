#pragma once

#include <suri/kernel/detail/widest_vectors.hpp>

namespace bench {

/// An OpenMP region for a baseline, compiled for each vector width as suri's kernels are.
template <class Body>
void parallel_region(const Body& body,
                     suri::detail::InstructionSet most = suri::detail::InstructionSet::avx512) {
#pragma omp parallel
  suri::detail::with_widest_vectors(
      [&]() SURI_INLINE_LAMBDA {
        // A copy that no store can alias, so that its captures stay in registers.
        const Body own = body;
        own();
      },
      most);
}

}  // namespace bench
