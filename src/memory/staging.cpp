#include "memory/staging.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <optional>
#include <suri/base/for_each_piece.hpp>

#include "backends/cpu/transfer.hpp"
#include "memory/remote_copy.hpp"
#include "memory/streaming_copy.hpp"
#include "runtime/runtime.hpp"

namespace suri::detail {
namespace {

constexpr int ring_size = 8;

/// Small enough that the host and the copy engine overlap, and large enough to occupy all threads. A power of
/// two, since one more chunk than there are threads doubles the time of a piece.
Index piece_bytes(const Box& box) {
  if (box.bytes() <= Index{768} << 10) return box.bytes();
  const auto quarter = static_cast<Index>(std::bit_floor(static_cast<std::size_t>(box.bytes() / 4)));
  return std::clamp(quarter, Index{512} << 10, Index{4} << 20);
}

/// Pinned memory for one piece at a time.
struct StagingBuffer {
  Box box_for(Operation& operation, const Box& piece, Index most) {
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

void stage_upload(Operation& operation, const BoxCopy& copy, bool to_is_remote) {
  const Index most = piece_bytes(copy.to);
  const bool is_gpu = operation.stream().runtime->api.traits.is_gpu;
  // A GPU changes the layout faster than the host does, but takes a launch to do so.
  const bool keeps_source_order = is_gpu && !to_is_remote && most >= CopyEnqueuer::least_reordered_bytes;
  CopyEnqueuer enqueuer{operation, most};
  std::array<StagingBuffer, ring_size> ring;
  // A larger source comes from main memory, whose bandwidth is then the limit.
  const bool passes_caches = is_gpu && copy.to.bytes() <= Index{64} << 20;
  // A shorter copy needs events only if its pieces turn out so small that they go round the ring.
  const bool is_long = copy.to.bytes() > ring_size * most;
  int pieces = 0;
  const auto upload = [&](const BoxCopy& piece) {
    StagingBuffer& buffer = ring[pieces++ % ring_size];
    if (pieces > ring_size && !is_long) buffer.record(operation.stream());
    if (buffer.copied) buffer.copied->wait();
    const Box staged = buffer.box_for(operation, keeps_source_order ? piece.from : piece.to, most);
    (passes_caches ? copy_past_caches : cpu::copy_now)(simplified(piece.from, staged));
    enqueuer.enqueue(remote_copy(staged, piece.to, copy), {is_gpu, to_is_remote});
    if (is_long) buffer.record(operation.stream());
  };
  for_each_piece(keeps_source_order ? in_source_order(copy) : copy, most, upload);
}

void stage_download(Operation& operation, const BoxCopy& copy, bool from_is_remote) {
  const StreamHandle& stream = operation.stream();
  const Index most = piece_bytes(copy.to);
  const bool is_one_piece = most == copy.to.bytes();
  CopyEnqueuer enqueuer{operation, most};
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
    enqueuer.enqueue(remote_copy(piece.from, staged, copy), {from_is_remote, true});
    if (!is_one_piece) buffer.record(stream);
    buffer.unpack = simplified(staged, piece.to);
  };
  for_each_piece(copy, most, download);
  for (int i = 0; i < ring_size; ++i) finish(ring[(pieces + i) % ring_size]);
  if (!is_one_piece) operation.synchronize();
}

}  // namespace suri::detail
