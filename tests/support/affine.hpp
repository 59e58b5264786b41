// An operator that is associative and exact but not commutative.
#pragma once

#include <random>

#include "support/suite.hpp"

/// The map x -> scale * x + shift, modulo 2^32.
struct Affine {
  unsigned scale;
  unsigned shift;

  friend bool operator==(const Affine&, const Affine&) = default;
};

struct Compose {
  SURI_FN Affine operator()(const Affine& first, const Affine& second) const {
    return {first.scale * second.scale, first.shift * second.scale + second.shift};
  }
};

inline std::vector<Affine> random_affines(Index count) {
  std::mt19937 random{static_cast<unsigned>(count)};
  std::vector<Affine> maps(count);
  // An even scale would soon wipe out all that came before.
  for (Affine& map : maps) map = {static_cast<unsigned>(random()) | 1U, static_cast<unsigned>(random())};
  return maps;
}
