// What earlier runs of a loop took. It only steers how the next run is divided, so it may be wrong.
#pragma once

#include <atomic>
#include <suri/base/launch.hpp>

#include "backends/cpu/clock.hpp"

namespace suri::cpu {

/// Loops with less work than this are short: sleeping workers would come too late to help.
inline constexpr Duration short_loop_limit = std::chrono::nanoseconds{1 << 16};
/// One thread ends a loop with less work than this sooner than it can hand it to spinning workers.
inline constexpr Duration tiny_loop_limit = std::chrono::microseconds{2};

/// How a run that threads shared went.
struct SharedRun {
  /// The time of all threads together, and two parts of it.
  Duration work{};
  Duration stolen{};
  Duration in_overlong_pieces{};
  /// The part of all chunks that was stolen.
  double stolen_part = 0;
  /// Whether a piece that could have been smaller took longer than a thread's whole share should.
  bool has_straggler = false;
};

/// A copy of the record that all loops of one type and about one size have in common.
class LoopHistory {
 public:
  explicit LoopHistory(const HostLoop& loop) noexcept;

  [[nodiscard]] bool is_known() const noexcept { return record_.log2_work != 0; }
  /// The time of all threads together in the last run, rounded up to a power of two and to
  /// `short_loop_limit`.
  [[nodiscard]] Duration work() const noexcept {
    return std::chrono::nanoseconds{std::int64_t{1} << record_.log2_work};
  }
  [[nodiscard]] bool is_short() const noexcept { return work() == short_loop_limit && record_.distrust == 0; }
  /// A short loop counts as tiny until several runs on one thread show that it is not.
  [[nodiscard]] bool is_tiny() const noexcept { return is_short() && record_.slow_runs < most_slow_runs; }
  /// 0 for an even loop and 1 for an uneven one. Up to 3 if few adjacent items have much of the work.
  [[nodiscard]] int unevenness() const noexcept { return record_.unevenness; }

  void note_serial_run(Duration work) const noexcept;
  void note_shared_run(const SharedRun& run) const noexcept;

 private:
  static constexpr int most_slow_runs = 8;

  struct alignas(8) Record {
    bool operator==(const Record&) const = default;

    std::uint16_t tag;
    /// After a short loop has turned out long, so many short runs must pass before it counts as short again.
    std::uint16_t distrust;
    std::uint16_t slow_runs;
    std::uint8_t log2_work;
    std::uint8_t unevenness;
  };

  [[nodiscard]] Record after_run(Duration work) const noexcept;
  void store(Record record) const noexcept;

  std::atomic<Record>* place_;
  Record record_;
};

}  // namespace suri::cpu
