#include "backends/cpu/borrowed_team.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <suri/base/extents.hpp>

#include "backends/cpu/items.hpp"
#include "backends/cpu/loop_history.hpp"
#include "backends/cpu/open_mp.hpp"
#include "backends/cpu/own_threads.hpp"

namespace suri::cpu {
namespace {

constexpr auto shortest_look_interval = std::chrono::milliseconds{2};
constexpr auto longest_look_interval = std::chrono::milliseconds{16};
/// suri's own regions keep the team spinning. So after this many spin times it lets the team come to rest,
/// to see whether the program still uses it.
constexpr int longest_loan = 40;

/// Changes with the number of the process's threads.
nlink_t thread_count_stamp() noexcept {
  static const int folder = open("/proc/self/task", O_PATH | O_CLOEXEC);
  struct stat status{};
  if (folder >= 0) fstat(folder, &status);
  return status.st_nlink;
}

std::string line_of(pid_t thread, const char* file) {
  std::string line;
  std::getline(std::ifstream{"/proc/self/task/" + std::to_string(thread) + '/' + file}, line);
  return line;
}

/// The fields of the thread's `stat` file from its state on, or none if it has ended.
std::istringstream status_of(pid_t thread) {
  const std::string line = line_of(thread, "stat");
  const std::size_t name_end = line.rfind(") ");
  return std::istringstream{name_end == std::string::npos ? "" : line.substr(name_end + 2)};
}

/// libgomp hangs in a forked child whose parent had a team.
bool was_forked() {
  constexpr unsigned long forked_without_exec = 0x40;
  std::istringstream fields = status_of(getpid());
  std::string field;
  for (int number = 3; number <= 9; ++number) fields >> field;
  return (std::strtoul(field.c_str(), nullptr, 10) & forked_without_exec) != 0;
}

bool is_main_thread() noexcept {
  thread_local const bool is_main = gettid() == getpid();
  return is_main;
}

}  // namespace

/// OpenMP cannot be asked, so this looks at the threads that are not suri's. Half a team must be running. And
/// the team must not be larger than the next region's, since libgomp would end the rest of its threads, and
/// with them their thread-local values.
bool BorrowedTeam::is_spinning() {
  const int enough = threads_ / 2 + starting_threads();
  const std::vector<pid_t> others = other_threads();
  std::vector<pid_t> asleep;
  for (const pid_t thread : others) {
    if (std::ssize(others) - std::ssize(asleep) < enough) return false;
    if (status_of(thread).get() != 'R') asleep.push_back(thread);
  }
  const auto running = std::ssize(others) - std::ssize(asleep);
  if (running < enough) return false;
  // The helper threads of drivers and of MPI have names of their own, or wait in a poll.
  const std::string name = line_of(getpid(), "comm");
  const auto may_be_members = std::ranges::count_if(asleep, [&](pid_t thread) {
    return line_of(thread, "comm") == name && line_of(thread, "wchan").find("poll") == std::string::npos;
  });
  return running + may_be_members < open_mp::team_size();
}

void BorrowedTeam::borrow_if_spinning(Time now) {
  if (threads_ == 1 || !is_main_thread() || now < next_look_ || is_borrowed(now)) return;
  if (can_run() && !open_mp::has_small_stacks()) {
    thread_count_ = thread_count_stamp();
    if (is_spinning() && !was_forked()) {
      borrowed_at_ = now;
      borrowed_until_ = now + open_mp::spin_time();
    }
  }
  // Looking takes about a hundredth of the time.
  next_look_ =
      now + std::clamp<Duration>(100 * (Clock::now() - now), shortest_look_interval, longest_look_interval);
}

bool BorrowedTeam::can_run() const noexcept { return is_main_thread() && open_mp::team_size() >= threads_; }

void BorrowedTeam::run(void (*function)(void*, int, int), void* data) {
  // The program may have made a larger team since the last look.
  if (thread_count_stamp() != thread_count_) return give_back(), function(data, 0, 1);
  auto member = [function, data, most = threads_](int thread, int threads) {
    if (thread < most) function(data, thread, std::min(threads, most));
  };
  borrowed_until_ = Time::max();
  open_mp::parallel(
      [](void* body, int thread, int threads) { (*static_cast<decltype(member)*>(body))(thread, threads); },
      &member);

  const Time now = Clock::now();
  next_look_ = now + open_mp::spin_time();
  const bool keeps = now - borrowed_at_ < longest_loan * open_mp::spin_time();
  // It fails if another thread has given the team back meanwhile.
  Time in_use = Time::max();
  borrowed_until_.compare_exchange_strong(in_use, keeps ? next_look_ : Time{});
}

void BorrowedTeam::run_in_fixed_shares(const HostLoop& loop) {
  const Time began = Clock::now();
  // Shares of many items start on a whole vector.
  const Index step = loop.grain * (loop.count / loop.grain >= 256 * Index{threads_} ? 16 : 1);
  run([&loop, step](int thread, int threads) {
    const Index each = divide_up(divide_up(loop.count, step), Index{threads}) * step;
    if (thread * each < loop.count) run_items(loop, thread * each, std::min(loop.count, (thread + 1) * each));
  });
  // Unless the region was slow, the time is mostly OpenMP's own.
  const Duration taken = Clock::now() - began;
  LoopHistory{loop}.note_shared_run({taken > short_loop_limit / 2 ? taken * threads_ : taken});
}

}  // namespace suri::cpu
