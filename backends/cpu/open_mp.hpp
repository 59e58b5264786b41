// The program's OpenMP runtime, if it links one. suri itself does not.
#pragma once

#include <vector>

#include "backends/cpu/clock.hpp"

namespace suri::cpu::open_mp {

struct Binding {
  /// Those of all places. Empty if threads are not bound.
  std::vector<int> cores;
  /// How many the process had before any thread was bound.
  int initial_cores = 0;
};

Binding binding();

/// The threads that a parallel region would have here: 0 without OpenMP, or inside a region.
int team_size() noexcept;

/// Whether the environment gives a team's threads smaller stacks than oneTBB's workers have.
bool has_small_stacks() noexcept;

/// A bound on how long a team spins after a region, by default.
Duration spin_time() noexcept;

/// A parallel region. The calling thread is number 0.
void parallel(void (*function)(void* data, int thread, int threads), void* data);

}  // namespace suri::cpu::open_mp
