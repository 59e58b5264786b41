// Parallel regions of the caller's own. Each calls `body` `count` times.
#pragma once

void in_openmp_region(int count, void (*body)());
void in_tbb_region(int count, void (*body)());

/// Calls `body` on each thread of a team of the default size.
void on_whole_openmp_team(void (*body)());
