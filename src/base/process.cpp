#include "base/process.hpp"

#include <pthread.h>

#include <charconv>
#include <cstdlib>
#include <cstring>
#include <suri/base/error.hpp>

namespace suri::detail {

std::atomic<bool> is_forked_child{false};
std::atomic<bool> is_exiting{false};

void watch_for_fork() noexcept {
  // Unlike a static's guard, pthread_once survives a fork in the middle of its call.
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] { pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; }); });
}

void watch_for_exit() noexcept {
  static_cast<void>(std::atexit([] { is_exiting = true; }));
}

void fail_in_forked_child() {
  fail(ErrorKind::invalid_state,
       "this process was forked from one that had used suri; fork before the first call, or exec");
}

unsigned this_thread_shard() noexcept {
  static std::atomic<unsigned> threads{0};
  thread_local unsigned shard = shard_count;
  if (shard == shard_count) shard = threads++ % shard_count;
  return shard;
}

int integer_setting(const char* name, int fallback, int least, int most) {
  const char* text = std::getenv(name);
  if (text == nullptr || *text == '\0') return fallback;
  const char* end = text + std::strlen(text);
  int value = 0;
  const auto parsed = std::from_chars(text, end, value);
  if (parsed.ec != std::errc{} || parsed.ptr != end || value < least || value > most) {
    fail(ErrorKind::invalid_argument, "%s is \"%s\", but must be a number from %d to %d", name, text, least,
         most);
  }
  return value;
}

}  // namespace suri::detail
