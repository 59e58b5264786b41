#pragma once

#include <span>
#include <suri/detail/handles.hpp>
#include <suri/detail/input_fault.hpp>
#include <suri/detail/type_layout.hpp>
#include <suri/detail/view_header.hpp>

namespace suri::detail {

class Observation;
class Pool;

enum class Scratch {
  device,
  /// Device memory that holds zeros, and that the operation must leave so.
  zeroed,
  /// Pinned memory that the host may write at once, of which the pool has a fixed amount.
  staging,
};

/// A kernel's callable or one of its arguments.
struct KernelPart {
  const void* object;
  std::size_t bytes;
  bool is_view;
  /// The callable takes this view as a const one.
  bool only_reads = false;
  /// Tells a checked runtime where its pointers are.
  const TypeLayout* layout = nullptr;
  /// The kernel gets this very object, and a checked build may change it.
  bool is_launched = false;
};

/// One call that enqueues work. While it lives, the stream's device is current and errors name the
/// call. It keeps the memory that it was told about from being reused until the work is done.
///
/// Tell it the operands, call `begin()`, then make the native calls.
class Operation {
 public:
  Operation(const StreamHandle& stream, const char* name, Site site);
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  ~Operation();

  /// A view that a copy engine works on, wherever it lies.
  void transfers(const ViewHeader& view);
  /// A view that a kernel works on. Throws if the device cannot reach it, or if it is not const and overlaps
  /// itself.
  void uses(const ViewHeader& view);
  /// A kernel's callable and arguments, and the memory that any address among their bytes lies in.
  void runs(std::span<const KernelPart> parts);
  /// An algorithm's start value, which may hold addresses too.
  template <class T>
  void starts_from([[maybe_unused]] const T& value) {
    if constexpr (may_hold_pointers<T>()) {
      const KernelPart part{&value, sizeof(T), false};
      runs({&part, 1});
    }
  }
  /// Keeps memory that is not a view's.
  void keeps(Allocation& allocation);

  /// Memory that lasts until the work is done.
  void* scratch(std::size_t bytes, Scratch kind, std::size_t alignment = 1);

  /// Where the call's kernels note bad input.
  [[nodiscard]] InputRecord input_record() const;
  /// For the launch of a graph that has such calls.
  void launches_checks(GraphChecks& graph);

  /// Tells the observers, which may refuse the work by throwing.
  void begin();

  /// Waits for the stream. The operation must enqueue nothing afterwards.
  void synchronize();
  /// Call at the end of an operation that is documented to have waited for the stream when it returns.
  /// Throws the bad input that earlier kernels found.
  void has_blocked() const;

  /// Whether suri began the capture that the stream is part of, if any.
  [[nodiscard]] bool is_in_own_capture() const noexcept;

  [[nodiscard]] const StreamHandle& stream() const noexcept { return current_call_.stream; }
  [[nodiscard]] const CurrentCall& current_call() const noexcept { return current_call_; }
  /// Null unless the stream is capturing, for suri or for the user's own code.
  [[nodiscard]] Capture* capture() const noexcept { return capture_; }
  /// The stream's. It may be null during a capture.
  [[nodiscard]] WorkCounter* counter() const noexcept;
  /// Null unless there are observers.
  [[nodiscard]] Observation* observation() const noexcept { return observation_; }
  [[nodiscard]] const DeviceProperties& device() const {
    return device_properties(*stream().runtime, stream().device);
  }

 private:
  struct Kept {
    /// What else keeps the memory during the call: the caller's buffer, or the operation's own hold.
    enum class By : std::uint8_t { caller, hold, scratch };

    Allocation* allocation;
    By by;
  };
  static constexpr int inline_capacity = 8;

  void remember(Kept kept);
  void keeps_live_buffer(Allocation& allocation);
  /// Returns the pool of the memory that the view lies in, if suri made that.
  const Pool* keeps_buffer_of(const ViewHeader& view);
  void kernel_uses(const ViewHeader& view, bool may_write);
  /// Returns the block that the address lies in, or null.
  const Allocation* keeps_memory_at(std::uintptr_t address);
  void keeps_imports_at(std::uintptr_t address);
  void follow_last_owner(const Allocation& allocation);
  Point note_end() noexcept;

  CurrentCall current_call_;
  DeviceScope scope_;
  /// Null for a borrowed stream.
  StreamState* state_;
  Capture* capture_;
  /// Null for an owned or a capturing stream. The operation is one of its users.
  BorrowedStream* borrowed_ = nullptr;
  Observation* observation_ = nullptr;
  mutable PendingCheck* input_check_ = nullptr;
  bool has_begun_ = false;
  bool is_finished_ = false;
  int kept_count_ = 0;
  int kept_capacity_ = inline_capacity;
  Kept* kept_ = inline_kept_;
  Kept inline_kept_[inline_capacity];
};

}  // namespace suri::detail
