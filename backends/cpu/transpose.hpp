// The host's copy between layouts.
#pragma once

#include <suri/base/launch.hpp>

#include "base/tiling.hpp"

namespace suri::cpu {

/// A loop over tiles. Each is read in the source's order, transposed in the cache, and written in the
/// target's order, so memory sees long runs on both sides and no stride makes the cache's sets collide.
class TransposeLoop final : public HostLoop {
 public:
  /// Whether it is quicker than a loop over the elements.
  static bool suits(const BoxCopy& copy) noexcept;

  explicit TransposeLoop(const BoxCopy& copy) noexcept;

  [[nodiscard]] HostLoop* clone() const override { return new TransposeLoop{*this}; }
  void run(Index begin, Index end) const override;

 private:
  [[nodiscard]] BoxCopy tile(Index number) const noexcept;

  BoxCopy copy_;
  detail::CopyTiling tiling_;
};

}  // namespace suri::cpu
