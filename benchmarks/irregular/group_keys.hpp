// The keys that the benchmarks of group_by_key take.
#pragma once

#include <string>

#include "kernel/inputs.hpp"

namespace bench {

enum class KeySpread { even, skewed, nearly_sorted, equal };

struct GroupKeys {
  SURI_FN void operator()(Index i, suri::View<int> keys) const {
    suri::Philox random(1, i);
    const Index any = random() % groups;
    const Index key = spread == KeySpread::even            ? any
                      : spread == KeySpread::skewed        ? any >> random() % 24
                      : spread == KeySpread::nearly_sorted ? (i * groups / size + any % 3) % groups
                                                           : groups / 2;
    keys[i] = static_cast<int>(key);
  }

  Index size;
  Index groups;
  KeySpread spread;
};

/// Calls `add(name, keys)` for each case.
template <class F>
void for_each_grouping(F add) {
  const char* const spreads[] = {"even", "skewed", "nearly_sorted", "equal"};
  for (const Index size : {1000, 30'000, 1'000'000, 16'000'000}) {
    for (const Index groups : {1, 200, 30'000, 1'000'000, 10'000'000}) {
      for (int spread = 0; spread < (groups > 1 && size >= 1'000'000 ? 4 : 1); ++spread) {
        add("group_by_key/" + std::to_string(size) + "_in_" + std::to_string(groups) + "/" + spreads[spread],
            GroupKeys{size, groups, static_cast<KeySpread>(spread)});
      }
    }
  }
}

}  // namespace bench
