// Sparse vector clocks over streams.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <suri/base/types.hpp>
#include <vector>

namespace suri::detail::checked {

/// Numbers the operations of all streams, in the order in which they were enqueued.
using Tick = std::uint64_t;

struct Track;

/// An operation, and with it all earlier ones of its track.
struct Epoch {
  /// Whether the host has waited for it, or no one can ask about it any more.
  [[nodiscard]] bool is_settled() const noexcept;

  Track* track;
  Tick tick;
};

/// A set of operations. It forgets the settled ones, so it stays small however many streams pass.
class Clock {
 public:
  [[nodiscard]] bool has(Epoch epoch) const noexcept;
  [[nodiscard]] bool is_settled() const noexcept;

  void add(Epoch epoch);
  void add(const Clock& other);
  /// Notes that the host has waited for all of it.
  void settle() const noexcept;

 private:
  /// Sorted by track.
  std::vector<Epoch> epochs_;
};

/// One life of a stream: a recycled stream has a new track.
struct Track {
  [[nodiscard]] Epoch end() noexcept { return {this, last}; }

  /// Whether the track's next operation comes after `epoch`.
  [[nodiscard]] bool follows(Epoch epoch) const noexcept {
    return epoch.track == this || epoch.is_settled() || waited.has(epoch);
  }

  /// Adds all that an event recorded now would stand for.
  void add_to(Clock& clock);
  void settle() noexcept;

  Tick last = 0;
  Tick settled = 0;
  Clock waited;

  /// What reports call it. Zero while the track is free.
  std::uint64_t number = 0;
  /// The runtime's identity of a borrowed stream, or 0.
  std::uint64_t native_id = 0;
  int device = 0;
  BackendId backend;
  bool is_captured = false;
  /// The user has the native handle, and may record events unseen.
  bool is_exposed = false;
};

inline bool Epoch::is_settled() const noexcept { return tick <= track->settled; }

/// Tracks are recycled but never destroyed, and ticks only grow, so an old Epoch stays meaningful.
class Tracks {
 public:
  /// It takes the next number, unless it is given one.
  std::shared_ptr<Track> make(std::uint64_t number = 0);

  template <class F>
  void for_each(F visit) {
    for (Track& track : all_) {
      if (track.number != 0) visit(track);
    }
  }

 private:
  std::deque<Track> all_;
  std::vector<Track*> free_;
  std::uint64_t made_ = 0;
};

}  // namespace suri::detail::checked
