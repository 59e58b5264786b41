// Parallel regions of the caller's own. Each calls `body` `count` times.
#pragma once

void in_openmp_region(int count, void (*body)());
void in_tbb_region(int count, void (*body)());
