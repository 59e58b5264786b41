#pragma once

#include <atomic>
#include <deque>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/input_records.hpp"

namespace suri::detail {

inline auto operator<=>(const StreamKey& a, const StreamKey& b) {
  return std::tie(a.device, a.native, a.id) <=> std::tie(b.device, b.native, b.id);
}
inline bool operator==(const StreamKey& a, const StreamKey& b) { return std::is_eq(a <=> b); }

/// A call or launch whose kernels check their input.
struct PendingCheck {
  /// Call once the work has ended.
  void read_word() noexcept;

  /// Null once it has been read into `record`.
  InputRecords::Word word;
  std::uint64_t record = 0;
  StreamKey stream;
  std::uint64_t number = 0;
  Point end;
  /// No wait can tell it from later work yet, so it may stand for its graph's next launch too.
  bool is_open = true;
  /// A mark covers it, and so all before it.
  bool is_marked = false;
  /// Until it is added.
  GraphChecks* graph = nullptr;
};

/// The launches of a graph share one word.
struct GraphChecks {
  InputRecords::Word word;
  std::shared_ptr<PendingCheck> last_launch;
};

/// The bad input that kernels have found, until a wait throws it.
class InputErrors {
 public:
  explicit InputErrors(Runtime& runtime) : runtime_{runtime}, records_{runtime} {}

  /// Sets `check` unless the stream is capturing. It goes to `add` when the call's kernels are enqueued.
  InputRecord record_for(const CurrentCall& call, Capture* capture, PendingCheck*& check);
  /// The same for a launch, once the stream follows the graph's last one.
  PendingCheck* before_launch(const StreamHandle& stream, GraphChecks& graph, Site site);
  void add(PendingCheck* check, Point end) noexcept;

  /// For a stream that is not capturing.
  InputMark mark(const StreamHandle& stream) { return is_idle() ? InputMark{} : mark(key_of(stream)); }
  std::vector<InputMark> mark_all(int device);

  /// After a wait for the marked work: its first error, or null.
  std::exception_ptr take(const InputMark& mark);
  void rethrow(const InputMark& mark) {
    if (mark.last > 0) rethrow_taken(mark);
  }

  /// Passes the stream's errors to the error handler, when its work has ended.
  void abandon(const StreamHandle& stream) noexcept;

  [[nodiscard]] bool is_idle() const noexcept { return count_.load(std::memory_order_relaxed) == 0; }

 private:
  using Checks = std::deque<std::shared_ptr<PendingCheck>>;

  StreamKey key_of(const StreamHandle& stream);
  InputMark mark(const StreamKey& stream);
  void rethrow_taken(const InputMark& mark);
  void remove_passed();

  Runtime& runtime_;
  InputRecords records_;
  std::mutex mutex_;
  std::map<StreamKey, Checks> pending_;
  /// suri does not see the launches of a native capture, so every wait for its stream reads these. Their id
  /// is 0.
  std::map<StreamKey, InputRecords::Word> captured_;
  /// Of both kinds.
  std::atomic<std::size_t> count_{0};
  std::size_t next_removal_ = 1024;
  std::uint64_t last_number_ = 1;
};

}  // namespace suri::detail
