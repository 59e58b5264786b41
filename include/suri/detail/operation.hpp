#pragma once

#include <suri/memory/view.hpp>

namespace suri::detail {

namespace checked {
struct Operands;
}

enum class Scratch {
  device,
  /// Device memory that holds zeros, and that the operation must leave so.
  zeroed,
  /// Pinned memory that the host may write at once.
  pinned,
};

/// A kernel's callable or one of its arguments.
struct KernelPart {
  enum class Role {
    /// Only a graph keeps alive the views that it captures.
    callable,
    view,
    value,
  };

  const void* object;
  std::size_t bytes;
  Role role;
  /// The callable takes this view as a const one.
  bool only_reads = false;
  /// As a lambda with captures may.
  bool may_hold_references = false;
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
  /// A view that a kernel works on. Throws if the device cannot reach it.
  void uses(const ViewHeader& view);
  /// A kernel's callable and arguments, and the views among their bytes.
  void runs(std::span<const KernelPart> parts);
  /// Keeps memory that is not a view's.
  void keeps(Allocation& allocation);

  /// Memory that lasts until the work is done.
  void* scratch(std::size_t bytes, Scratch kind, std::size_t alignment = 1);

  /// In checked mode, throws if the work would be a hazard.
  void begin();

  /// Waits for the stream. The operation must enqueue nothing afterwards.
  void synchronize();
  /// Call at the end of an operation that is documented to have waited for the stream when it returns.
  void has_blocked() const;

  /// Whether the stream is capturing, for suri or for the user's own code.
  [[nodiscard]] bool is_captured() const;

  [[nodiscard]] const StreamHandle& stream() const noexcept { return context_.stream; }
  [[nodiscard]] const Context& context() const noexcept { return context_; }
  [[nodiscard]] Capture* capture() const noexcept { return capture_; }
  /// Null unless the runtime is checked.
  [[nodiscard]] checked::Operands* checked_operands() const noexcept { return checked_; }
  [[nodiscard]] const DeviceProperties& device() const {
    return device_properties(*stream().runtime, stream().device);
  }

 private:
  struct Kept {
    Allocation* allocation;
    bool is_scratch;
  };
  static constexpr int inline_capacity = 8;

  void remember(Kept kept);
  void keeps_buffer_of(const ViewHeader& view);

  Context context_;
  DeviceScope scope_;
  /// Null for a borrowed stream.
  StreamState* state_;
  Capture* capture_;
  checked::Operands* checked_;
  bool has_begun_ = false;
  bool is_finished_ = false;
  int kept_count_ = 0;
  int kept_capacity_ = inline_capacity;
  Kept* kept_ = inline_kept_;
  Kept inline_kept_[inline_capacity];
};

}  // namespace suri::detail
