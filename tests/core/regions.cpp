// Built without ThreadSanitizer, which cannot see how these two runtimes hand work over.
#include "core/regions.hpp"

#include <oneapi/tbb/parallel_for.h>

void in_openmp_region(int count, void (*body)()) {
#pragma omp parallel for num_threads(4)
  for (int i = 0; i < count; ++i) body();
}

void in_tbb_region(int count, void (*body)()) {
  tbb::parallel_for(0, count, [body](int) { body(); });
}

void on_whole_openmp_team(void (*body)()) {
#pragma omp parallel
  body();
}
