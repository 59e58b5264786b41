// What the backends' group_by_key share. Each is a stable counting sort of the items' positions by their
// keys.
#pragma once

#include <suri/algorithm/detail/bad_items.hpp>
#include <suri/algorithm/detail/integer_range.hpp>
#include <suri/kernel/math.hpp>

namespace suri::detail {

/// The keys that name a group.
template <class Key>
struct KeyRange {
  /// A key's bits. Those of a negative key are greater than any valid key's.
  using Code = std::conditional_t<sizeof(Key) <= 4, std::uint32_t, std::uint64_t>;

  explicit KeyRange(Index groups) : last{static_cast<Code>(suri::min(groups - 1, greatest_index<Key>))} {}

  /// An item with a bad key joins group 0.
  [[nodiscard]] SURI_FN Code group_of(Code code) const { return code <= last ? code : 0; }

  Code last;
};

/// The bits that the numbers up to `last` need.
inline int bits_for(std::uint64_t last) { return 64 - suri::countl_zero(last); }

/// There is at least one key and one group.
template <class Key, class Offset, class Member>
struct Grouping {
  template <class TApi>
  void enqueue_on_cpu(Enqueuer<TApi>& enqueuer) const;
  template <class TApi>
  void enqueue_on_gpu(Enqueuer<TApi>& enqueuer) const;

  const Key* keys;
  Offset* offsets;
  Member* members;
  Index size;
  Index groups;
};

}  // namespace suri::detail
