// Finds the races among a block's threads, which take turns on one CPU thread.
//
// No compiler tells it of loads and stores. It learns of a store by a changed value: in all of the
// shared memory, and in each element that a view has handed out. A scalar element that is handed out and
// stays the same was read. Other reads show by their results, since shared memory and structs hold poison
// where a thread must not read: in what is unwritten, and what another has written since the barrier.
#pragma once

#include <optional>
#include <string>
#include <suri/memory/access_checks.hpp>

#include "observers/checker/byte_history.hpp"
#include "observers/checker/poison.hpp"
#include "observers/checker/snapshots.hpp"

namespace suri::detail::checked {

/// What went wrong, if anything.
using Finding = std::optional<std::string>;

/// In a phase, or in the code after it.
struct KernelPosition {
  /// Such as "in the phase at main.cpp:12".
  [[nodiscard]] std::string text() const;

  /// Null before the first phase. Its file is null if that is not known.
  std::optional<Site> phase;
  bool is_in_phase = false;
};

/// What a launch's watched blocks have in common.
struct LaunchWatch {
  IntegerPoison poison;
  /// About a second's worth.
  std::size_t compare_budget = std::size_t{8} << 30;
};

class BlockMemory {
 public:
  BlockMemory(LaunchWatch& launch, int threads);

  void open_shared(std::byte* start, std::size_t bytes, const TypeLayout& layout);
  void close_shared(const std::byte* start, std::size_t bytes);

  /// These bracket a thread's turn. All that follows is of the thread whose turn it is.
  void begin_turn(int thread, const KernelPosition& place);
  void end_turn();
  void move_to(const KernelPosition& place);

  void note_element(const ElementUse& use);
  /// The latest element at the address was not read: it went to an AtomicRef or a view.
  void note_address_taken(const void* at);
  [[nodiscard]] Finding note_atomic(const void* at, std::size_t bytes, AtomicUse use);
  /// A word of a variable that the next phase captures.
  [[nodiscard]] Finding judge_captured(std::uint32_t word);
  /// A per-thread value, as a phase has found it and left it.
  [[nodiscard]] Finding judge_own(std::span<const std::byte> before, std::span<const std::byte> after);
  /// A phase's shape, or an index that is out of bounds.
  [[nodiscard]] Finding judge_number(Index number, const char* what) const;

  /// These judge what the thread has done since the last of them.
  [[nodiscard]] Finding after_phase();
  [[nodiscard]] Finding after_uniform_code(bool compares_shared);

  /// It orders the code between phases before what follows, and nothing else.
  void note_leading_barrier() noexcept { ++leading_barriers_; }
  void note_barrier();

 private:
  struct Scalar {
    [[nodiscard]] std::span<std::byte> span() const noexcept { return {at, bytes}; }

    std::byte* at;
    std::size_t bytes;
    ValueKind kind;
  };

  struct Handed {
    ElementUse use;
    /// Of a scalar.
    std::uint64_t before;
  };

  struct Atomic {
    Scalar scalar;
    std::uint64_t before;
  };

  struct Thread {
    /// What it has stored since the barrier, in memory that has a snapshot.
    std::vector<Scalar> stores;
    /// The latest draws of poison that it may have read.
    std::vector<IntegerPoison::Draw> draws;
  };

  [[nodiscard]] std::string race(const Accessor& first, const char* did, const char* does) const;
  [[nodiscard]] std::string likely_writer() const;
  [[nodiscard]] std::string read_of_poison(const char* evidence) const;
  [[nodiscard]] bool is_unwritten(const Scalar& scalar) noexcept;
  Finding judge_read(const Scalar& scalar, bool is_certain);
  Finding judge_write(const Scalar& scalar, std::uint64_t before, bool is_through_view);
  Finding judge_against_readers(const ByteHistory& history, const char* does, bool is_through_view) const;
  Finding judge_value(const Scalar& scalar, std::uint64_t added, bool is_through_view);
  Finding judge_handed(const Handed& handed);
  Finding judge_changes(Snapshot& snapshot, std::byte* start, std::size_t bytes, const TypeMap& type);
  void finish_judging();

  [[nodiscard]] bool is_flag(const Scalar& scalar, std::uint64_t value) noexcept;
  void hide(const Scalar& scalar, bool must_differ = false);
  void show(const Scalar& scalar);
  void redraw_poison();
  void note_draw();

  IntegerPoison& poison_;
  Snapshots snapshots_;
  ByteHistories histories_;
  std::vector<Thread> threads_;
  std::vector<KernelPosition> places_;
  Accessor running_;
  bool is_in_phase_ = false;
  std::vector<Handed> handed_;
  std::vector<Atomic> atomics_;
  /// The latest address that was taken from a view in a phase.
  const void* taken_ = nullptr;
  /// The phase of the oldest store since the barrier that is hidden.
  std::optional<std::uint16_t> hidden_place_;
  std::uint32_t leading_barriers_ = 1;
  std::size_t turns_ = 0;
  int poison_like_integers_ = 0;
};

}  // namespace suri::detail::checked
