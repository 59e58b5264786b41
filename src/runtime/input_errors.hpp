#pragma once

#include <atomic>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <suri/detail/handles.hpp>
#include <suri/detail/input_fault.hpp>
#include <tuple>
#include <vector>

namespace suri::detail {

class Capture;

/// The bad input that kernels have noted, until a wait throws it. Each stream has a word for that, and so has
/// each of suri's graphs, since it may be launched on any stream.
class InputErrors {
 public:
  using Word = std::shared_ptr<std::uint64_t>;

  explicit InputErrors(Runtime& runtime) : runtime_{runtime} {}

  InputRecord record_for(const CurrentCall& call, Capture* capture);
  /// Makes the stream's next wait look at a graph's word.
  void watch(const StreamHandle& stream, const Word& word);

  /// How many calls and launches have been given a word so far.
  [[nodiscard]] std::uint64_t checks() const noexcept { return checks_.load(std::memory_order_relaxed); }

  /// After a wait for the work that was on a stream when `checks()` was `seen`.
  std::exception_ptr take(int device, void* stream, std::uint64_t seen) {
    return checks() > 0 ? extract(device, stream, seen) : nullptr;
  }
  void rethrow(int device, void* stream, std::uint64_t seen);
  std::exception_ptr take_any(int device, std::uint64_t seen);
  /// Passes what has been found so far to the error handler. The stream may still be busy.
  void report(const StreamHandle& stream) noexcept;

 private:
  struct Watched {
    Word own;
    std::vector<Word> of_graphs;
    /// The numbers of the checks that no wait has looked at, if `first` is not 0.
    std::uint64_t first = 0;
    std::uint64_t last = 0;
    /// A native capture has recorded a check, which may run at any time.
    bool is_replayed = false;
  };

  std::exception_ptr extract(int device, void* stream, std::uint64_t seen);
  std::exception_ptr extract(Watched& watched, std::uint64_t seen);
  std::exception_ptr take_record(const Watched& watched);
  Watched& add_check(const StreamHandle& stream);
  Word new_word();
  std::uint64_t number_of(const CurrentCall& call);

  Runtime& runtime_;
  std::atomic<std::uint64_t> checks_{0};
  std::mutex mutex_;
  std::map<std::pair<int, void*>, Watched> streams_;
  /// By a call's line, the addresses of its name and file, and its label.
  std::map<std::tuple<int, const void*, const void*, std::string>, std::uint64_t> numbers_;
  /// What errors say of each. Number 1 stands for any call past the limit.
  std::vector<std::string> calls_{"", "\n  in an earlier call"};
  std::mutex spare_mutex_;
  std::vector<std::uint64_t*> spare_words_;
};

}  // namespace suri::detail
