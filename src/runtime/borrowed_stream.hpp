#pragma once

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "base/spin_lock.hpp"
#include "runtime/progress_events.hpp"
#include "runtime/work_counter.hpp"

namespace suri::detail {

/// What suri knows of a stream that it does not own. That may be destroyed or captured at any time, so
/// it is touched only during a call that was given its handle, to leave a mark. Ticks after the last
/// mark pass with the next one, or with a wait for the stream or its device.
///
/// While it is lent, it cannot be destroyed, so a stream that must follow it can leave the mark itself. Calls
/// then leave one only if a poll has asked for it. The poll does not, since CUDA crashes if a record meets
/// the end of another thread's capture.
class alignas(cache_line) BorrowedStream final : public WorkCounter {
 public:
  /// With a `flag` in pinned memory, the stream writes its marks there. Otherwise they are events.
  BorrowedStream(Runtime& runtime, int device, std::uint64_t* flag)
      : WorkCounter{runtime, device}, flag_{flag} {}

  /// The point after all work now on the stream, which must not be capturing. The device must be current.
  Point mark(void* stream);
  [[nodiscard]] Point last_mark() noexcept { return {this, marked_.load(std::memory_order_acquire)}; }
  [[nodiscard]] bool needs_mark() noexcept { return !is_marked(end().tick); }

  /// Whether a call that was given the stream should leave a mark for the sake of earlier work.
  [[nodiscard]] bool owes_mark() noexcept {
    return is_lent() ? is_mark_wanted_.load(std::memory_order_relaxed) : needs_mark();
  }

  bool poll(std::uint64_t tick) override;
  void enqueue_wait_on(void* stream, std::uint64_t tick) override;
  bool can_poll(std::uint64_t tick) override;

  void begin_loan(void* native) noexcept;
  /// Says whether it was the last.
  bool end_loan() noexcept;
  [[nodiscard]] bool is_lent() const noexcept { return loans_ > 0; }
  [[nodiscard]] bool is_lent_as(const void* native) const noexcept {
    return is_lent() && lent_native_ == native;
  }
  /// For the start of a capture. Marks a lent stream, and keeps other threads from it while the lock is held.
  [[nodiscard]] std::unique_lock<std::mutex> mark_before_capture();

  /// While it has users, it stands for the same stream.
  std::atomic<int> users{0};
  friend void intrusive_ptr_add_ref(BorrowedStream* stream) noexcept { ++stream->users; }
  friend void intrusive_ptr_release(BorrowedStream* stream) noexcept { --stream->users; }

 private:
  [[nodiscard]] bool is_marked(std::uint64_t tick) noexcept {
    return tick <= last_mark().tick || has_passed(tick);
  }
  /// Needs `loan_mutex_`. Says whether it could.
  bool mark_unless_capturing();
  bool mark_if_lent();
  /// Marks a lent stream if this thread is in a call that was given it, and otherwise asks the next such call
  /// to.
  bool ask_for_mark();
  void read_marks(std::uint64_t tick);

  /// Held while a lent stream is touched without its handle, so that the loan cannot end meanwhile.
  std::mutex loan_mutex_;
  std::atomic<int> loans_{0};
  std::atomic<void*> lent_native_{nullptr};
  std::atomic<bool> is_mark_wanted_{false};

  std::mutex mutex_;
  ProgressEvents progress_;
  unsigned marks_without_spare_ = 0;
  std::uint64_t* const flag_;
  std::atomic<std::uint64_t> marked_{0};
};

using BorrowedStreamPointer = boost::intrusive_ptr<BorrowedStream>;

/// Null unless the handle comes from a loan that still lasts.
inline BorrowedStream* lent_state(const StreamHandle& stream) noexcept {
  return stream.lent != nullptr && stream.lent->is_lent_as(stream.native) ? stream.lent : nullptr;
}

/// The borrowed streams of one device.
class BorrowedStreams {
 public:
  BorrowedStreams(Runtime& runtime, int device) : runtime_{runtime}, device_{device} {}

  /// The stream must not be capturing. The device must be current.
  BorrowedStreamPointer find(void* native);
  BorrowedStreamPointer find(const StreamHandle& stream) {
    BorrowedStream* lent = lent_state(stream);
    return lent != nullptr ? lent : find(stream.native);
  }
  /// A capturing stream cannot be asked who it is, so this gives the last that was seen with its handle.
  BorrowedStreamPointer find_capturing(const StreamHandle& stream);
  /// Stands for streams that suri was never shown. Its ticks pass only with a wait for the device.
  BorrowedStreamPointer unnamed() { return find_by_key({this, 0}); }
  /// For a stream that is lent during a capture. It counts as another stream than any that `find` gives.
  BorrowedStreamPointer unidentified() { return find_by_key({this, ++unidentified_count_}); }

  /// The ends of all that are not known to be idle.
  std::vector<Point> ends();

  /// A flag that is never written does not tell of a device fault, so whoever polls one calls this.
  void throw_if_faulted();

 private:
  /// The handle, and the runtime's identity of the stream.
  using Key = std::pair<void*, std::uint64_t>;

  BorrowedStreamPointer find_by_key(Key key);
  BorrowedStream& take_spare();
  void prune();

  Runtime& runtime_;
  int device_;
  SpinLock lock_;
  std::map<Key, BorrowedStream*> known_;
  std::vector<BorrowedStream*> spare_;
  std::size_t prune_at_ = 64;
  std::atomic<std::uint64_t> unidentified_count_{0};
  std::span<std::uint64_t> spare_flags_;
  /// An event that is never recorded.
  std::atomic<void*> probe_{nullptr};
};

}  // namespace suri::detail
