// The members of a block that take a shape. No default argument can follow their pack of values, so the
// shape's constructor records the caller's line. That rules out deducing the shape's type, so a block
// inherits one set of these members for each type.
#pragma once

#include <suri/base/extents.hpp>

namespace suri::detail {

/// Indices are `int` if the count is an `int` or narrower, and Index otherwise.
template <class Count>
using PhaseIndex = std::conditional_t<(sizeof(Count) < sizeof(int) || Same<Count, int>), int, Index>;

SURI_CALLS_ANY
template <class F, class... Args>
SURI_FN SURI_INLINE decltype(auto) call_phase(F& phase, Args&... arguments) {
  constexpr bool takes_them = std::is_invocable_v<F&, Args&...>;
  static_assert(takes_them,
                "a phase takes an index for each dimension, and then each per-thread value that follows it: "
                "block.each(n, [](int i, float& sum) { ... }, sums)");
  if constexpr (takes_them) return phase(arguments...);
}

template <class Shape>
struct PhaseShape {
  template <Integer Count>
    requires Same<PhaseIndex<Count>, Shape>
  SURI_FN PhaseShape(Count count, Site caller = Site::here())  // NOLINT(*-explicit-*)
      : shape{static_cast<Shape>(count)}, site{caller} {}

  template <Same<Shape> Whole>
    requires(!Integer<Whole>)
  SURI_FN PhaseShape(const Whole& extents, Site caller = Site::here())  // NOLINT(*-explicit-*)
      : shape{extents}, site{caller} {}

  template <Integer Y, Integer X>
    requires Same<Shape, Extents<2>>
  SURI_FN PhaseShape(Y y, X x, Site caller = Site::here()) : shape{y, x}, site{caller} {}

  template <Integer Z, Integer Y, Integer X>
    requires Same<Shape, Extents<3>>
  SURI_FN PhaseShape(Z z, Y y, X x, Site caller = Site::here()) : shape{z, y, x}, site{caller} {}

  Shape shape;
  Site site;
};

/// Each calls `phase(i..., values...)` for every index of a shape of any size. Counted with the last
/// index fastest, index number n falls to thread `n % threads()`.
template <class TBlock, class Shape>
class Phases {
 public:
  /// A phase with no barrier before or after it.
  SURI_CALLS_ANY
  template <class F, class... Values>
  SURI_FN SURI_INLINE void each_unsynced(PhaseShape<Shape> shape, F&& phase, Values&... values) const {
    block().run_unsynced(shape.shape, shape.site, phase, values...);
  }

  SURI_CALLS_ANY
  template <class F, class... Values>
  SURI_FN SURI_INLINE void each(PhaseShape<Shape> shape, F&& phase, Values&... values) const {
    block().run_synced(shape.shape, shape.site, phase, values...);
  }

  /// A phase that returns a bool. It runs for every index, whatever the others return.
  SURI_CALLS_ANY
  template <class F, class... Values>
  SURI_FN SURI_INLINE bool any(PhaseShape<Shape> shape, F&& phase, Values&... values) const {
    return block().template any_returns<true>(shape.shape, shape.site, phase, values...);
  }

  SURI_CALLS_ANY
  template <class F, class... Values>
  SURI_FN SURI_INLINE bool all(PhaseShape<Shape> shape, F&& phase, Values&... values) const {
    return !block().template any_returns<false>(shape.shape, shape.site, phase, values...);
  }

  SURI_CALLS_ANY
  template <class F, class... Values>
  SURI_FN SURI_INLINE Index count(PhaseShape<Shape> shape, F&& phase, Values&... values) const {
    return block().count_true(shape.shape, shape.site, phase, values...);
  }

 private:
  [[nodiscard]] SURI_FN SURI_INLINE const TBlock& block() const { return static_cast<const TBlock&>(*this); }
};

template <class TBlock, class... Shapes>
struct PhasesOfShapes : Phases<TBlock, Shapes>... {
  using Phases<TBlock, Shapes>::each_unsynced...;
  using Phases<TBlock, Shapes>::each...;
  using Phases<TBlock, Shapes>::any...;
  using Phases<TBlock, Shapes>::all...;
  using Phases<TBlock, Shapes>::count...;
};

}  // namespace suri::detail
