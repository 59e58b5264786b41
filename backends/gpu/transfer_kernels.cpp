// Strided copies and fills. They are in the library so that host-only files can call them.
#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <numeric>
#include <suri/base/combs.hpp>
#include <suri/gpu/api.hpp>
#include <suri/gpu/intrinsics.hpp>

#include "backends/gpu/try.hpp"
#include "base/box.hpp"

namespace suri {
namespace {

using Status = GpuApi::Status;
using detail::row_count;
using detail::row_start;

constexpr unsigned block_threads = 256;

constexpr int words_per_thread(std::size_t word_bytes) { return word_bytes <= 4 ? 8 : 4; }

/// Deals the words of a box out to threads, as detail::Combs does indices.
struct Words {
  struct Comb {
    /// The place of its first word in the row.
    unsigned x;
    Index from_row;
    Index to_row;
  };

  /// All words of a comb are at one place in the period.
  Words(const BoxCopy& copy, unsigned word_bytes, Index period)
      : width{static_cast<unsigned>(copy.box.row_bytes / word_bytes)},
        step{static_cast<unsigned>(
            divide_up(detail::comb_step(width, words_per_thread(word_bytes), detail::Combed::written),
                      period) *
            period)},
        combs{static_cast<unsigned>(row_count(copy.box) * step)},
        per_row{step},
        from{copy.from},
        to{copy.to} {
    for (int d = 0; d < Box::rank; ++d) extents[d] = detail::Divisor{copy.box.extents[d]};
  }

  __device__ static unsigned own_number() { return blockIdx.x * block_threads + threadIdx.x; }

  __device__ Comb own_comb() const {
    unsigned number = own_number();
    Comb comb{per_row.divide(number), 0, 0};
    SURI_UNROLL
    for (int d = Box::rank - 1; d >= 0; --d) {
      const unsigned index = d > 0 ? extents[d].divide(number) : number;
      comb.from_row += index * from.strides[d];
      comb.to_row += index * to.strides[d];
      if (number == 0) break;
    }
    return comb;
  }

  unsigned width;
  unsigned step;
  unsigned combs;
  detail::Divisor per_row;
  detail::Divisor extents[Box::rank];
  BoxLayout from;
  BoxLayout to;
};

struct Pattern {
  /// In words.
  unsigned length;
  detail::Divisor period;
  alignas(16) std::byte bytes[BoxFill::max_period];
};

template <class Word>
__global__ void __launch_bounds__(block_threads) copy_kernel(const Words words) {
  constexpr int count = words_per_thread(sizeof(Word));
  if (Words::own_number() >= words.combs) return;
  const Words::Comb comb = words.own_comb();
  const auto* from = reinterpret_cast<const Word*>(words.from.data + comb.from_row);
  auto* to = reinterpret_cast<Word*>(words.to.data + comb.to_row);
  Word loaded[count]{};
  SURI_UNROLL
  for (int k = 0; k < count; ++k) {
    if (const unsigned x = comb.x + k * words.step; x < words.width) loaded[k] = from[x];
  }
  SURI_UNROLL
  for (int k = 0; k < count; ++k) {
    if (const unsigned x = comb.x + k * words.step; x < words.width) to[x] = loaded[k];
  }
}

template <class Word>
__global__ void __launch_bounds__(block_threads) fill_kernel(const Words words, const Pattern pattern) {
  if (Words::own_number() >= words.combs) return;
  const Words::Comb comb = words.own_comb();
  auto* to = reinterpret_cast<Word*>(words.to.data + comb.to_row);
  unsigned periods = comb.x;
  const Word value = reinterpret_cast<const Word*>(pattern.bytes)[pattern.period.divide(periods)];
  SURI_UNROLL
  for (int k = 0; k < words_per_thread(sizeof(Word)); ++k) {
    if (const unsigned x = comb.x + k * words.step; x < words.width) to[x] = value;
  }
}

/// By the base-2 logarithm of the word's size.
using Kernels = std::array<const void*, 5>;

template <class... Parameters>
const void* address_of(void (*kernel)(Parameters...)) {
  return reinterpret_cast<const void*>(kernel);
}

template <class... Word>
std::array<Kernels, 2> kernels_for() {
  return {{{address_of(copy_kernel<Word>)...}, {address_of(fill_kernel<Word>)...}}};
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

/// A fill has a pattern, and no source.
Status launch_on_words(GpuApi::NativeStream stream, const BoxCopy& copy, unsigned word,
                       Pattern* pattern = nullptr) {
  const void* kernel = copy_and_fill_kernels()[pattern != nullptr ? 1 : 0][std::countr_zero(word | 16U)];
  const Index period = pattern != nullptr ? pattern->length : 1;
  Status status = GpuApi::success;
  auto launch_piece = [&](const BoxCopy& piece) {
    if (status != GpuApi::success) return;
    Words words{piece, word, period};
    const auto blocks = static_cast<unsigned>(divide_up(words.combs, block_threads));
    void* arguments[] = {&words, pattern};
    status =
        GpuApi::launch_kernel(stream, {kernel, arguments, {blocks, 1, 1}, {block_threads, 1, 1}, 0, false});
  };
  // A launch counts its words in 32 bits, and starts at the start of the pattern.
  detail::for_each_piece(copy, INT32_MAX / period * period * word, launch_piece);
  return status;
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
  return launch_on_words(stream, copy, word);
}

Status GpuApi::fill_box(NativeStream stream, const BoxFill& fill) noexcept {
  int word = static_cast<int>(widest_word(fill.box, fill.to));
  if (Status status{}; row_count(fill.box) == 1 && fill.local && try_memset(&status, stream, fill))
    return status;
  while (std::lcm(fill.period, word) > BoxFill::max_period) word /= 2;
  const int length = std::lcm(fill.period, word) / word;
  Pattern pattern{static_cast<unsigned>(length), detail::Divisor{length}, {}};
  for (int at = 0; at < length * word; ++at) pattern.bytes[at] = fill.pattern[at % fill.period];
  return launch_on_words(stream, {fill.box, fill.to, fill.to}, word, &pattern);
}

}  // namespace suri
