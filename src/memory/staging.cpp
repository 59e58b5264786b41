#include "memory/staging.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <suri/base/for_each_piece.hpp>

#include "backends/cpu/transfer.hpp"
#include "runtime/runtime.hpp"

namespace suri::detail {
namespace {

constexpr int ring_size = 8;

/// Small enough that the host and the copy engine overlap, and large enough to occupy all threads.
Index piece_bytes(const Box& box) {
  return std::clamp<Index>(box.bytes() / 4, Index{512} << 10, Index{4} << 20);
}

/// Pinned memory for one piece at a time.
struct StagingBuffer {
  Box box_for(Operation& operation, const Box& piece, Index most) {
    if (memory == nullptr) memory = operation.scratch(static_cast<std::size_t>(most), Scratch::staging);
    return Box::dense(memory, piece.element_bytes, &piece.extents[0], piece.rank);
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
  DynamicApi& api = stream.runtime->api;
  if (!copy.on_host && copy.from.is_dense() && copy.to.is_dense()) {
    api.copy(stream.native, copy.from.data, copy.to.data, static_cast<std::size_t>(copy.to.bytes()));
  } else {
    api.copy_box(stream.native, copy);
  }
}

void stage_upload(Operation& operation, const BoxCopy& copy) {
  const Index most = std::min(piece_bytes(copy.to), copy.to.bytes());
  std::array<StagingBuffer, ring_size> ring;
  int pieces = 0;
  const auto upload = [&](const BoxCopy& piece) {
    StagingBuffer& buffer = ring[pieces++ % ring_size];
    if (buffer.copied) buffer.copied->wait();
    const Box staged = buffer.box_for(operation, piece.to, most);
    cpu::copy_now({piece.from, staged});
    enqueue_copy(operation.stream(), {staged, piece.to, piece.reachable, false, piece.on_host});
    if (most < copy.to.bytes()) buffer.record(operation.stream());
  };
  for_each_piece(copy, most, upload);
}

void stage_download(Operation& operation, const BoxCopy& copy) {
  const StreamHandle& stream = operation.stream();
  const Index most = std::min(piece_bytes(copy.to), copy.to.bytes());
  const bool is_one_piece = most == copy.to.bytes();
  std::array<StagingBuffer, ring_size> ring;
  int pieces = 0;
  const auto finish = [&](StagingBuffer& buffer) {
    if (!buffer.unpack) return;
    buffer.copied ? buffer.copied->wait() : operation.synchronize();
    cpu::copy_now(*std::exchange(buffer.unpack, std::nullopt));
  };
  const auto download = [&](const BoxCopy& piece) {
    StagingBuffer& buffer = ring[pieces++ % ring_size];
    finish(buffer);
    const Box staged = buffer.box_for(operation, piece.to, most);
    enqueue_copy(stream, {piece.from, staged, piece.reachable, false});
    if (!is_one_piece) buffer.record(stream);
    buffer.unpack = BoxCopy{staged, piece.to};
  };
  for_each_piece(copy, most, download);
  for (int i = 0; i < ring_size; ++i) finish(ring[(pieces + i) % ring_size]);
  if (!is_one_piece) operation.synchronize();
}

}  // namespace suri::detail
