// What the benchmarks of scatters and histograms add, and where.
#pragma once

#include <suri/algorithm/accumulate.hpp>
#include <suri/algorithm/scatter_add.hpp>

#include "kernel/inputs.hpp"

namespace bench::scatter {

/// Skewed places follow a power law, in which each doubling of the place is as likely as the last.
enum class Spread { uniform, skewed, sorted, equal };

struct Case {
  [[nodiscard]] std::string name() const {
    constexpr const char* spreads[] = {"uniform", "skewed", "sorted", "equal"};
    return std::to_string(items) + "_into_" + std::to_string(cells) + "/" + spreads[static_cast<int>(spread)];
  }

  /// A place, or as a float a sample in the middle of that bin.
  template <class T>
  SURI_FN void operator()(Index i, suri::View<T> places) const {
    const double unit = suri::Philox(2, i).uniform<double>();
    const auto place = spread == Spread::uniform ? static_cast<Index>(unit * static_cast<double>(cells))
                       : spread == Spread::skewed
                           ? static_cast<Index>(suri::pow(static_cast<double>(cells + 1), unit)) - 1
                       : spread == Spread::sorted ? i * cells / items
                                                  : cells / 2;
    places[i] = static_cast<T>(static_cast<double>(place) + (std::is_integral_v<T> ? 0 : 0.5));
  }

  template <class T, class TApi>
  [[nodiscard]] suri::Buffer<T, 1, TApi> places(const suri::StreamBase<TApi>& stream) const {
    suri::Buffer<T, 1, TApi> buffer{stream, items};
    suri::for_each(stream, items, *this, buffer);
    return buffer;
  }

  Index items;
  Index cells;
  Spread spread;
};

/// Sums of these are exact in any order.
struct Sign {
  SURI_FN int operator()(std::uint32_t bits) const { return bits % 2 == 0 ? 1 : -1; }
};

struct Deposit {
  SURI_FN void operator()(Index i, suri::View<const int> places, suri::View<const float> values,
                          suri::Accumulator<float> grid) const {
    grid[places[i]] += values[i];
  }
};

enum class Through { scatter_add, accumulator };

inline std::string name_of(Through through, const Case& which) {
  return (through == Through::scatter_add ? "scatter_add/" : "accumulator/") + which.name();
}

template <class TApi>
struct Problem {
  explicit Problem(const Case& which)
      : places{which.places<int>(stream)},
        values{random_buffer<float, 1>(stream, which.items, Sign{})},
        expected{stream, which.cells},
        out{stream, which.cells} {
    clear();
  }

  void clear() {
    suri::fill(stream, expected, 0.F);
    suri::fill(stream, out, 0.F);
    stream.synchronize();
  }

  /// `baseline()` adds to `expected`.
  template <class F>
  void compare(Trial& trial, Through through, const F& baseline) {
    const auto add = [&] {
      if (through == Through::scatter_add) {
        suri::scatter_add(stream, places, values, out);
      } else {
        suri::for_each(stream, places.size(), Deposit{}, places, values, suri::accumulate(out));
      }
      if (!TApi::is_gpu) stream.synchronize();
    };
    trial.run({.baseline = baseline,
               .suri = add,
               .synchronize = [&] { stream.synchronize(); },
               .total_seconds = 0.03});
    clear();
    baseline();
    add();
    require_same(stream, expected, out);
  }

  suri::Stream<TApi> stream;
  suri::Buffer<int, 1, TApi> places;
  suri::Buffer<float, 1, TApi> values;
  suri::Buffer<float, 1, TApi> expected;
  suri::Buffer<float, 1, TApi> out;
};

}  // namespace bench::scatter
