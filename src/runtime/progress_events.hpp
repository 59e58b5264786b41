#pragma once

#include <chrono>
#include <deque>
#include <vector>

#include "runtime/dynamic_api.hpp"

namespace suri::detail {

/// Events on one stream, each for a tick, that show how far it has come. The owner locks.
class ProgressEvents {
 public:
  /// Long enough for an idle stream to reach a new record.
  static constexpr std::chrono::microseconds idle_latency{5};

  /// When there are too many, the newest is moved on instead.
  void record(DynamicApi& api, void* stream, std::uint64_t tick);
  /// For a stream whose owner may have begun a native capture since it was last asked, which a record does
  /// not harm. Says whether the record was outside any.
  bool record_unless_captured(DynamicApi& api, void* stream, std::uint64_t tick);
  /// Forgets all records, without asking about any.
  void clear() noexcept;

  /// The latest tick that the events show to have passed, or 0.
  std::uint64_t poll(DynamicApi& api);

  [[nodiscard]] bool has_spare() const noexcept { return !spare_.empty(); }
  /// The tick of the newest event that is not known to be done, or 0.
  [[nodiscard]] std::uint64_t last_tick() const noexcept {
    return pending_.empty() ? 0 : pending_.back().tick;
  }

  /// The first event for `tick` or a later one, or null.
  [[nodiscard]] void* covering(std::uint64_t tick) const noexcept;

 private:
  struct Record {
    std::uint64_t tick;
    void* event;
  };

  /// Takes back the last record.
  void retract() noexcept;

  /// Oldest first.
  std::deque<Record> pending_;
  /// It has room for all events.
  std::vector<void*> spare_;
};

}  // namespace suri::detail
