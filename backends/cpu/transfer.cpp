#include "backends/cpu/transfer.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <suri/base/check.hpp>

#include "backends/cpu/handles.hpp"
#include "base/box.hpp"

namespace suri {
namespace {

using detail::byte_count;
using detail::row_start;

/// Less than this is not worth a second thread.
constexpr Index bytes_per_thread = Index{64} << 10;

constexpr int last_dimension = Box::rank - 1;
/// Up to this length, a call for each row would cost more than its bytes.
constexpr std::size_t short_row = 32;

/// Parts of evenly spaced rows.
struct Run {
  Index first_row;
  Index rows;
  Index offset;
  std::size_t bytes;
};

/// Calls `visit(run)` for the rows that bytes `begin` to `end` of a box lie in.
template <class F>
void for_each_run(const Box& box, Index begin, Index end, F visit) {
  const Index height = box.extents[last_dimension];
  Index row = begin / box.row_bytes;
  for (Index offset = begin % box.row_bytes; begin < end; offset = 0) {
    const Index bytes = std::min(box.row_bytes - offset, end - begin);
    const Index rows = bytes < box.row_bytes ? 1 : std::min((end - begin) / bytes, height - row % height);
    visit(Run{row, rows, offset, static_cast<std::size_t>(bytes)});
    row += rows;
    begin += rows * bytes;
  }
}

/// A short row is two moves of the widest word that fits it, which may overlap.
template <std::size_t Word = short_row / 2>
void copy_rows(const Run& run, const std::byte* from, Index from_stride, std::byte* to, Index to_stride) {
  const auto [first_row, rows, offset, bytes] = run;
  if constexpr (Word > 1) {
    if (bytes < Word) return copy_rows<Word / 2>(run, from, from_stride, to, to_stride);
  }
  for (Index row = 0; row < rows; ++row) {
    const std::byte* source = from + row * from_stride;
    std::byte* target = to + row * to_stride;
    if (bytes > 2 * Word) {
      std::memcpy(target, source, bytes);
    } else {
      // Both loads come first: one that follows a store to the same place in another page waits for it.
      std::array<std::byte, Word> head;
      std::array<std::byte, Word> tail;
      std::memcpy(head.data(), source, Word);
      std::memcpy(tail.data(), source + bytes - Word, Word);
      std::memcpy(target, head.data(), Word);
      std::memcpy(target + bytes - Word, tail.data(), Word);
    }
  }
}

auto copy_loop(const BoxCopy& copy) {
  const auto copy_part = [copy](Index begin, Index end) {
    for_each_run(copy.box, begin, end, [&](const Run& run) {
      copy_rows(run, row_start(copy.box, copy.from, run.first_row) + run.offset,
                copy.from.strides[last_dimension], row_start(copy.box, copy.to, run.first_row) + run.offset,
                copy.to.strides[last_dimension]);
    });
  };
  return HostLoopOf{byte_count(copy.box), bytes_per_thread, copy_part};
}

/// `begin` is a multiple of the period, as is each row's length.
void fill_part(const BoxFill& fill, Index begin, Index end) {
  std::array<std::byte, 16384> repeated;  // NOLINT(*-member-init)
  const auto period = static_cast<std::size_t>(fill.period);
  const std::size_t length =
      std::min<std::size_t>(repeated.size() / period * period, std::min(fill.box.row_bytes, end - begin));
  std::memcpy(repeated.data(), fill.pattern, period);
  for (std::size_t have = period; have < length; have *= 2) {
    std::memcpy(repeated.data() + have, repeated.data(), std::min(have, length - have));
  }
  const bool is_uniform =
      std::all_of(fill.pattern, fill.pattern + period, [&](std::byte b) { return b == fill.pattern[0]; });
  const Index stride = fill.to.strides[last_dimension];
  for_each_run(fill.box, begin, end, [&](const Run& run) {
    std::byte* start = row_start(fill.box, fill.to, run.first_row) + run.offset;
    if (run.bytes <= length) return copy_rows(run, repeated.data(), 0, start, stride);
    for (Index row = 0; row < run.rows; ++row) {
      std::byte* to = start + row * stride;
      if (is_uniform) {
        std::memset(to, static_cast<int>(fill.pattern[0]), run.bytes);
        continue;
      }
      for (std::size_t at = 0; at < run.bytes; at += length)
        std::memcpy(to + at, repeated.data(), std::min(length, run.bytes - at));
    }
  });
}

auto fill_loop(const BoxFill& fill) {
  return HostLoopOf{byte_count(fill.box), bytes_per_thread / fill.period * fill.period,
                    [fill](Index begin, Index end) { fill_part(fill, begin, end); }};
}

void run_now(const HostLoop& loop) {
  if (loop.count <= 2 * bytes_per_thread) return loop.run(0, loop.count);
  cpu::Stream* stream = nullptr;
  SURI_CHECK(CpuApi::stream_create(&stream, Priority::high));
  const std::unique_ptr<cpu::Stream, decltype(&CpuApi::stream_destroy)> owner{stream, CpuApi::stream_destroy};
  SURI_CHECK(CpuApi::launch_loop(stream, loop));
  SURI_CHECK(CpuApi::stream_synchronize(stream));
}

}  // namespace

void cpu::copy_now(const BoxCopy& copy) { run_now(copy_loop(copy)); }
void cpu::fill_now(const BoxFill& fill) { run_now(fill_loop(fill)); }

cpu::Status CpuApi::copy(NativeStream stream, const void* from, void* to, std::size_t bytes) {
  if (bytes == 0) return success;
  auto* source = const_cast<std::byte*>(static_cast<const std::byte*>(from));
  return copy_box(stream, {{{1, 1, 1, 1}, static_cast<Index>(bytes)},
                           {source, {}},
                           {static_cast<std::byte*>(to), {}},
                           true,
                           true});
}

cpu::Status CpuApi::copy_box(NativeStream stream, const BoxCopy& copy) {
  return launch_loop(stream, copy_loop(copy));
}

cpu::Status CpuApi::fill_box(NativeStream stream, const BoxFill& fill) {
  return launch_loop(stream, fill_loop(fill));
}

}  // namespace suri
