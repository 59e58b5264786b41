// Strided copies and fills. They are in the library so that host-only files can call them.
#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <numeric>
#include <suri/base/for_each_piece.hpp>
#include <suri/base/for_each_row.hpp>
#include <suri/base/strided_row_map.hpp>
#include <suri/gpu/api.hpp>
#include <suri/gpu/intrinsics.hpp>

#include "backends/gpu/tile_kernel.hpp"
#include "backends/gpu/try.hpp"

namespace suri {
namespace {

using Status = GpuApi::Status;

constexpr unsigned block_threads = 256;

constexpr int words_per_thread(std::size_t word_bytes) { return word_bytes <= 4 ? 8 : 4; }

constexpr int last_dimension = Box::max_rank - 1;

/// A copy as a kernel sees it: each element is a row of words, and so one more dimension.
struct WordRows {
  /// Where a thread's row starts on both sides, and its first word in that row.
  struct Start {
    std::byte* from;
    std::byte* to;
    unsigned column;
  };

  /// The words of one thread are a multiple of `period` apart.
  WordRows(const BoxCopy& copy, unsigned word_bytes, Index period)
      : from{copy.from.with_max_rank()},
        to{copy.to.with_max_rank()},
        map{extents_in_words(to, word_bytes), words_per_thread(word_bytes), period},
        is_local{copy.local} {}

  static Extents<Box::max_rank + 1> extents_in_words(const Box& box, unsigned word_bytes) {
    Extents<Box::max_rank + 1> extents;
    for (int d = 0; d < Box::max_rank; ++d) extents[d] = box.extents[d];
    extents[Box::max_rank] = box.element_bytes / word_bytes;
    return extents;
  }

  __device__ static unsigned thread() { return blockIdx.x * block_threads + threadIdx.x; }
  __device__ bool is_idle() const { return thread() >= static_cast<unsigned>(map.threads.size()); }

  __device__ Start start() const {
    Start start{from.data, to.data, 0};
    map.threads.decode<true>(thread(), [&](int d, unsigned index) {
      if (d == Box::max_rank) {
        start.column = index;
      } else {
        start.from += index * from.strides[d];
        start.to += index * to.strides[d];
      }
    });
    return start;
  }

  __device__ void prefetch_ends(const Start& start, Index row_bytes) const {
    if (is_local && start.column == 0) gpu::prefetch_row_ends(start.to, start.to + row_bytes);
  }

  /// Calls `visit(k, column)` for each word of the thread.
  template <int Count, class F>
  __device__ void for_each_word(const Start& start, const F& visit) const {
    SURI_UNROLL
    for (int k = 0; k < Count; ++k) {
      const unsigned column = start.column + k * static_cast<unsigned>(map.step);
      if (column < static_cast<unsigned>(map.width)) visit(k, column);
    }
  }

  Box from;
  Box to;
  detail::StridedRowMap<Box::max_rank + 1> map;
  bool is_local;
};

struct Pattern {
  /// In words.
  unsigned length;
  detail::Divisor period;
  alignas(16) std::byte bytes[BoxFill::max_period];
};

template <class Word>
__global__ void __launch_bounds__(block_threads) copy_kernel(const WordRows rows) {
  constexpr int count = words_per_thread(sizeof(Word));
  if (rows.is_idle()) return;
  const WordRows::Start start = rows.start();
  const auto* from = reinterpret_cast<const Word*>(start.from);
  auto* to = reinterpret_cast<Word*>(start.to);
  rows.prefetch_ends(start, rows.to.element_bytes);
  Word loaded[count]{};
  rows.for_each_word<count>(start, [&](int k, unsigned column) { loaded[k] = from[column]; });
  rows.for_each_word<count>(start, [&](int k, unsigned column) { to[column] = loaded[k]; });
}

template <class Word>
__global__ void __launch_bounds__(block_threads) fill_kernel(const WordRows rows, const Pattern pattern) {
  if (rows.is_idle()) return;
  const WordRows::Start start = rows.start();
  auto* to = reinterpret_cast<Word*>(start.to);
  rows.prefetch_ends(start, rows.to.element_bytes);
  unsigned periods = start.column;
  const Word value = reinterpret_cast<const Word*>(pattern.bytes)[pattern.period.divide(periods)];
  rows.for_each_word<words_per_thread(sizeof(Word))>(start,
                                                     [&](int /*k*/, unsigned column) { to[column] = value; });
}

using Vector = uint4;
constexpr int vector_bytes = sizeof(Vector);

/// Fills rows that are not aligned with whole vectors, and with words only at their ends. A store of part of
/// a sector costs the L2 cache as much as one of all of it. The words of `rows` are the vectors that a row
/// may touch.
template <class Word>
__global__ void __launch_bounds__(block_threads)
    unaligned_fill_kernel(const WordRows rows, const Vector value, const Index row_bytes) {
  if (rows.is_idle()) return;
  const WordRows::Start start = rows.start();
  rows.prefetch_ends(start, row_bytes);
  const auto early = static_cast<Index>(reinterpret_cast<std::uintptr_t>(start.to) % vector_bytes);
  rows.for_each_word<words_per_thread(vector_bytes)>(start, [&](int /*k*/, unsigned column) {
    const Index first = Index{column} * vector_bytes - early;
    if (first >= 0 && first + vector_bytes <= row_bytes) {
      *reinterpret_cast<Vector*>(start.to + first) = value;
      return;
    }
    Word word;
    __builtin_memcpy(&word, &value, sizeof word);
    const Index end = suri::min(first + vector_bytes, row_bytes);
    SURI_NO_UNROLL
    for (Index at = suri::max<Index>(first, 0); at < end; at += Index{sizeof word})
      *reinterpret_cast<Word*>(start.to + at) = word;
  });
}

/// By the base-2 logarithm of the word's size.
using Kernels = std::array<const void*, 5>;

template <class... Parameters>
const void* address_of(void (*kernel)(Parameters...)) {
  return reinterpret_cast<const void*>(kernel);
}

struct TransferKernels {
  Kernels copy;
  Kernels fill;
  Kernels unaligned_fill;
  Kernels tile;
};

template <class... Word>
TransferKernels kernels_for() {
  return {{address_of(copy_kernel<Word>)...},
          {address_of(fill_kernel<Word>)...},
          {address_of(unaligned_fill_kernel<Word>)...},
          {address_of(gpu::tile_kernel<Word>)...}};
}

TransferKernels transfer_kernels() {
  return kernels_for<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, uint4>();
}

const void* for_word(const Kernels& kernels, unsigned word) { return kernels[std::countr_zero(word | 16U)]; }

/// The widest word that every element's address and length is a multiple of.
unsigned widest_word(const Box& box) {
  auto bits =
      reinterpret_cast<std::uintptr_t>(box.data) | static_cast<std::uintptr_t>(box.element_bytes) | 16U;
  for (int d = 0; d < box.rank; ++d) bits |= static_cast<std::uintptr_t>(box.strides[d]);
  return 1U << std::countr_zero(bits);
}

/// Calls `launch(piece)` for pieces of up to `most` bytes, until one fails.
template <class F>
Status launch_in_pieces(const BoxCopy& copy, Index most, const F& launch) {
  Status status = GpuApi::success;
  detail::for_each_piece(copy, most, [&](const BoxCopy& piece) {
    if (status == GpuApi::success) status = launch(piece);
  });
  return status;
}

template <class... Others>
Status launch_on_rows(GpuApi::NativeStream stream, const void* kernel, WordRows rows, Others*... others) {
  const auto blocks = static_cast<unsigned>(divide_up(rows.map.threads.size(), block_threads));
  void* arguments[] = {&rows, others...};
  return GpuApi::launch_kernel(stream, {kernel, arguments, {blocks, 1, 1}, {block_threads, 1, 1}, 0, false});
}

/// A fill has a pattern, and no source.
Status launch_on_words(GpuApi::NativeStream stream, const BoxCopy& copy, unsigned word,
                       Pattern* pattern = nullptr) {
  const void* kernel = for_word(pattern != nullptr ? transfer_kernels().fill : transfer_kernels().copy, word);
  const Index period = pattern != nullptr ? pattern->length : 1;
  // A launch counts its words in 32 bits, and starts at the start of the pattern.
  return launch_in_pieces(copy, INT32_MAX / period * period * word, [&](const BoxCopy& piece) {
    return launch_on_rows(stream, kernel, {piece, word, period}, pattern);
  });
}

BoxCopy as_copy(const BoxFill& fill) { return {.from = fill.to, .to = fill.to, .local = fill.local}; }

/// The pattern must repeat in each word.
Status launch_unaligned_fill(GpuApi::NativeStream stream, const BoxFill& fill, unsigned word) {
  alignas(Vector) std::array<std::byte, vector_bytes> value{};
  for (int at = 0; at < vector_bytes; ++at) value[at] = fill.pattern[at % fill.period];
  // A warp's store is fastest if it covers adjacent cache lines.
  constexpr Index adjacent_threads = 32;
  return launch_in_pieces(as_copy(fill), Index{INT32_MAX} * word, [&](BoxCopy touched) {
    Index row_bytes = touched.to.element_bytes;
    touched.to.element_bytes = divide_up(row_bytes + vector_bytes - Index{word}, vector_bytes) * vector_bytes;
    return launch_on_rows(stream, for_word(transfer_kernels().unaligned_fill, word),
                          {touched, vector_bytes, adjacent_threads}, &value, &row_bytes);
  });
}

/// Rows of words suit a copy too small to pay for a plan, and one with long, aligned elements.
bool suits_tiles(const BoxCopy& copy, unsigned word) {
  constexpr Index least_across_bus = 1 << 12;
  const Index words = copy.to.bytes() >> std::countr_zero(word);
  if (words < least_across_bus) return false;
  const auto has_short_rows = [&](Index long_row) {
    return copy.to.element_bytes < long_row || word < gpu::least_word_bytes;
  };
  // Scattered reads cost more than gaps do, and far more across a bus.
  if (!detail::changes_order(detail::simplified(copy.from, copy.to)))
    return words >= 1 << 21 && has_short_rows(64);
  return (words >= 1 << 18 || !copy.local) && has_short_rows(1024);
}

Status launch_on_tiles(GpuApi::NativeStream stream, const BoxCopy& copy, unsigned word) {
  const void* kernel = for_word(transfer_kernels().tile, word);
  return launch_in_pieces(copy, (Index{1} << 32) * word, [&](const BoxCopy& piece) {
    gpu::TilePlan plan = gpu::plan_tiles(detail::simplified(piece.from, piece.to), static_cast<int>(word));
    void* arguments[] = {&plan};
    return GpuApi::launch_kernel(
        stream, {kernel, arguments, {plan.blocks, 1, 1}, {plan.threads, 1, 1}, plan.shared_bytes, false});
  });
}

/// Makes a 2-D copy of each row of elements, or copies them one by one if the runtime would refuse the pitch.
Status copy_with_engine(GpuApi::NativeStream stream, const BoxCopy& copy) {
  const Box from = copy.from.with_max_rank();
  const Box to = copy.to.with_max_rank();
  const Index from_pitch = from.strides[last_dimension];
  const Index to_pitch = to.strides[last_dimension];
  const bool pitches_fit =
      std::min(from_pitch, to_pitch) >= to.element_bytes && std::max(from_pitch, to_pitch) < INT32_MAX;
  const auto width = static_cast<std::size_t>(to.element_bytes);
  const auto copy_row = [&](const std::byte* source, std::byte* target, Index count) -> Status {
    if (count > 1 && pitches_fit)
      return SURI_GPU(Memcpy2DAsync)(target, to_pitch, source, from_pitch, width, count,
                                     SURI_GPU(MemcpyDefault), stream);
    for (Index i = 0; i < count; ++i)
      SURI_TRY(GpuApi::copy(stream, source + i * from_pitch, target + i * to_pitch, width));
    return GpuApi::success;
  };
  Status status = GpuApi::success;
  detail::for_each_row(to.extents, 0, to.size(), [&](const Box::Indices& index, Index count) {
    if (status == GpuApi::success) status = copy_row(from.at(index), to.at(index), count);
  });
  return status;
}

// Set among this file's constructors, one of which registers its kernels.
constinit std::atomic<bool> has_started{false};
[[gnu::constructor]] void note_start() {
  // Or the compiler would do this in advance.
  asm volatile("" ::: "memory");
  has_started = true;
}

}  // namespace

bool GpuApi::are_kernels_registered() noexcept { return has_started; }

// A kernel's first launch loads it, and that can wait for the whole device.
Status GpuApi::load_transfer_kernels() noexcept {
  const TransferKernels all = transfer_kernels();
  for (const Kernels& kernels : {all.copy, all.fill, all.unaligned_fill, all.tile}) {
    KernelLimits limits{};
    for (const void* kernel : kernels) SURI_TRY(kernel_limits(&limits, kernel));
  }
  return success;
}

Status GpuApi::copy_box(NativeStream stream, const BoxCopy& copy) noexcept {
  // Across a bus the copy engine beats a kernel, if the elements are long and a few 2-D copies cover them.
  const Box& to = copy.to;
  const bool suits_engine = !copy.local && !copy.on_host && to.element_bytes >= 128 &&
                            (to.rank == 0 || to.size() <= 4 * to.extents[to.rank - 1]);
  if (!copy.reachable || suits_engine) return copy_with_engine(stream, copy);
  const unsigned word = std::min(widest_word(copy.from), widest_word(copy.to));
  return suits_tiles(copy, word) ? launch_on_tiles(stream, copy, word) : launch_on_words(stream, copy, word);
}

Status GpuApi::fill_box(NativeStream stream, const BoxFill& fill) noexcept {
  int word = static_cast<int>(widest_word(fill.to));
  if (Status status{}; fill.to.size() == 1 && fill.local && try_memset(&status, stream, fill)) return status;
  if (word < vector_bytes && word % fill.period == 0 && fill.to.element_bytes >= 4 * vector_bytes)
    return launch_unaligned_fill(stream, fill, word);
  while (std::lcm(fill.period, word) > BoxFill::max_period) word /= 2;
  const int length = std::lcm(fill.period, word) / word;
  Pattern pattern{static_cast<unsigned>(length), detail::Divisor{length}, {}};
  for (int at = 0; at < length * word; ++at) pattern.bytes[at] = fill.pattern[at % fill.period];
  return launch_on_words(stream, as_copy(fill), word, &pattern);
}

}  // namespace suri
