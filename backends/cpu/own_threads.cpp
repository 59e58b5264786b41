#include "backends/cpu/own_threads.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <set>
#include <thread>

#include "backends/cpu/cores.hpp"

namespace suri::cpu {
namespace {

struct Registry {
  std::mutex mutex;
  std::set<pid_t> threads;
  int starting = 0;
  int workers = 0;
  int expected_workers = 0;
};

Registry& registry() {
  static Registry& never_destroyed = *new Registry;
  return never_destroyed;
}

}  // namespace

void start_thread(std::function<void()> function) {
  const std::scoped_lock counting{registry().mutex};
  std::thread{[&cores = process_cores(), function = std::move(function)] {
    cores.bind_this_thread();
    std::unique_lock lock{registry().mutex};
    registry().threads.insert(gettid());
    --registry().starting;
    lock.unlock();
    function();
    lock.lock();
    registry().threads.erase(gettid());
  }}.detach();
  ++registry().starting;
}

void expect_workers(int count) {
  const std::scoped_lock lock{registry().mutex};
  registry().expected_workers = std::max(registry().expected_workers, count);
}

void register_worker() {
  const std::scoped_lock lock{registry().mutex};
  registry().threads.insert(gettid());
  ++registry().workers;
}

int starting_threads() {
  const std::scoped_lock lock{registry().mutex};
  return registry().starting + std::max(registry().expected_workers - registry().workers, 0);
}

std::vector<pid_t> other_threads() {
  std::vector<pid_t> threads;
  std::error_code error;
  for (std::filesystem::directory_iterator entry{"/proc/self/task", error}, end; !error && entry != end;
       entry.increment(error)) {
    threads.push_back(static_cast<pid_t>(std::strtol(entry->path().filename().c_str(), nullptr, 10)));
  }
  const std::scoped_lock lock{registry().mutex};
  std::erase_if(threads, [own = gettid()](pid_t thread) {
    return thread == own || registry().threads.contains(thread);
  });
  return threads;
}

}  // namespace suri::cpu
