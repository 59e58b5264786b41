#include "backends/cpu/transfer.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <suri/base/for_each_row.hpp>

#include "backends/cpu/copy_run.hpp"
#include "backends/cpu/scheduler.hpp"
#include "backends/cpu/transpose.hpp"

namespace suri {
namespace {

using cpu::copy_run;
using cpu::Run;

/// Less than this is not worth a second thread.
constexpr Index bytes_per_thread = Index{64} << 10;

constexpr int last_dimension = Box::max_rank - 1;

/// Calls `visit(first index, offset in the element, run)` for bytes `begin` to `end` of a box of the highest
/// rank.
template <class F>
void for_each_run(const Box& box, Index begin, Index end, F visit) {
  Index first = begin / box.element_bytes;
  // Up to three rounds: the end of an element, whole elements, and the start of one.
  for (Index offset = begin % box.element_bytes; begin < end; offset = 0) {
    const Index bytes = std::min(box.element_bytes - offset, end - begin);
    const Index elements = bytes < box.element_bytes ? 1 : (end - begin) / bytes;
    detail::for_each_row(box.extents, first, first + elements, [&](const Box::Indices& index, Index count) {
      visit(index, offset, Run{count, static_cast<std::size_t>(bytes)});
    });
    first += elements;
    begin += elements * bytes;
  }
}

auto copy_loop(const BoxCopy& copy) {
  const auto copy_part = [from = copy.from.with_max_rank(), to = copy.to.with_max_rank()](Index begin,
                                                                                          Index end) {
    for_each_run(to, begin, end, [&](const Box::Indices& index, Index offset, Run run) {
      copy_run(run, from.at(index) + offset, from.strides[last_dimension], to.at(index) + offset,
               to.strides[last_dimension]);
    });
  };
  return HostLoopOf{copy.to.bytes(), bytes_per_thread, copy_part};
}

/// `begin` is a multiple of the period, as is each element's length.
void fill_part(const BoxFill& fill, Index begin, Index end) {
  std::array<std::byte, 16384> repeated;  // NOLINT(*-member-init)
  const auto period = static_cast<std::size_t>(fill.period);
  const std::size_t length =
      std::min<std::size_t>(repeated.size() / period * period, std::min(fill.to.element_bytes, end - begin));
  std::memcpy(repeated.data(), fill.pattern, period);
  for (std::size_t have = period; have < length; have *= 2) {
    std::memcpy(repeated.data() + have, repeated.data(), std::min(have, length - have));
  }
  const bool is_uniform =
      std::all_of(fill.pattern, fill.pattern + period, [&](std::byte b) { return b == fill.pattern[0]; });
  const Box box = fill.to.with_max_rank();
  const Index stride = box.strides[last_dimension];
  for_each_run(box, begin, end, [&](const Box::Indices& index, Index offset, Run run) {
    std::byte* start = box.at(index) + offset;
    if (run.bytes <= length) return copy_run(run, repeated.data(), 0, start, stride);
    for (Index i = 0; i < run.count; ++i) {
      std::byte* to = start + i * stride;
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
  return HostLoopOf{fill.to.bytes(), bytes_per_thread / fill.period * fill.period,
                    [fill](Index begin, Index end) { fill_part(fill, begin, end); }};
}

void run_now(const HostLoop& loop, const Box& target) {
  if (target.bytes() <= 2 * bytes_per_thread) return loop.run(0, loop.count);
  cpu::run_and_wait(loop);
}

}  // namespace

void cpu::copy_now(const BoxCopy& copy) {
  TransposeLoop::suits(copy) ? run_now(TransposeLoop{copy}, copy.to) : run_now(copy_loop(copy), copy.to);
}

void cpu::fill_now(const BoxFill& fill) { run_now(fill_loop(fill), fill.to); }

cpu::Status CpuApi::copy(NativeStream stream, const void* from, void* to, std::size_t bytes) {
  if (bytes == 0) return success;
  const auto copy_part = [from, to](Index begin, Index end) {
    std::memcpy(static_cast<std::byte*>(to) + begin, static_cast<const std::byte*>(from) + begin,
                static_cast<std::size_t>(end - begin));
  };
  return launch_loop(stream, HostLoopOf{static_cast<Index>(bytes), bytes_per_thread, copy_part});
}

cpu::Status CpuApi::copy_box(NativeStream stream, const BoxCopy& copy) {
  if (cpu::TransposeLoop::suits(copy)) return launch_loop(stream, cpu::TransposeLoop{copy});
  return launch_loop(stream, copy_loop(copy));
}

cpu::Status CpuApi::fill_box(NativeStream stream, const BoxFill& fill) {
  return launch_loop(stream, fill_loop(fill));
}

}  // namespace suri
