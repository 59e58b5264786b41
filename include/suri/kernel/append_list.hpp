// A list of bounded size that many threads append to.
#pragma once

#include <limits>
#include <suri/kernel/atomic.hpp>
#include <suri/kernel/count_in.hpp>

namespace suri {

/// Refers to room for values and to a counter, which must be 0 for an empty list. The counter goes on past
/// the capacity, so it tells how much room all the values would have needed.
template <class T, class Count = Index, Scope S = Scope::device>
class AppendList {
  static_assert(detail::Integer<Count> && !std::is_const_v<Count> && !std::is_const_v<T> &&
                    (sizeof(Count) == 4 || sizeof(Count) == 8),
                "an AppendList takes values and a counter that are not const, and counts in 32 or 64 bits");
  using Unsigned = std::make_unsigned_t<Count>;

 public:
  /// The counter stops here. Each thread that runs at once may take it one further for a moment.
  static constexpr Index most_wanted =
      (sizeof(Count) == 4 ? Index{std::numeric_limits<Count>::max()} : INT64_MAX) - (Index{1} << 24);

  /// Buffers or views: the values have rank 1, and the counter has one element.
  SURI_CALLS_ANY
  template <detail::HasView Values, detail::HasView Counter>
  SURI_FN AppendList(Values&& values, Counter&& counter)
      : values_{static_cast<Values&&>(values).view()},
        counter_{static_cast<Counter&&>(counter).view().flat()} {
    if (counter_.size() != 1) {
      SURI_THROW_OR_TRAP(detail::fail(ErrorKind::invalid_argument,
                                      "a list's counter is one element, but its place has %ld",
                                      counter_.size()));
    }
  }

  /// For kernels, whose counter may be a shared variable or one of many in a view.
  SURI_FN AppendList(View<T, 1, Strided> values, Count& counter)
      : values_{values},
        counter_{detail::Access::make<View<Count>>(detail::ViewHeader{}, &counter, Extents<1>{1})} {
    detail::watch_address(&counter);
  }

  template <std::size_t Capacity>
  SURI_FN AppendList(T (&values)[Capacity], Count& counter)
      : AppendList{View<T>{values, Capacity}, counter} {}

  /// Returns whether the value fitted. Values arrive in any order.
  SURI_FN bool push(const T& value) const {
    const AtomicRef<Count, S> counter{counter_[0]};
    const auto place = static_cast<Unsigned>(counter.fetch_add(1, relaxed));
    if (place < static_cast<Unsigned>(capacity())) {
      values_[static_cast<Index>(place)] = value;
      return true;
    }
    if (place >= static_cast<Unsigned>(most_wanted)) counter.fetch_sub(1, relaxed);
    return false;
  }

  [[nodiscard]] SURI_FN Index capacity() const { return suri::min(values_.size(), most_wanted - 1); }
  [[nodiscard]] SURI_FN View<Count> counter() const { return counter_; }

  // These touch the counter, so they must not run beside a push.

  SURI_FN void clear() const { counter_[0] = 0; }
  /// How many values were pushed, whether they fitted or not.
  [[nodiscard]] SURI_FN Index wanted() const {
    return suri::max<Index>(0, static_cast<Index>(View<const Count>{counter_}[0]));
  }
  [[nodiscard]] SURI_FN Index size() const { return suri::min(wanted(), capacity()); }
  [[nodiscard]] SURI_FN bool overflowed() const { return wanted() > capacity(); }

  SURI_FN T& operator[](Index i) const { return values_[i]; }

 private:
  View<T, 1, Strided> values_;
  View<Count> counter_;
};

template <detail::HasView Values, detail::HasView Counter>
AppendList(Values&&, Counter&&) -> AppendList<typename std::remove_cvref_t<Values>::Element,
                                              typename std::remove_cvref_t<Counter>::Element>;
template <class T, class Layout, detail::Integer Count>
SURI_DETAIL_GUIDE AppendList(View<T, 1, Layout>, Count&) -> AppendList<T, Count>;

/// For memory that only one block uses, such as its shared memory.
template <class T, class Count = int>
using BlockAppendList = AppendList<T, Count, Scope::block>;

/// A loop over the values that the list holds when the loop runs.
template <class T, class Count, Scope S>
CountIn<Count> count_in(const AppendList<T, Count, S>& list, Site site = Site::here()) {
  return suri::count_in(list.counter(), list.capacity(), site);
}

}  // namespace suri
