#pragma once

#include <array>
#include <deque>
#include <vector>

#include "runtime/stream_state.hpp"

namespace suri::detail {

/// The streams of one device. It makes a new one only when it finds none that is idle.
class StreamPool {
 public:
  StreamPool(Runtime& runtime, int device) : runtime_{runtime}, device_{device} {}

  /// An idle stream.
  StreamState& acquire(Priority priority, Execution execution);
  /// A state with no native stream.
  StreamState& acquire_blank();
  /// The stream may still be busy.
  void give_back(StreamState& state) noexcept;
  void destroy_when_unused(StreamState& state) noexcept;

  /// The state of a native stream, or null if it is not suri's.
  StreamState* find(const void* native);
  std::vector<Point> ends();

 private:
  /// Of each priority. A stream takes about half a MiB of a GPU's memory.
  static constexpr int most_kept = 192;

  /// An intrusive queue, so that giving back cannot fail.
  struct Queue {
    StreamState* front = nullptr;
    StreamState* back = nullptr;
    int size = 0;

    void push_front(StreamState& state) noexcept;
    void push_back(StreamState& state) noexcept;
    StreamState* pop_front() noexcept;
  };

  StreamState* pop(Queue& queue) noexcept;
  StreamState& take_blank(Priority priority);

  Runtime& runtime_;
  int device_;
  SpinLock lock_;
  /// By priority. Streams known to be idle stand first, then the others from the oldest on.
  std::array<Queue, 2> dropped_;
  std::array<Queue, 2> blank_;
  std::mutex all_mutex_;
  std::deque<StreamState> all_;
};

/// An idle stream for the library's own use.
struct SpareStream {
  SpareStream(Runtime& runtime, int device)
      : handle{acquire_stream(runtime, device, Priority::normal, Execution::asynchronous)} {}
  SpareStream(const SpareStream&) = delete;
  SpareStream& operator=(const SpareStream&) = delete;
  ~SpareStream() { drop_stream(handle); }

  const StreamHandle handle;
};

}  // namespace suri::detail
