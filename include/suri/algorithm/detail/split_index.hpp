#pragma once

#include <cstdint>
#include <suri/base/config.hpp>

namespace suri::detail {

/// An Index that needs no padding beside a value of 4 bytes. A GPU's warp would shuffle and poll for the
/// padding too, and nvcc moves it in small pieces.
class SplitIndex {
 public:
  SplitIndex() = default;
  SURI_FN SplitIndex(Index index)  // NOLINT(*-explicit-*)
      : low_{static_cast<std::uint32_t>(index)}, high_{static_cast<std::uint32_t>(index >> 32)} {}

  SURI_FN operator Index() const {  // NOLINT(*-explicit-*)
    return static_cast<Index>(std::uint64_t{high_} << 32 | low_);
  }

 private:
  std::uint32_t low_;
  std::uint32_t high_;
};

}  // namespace suri::detail
