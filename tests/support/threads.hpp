#pragma once

#include <filesystem>
#include <future>
#include <vector>

/// How many threads this process has.
inline std::ptrdiff_t thread_count() {
  return std::distance(std::filesystem::directory_iterator{"/proc/self/task"}, {});
}

/// Runs `function(number)` on each of `count` new threads, and counts those that return true.
/// Catch2's assertions are for one thread only.
template <class F>
int count_on_threads(int count, F function) {
  std::vector<std::future<bool>> results;
  results.reserve(count);
  for (int number = 0; number < count; ++number)
    results.push_back(std::async(std::launch::async, function, number));
  int successes = 0;
  for (std::future<bool>& result : results) successes += result.get() ? 1 : 0;
  return successes;
}
