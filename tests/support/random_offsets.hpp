// Seeded offsets of segments, in the shapes that are hard to balance.
#pragma once

#include <random>

#include "support/suite.hpp"

/// Offsets for about `elements` elements. The first is not always 0.
inline std::vector<std::vector<int>> awkward_offsets(Index elements, unsigned seed = 1) {
  std::mt19937 random{seed};
  const auto below = [&](Index bound) { return static_cast<int>(random() % bound); };
  const auto until_full = [&](Index total, auto length_of) {
    std::vector<int> offsets{below(2) * below(40)};
    while (offsets.back() < total) offsets.push_back(offsets.back() + length_of());
    return offsets;
  };
  std::vector<int> one_huge(elements / 4, 0);
  one_huge.resize(elements / 2, static_cast<int>(elements));
  return {
      {0},
      {0, 0},
      {3, 4},
      std::vector<int>(700, 5),
      one_huge,
      until_full(elements / 8, [&] { return below(3); }),
      until_full(elements / 8, [&] { return below(200) > 0 ? below(4) : below(24); }),
      until_full(elements / 4, [&] { return below(17); }),
      until_full(elements / 4, [&] { return below(150); }),
      until_full(elements, [&] { return (1 << below(14)) + below(3) - 1; }),
      until_full(elements, [&] { return static_cast<int>(elements / (1 + below(elements)) - 1); }),
  };
}
