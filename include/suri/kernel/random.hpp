// Philox4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3".
#pragma once

#include <suri/kernel/math.hpp>

namespace suri {

struct PhiloxWords {
  std::uint32_t at[4];
};

/// 128 random bits that depend on nothing but the counter and the key.
SURI_FN SURI_INLINE constexpr PhiloxWords philox(PhiloxWords counter, std::uint64_t key) noexcept {
  auto key_low = static_cast<std::uint32_t>(key);
  auto key_high = static_cast<std::uint32_t>(key >> 32);
  SURI_UNROLL
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t first = std::uint64_t{0xD251'1F53} * counter.at[0];
    const std::uint64_t second = std::uint64_t{0xCD9E'8D57} * counter.at[2];
    counter = {{static_cast<std::uint32_t>(second >> 32) ^ counter.at[1] ^ key_low,
                static_cast<std::uint32_t>(second),
                static_cast<std::uint32_t>(first >> 32) ^ counter.at[3] ^ key_high,
                static_cast<std::uint32_t>(first)}};
    key_low += 0x9E37'79B9;
    key_high += 0xBB67'AE85;
  }
  return counter;
}

/// The top 24 bits as a float in [0, 1).
SURI_FN constexpr float to_unit_float(std::uint32_t bits) noexcept {
  return static_cast<float>(static_cast<int>(bits >> 8)) * 0x1p-24F;
}

/// A generator that costs nothing to set up: make one for each index, with that as its `sequence`.
/// Its bits and its uniform numbers are the same on every backend.
class Philox {
 public:
  using result_type = std::uint32_t;
  SURI_FN static constexpr result_type min() noexcept { return 0; }
  SURI_FN static constexpr result_type max() noexcept { return UINT32_MAX; }

  SURI_FN constexpr Philox(std::uint64_t seed, std::uint64_t sequence = 0) noexcept
      : seed_{seed}, sequence_{sequence} {}  // NOLINT(*-explicit-*)

  SURI_FN SURI_INLINE constexpr result_type operator()() noexcept {
    if (left_ == 0) {
      const auto low = [](std::uint64_t value) { return static_cast<std::uint32_t>(value); };
      words_ = philox({{low(round_), low(round_ >> 32), low(sequence_), low(sequence_ >> 32)}}, seed_);
      ++round_;
      left_ = 4;
    }
    // Shifting, since indexing by a variable would move the words out of registers.
    const result_type word = words_.at[0];
    words_ = {{words_.at[1], words_.at[2], words_.at[3], 0}};
    --left_;
    return word;
  }

  /// Skips `count` words in constant time.
  SURI_FN constexpr void discard(std::uint64_t count) noexcept {
    for (; count > 0 && left_ > 0; --count) (*this)();
    round_ += count / 4;
    for (count %= 4; count > 0; --count) (*this)();
  }

  /// In [0, 1). A float takes one word, and a double two.
  template <std::floating_point T = float>
  SURI_FN SURI_INLINE constexpr T uniform() noexcept {
    const result_type high = (*this)();
    if constexpr (sizeof(T) == sizeof(float)) {
      return to_unit_float(high);
    } else {
      return static_cast<T>(static_cast<std::int64_t>((std::uint64_t{high} << 32 | (*this)()) >> 11)) *
             0x1p-53;
    }
  }

  /// With mean 0 and deviation 1, from two uniform numbers. Its last bits follow the backend's math.
  template <std::floating_point T = float>
  SURI_FN T normal() noexcept {
    const T radius = std::sqrt(-2 * std::log(1 - uniform<T>()));
    return radius * std::cos(T(6.283185307179586) * uniform<T>());
  }

 private:
  std::uint64_t seed_;
  std::uint64_t sequence_;
  std::uint64_t round_ = 0;
  PhiloxWords words_{};
  int left_ = 0;
};

}  // namespace suri
