// The accesses to one buffer that later work could still collide with.
#pragma once

#include <string>

#include "observers/checker/clock.hpp"
#include "runtime/untyped_view.hpp"

namespace suri::detail::checked {

/// The call that enqueued some work.
struct Origin {
  const char* name;
  std::string label;
  Site site;
};

/// What a call does to some elements.
struct BoxUse {
  Box box;
  bool writes;
  Origin origin;
  /// The same for all views of the same elements, whatever their order and direction.
  Box bytes = simplified(box);
};

struct Access {
  Access(const std::shared_ptr<Track>& track, std::shared_ptr<const BoxUse> use, Site launch = {}) noexcept;

  [[nodiscard]] Epoch epoch() const noexcept { return {track.get(), tick}; }

  // A search reads these for each access, and `use` for few.
  const std::byte* begin;
  const std::byte* end;
  bool writes;
  Tick tick;
  /// Null for the host.
  std::shared_ptr<Track> track;

  std::shared_ptr<const BoxUse> use;
  /// Where the graph that it is part of was launched, if any.
  Site launch;
};

class History {
 public:
  /// Past so many, the oldest is forgotten. That can hide a hazard, but never invents one.
  static constexpr std::size_t capacity = 256;

  /// The latest access that collides with `next`, and whose epoch is not `is_ordered`.
  template <class F>
  [[nodiscard]] const Access* find_collision(const Access& next, F is_ordered) const {
    for (auto access = accesses_.rbegin(); access != accesses_.rend(); ++access) {
      if ((next.writes || access->writes) && access->begin < next.end && next.begin < access->end &&
          !is_ordered(access->epoch()) && overlap(access->use->bytes, next.use->bytes)) {
        return &*access;
      }
    }
    return nullptr;
  }

  /// Forgets what is settled, and what can collide only with work that collides with `next` too.
  void add(const Access& next);

  template <class F>
  void forget_if(F is_needless) {
    std::erase_if(accesses_, [&](const Access& access) { return is_needless(access.epoch()); });
  }

  [[nodiscard]] const std::vector<Access>& accesses() const noexcept { return accesses_; }

 private:
  std::vector<Access> accesses_;
};

struct BufferFacts {
  const Allocation* allocation;
  std::uint64_t generation;
  MemoryKind kind;
  Box whole;
  Site site;
};

struct CheckedBuffer : BufferFacts {
  /// Buffers are numbered as they are made.
  std::uint64_t serial = 0;
  History history;
};

}  // namespace suri::detail::checked
