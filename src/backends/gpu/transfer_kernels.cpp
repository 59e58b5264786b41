// Strided copies and fills. They are in the library so that host-only files can call them.
#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <suri/backends/gpu/intrinsics.hpp>
#include <suri/default_api.hpp>
#include <suri/memory/extents.hpp>

#include "backends/gpu/try.hpp"
#include "memory/box.hpp"

namespace suri {
namespace {

using Status = GpuApi::Status;
using detail::row_count;
using detail::row_start;

constexpr unsigned block_threads = 256;
constexpr int words_per_thread = 4;

// Threads go along a row in x and across rows in y.
__device__ Index first_word() { return Index{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ Index word_step() { return Index{gridDim.x} * blockDim.x; }
__device__ Index first_row() { return Index{blockIdx.y} * blockDim.y + threadIdx.y; }
__device__ Index row_step() { return Index{gridDim.y} * blockDim.y; }

template <class Word>
__global__ void __launch_bounds__(block_threads) copy_kernel(const BoxCopy copy) {
  const Index words = copy.box.row_bytes / Index{sizeof(Word)};
  for (Index row = first_row(); row < row_count(copy.box); row += row_step()) {
    const auto* __restrict__ from = reinterpret_cast<const Word*>(row_start(copy.box, copy.from, row));
    auto* __restrict__ to = reinterpret_cast<Word*>(row_start(copy.box, copy.to, row));
    for (Index x = first_word(); x < words; x += words_per_thread * word_step()) {
      Word loaded[words_per_thread]{};
      SURI_UNROLL
      for (int k = 0; k < words_per_thread; ++k) {
        if (x + k * word_step() < words) loaded[k] = from[x + k * word_step()];
      }
      SURI_UNROLL
      for (int k = 0; k < words_per_thread; ++k) {
        if (x + k * word_step() < words) to[x + k * word_step()] = loaded[k];
      }
    }
  }
}

template <class Word>
__global__ void __launch_bounds__(block_threads) fill_kernel(const BoxFill fill) {
  __shared__ Word pattern[BoxFill::max_period / sizeof(Word)];
  const unsigned period = fill.period / sizeof(Word);
  const unsigned thread = threadIdx.y * blockDim.x + threadIdx.x;
  if (thread < period) pattern[thread] = reinterpret_cast<const Word*>(fill.pattern)[thread];
  __syncthreads();

  const Index words = fill.box.row_bytes / Index{sizeof(Word)};
  const unsigned phase_step = static_cast<unsigned>(word_step()) % period;
  for (Index row = first_row(); row < row_count(fill.box); row += row_step()) {
    auto* to = reinterpret_cast<Word*>(row_start(fill.box, fill.to, row));
    unsigned phase = static_cast<unsigned>(first_word()) % period;
    for (Index x = first_word(); x < words; x += word_step()) {
      to[x] = pattern[phase];
      phase += phase_step;
      if (phase >= period) phase -= period;
    }
  }
}

/// By the base-2 logarithm of the word's size.
using Kernels = std::array<const void*, 5>;

template <class Argument>
const void* address_of(void (*kernel)(Argument)) {
  return reinterpret_cast<const void*>(kernel);
}

template <class... Words>
std::array<Kernels, 2> kernels_for() {
  return {{{address_of(copy_kernel<Words>)...}, {address_of(fill_kernel<Words>)...}}};
}

std::array<Kernels, 2> copy_and_fill_kernels() {
  return kernels_for<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, uint4>();
}

/// The widest word that every row's start and length is a multiple of.
unsigned widest_word(const Box& box, const BoxLayout& layout) {
  auto bits =
      reinterpret_cast<std::uintptr_t>(layout.data) | static_cast<std::uintptr_t>(box.row_bytes) | 16U;
  for (const Index stride : layout.strides) bits |= static_cast<std::uintptr_t>(stride);
  return 1U << std::countr_zero(bits);
}

template <class Argument>
Status launch(GpuApi::NativeStream stream, const Kernels& kernels, unsigned word, Argument argument) {
  const Index threads_per_row = divide_up(argument.box.row_bytes / word, words_per_thread);
  const unsigned width = std::bit_ceil(static_cast<unsigned>(std::min<Index>(
      std::max<Index>(threads_per_row, std::min<Index>(32, argument.box.row_bytes / word)), block_threads)));
  const unsigned height = block_threads / width;
  const auto blocks = [](Index threads, unsigned size, Index most) {
    return static_cast<unsigned>(std::min(divide_up(threads, size), most));
  };
  void* arguments[] = {&argument};
  return GpuApi::launch_kernel(
      stream, {kernels[std::countr_zero(word)],
               arguments,
               {blocks(threads_per_row, width, 1 << 20), blocks(row_count(argument.box), height, 65535), 1},
               {width, height, 1},
               0,
               false});
}

/// Copies plane by plane, or row by row where a pitch is more than the runtime takes.
Status copy_with_engine(GpuApi::NativeStream stream, const BoxCopy& copy) {
  constexpr int last = Box::rank - 1;
  const auto width = static_cast<std::size_t>(copy.box.row_bytes);
  const bool pitches_fit = std::max(copy.from.strides[last], copy.to.strides[last]) < INT32_MAX;
  const Index height = pitches_fit ? copy.box.extents[last] : 1;
  for (Index row = 0; row < row_count(copy.box); row += height) {
    const std::byte* from = row_start(copy.box, copy.from, row);
    std::byte* to = row_start(copy.box, copy.to, row);
    SURI_TRY(height == 1 ? GpuApi::copy(stream, from, to, width)
                         : SURI_GPU(Memcpy2DAsync)(to, copy.to.strides[last], from, copy.from.strides[last],
                                                   width, height, SURI_GPU(MemcpyDefault), stream));
  }
  return GpuApi::success;
}

}  // namespace

// A kernel's first launch loads it, and that can wait for the whole device.
Status GpuApi::load_transfer_kernels() noexcept {
  for (const Kernels& kernels : copy_and_fill_kernels()) {
    KernelLimits limits{};
    for (const void* kernel : kernels) SURI_TRY(kernel_limits(&limits, kernel));
  }
  return success;
}

Status GpuApi::copy_box(NativeStream stream, const BoxCopy& copy) noexcept {
  // Across a bus the copy engine wins on long rows, as long as the planes are few.
  const bool suits_engine = !copy.local && !copy.on_host && copy.box.row_bytes >= 128 &&
                            row_count(copy.box) <= 4 * copy.box.extents[Box::rank - 1];
  if (!copy.reachable || suits_engine) return copy_with_engine(stream, copy);
  const unsigned word = std::min(widest_word(copy.box, copy.from), widest_word(copy.box, copy.to));
  return launch(stream, copy_and_fill_kernels()[0], word, copy);
}

Status GpuApi::fill_box(NativeStream stream, const BoxFill& fill) noexcept {
  const bool is_uniform = std::all_of(fill.pattern, fill.pattern + fill.period,
                                      [&](std::byte b) { return b == fill.pattern[0]; });
  int word = static_cast<int>(widest_word(fill.box, fill.to));
  if (row_count(fill.box) == 1 && fill.local) {
    const auto byte_at = [&](int at) { return std::to_integer<unsigned>(fill.pattern[at]); };
    const unsigned low = byte_at(0) | byte_at(fill.period > 1 ? 1 : 0) << 8;
    const auto bits = static_cast<int>(low | (fill.period > 3 ? byte_at(2) | byte_at(3) << 8 : low) << 16);
    if (word >= 4 && (is_uniform || 4 % fill.period == 0)) {
      const Status status = fill_words(fill.to.data, bits, fill.box.row_bytes / 4, stream);
      if (status != SURI_GPU(ErrorNotSupported)) return status;
    }
    if (is_uniform) return SURI_GPU(MemsetAsync)(fill.to.data, bits, fill.box.row_bytes, stream);
  }
  while (std::lcm(fill.period, word) > BoxFill::max_period) word /= 2;
  BoxFill whole_words = fill;
  whole_words.period = std::lcm(fill.period, word);
  for (int at = fill.period; at < whole_words.period; ++at)
    whole_words.pattern[at] = fill.pattern[at % fill.period];
  return launch(stream, copy_and_fill_kernels()[1], word, whole_words);
}

}  // namespace suri
