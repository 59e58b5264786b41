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
class BorrowedStream final : public WorkCounter {
 public:
  /// With a `flag` in pinned memory, the stream writes its marks there. Otherwise they are events.
  BorrowedStream(Runtime& runtime, int device, std::uint64_t* flag)
      : WorkCounter{runtime, device}, flag_{flag} {}

  /// The point after all work now on the stream, which must not be capturing. The device must be current.
  Point mark(void* stream);
  [[nodiscard]] Point last_mark() noexcept { return {this, marked_.load(std::memory_order_acquire)}; }
  [[nodiscard]] bool needs_mark() noexcept { return !can_poll(end().tick); }

  bool poll(std::uint64_t tick) override;
  void enqueue_wait_on(void* stream, std::uint64_t tick) override;
  bool can_poll(std::uint64_t tick) override { return tick <= last_mark().tick || has_passed(tick); }

  /// While it has users, it stands for the same stream.
  std::atomic<int> users{0};
  friend void intrusive_ptr_add_ref(BorrowedStream* stream) noexcept { ++stream->users; }
  friend void intrusive_ptr_release(BorrowedStream* stream) noexcept { --stream->users; }

 private:
  std::mutex mutex_;
  ProgressEvents progress_;
  unsigned marks_without_spare_ = 0;
  std::uint64_t* const flag_;
  std::atomic<std::uint64_t> marked_{0};
};

using BorrowedStreamPointer = boost::intrusive_ptr<BorrowedStream>;

/// The borrowed streams of one device.
class BorrowedStreams {
 public:
  BorrowedStreams(Runtime& runtime, int device) : runtime_{runtime}, device_{device} {}

  /// The stream must not be capturing. The device must be current.
  BorrowedStreamPointer find(void* native);
  /// A capturing stream cannot be asked who it is, so this gives the last that was seen with its handle.
  BorrowedStreamPointer find_capturing(void* native);
  /// Stands for streams that suri was never shown. Its ticks pass only with a wait for the device.
  BorrowedStreamPointer unnamed() { return find({this, 0}); }

  /// The ends of all that are not known to be idle.
  std::vector<Point> ends();

  /// A flag that is never written does not tell of a device fault, so whoever polls one calls this.
  void throw_if_faulted();

 private:
  /// The handle, and the runtime's identity of the stream.
  using Key = std::pair<void*, std::uint64_t>;

  BorrowedStreamPointer find(Key key);
  BorrowedStream& take_spare();
  void prune();

  Runtime& runtime_;
  int device_;
  SpinLock lock_;
  std::map<Key, BorrowedStream*> known_;
  std::vector<BorrowedStream*> spare_;
  std::size_t prune_at_ = 64;
  std::span<std::uint64_t> spare_flags_;
  /// An event that is never recorded.
  std::atomic<void*> probe_{nullptr};
};

}  // namespace suri::detail
