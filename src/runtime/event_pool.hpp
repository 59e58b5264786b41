#pragma once

#include <array>

#include "base/process.hpp"
#include "base/spin_lock.hpp"
#include "runtime/stream_state.hpp"

namespace suri::detail {

/// What suri knows of an event that it owns. Threads may record and wait at once: a writer makes
/// `version` odd, and a reader trusts the point that it read only if `version` stood still.
struct alignas(cache_line) EventState {
  void lock() noexcept {
    for (Backoff backoff;; backoff.pause()) {
      unsigned seen = version.load(std::memory_order_relaxed);
      if (seen % 2 == 0 && version.compare_exchange_weak(seen, seen + 1, std::memory_order_acquire)) return;
    }
  }
  void unlock() noexcept {
    version.store(version.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  }

  std::atomic<unsigned> version{0};
  std::atomic<void*> native{nullptr};
  std::atomic<WorkCounter*> counter{nullptr};
  std::atomic<std::uint64_t> tick{0};
  /// Of the last record. It needs the lock.
  InputMark input_mark;
  /// By the present owner.
  std::atomic<bool> is_recorded{false};
  /// The user has had the native handle, and may record it unseen.
  std::atomic<bool> is_exposed{false};

  /// The capture that the last record is part of, or 0.
  std::atomic<std::uint64_t> capture_id{0};

  /// Where events do not outlive streams, PolledRecord needs these facts of the last record.
  struct RecordOrigin {
    void* stream = nullptr;
    /// Null unless suri owned that stream, and it was not capturing.
    StreamState* owner = nullptr;
    /// A point that passes after the record. A captured record has none.
    Point after;
  } origin;

  /// The native event has been recorded in a capture.
  bool was_captured = false;
  /// The native event holds a record of an earlier owner.
  bool is_stale = false;
  bool is_adopted = false;
  /// The library uses it for itself, so a program cannot count on the order that it gives.
  bool is_internal = false;
  EventKind kind = EventKind::plain;
  unsigned shard = 0;
  /// The adopted stream that this event keeps alive.
  StreamState* kept_stream = nullptr;
  EventState* next_in_pool = nullptr;
};

/// Whether the event may have been recorded unseen.
inline bool is_exposed(const EventHandle& event) noexcept {
  return event.state == nullptr || event.state->is_exposed;
}

/// The events of one device.
class EventPool {
 public:
  /// Null if none is free.
  EventState* take(EventKind kind) noexcept;
  void give_back(EventState& state) noexcept;

 private:
  struct ThreadCache;
  void return_to_shard(EventState& state) noexcept;

  struct alignas(cache_line) Shard {
    SpinLock lock;
    std::array<EventState*, 3> free{};
  };
  std::array<Shard, shard_count> shards_;
};

/// An event for the library's own use.
class PooledEvent {
 public:
  PooledEvent(const StreamHandle& stream, EventKind kind)
      : handle_{acquire_event(*stream.runtime, stream.device, kind)} {
    handle_.state->is_internal = true;
  }
  PooledEvent(const PooledEvent&) = delete;
  PooledEvent& operator=(const PooledEvent&) = delete;
  ~PooledEvent() { drop_event(handle_); }

  void record(const StreamHandle& stream) const;
  void wait(Wait how = Wait::spin) const;
  void enqueue_wait_on(const StreamHandle& stream) const;

 private:
  EventHandle handle_;
};

}  // namespace suri::detail
