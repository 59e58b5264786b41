#include "memory/streaming_copy.hpp"

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

#include <cstring>

#include "backends/cpu/scheduler.hpp"
#include "backends/cpu/transfer.hpp"

namespace suri::detail {
namespace {

/// Less than this is not worth a second thread.
constexpr Index bytes_per_thread = Index{64} << 10;
/// A driver sends less than this within its commands, so the CPU reads it again at once.
constexpr Index least_bytes = Index{25} << 10;
constexpr Index line_bytes = 64;

/// `to` starts a cache line.
void stream_bytes(const std::byte* from, std::byte* to, Index bytes) {
  Index done = 0;
#if defined(__x86_64__)
  // NOLINTBEGIN(portability-simd-intrinsics)
  for (; done + line_bytes <= bytes; done += line_bytes) {
    const auto* source = reinterpret_cast<const __m128i*>(from + done);
    auto* target = reinterpret_cast<__m128i*>(to + done);
#pragma GCC unroll 4
    for (int part = 0; part < 4; ++part) _mm_stream_si128(target + part, _mm_loadu_si128(source + part));
  }
  // Nothing else orders these stores before the end of the loop is announced.
  _mm_sfence();
  // NOLINTEND(portability-simd-intrinsics)
#endif
  std::memcpy(to + done, from + done, static_cast<std::size_t>(bytes - done));
}

}  // namespace

void copy_past_caches(const BoxCopy& copy) {
  if (copy.to.size() != 1 || copy.to.bytes() < least_bytes ||
      reinterpret_cast<std::uintptr_t>(copy.to.data) % line_bytes != 0)
    return cpu::copy_now(copy);
  const HostLoopOf loop{copy.to.bytes(), bytes_per_thread,
                        [from = copy.from.data, to = copy.to.data](Index begin, Index end) {
                          stream_bytes(from + begin, to + begin, end - begin);
                        }};
  loop.count <= bytes_per_thread ? loop.run(0, loop.count) : cpu::run_and_wait(loop);
}

}  // namespace suri::detail
