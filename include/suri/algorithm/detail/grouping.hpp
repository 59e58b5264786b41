// What group_by_key shares between backends: a counting sort of the items' indices by their keys. If there
// are too many groups to count at once, it takes one pass for each digit of the keys, from the lowest, and
// then finds the offsets in the sorted keys. Each pass cuts the items into equal chunks, so skew costs
// nothing.
#pragma once

#include <suri/algorithm/detail/first_fault.hpp>
#include <suri/algorithm/detail/integer_range.hpp>
#include <suri/algorithm/detail/partition_point.hpp>

namespace suri::detail {

/// One stable pass, by some bits of the keys.
template <class Key, class Member>
struct DigitPass {
  /// A key's bits. Those of a negative key are greater than any valid key's.
  using Code = std::conditional_t<sizeof(Key) <= 4, std::uint32_t, std::uint64_t>;

  [[nodiscard]] SURI_FN bool is_valid(Key key) const { return static_cast<Code>(key) <= last_key; }
  /// An item with a bad key joins group 0.
  [[nodiscard]] SURI_FN Code code_of(Key key) const { return is_valid(key) ? static_cast<Code>(key) : 0; }
  [[nodiscard]] SURI_FN Code digit_of(Code code) const { return code >> shift & mask; }
  [[nodiscard]] SURI_FN Index digits() const {
    return static_cast<Index>(suri::min(mask, last_key >> shift)) + 1;
  }
  [[nodiscard]] SURI_FN Index chunk_first(Index chunk) const { return suri::min(chunk * chunk_size, size); }

  const Key* keys;
  /// Null in the first pass, in which they are the positions.
  const Member* members;
  /// Null if this pass alone gives the offsets.
  Key* sorted_keys;
  Member* sorted_members;
  Index size;
  Index chunk_size;
  Code last_key;
  Code mask;
  int shift;
  int bits;
};

/// The passes and their scratch memory.
template <class Key, class Member>
class DigitPasses {
 public:
  using Pass = DigitPass<Key, Member>;

  /// A digit has up to `most_bits`, which is less than 64.
  template <class TApi>
  DigitPasses(Enqueuer<TApi>& enqueuer, const Key* keys, Member* members, Index size, Index groups,
              Index chunk_size, int most_bits)
      : keys_{keys}, members_{members, nullptr} {
    const Index last_key = suri::min(groups - 1, greatest_key);
    const int key_bits = 64 - suri::countl_zero(static_cast<std::uint64_t>(last_key));
    count_ = suri::max(1, (key_bits + most_bits - 1) / most_bits);
    shared_.size = size;
    shared_.chunk_size = chunk_size;
    shared_.last_key = static_cast<typename Pass::Code>(last_key);
    shared_.bits = (key_bits + count_ - 1) / count_;
    shared_.mask = static_cast<typename Pass::Code>((std::uint64_t{1} << shared_.bits) - 1);
    if (count_ > 1 || last_key < groups - 1) sorted_keys_[0] = detail::scratch_for<Key>(enqueuer, size);
    if (count_ > 1) {
      sorted_keys_[1] = detail::scratch_for<Key>(enqueuer, size);
      members_[1] = detail::scratch_for<Member>(enqueuer, size);
    }
  }

  [[nodiscard]] int count() const { return count_; }
  /// After the last pass. Null if the only pass counts whole groups, and so gives the offsets.
  [[nodiscard]] const Key* sorted_keys() const { return sorted_keys_[0]; }

  /// The first has the most digits.
  [[nodiscard]] Pass operator[](int number) const {
    const int to = (count_ - 1 - number) % 2;
    Pass pass = shared_;
    pass.keys = number == 0 ? keys_ : sorted_keys_[1 - to];
    pass.members = number == 0 ? nullptr : members_[1 - to];
    pass.sorted_keys = sorted_keys_[to];
    pass.sorted_members = members_[to];
    pass.shift = number * pass.bits;
    return pass;
  }

 private:
  static constexpr Index greatest_key = greatest_index<Key>;

  const Key* keys_;
  Key* sorted_keys_[2]{};
  Member* members_[2];
  Pass shared_{};
  int count_;
};

/// There is at least one group.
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

/// The offset of a group, which is known to lie in `[first, end]`.
template <class Key>
SURI_FN SURI_INLINE Index offset_of_group(const Key* sorted_keys, Index first, Index end, Index group) {
  return detail::partition_point(first, end,
                                 [&](Index i) { return static_cast<Index>(sorted_keys[i]) < group; });
}

}  // namespace suri::detail
