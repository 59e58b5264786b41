#include "runtime/borrowed_stream.hpp"

#include <algorithm>
#include <utility>

#include "runtime/runtime.hpp"

namespace suri::detail {

Point BorrowedStream::mark(void* stream) {
  const std::scoped_lock lock{mutex_};
  is_mark_wanted_.store(false, std::memory_order_relaxed);
  const Point point = advance();
  if (flag_ != nullptr) {
    runtime.api.stream_write_value(stream, flag_, point.tick);
  } else {
    // A poll costs a native call and frees several events, so only every eighth shortage makes one.
    if (!progress_.has_spare() && ++marks_without_spare_ % 8 == 0) note_passed(progress_.poll(runtime.api));
    progress_.record(runtime.api, stream, point.tick);
  }
  marked_.store(point.tick, std::memory_order_release);
  return point;
}

bool BorrowedStream::mark_unless_capturing() {
  const DeviceScope scope{runtime, device};
  if (runtime.api.stream_is_capturing(lent_native_)) return false;
  const std::scoped_lock lock{mutex_};
  const Point point = advance();
  if (flag_ == nullptr) {
    const bool has_marked = progress_.record_unless_captured(runtime.api, lent_native_, point.tick);
    marked_ = progress_.last_tick();
    return has_marked;
  }
  runtime.api.stream_write_value(lent_native_, flag_, point.tick);
  // The owner may just have begun a capture. A write does not harm that, but must not be waited for.
  if (runtime.api.stream_is_capturing(lent_native_)) return false;
  marked_ = point.tick;
  return true;
}

bool BorrowedStream::mark_if_lent() {
  if (!is_lent()) return false;
  const std::scoped_lock lock{loan_mutex_};
  return is_lent() && mark_unless_capturing();
}

bool BorrowedStream::ask_for_mark() {
  if (!is_lent()) return false;
  const CurrentCall* call = CurrentCall::innermost();
  const bool is_given =
      call != nullptr && call->stream.runtime == &runtime && call->stream.native == lent_native_;
  if (is_given && mark_if_lent()) return true;
  is_mark_wanted_.store(true, std::memory_order_relaxed);
  return false;
}

std::unique_lock<std::mutex> BorrowedStream::mark_before_capture() {
  if (!is_lent()) return {};
  std::unique_lock lock{loan_mutex_};
  if (is_lent()) mark_unless_capturing();
  return lock;
}

void BorrowedStream::begin_loan(void* native) noexcept {
  lent_native_ = native;
  ++loans_;
}

bool BorrowedStream::end_loan() noexcept {
  if (--loans_ > 0) return false;
  try {
    const std::scoped_lock lock{loan_mutex_};
    // Without this last mark, its memory comes free only with a wait for the device.
    if (needs_mark() && !is_exiting && running_host_task(runtime) == nullptr) mark_unless_capturing();
  } catch (const Error& error) {
    if (!error.is_sticky()) report_current_exception();
  } catch (...) {
    report_current_exception();
  }
  return true;
}

void BorrowedStream::read_marks(std::uint64_t tick) {
  if (flag_ != nullptr) {
    note_passed(std::atomic_ref{*flag_}.load(std::memory_order_acquire));
    if (!has_passed(tick)) runtime.device(device).borrowed.throw_if_faulted();
  } else {
    const std::scoped_lock lock{mutex_};
    note_passed(progress_.poll(runtime.api));
  }
}

bool BorrowedStream::poll(std::uint64_t tick) {
  read_marks(tick);
  if (!is_marked(tick) && ask_for_mark()) {
    for (Backoff backoff; !has_passed(tick) && !backoff.pause_past(ProgressEvents::idle_latency);)
      read_marks(tick);
  }
  return has_passed(tick);
}

bool BorrowedStream::can_poll(std::uint64_t tick) { return is_marked(tick) || ask_for_mark(); }

void BorrowedStream::enqueue_wait_on(void* stream, std::uint64_t tick) {
  read_marks(tick);
  if (has_passed(tick)) return;
  if (is_marked(tick) || mark_if_lent()) {
    if (flag_ != nullptr) return runtime.api.stream_wait_value(stream, flag_, tick);
    const std::scoped_lock lock{mutex_};
    if (void* record = progress_.covering(tick)) return runtime.api.stream_wait_event(stream, record);
  }
  await({this, tick});
}

BorrowedStreamPointer BorrowedStreams::find(void* native) {
  return find_by_key({native, runtime_.api.stream_id(native)});
}

BorrowedStreamPointer BorrowedStreams::find_capturing(const StreamHandle& stream) {
  if (BorrowedStream* lent = lent_state(stream)) return lent;
  void* native = stream.native;
  std::unique_lock lock{lock_};
  const auto after = known_.upper_bound({native, UINT64_MAX});
  if (after != known_.begin() && std::prev(after)->first.first == native) return std::prev(after)->second;
  lock.unlock();
  return find_by_key({native, 0});
}

BorrowedStreamPointer BorrowedStreams::find_by_key(Key key) {
  std::unique_lock lock{lock_};
  if (const auto found = known_.find(key); found != known_.end()) return found->second;
  const bool is_crowded = known_.size() >= prune_at_;
  lock.unlock();
  if (is_crowded) prune();
  BorrowedStream& spare = take_spare();
  lock.lock();
  const auto [entry, is_new] = known_.try_emplace(key, &spare);
  if (!is_new) spare_.push_back(&spare);
  return entry->second;
}

BorrowedStream& BorrowedStreams::take_spare() {
  constexpr std::size_t page_bytes = 4096;
  const bool needs_flag = !runtime_.api.traits.events_outlive_streams;
  std::unique_lock lock{lock_};
  if (!spare_.empty()) {
    BorrowedStream* spare = spare_.back();
    spare_.pop_back();
    spare->waited_for.clear();
    return *spare;
  }
  if (needs_flag && spare_flags_.empty()) {
    lock.unlock();
    std::uint64_t* page = runtime_.api.allocate_flags(page_bytes / sizeof(std::uint64_t));
    lock.lock();
    spare_flags_ = {page, page_bytes / sizeof *page};
  }
  std::uint64_t* flag = needs_flag ? std::exchange(spare_flags_, spare_flags_.subspan(1)).data() : nullptr;
  return *new BorrowedStream{runtime_, device_, flag};
}

/// No one says when a borrowed stream is destroyed, so the entries of idle ones are removed now and then.
void BorrowedStreams::prune() {
  constexpr std::size_t most_unpollable = 2048;
  std::vector<Point> pending = ends();
  std::erase_if(pending, poll);
  if (pending.size() >= most_unpollable) runtime_.try_drain(device_, std::chrono::seconds{1});
  const std::scoped_lock lock{lock_};
  std::erase_if(known_, [&](const auto& entry) {
    BorrowedStream* stream = entry.second;
    return stream->users == 0 && has_passed(stream->end()) && (spare_.push_back(stream), true);
  });
  prune_at_ = std::max<std::size_t>(64, 2 * known_.size());
}

std::vector<Point> BorrowedStreams::ends() {
  std::vector<Point> points;
  const std::scoped_lock lock{lock_};
  for (const auto& [key, stream] : known_) {
    if (!has_passed(stream->end())) points.push_back(stream->end());
  }
  return points;
}

void BorrowedStreams::throw_if_faulted() {
  void* probe = probe_.load(std::memory_order_acquire);
  if (probe == nullptr) {
    const DeviceScope scope{runtime_, device_};
    void* made = runtime_.api.event_create(EventKind::plain);
    probe_.compare_exchange_strong(probe, made) ? void(probe = made) : runtime_.api.event_destroy(made);
  }
  runtime_.api.event_is_done(probe);
}

}  // namespace suri::detail
