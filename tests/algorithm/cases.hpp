// Seeded inputs at awkward sizes and offsets.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <random>

#include "support/suite.hpp"

/// Has no default constructor, and does not fill whole 16-byte words.
struct Triple {
  SURI_FN explicit Triple(std::uint64_t seed) : a{seed}, b{seed * 3}, c{~seed} {}
  SURI_FN friend Triple operator+(Triple x, const Triple& y) { return x.a += y.a, x.b += y.b, x.c ^= y.c, x; }
  friend bool operator==(const Triple&, const Triple&) = default;

  std::uint64_t a, b, c;
};

template <class T>
std::vector<T> random_values(Index count, unsigned seed, std::uint64_t below = 100) {
  std::minstd_rand random{seed + 1};
  std::vector<T> values;
  for (Index i = 0; i < count; ++i) values.push_back(static_cast<T>(random() % below));
  return values;
}

/// Values in the middle of a buffer, which tells if anything beside them was written.
template <class T>
class Padded {
 public:
  Padded(StreamRef stream, const std::vector<T>& values, Index offset)
      : stream_{stream}, offset_{offset}, size_{std::ssize(values)} {
    std::vector<T> all(offset + size_ + 40, padding());
    std::ranges::copy(values, all.begin() + offset);
    buffer_ = upload(stream, all);
  }

  View<T> view() { return buffer_.subview(offset_, size_); }

  std::vector<T> values() {
    std::vector<T> all(buffer_.size(), padding());
    suri::copy(stream_, buffer_, all);
    const auto first = all.begin() + offset_;
    CHECK(std::count(all.begin(), first, padding()) + std::count(first + size_, all.end(), padding()) ==
          offset_ + 40);
    return {first, first + size_};
  }

 private:
  static T padding() {
    suri::detail::Slot<T> slot;
    std::memset(static_cast<void*>(&slot), 0x55, sizeof slot);
    return slot.value;
  }

  StreamRef stream_;
  Index offset_;
  Index size_;
  Buffer<T> buffer_{suri::no_init};
};

struct Case {
  Index size;
  Index in_offset;
  Index out_offset;
  unsigned seed;
};

/// Sizes around those of packs, warps and tiles, and random ones up to `largest`.
inline std::vector<Case> awkward_cases(Index largest = 400'000) {
  // The least is still several of the largest tiles.
  largest = scaled(largest, std::min<Index>(largest, 100'000));
  std::vector<Index> sizes{0,    1,    2,    15,     17,     33,     255,    257,    1535,
                           1537, 5632, 5633, 11'264, 11'265, 12'288, 16'385, 32'768, largest};
  std::mt19937 random{5};
  for (int i = 0; i < 6; ++i) sizes.push_back(static_cast<Index>(random() % (largest >> i)));
  std::vector<Case> cases;
  for (const Index size : sizes) {
    const bool is_aligned = random() % 4 == 0;
    const auto offset = [&] { return is_aligned ? 0 : static_cast<Index>(random() % 17); };
    cases.push_back({size, offset(), offset(), static_cast<unsigned>(cases.size())});
  }
  return cases;
}

/// So many ones that a plain float sum would stop growing.
inline Index past_float_precision() {
  return static_cast<Index>(std::bit_floor<std::uint64_t>(scaled(1 << 28, 1 << 25)));
}

/// Catch2 would print every element of two vectors that differ.
template <class T>
Index first_difference(const std::vector<T>& a, const std::vector<T>& b) {
  return a == b ? -1 : std::ranges::mismatch(a, b).in1 - a.begin();
}
