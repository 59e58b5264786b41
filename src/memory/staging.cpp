#include "memory/staging.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "backends/cpu/transfer.hpp"
#include "base/box.hpp"
#include "runtime/runtime.hpp"

namespace suri::detail {
namespace {

constexpr int ring_size = 8;

/// Small enough that the host and the copy engine overlap, and large enough to occupy all threads.
Index piece_bytes(const Box& box) {
  return std::clamp<Index>(byte_count(box) / 4, Index{512} << 10, Index{4} << 20);
}

/// Pinned memory for one piece at a time.
struct Slot {
  BoxLayout layout_for(Operation& operation, const Box& piece, Index most) {
    if (memory == nullptr) memory = operation.scratch(static_cast<std::size_t>(most), Scratch::staging);
    return packed(piece, memory);
  }

  void record(const StreamHandle& stream) {
    if (!copied) copied.emplace(stream, EventKind::plain);
    copied->record(stream);
  }

  void* memory = nullptr;
  std::optional<PooledEvent> copied;
  /// What is left of a download once `copied` is done.
  std::optional<BoxCopy> unpack;
};

}  // namespace

void enqueue_copy(const StreamHandle& stream, const BoxCopy& copy) {
  Driver& driver = stream.runtime->driver;
  if (!copy.on_host && is_packed(copy.box, copy.from) && is_packed(copy.box, copy.to)) {
    driver.copy(stream.native, copy.from.data, copy.to.data, static_cast<std::size_t>(byte_count(copy.box)));
  } else {
    driver.copy_box(stream.native, copy);
  }
}

void stage_upload(Operation& operation, const BoxCopy& copy) {
  const Index most = std::min(piece_bytes(copy.box), byte_count(copy.box));
  std::array<Slot, ring_size> ring;
  int pieces = 0;
  auto upload = [&](const BoxCopy& piece) {
    Slot& slot = ring[pieces++ % ring_size];
    if (slot.copied) slot.copied->wait();
    const BoxLayout staged = slot.layout_for(operation, piece.box, most);
    cpu::copy_now({piece.box, piece.from, staged, true, true});
    enqueue_copy(operation.stream(), {piece.box, staged, piece.to, piece.reachable, false, piece.on_host});
    if (most < byte_count(copy.box)) slot.record(operation.stream());
  };
  for_each_piece(copy, most, upload);
}

void stage_download(Operation& operation, const BoxCopy& copy) {
  const StreamHandle& stream = operation.stream();
  const Index most = std::min(piece_bytes(copy.box), byte_count(copy.box));
  const bool is_one_piece = most == byte_count(copy.box);
  std::array<Slot, ring_size> ring;
  int pieces = 0;
  const auto finish = [&](Slot& slot) {
    if (!slot.unpack) return;
    slot.copied ? slot.copied->wait() : operation.synchronize();
    cpu::copy_now(*std::exchange(slot.unpack, std::nullopt));
  };
  auto download = [&](const BoxCopy& piece) {
    Slot& slot = ring[pieces++ % ring_size];
    finish(slot);
    const BoxLayout staged = slot.layout_for(operation, piece.box, most);
    enqueue_copy(stream, {piece.box, piece.from, staged, piece.reachable, false});
    if (!is_one_piece) slot.record(stream);
    slot.unpack = BoxCopy{piece.box, staged, piece.to, true, true};
  };
  for_each_piece(copy, most, download);
  for (int i = 0; i < ring_size; ++i) finish(ring[(pieces + i) % ring_size]);
  if (!is_one_piece) operation.synchronize();
}

}  // namespace suri::detail
