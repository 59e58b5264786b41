#pragma once

#include <suri/algorithm/detail/input_check.hpp>

namespace suri::detail {

inline constexpr Index no_bad_item = INT64_MAX;

/// An InputCheck that stays quick when every thread of a GPU has a position to report.
class BadItems {
 public:
  template <class TApi>
  BadItems(Enqueuer<TApi>& enqueuer, InputFault fault)
      : check_{enqueuer},
        reporting_{TApi::is_gpu ? detail::scratch_for<Index>(enqueuer, 1, Scratch::zeroed) : nullptr},
        fault_{fault} {}

  SURI_FN SURI_INLINE void report(Index position) const {
#if SURI_DEVICE_PASS
    // The check lies across the bus. A thread stays away from it while another takes a lesser position there.
    const AtomicRef<Index> reporting{*reporting_};
    Index rank = no_bad_item - position;
    if (reporting.load(relaxed) >= rank || reporting.fetch_max(rank, relaxed) >= rank) return;
    check_.fail(position, fault_);
    reporting.compare_exchange_strong(rank, 0, relaxed);
#else
    report_on_cpu(position);
#endif
  }

 private:
  [[gnu::cold, gnu::noinline]] void report_on_cpu(Index position) const { check_.fail(position, fault_); }

  InputCheck check_;
  [[maybe_unused]] Index* reporting_;
  InputFault fault_;
};

/// The item that a thread is working on.
struct CurrentItem {
  /// A GPU's thread reports once, at its end, which keeps that code out of its loop.
  SURI_FN SURI_INLINE void fail() const {
#if SURI_DEVICE_PASS
    *first_bad = suri::min(*first_bad, position);
#else
    bad_items->report(position);
#endif
  }

  Index position;
  /// The CPU needs the first of these, and a GPU the second.
  const BadItems* bad_items;
  Index* first_bad;
};

}  // namespace suri::detail
