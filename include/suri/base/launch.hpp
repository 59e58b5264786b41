// What a backend is asked to launch: a kernel on a GPU, or a loop on the host.
#pragma once

#include <suri/base/config.hpp>

namespace suri {

/// Axis 0 is the fastest.
struct KernelLaunch {
  const void* kernel;
  void** arguments;
  unsigned grid[3];
  unsigned block[3];
  std::size_t shared_bytes;
  /// Programmatic dependent launch: the kernel itself waits for the one before, so it may start early.
  bool overlaps_predecessor;
};

struct KernelLimits {
  std::size_t static_shared_bytes;
  int max_block_threads;
};

/// The most that one launch can have along each axis.
struct GridLimits {
  Index blocks[3];
  Index block_threads[3];
  /// Blocks times their threads.
  Index grid_threads;
};

/// How the CPU's threads divide a loop.
enum class Schedule : std::uint8_t {
  /// Each has an even share, and then steals large pieces from the others.
  stealing,
  /// Each has one even share.
  fixed,
  /// Each takes the next small piece, for work that is very uneven.
  dynamic,
};

/// A kernel for the host: `count` independent items, handed out in ranges that start at multiples of `grain`.
class HostLoop {
 public:
  HostLoop(Index items, Index items_a_grain) : count{items}, grain{items_a_grain} {}
  HostLoop(const HostLoop&) = default;
  HostLoop& operator=(const HostLoop&) = delete;
  virtual ~HostLoop() = default;

  [[nodiscard]] virtual HostLoop* clone() const = 0;
  virtual void run(Index begin, Index end) const = 0;

  Index count;
  Index grain;
  Schedule schedule = Schedule::stealing;
};

/// A loop that calls `body(begin, end)`.
template <class Body>
class HostLoopOf final : public HostLoop {
 public:
  HostLoopOf(Index items, Index items_a_grain, const Body& body)
      : HostLoop{items, items_a_grain}, body_{body} {}

  [[nodiscard]] HostLoop* clone() const override { return new HostLoopOf{*this}; }
  void run(Index begin, Index end) const override { body_(begin, end); }

 private:
  Body body_;
};

}  // namespace suri
