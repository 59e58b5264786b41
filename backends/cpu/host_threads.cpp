#include "backends/cpu/host_threads.hpp"

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>

#include "backends/cpu/own_threads.hpp"

namespace suri::cpu {
namespace {

class HostThreads {
 public:
  void run(std::function<void()> function) {
    const std::scoped_lock lock{mutex_};
    if (waiting_.size() == idle_) {
      start_thread([this] { serve(); });
      ++idle_;
    }
    waiting_.push_back(std::move(function));
    arrived_.notify_one();
  }

 private:
  void serve() {
    std::unique_lock lock{mutex_};
    while (arrived_.wait_for(lock, std::chrono::seconds{1}, [this] { return !waiting_.empty(); })) {
      const std::function<void()> function = std::move(waiting_.front());
      waiting_.pop_front();
      --idle_;
      lock.unlock();
      function();
      lock.lock();
      ++idle_;
    }
    --idle_;
  }

  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<std::function<void()>> waiting_;
  std::size_t idle_ = 0;
};

}  // namespace

void run_on_host_thread(std::function<void()> function) {
  static HostThreads& never_destroyed = *new HostThreads;
  never_destroyed.run(std::move(function));
}

}  // namespace suri::cpu
