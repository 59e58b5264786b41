#pragma once

#include <suri/stream.hpp>

namespace suri {

namespace detail {

class Observers;

/// Calls `push` with the label as a C string. Returns the observers that were told, if any, for
/// `close_range`.
Observers* open_range(void (*push)(const char*), Label label);
void close_range(Observers* told) noexcept;

}  // namespace detail

/// Names a scope of host code in the vendor's profiler (NVTX, ROCTx) and in suri's timeline.
template <RuntimeApi TApi = DefaultApi>
class [[nodiscard]] Range {
 public:
  explicit Range(Label label)
      : told_{detail::open_range([](const char* text) { TApi::range_push(text); }, label)} {}
  Range(const Range&) = delete;
  Range& operator=(const Range&) = delete;
  ~Range() {
    TApi::range_pop();
    detail::close_range(told_);
  }

 private:
  detail::Observers* told_;
};

}  // namespace suri
