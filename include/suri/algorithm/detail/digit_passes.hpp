// The passes of a radix sort of items' positions by their keys, from the lowest digit.
#pragma once

#include <suri/algorithm/detail/grouping.hpp>

namespace suri::detail {

template <class Key, class Member>
struct DigitPass {
  using Code = typename KeyRange<Key>::Code;

  [[nodiscard]] SURI_FN unsigned digit_of(Code code) const {
    return static_cast<unsigned>(code >> shift) & mask;
  }
  [[nodiscard]] SURI_FN int digits() const {
    return static_cast<int>(suri::min<Code>(mask, range.last >> shift)) + 1;
  }

  KeyRange<Key> range;
  Index size;
  const Key* keys = nullptr;
  /// Null in the first pass, in which they are the positions.
  const Member* members = nullptr;
  /// Null if this pass alone gives the offsets.
  Key* sorted_keys = nullptr;
  Member* sorted_members = nullptr;
  unsigned mask = 0;
  int shift = 0;
  int bits = 0;
};

/// The passes and the scratch memory between them.
template <class Key, class Member>
class DigitPasses {
 public:
  using Pass = DigitPass<Key, Member>;

  template <class TApi, class Offset>
  DigitPasses(Enqueuer<TApi>& enqueuer, const Grouping<Key, Offset, Member>& job, int most_bits)
      : shared_{KeyRange<Key>{job.groups}, job.size, job.keys}, members_{job.members, nullptr} {
    const int key_bits = detail::bits_for(shared_.range.last);
    count_ = suri::max(1, (key_bits + most_bits - 1) / most_bits);
    shared_.bits = (key_bits + count_ - 1) / count_;
    shared_.mask = (1U << shared_.bits) - 1;
    if (shared_.digits() < job.groups) sorted_keys_[0] = detail::scratch_for<Key>(enqueuer, job.size);
    if (count_ > 1) {
      sorted_keys_[1] = detail::scratch_for<Key>(enqueuer, job.size);
      members_[1] = detail::scratch_for<Member>(enqueuer, job.size);
    }
  }

  [[nodiscard]] int count() const { return count_; }
  /// After the last pass. Null if the only pass has a digit for each group, and so gives the offsets.
  [[nodiscard]] const Key* sorted_keys() const { return sorted_keys_[0]; }

  /// The first has the most digits.
  [[nodiscard]] Pass operator[](int number) const {
    const int to = (count_ - 1 - number) % 2;
    Pass pass = shared_;
    if (number > 0) {
      pass.keys = sorted_keys_[1 - to];
      pass.members = members_[1 - to];
    }
    pass.sorted_keys = sorted_keys_[to];
    pass.sorted_members = members_[to];
    pass.shift = number * pass.bits;
    return pass;
  }

 private:
  Pass shared_;
  Key* sorted_keys_[2]{};
  Member* members_[2];
  int count_;
};

}  // namespace suri::detail
