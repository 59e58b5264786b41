#pragma once

#include <chrono>
#include <future>
#include <vector>

namespace events {

/// Calls `work(thread)` on that many threads at once, and returns the seconds until all have ended.
/// Throws what one of them throws.
template <class F>
double run_together(std::size_t threads, F work) {
  std::vector<std::future<void>> ends;
  ends.reserve(threads);
  // Declared after `ends`, so that the threads are let go even if one cannot be started.
  std::promise<void> go;
  const std::shared_future<void> started = go.get_future();
  for (std::size_t thread = 0; thread < threads; ++thread) {
    ends.push_back(std::async(std::launch::async, [&work, started, thread] {
      started.get();
      work(thread);
    }));
  }
  const auto start = std::chrono::steady_clock::now();
  go.set_value();
  for (std::future<void>& end : ends) end.get();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace events
