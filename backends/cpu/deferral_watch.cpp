#include "backends/cpu/deferral_watch.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "backends/cpu/own_threads.hpp"
#include "backends/cpu/queue.hpp"

namespace suri::cpu {
namespace {

constexpr auto shortest_poll_interval = std::chrono::microseconds{100};
constexpr auto longest_poll_interval = std::chrono::microseconds{1000};

class DeferralWatch {
 public:
  DeferralWatch() {
    start_thread([this] { poll(); });
  }

  void add(Queue& queue) {
    std::unique_lock lock{mutex_};
    added_.push_back(&queue);
    lock.unlock();
    has_work_.notify_one();
  }

 private:
  [[noreturn]] void poll() {
    std::vector<Queue*> watched;
    for (auto sleep = shortest_poll_interval;;) {
      {
        std::unique_lock lock{mutex_};
        if (watched.empty() && added_.empty()) sleep = shortest_poll_interval;
        has_work_.wait(lock, [&] { return !watched.empty() || !added_.empty(); });
        watched.insert(watched.end(), added_.begin(), added_.end());
        added_.clear();
      }
      bool was_needed = false;
      std::erase_if(watched, [&](Queue* queue) {
        const Queue::Poll poll = queue->poll_deferred();
        was_needed = was_needed || poll == Queue::Poll::started;
        return poll == Queue::Poll::idle;
      });
      if (watched.empty()) continue;
      if (was_needed) sleep = shortest_poll_interval;
      std::this_thread::sleep_for(sleep);
      // Each poll takes a core from a thread at work, so they get rarer while they are of no use.
      sleep = std::min(2 * sleep, longest_poll_interval);
    }
  }

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::vector<Queue*> added_;
};

DeferralWatch& deferral_watch() {
  static DeferralWatch& never_destroyed = *new DeferralWatch;
  return never_destroyed;
}

}  // namespace

void prepare_deferral_watch() { deferral_watch(); }

void watch_deferrals(Queue& queue) { deferral_watch().add(queue); }

}  // namespace suri::cpu
