// The ways from a sample to its bin. Each `bin_of` gives `no_bin` for a sample that is left out.
#pragma once

#include <limits>
#include <suri/algorithm/detail/bad_items.hpp>
#include <suri/algorithm/detail/source.hpp>

namespace suri::detail {

/// A GPU finds a 32-bit number in far fewer instructions.
using Bin = int;
inline constexpr Index most_bins = INT32_MAX;
inline constexpr Bin no_bin = -1;

template <class T>
concept RealNumber = (Integer<T> && sizeof(T) <= 8) || Same<T, float> || Same<T, double> || is_float16<T>;

/// What bins with no memory of their own share.
struct ComputedBins {
  static constexpr bool is_light = true;
  void declare(Operation& /*operation*/) const {}
  SURI_FN void check(Index /*bin*/, const BadItems& /*bad_items*/) const {}
};

/// Up to this width, a sample's distance from the low end has 32 bits.
inline constexpr Index most_narrow_width = Index{1} << 32;

template <class Low, class High>
inline constexpr bool may_be_far_apart =
    __int128_t{std::numeric_limits<High>::max()} - std::numeric_limits<Low>::min() > most_narrow_width;

/// floor((sample - low) * bins / (high - low)), exactly and with no division.
template <class T, bool IsNarrow>
class EvenIntegerBins : public ComputedBins {
  using Wide = __int128_t;
  using UnsignedWide = __uint128_t;

 public:
  EvenIntegerBins(Wide low, Wide high, Index bins) : low_{static_cast<std::uint64_t>(low)} {
    if (low >= high || high - low > UINT64_MAX)
      detail::fail(ErrorKind::invalid_argument,
                   "a histogram needs low < high, less than 2^64 apart, but has %.0Lf and %.0Lf",
                   static_cast<long double>(low), static_cast<long double>(high));
    const Wide first = suri::max<Wide>(low, std::numeric_limits<T>::min());
    const Wide last = suri::min<Wide>(high - 1, std::numeric_limits<T>::max());
    if (first <= last) {
      first_ = static_cast<T>(first);
      last_ = static_cast<T>(last);
    }
    const auto width = static_cast<std::uint64_t>(high - low);
    whole_ = static_cast<std::uint64_t>(bins) / width;
    // Rounded up to twice the width's bits, the fraction's error stays under 1 / width.
    const UnsignedWide rest = UnsignedWide{static_cast<std::uint64_t>(bins) % width} << 64;
    fraction_[0] = static_cast<std::uint64_t>((rest + (IsNarrow ? width - 1 : 0)) / width);
    fraction_[1] = static_cast<std::uint64_t>(((rest % width << 64) + width - 1) / width);
  }

  [[nodiscard]] SURI_FN SURI_INLINE Bin bin_of(T sample) const {
    const std::uint64_t distance = static_cast<std::uint64_t>(sample) - low_;  // NOLINT(*-signed-char-misuse)
    const auto bin = static_cast<Bin>(distance * whole_ + times_fraction(distance));
    return sample >= first_ && sample <= last_ ? bin : no_bin;
  }

 private:
  [[nodiscard]] SURI_FN SURI_INLINE std::uint64_t times_fraction(std::uint64_t distance) const {
    if constexpr (IsNarrow) {
      const std::uint64_t near = distance & UINT32_MAX;
      return (near * (fraction_[0] >> 32) + (near * (fraction_[0] & UINT32_MAX) >> 32)) >> 32;
    } else {
      const UnsignedWide far = distance;
      return static_cast<std::uint64_t>((far * fraction_[0] + (far * fraction_[1] >> 64)) >> 64);
    }
  }

  std::uint64_t low_;
  /// bins / (high - low) in fixed point.
  std::uint64_t whole_ = 0;
  std::uint64_t fraction_[2]{};
  /// The least and the greatest sample that has a bin.
  T first_ = 1;
  T last_ = 0;
};

/// A difference and then a product, which no compiler can fuse, so every backend rounds alike.
class EvenRealBins : public ComputedBins {
 public:
  // The scale is raised by more than all the roundings, so that a sample on an edge never falls below it.
  EvenRealBins(double low, double high, Index bins)
      : low_{low},
        high_{high},
        scale_{low < high ? static_cast<double>(bins) / (high - low) * (1 + 0x1p-50) : 0},
        last_{static_cast<std::uint32_t>(bins - 1)} {
    constexpr double most = std::numeric_limits<double>::max();
    const bool is_valid = low < high && high - low <= most && scale_ <= most;
    if (!is_valid)
      detail::fail(ErrorKind::invalid_argument,
                   "a histogram needs low < high and bins of a finite width, but has %.17g and %.17g", low,
                   high);
  }

  template <class T>
  [[nodiscard]] SURI_FN SURI_INLINE Bin bin_of(const T& sample) const {
    const auto value = static_cast<double>(sample);
    const bool is_inside = value >= low_ && value < high_;
    return is_inside ? static_cast<Bin>(suri::min(static_cast<std::uint32_t>((value - low_) * scale_), last_))
                     : no_bin;
  }

 private:
  double low_;
  double high_;
  double scale_;
  std::uint32_t last_;
};

/// Compares values, whatever the two types are.
template <class A, class B>
SURI_FN SURI_INLINE bool is_at_most(const A& a, const B& b) {
  if constexpr (Same<A, B>) {
    return a <= b;
  } else if constexpr (Integer<A> && Integer<B>) {
    using Common = std::conditional_t<sizeof(A) < 8 && sizeof(B) < 8, std::int64_t, __int128_t>;
    return Common{a} <= Common{b};
  } else {
    return static_cast<double>(a) <= static_cast<double>(b);
  }
}

template <class Edge>
struct EdgeBins {
  static constexpr bool is_light = true;

  void declare(Operation& operation) const { operation.uses(Access::handle(edges)); }

  SURI_FN void check(Index bin, const BadItems& bad_items) const {
    const Edge* edge = edges.data() + bin;
    const bool rises = edge[0] <= edge[1];
    if (!rises) bad_items.report(detail::is_unordered(edge[0]) ? bin : bin + 1);
  }

  /// The search has no branch that depends on the sample, and stays within any edges.
  template <class T>
  [[nodiscard]] SURI_FN SURI_INLINE Bin bin_of(const T& sample) const {
    const Edge* edge = edges.data();
    const auto bins = static_cast<std::uint32_t>(edges.size() - 1);
    std::uint32_t bin = 0;
    SURI_NO_UNROLL
    for (std::uint32_t left = bins, step = left / 2; step > 0; left -= step, step = left / 2)
      bin = detail::is_at_most(edge[bin + step], sample) ? bin + step : bin;
    // The search has compared the sample with the bin's edges, unless they are the outermost.
    if (bin == 0 && !detail::is_at_most(edge[bin], sample)) return no_bin;
    if (bin + 1 == bins && detail::is_at_most(edge[bin + 1], sample)) return no_bin;
    return static_cast<Bin>(bin);
  }

  View<const Edge> edges;
};

template <class Side, class F>
struct FunctionBins : ComputedBins {
  static constexpr bool is_light = false;

  // NOLINTNEXTLINE(*-shadowing-base-method)
  void declare(Operation& operation) const { operation.runs(detail::bind(function).parts().list); }

  SURI_CALLS_ANY
  template <class T>
  [[nodiscard]] SURI_FN SURI_INLINE Bin bin_of(const T& sample) const {
    const auto bin = static_cast<Index>(Side::call(function, sample));  // NOLINT(*-signed-char-misuse)
    return bin >= 0 && bin < count ? static_cast<Bin>(bin) : no_bin;
  }

  F function;
  Index count;
};

}  // namespace suri::detail
