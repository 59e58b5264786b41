#pragma once

#include <suri/stream.hpp>

namespace suri {

namespace detail {

/// Calls `push` with the label as a C string, and opens a span in the timeline if there is one.
void open_range(void (*push)(const char*), Label label);
void close_range() noexcept;

}  // namespace detail

/// Names a scope of host code in the vendor's profiler (NVTX, ROCTx) and in suri's timeline.
template <RuntimeApi TApi = DefaultApi>
class [[nodiscard]] Range {
 public:
  explicit Range(Label label) { detail::open_range(TApi::range_push, label); }
  Range(const Range&) = delete;
  Range& operator=(const Range&) = delete;
  ~Range() {
    TApi::range_pop();
    detail::close_range();
  }
};

}  // namespace suri
