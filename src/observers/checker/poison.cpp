#include "observers/checker/poison.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <suri/memory/access_checks.hpp>

namespace suri::detail::checked {
namespace {

constexpr int most_multiple = 8;
/// By chance, so much evidence builds up less than once in 2^36 stores of large integers, or 2^21 launches
/// with them.
constexpr double proof_bits = 36;
constexpr double bits_lost_per_trial = 0.25;

constexpr int bits_of(int width) noexcept { return 8 << width; }

/// Of the low bits, taken as signed.
std::uint64_t magnitude(std::uint64_t value, int width) noexcept {
  const int unused = 64 - bits_of(width);
  const auto extended = static_cast<std::uint64_t>(static_cast<std::int64_t>(value << unused) >> unused);
  return std::min(extended, -extended);
}

/// No poison is so near zero.
bool is_small(std::uint64_t value, int width) noexcept {
  return magnitude(value, width) >> (bits_of(width) - (width < 2 ? 4 : 12)) == 0;
}

/// How unlikely it is that chance puts the value so near a multiple of the poison, in bits. The allowance
/// for the many ways to match keeps the mean of 2^bits below 0.15 for a random poison.
double evidence_bits(std::uint64_t value, std::uint64_t poison, int width) noexcept {
  if (is_small(value, width)) return 0;
  if (width == 0) return magnitude(value - poison, 0) == 0 ? 4 : 0;
  const int most_bits = bits_of(width) - 2 * (3 + width);
  double best = 0;
  for (std::uint64_t times = 1; times <= most_multiple; ++times) {
    const std::uint64_t distance =
        std::min(magnitude(value - times * poison, width), magnitude(value + times * poison, width));
    if (distance >> most_bits != 0) continue;
    const double ways = (2 * static_cast<double>(distance) + 1) * static_cast<double>(times * times);
    best = std::max(best, most_bits - std::log2(ways));
  }
  return best;
}

}  // namespace

std::uint64_t value_at(const void* at, std::size_t bytes) noexcept {
  std::uint64_t value = 0;
  std::memcpy(&value, at, bytes);
  return value;
}

bool comes_from_nan(std::uint32_t nan, std::uint64_t value, std::size_t bytes) noexcept {
  if (bytes < 4) return false;
  const auto top = static_cast<std::uint32_t>(value >> (8 * bytes - 32)) & 0x7fff'ffff;
  if (top == nan) return true;
  return bytes == 4 ? top >> 3 == (0x7f80'0000 >> 3 | (nan & 0xf'ffff))
                    : top == (0x7ff0'0000 | (nan & 0x7f'ffff) >> 3);
}

void IntegerPoison::redraw() {
  PoisonValues& drawn = draws_.emplace_back();
  for (int width = 0; width < widths; ++width) {
    do drawn.values[width] = random_();
    while (magnitude(drawn.values[width], width) >> (bits_of(width) - 4) == 0);
  }
}

std::uint64_t IntegerPoison::current(std::size_t bytes) noexcept {
  const int width = std::countr_zero(bytes);
  is_used_[width] = true;
  return draws_.back().values[width];
}

bool IntegerPoison::add_evidence(int width, double bits) noexcept {
  evidence_[width] = std::max(0.0, evidence_[width] + bits - bits_lost_per_trial);
  return evidence_[width] >= proof_bits;
}

bool IntegerPoison::is_proved_by(std::uint64_t value, std::uint64_t added, std::size_t bytes,
                                 std::span<const Draw> met) noexcept {
  // A wider result keeps the poison in its low bits.
  for (int width = 0; std::size_t{1} << width <= bytes; ++width) {
    if (!is_used_[width] || (is_small(value, width) && is_small(added, width))) continue;
    // A byte says too little to pay for the trials of earlier draws.
    for (const Draw number : width == 0 && !met.empty() ? met.last(1) : met) {
      PoisonValues& drawn = draws_[number];
      if (drawn.is_spent) continue;
      const std::uint64_t poison = drawn.values[width];
      const double bits = std::max(evidence_bits(value, poison, width), evidence_bits(added, poison, width));
      drawn.is_spent = bits > 0;
      if (add_evidence(width, bits)) return true;
    }
  }
  return false;
}

bool IntegerPoison::is_proved_by_copy(std::uint32_t word) noexcept {
  if (comes_from_nan(raced_nan, word, sizeof word)) return add_evidence(2, 22);
  PoisonValues& drawn = draws_.back();
  for (int width = 2; width < widths && !drawn.is_spent; ++width) {
    drawn.is_spent = is_used_[width] && word == static_cast<std::uint32_t>(drawn.values[width]);
    if (drawn.is_spent) return add_evidence(width, 22);
  }
  return false;
}

bool IntegerPoison::explains(Index index, std::span<const Draw> met) const noexcept {
  const auto value = static_cast<std::uint64_t>(index);
  const auto resembles = [&](std::uint64_t poison, int width) {
    if (width >= 2) return evidence_bits(value, poison, 2) > 6;
    return magnitude(value, 3) >> bits_of(width) == 0 && magnitude(value - poison, width) == 0;
  };
  if (resembles(unwritten_nan, 2) || resembles(raced_nan, 2) || resembles(unwritten_nan, 1) ||
      resembles(unwritten_nan >> 16, 1))
    return true;
  return std::ranges::any_of(met, [&](Draw number) {
    for (int width = 0; width < widths; ++width) {
      if (is_used_[width] && resembles(draws_[number].values[width], width)) return true;
    }
    return false;
  });
}

}  // namespace suri::detail::checked

void suri::detail::fill_with_poison(void* start, std::size_t bytes) noexcept {
  constexpr std::uint64_t poison = checked::twice(checked::unwritten_nan);
  for (std::size_t at = 0; at < bytes; at += sizeof poison)
    std::memcpy(static_cast<std::byte*>(start) + at, &poison, std::min(bytes - at, sizeof poison));
}
