// Which of a block's threads have used each byte since the last barrier.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <unordered_map>

namespace suri::detail::checked {

/// A thread, and the number of the place in the kernel where it was.
struct Accessor {
  std::int16_t thread = -1;
  std::uint16_t place = 0;
};

/// The first thread and the latest other, which is enough to name one that differs from any given thread.
class Accessors {
 public:
  void add(Accessor accessor) noexcept {
    (first_.thread < 0 || first_.thread == accessor.thread ? first_ : latest_) = accessor;
  }
  [[nodiscard]] bool has(int thread) const noexcept {
    return first_.thread == thread || latest_.thread == thread;
  }
  [[nodiscard]] const Accessor* other_than(int thread) const noexcept {
    const Accessor& other = first_.thread != thread ? first_ : latest_;
    return other.thread >= 0 ? &other : nullptr;
  }

 private:
  Accessor first_;
  Accessor latest_;
};

struct ByteHistory {
  Accessors writers;
  Accessors readers;
  Accessors atomic_writers;
  Accessors atomic_readers;
  /// Those between phases. They count until the next leading barrier, whose number this is.
  Accessors uniform_readers;
  std::uint32_t uniform_until = 0;
  /// A non-const element that is taken between phases may only be a reference for a phase to write through.
  /// It counts as read if the phase takes the element anew.
  bool is_uniform_read_certain = false;
  bool is_written_through_view = false;
  /// By the running thread, since it was last judged.
  bool has_atomic_pending = false;
  /// Poison stands in for `value`.
  bool is_hidden = false;
  std::byte value{};
};

class ByteHistories {
 public:
  ByteHistory& operator[](const std::byte* at) {
    const auto address = reinterpret_cast<std::uintptr_t>(at);
    if (latest_ == nullptr || latest_key_ != address / group) {
      latest_key_ = address / group;
      latest_ = &groups_[latest_key_];
    }
    return (*latest_)[address % group];
  }

  /// `start` is a multiple of 8.
  void forget(const std::byte* start, std::size_t bytes) {
    const auto first = reinterpret_cast<std::uintptr_t>(start);
    std::erase_if(groups_, [&](const auto& entry) { return entry.first * group - first < bytes; });
    latest_ = nullptr;
  }

  void clear() {
    // A table that was once large is slow to clear.
    if (!groups_.empty()) groups_ = Groups{};
    latest_ = nullptr;
  }

 private:
  static constexpr std::size_t group = 8;
  using Groups = std::unordered_map<std::uintptr_t, std::array<ByteHistory, group>>;

  Groups groups_;
  Groups::mapped_type* latest_ = nullptr;
  std::uintptr_t latest_key_ = 0;
};

}  // namespace suri::detail::checked
