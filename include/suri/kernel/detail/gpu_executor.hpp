// A GPU's block, with its shared stack at the start of dynamic shared memory.
//
// A launch must reserve the stack's greatest height, which the host cannot derive from the kernel's type. It
// can query the kernel's static shared size, though, which is the sum of the arrays that the code uses. So
// each frame declares a marker array of 1/32 of its size, and the launch reserves 32 times the static size.
#pragma once

#include <suri/gpu/intrinsics.hpp>
#include <suri/kernel/detail/thread_executor.hpp>

namespace suri::detail {

inline constexpr std::size_t shared_bytes_per_marker_byte = 32;

#if SURI_DEVICE_COMPILER

struct GpuThreadBlock : gpu::ThreadBlock {
  SURI_DEVICE static void leading_barrier() { barrier(); }
  SURI_DEVICE static void end_scope() { barrier(); }

  /// Runs the part of a collective that touches the kernel's memory, and changes no locals but `changed`.
  template <class F, class... T>
  SURI_DEVICE static void as_phase(const F& phase, T&... /*changed*/) {
    phase();
  }

  /// `Tag` tells the scopes apart.
  template <class Tag, class T, SharedUse Use>
  SURI_DEVICE static T& place(const SharedFrame<T, Use>& frame, unsigned reserved) {
    // Only recursive scopes overflow. The markers are used in this cold branch, which cannot be optimised
    // away.
    if (__builtin_expect(frame.end() > reserved, 0)) {
      constexpr std::size_t bytes = SharedFrame<T, Use>::most_bytes;
      if (Use == SharedUse::scratch || frame.is_outermost()) {
        mark_steps<Use, (bytes + step_bytes - 1) / step_bytes>();
      } else {
        mark<bytes, T, Tag>();
      }
      suri::trap();
    }
    return frame.in(gpu::dynamic_shared());
  }

 private:
  static constexpr std::size_t step_bytes = 1024;
  template <SharedUse, std::size_t>
  struct Step;

  template <std::size_t Bytes, class... Tags>
  SURI_DEVICE static void mark() {
    reserve_static_shared<(Bytes + shared_bytes_per_marker_byte - 1) / shared_bytes_per_marker_byte,
                          Tags...>();
  }

  /// Frames that are never live at once use the same markers, so the largest counts and not their sum.
  template <SharedUse Use, std::size_t Steps>
  SURI_DEVICE static void mark_steps() {
    mark<step_bytes, Step<Use, Steps>>();
    if constexpr (Steps > 1) mark_steps<Use, Steps - 1>();
  }
};

#endif

}  // namespace suri::detail
