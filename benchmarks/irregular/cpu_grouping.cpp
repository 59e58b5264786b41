// group_by_key beside a serial counting sort that has its memory in advance, and does not check the keys.
#include <algorithm>
#include <numeric>
#include <suri/algorithm/group_by_key.hpp>
#include <vector>

#include "irregular/group_keys.hpp"

namespace grouping_on_cpu {
namespace {

using bench::Index;
using Ints = suri::HostBuffer<int, 1, suri::CpuApi>;

void group(bench::Trial& trial, const bench::GroupKeys& make) {
  const suri::Stream<suri::CpuApi> stream;
  Ints keys{make.size};
  Ints members{make.size};
  Ints offsets{make.groups + 1};
  suri::for_each(stream, make.size, make, keys);
  stream.synchronize();
  std::vector<int> expected_members(make.size);
  // Two longer than the groups, so that the cursors end as the offsets.
  std::vector<int> cursors(make.groups + 2);
  const auto count_and_move = [&] {
    std::ranges::fill(cursors, 0);
    for (const int key : keys) ++cursors[key + 2];
    std::partial_sum(cursors.begin(), cursors.end(), cursors.begin());
    int item = 0;
    for (const int key : keys) expected_members[cursors[key + 1]++] = item++;
  };
  trial.run({.baseline = count_and_move,
             .suri =
                 [&] {
                   suri::group_by_key(stream, keys, offsets, members);
                   stream.synchronize();
                 },
             .total_seconds = 0.02});
  bench::require(std::ranges::equal(members, expected_members) &&
                     std::equal(offsets.begin(), offsets.end(), cursors.begin()),
                 "the groups differ");
}

const bench::Suite suite{[] {
  bench::for_each_grouping([](const std::string& name, const bench::GroupKeys& keys) {
    // Few keys take a microsecond or two, as a wait for a stream does.
    bench::compare<suri::CpuApi>(name, keys.size > 1000 ? bench::rate_at_least(1) : bench::no_target,
                                 [=](bench::Trial& trial) { group(trial, keys); });
  });
}};

}  // namespace
}  // namespace grouping_on_cpu
