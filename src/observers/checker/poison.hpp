// The values that stand in for memory that a thread must not read, and how they are known again.
//
// Unwritten memory holds a fixed NaN, and another thread's float a second one. A NaN survives arithmetic.
// Another thread's integer is replaced by a random number, which is drawn anew from time to time. A right
// program's results cannot follow those draws, so a few stores near a multiple of one prove a race.
#pragma once

#include <array>
#include <cstdint>
#include <random>
#include <span>
#include <suri/base/config.hpp>
#include <vector>

namespace suri::detail::checked {

/// For values of up to 8 bytes.
std::uint64_t value_at(const void* at, std::size_t bytes) noexcept;

/// As an index it is out of bounds.
inline constexpr std::uint32_t unwritten_nan = 0x7ffb'adad;
inline constexpr std::uint32_t raced_nan = 0x7ffd'cdcd;

constexpr std::uint64_t twice(std::uint32_t word) noexcept { return std::uint64_t{word} << 32 | word; }

/// Whether a float or double is that NaN, perhaps negated or converted.
bool comes_from_nan(std::uint32_t nan, std::uint64_t value, std::size_t bytes) noexcept;

/// The integers' poison for one launch. It is the same on every run.
class IntegerPoison {
 public:
  /// The number of a draw.
  using Draw = std::size_t;

  IntegerPoison() { redraw(); }

  void redraw();
  [[nodiscard]] Draw draw() const noexcept { return draws_.size() - 1; }
  [[nodiscard]] std::uint64_t current(std::size_t bytes) noexcept;

  /// Weighs a stored value, and what the store added, against the draws that its thread has met. True once
  /// chance is ruled out.
  [[nodiscard]] bool is_proved_by(std::uint64_t value, std::uint64_t added, std::size_t bytes,
                                  std::span<const Draw> met) noexcept;
  /// The same for a word that counts only if it is the present poison itself.
  [[nodiscard]] bool is_proved_by_copy(std::uint32_t word) noexcept;
  /// A draw gives evidence only once.
  [[nodiscard]] bool is_spent() const noexcept { return draws_.back().is_spent; }

  /// Whether a wrong index looks like poison, of this kind or a NaN.
  [[nodiscard]] bool explains(Index index, std::span<const Draw> met) const noexcept;

 private:
  /// Widths of 1, 2, 4 and 8 bytes.
  static constexpr int widths = 4;

  struct PoisonValues {
    std::array<std::uint64_t, widths> values;
    bool is_spent = false;
  };

  [[nodiscard]] bool add_evidence(int width, double bits) noexcept;

  std::mt19937_64 random_;
  std::vector<PoisonValues> draws_;
  std::array<bool, widths> is_used_{};
  /// In bits, as a CUSUM test. It starts above zero, so that one exact match suffices where integers are
  /// small.
  std::array<double, widths> evidence_{15, 15, 15, 15};
};

}  // namespace suri::detail::checked
