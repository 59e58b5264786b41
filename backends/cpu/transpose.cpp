#include "backends/cpu/transpose.hpp"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <new>
#include <suri/base/for_each_row.hpp>
#include <suri/base/instruction_set.hpp>
#include <utility>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

#include "backends/cpu/copy_run.hpp"

namespace suri::cpu {
namespace {

constexpr Index line_bytes = 64;

/// Calls `visit(from, to, count, from_stride, to_stride)` for each row of the copy's last dimension.
template <class F>
void for_each_row_of(const BoxCopy& copy, const F& visit) {
  constexpr int last = Box::max_rank - 1;
  const Box from = copy.from.with_max_rank();
  const Box to = copy.to.with_max_rank();
  detail::for_each_row(to.extents, 0, to.size(), [&](const Box::Indices& index, Index count) {
    visit(from.at(index), to.at(index), count, from.strides[last], to.strides[last]);
  });
}

/// Two dimensions of a tile.
struct Plane {
  struct Axis {
    Index extent;
    Index from_stride;
    Index to_stride;
  };

  Axis outer;
  Axis inner;
  std::size_t element_bytes;
};
using PlaneCopy = void (*)(const Plane& plane, const std::byte* from, std::byte* to);

void copy_elements(const Plane& plane, const std::byte* from, std::byte* to) {
  const auto [outer, inner, bytes] = plane;
  for (Index i = 0; i < outer.extent; ++i) {
    copy_run({inner.extent, bytes}, from + i * outer.from_stride, inner.from_stride, to + i * outer.to_stride,
             inner.to_stride);
  }
}

/// Transposes squares of as many elements as there are `Lane`s in vector registers. The outer axis is
/// contiguous in the source, and the inner in the target. Neither is shorter than a square.
template <class T, int... Lane>
void transpose_squares(const Plane& plane, const std::byte* from, std::byte* to) {
  constexpr int side = sizeof...(Lane);
  constexpr Index bytes = sizeof(T);
  using Vector [[gnu::vector_size(side * sizeof(T))]] = T;
  const auto [outer, inner, element_bytes] = plane;
  for (Index next_row = 0; next_row < outer.extent; next_row += side) {
    for (Index next_column = 0; next_column < inner.extent; next_column += side) {
      // The last square overlaps the one before.
      const Index row = std::min(next_row, outer.extent - side);
      const Index column = std::min(next_column, inner.extent - side);
      const std::byte* source = from + row * bytes + column * inner.from_stride;
      std::byte* target = to + row * outer.to_stride + column * bytes;
      Vector rows[side];
      (std::memcpy(&rows[Lane], source + Lane * inner.from_stride, sizeof(Vector)), ...);
      // Each round interleaves the first half of the rows with the second.
#pragma GCC unroll 4
      for (int round = 1; round < side; round *= 2) {
        const Vector before[]{rows[Lane]...};
#pragma GCC unroll 8
        for (int i = 0; i < side; i += 2) {
          const Vector a = before[i / 2];
          const Vector b = before[(i + side) / 2];
          rows[i] = __builtin_shufflevector(a, b, (Lane / 2 + Lane % 2 * side)...);
          rows[i + 1] = __builtin_shufflevector(a, b, ((Lane + side) / 2 + Lane % 2 * side)...);
        }
      }
      (std::memcpy(target + Lane * outer.to_stride, &rows[Lane], sizeof(Vector)), ...);
    }
  }
}

/// The widest squares of elements of that size, up to `most` a side, or null.
PlaneCopy squares_for(Index element_bytes, Index most) {
  if (element_bytes == 1 && most >= 16)
    return transpose_squares<std::uint8_t, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15>;
  if (element_bytes == 1 && most >= 8) return transpose_squares<std::uint8_t, 0, 1, 2, 3, 4, 5, 6, 7>;
  if (element_bytes == 1 && most >= 4) return transpose_squares<std::uint8_t, 0, 1, 2, 3>;
  if (element_bytes == 2 && most >= 8) return transpose_squares<std::uint16_t, 0, 1, 2, 3, 4, 5, 6, 7>;
  if (element_bytes == 2 && most >= 4) return transpose_squares<std::uint16_t, 0, 1, 2, 3>;
  if (element_bytes == 4 && most >= 4) return transpose_squares<std::uint32_t, 0, 1, 2, 3>;
  return nullptr;
}

// SSE2 has no byte shuffle.
#if defined(__x86_64__)
#define SURI_WITH_BYTE_SHUFFLES [[gnu::target("avx2")]]
bool has_byte_shuffles() { return detail::instruction_set() != detail::InstructionSet::baseline; }
#else
#define SURI_WITH_BYTE_SHUFFLES
bool has_byte_shuffles() { return true; }
#endif

/// Between `Count` long rows and their elements in turn, as between a picture's planes and its pixels.
template <class Word, Index Count, bool Interleaves>
SURI_WITH_BYTE_SHUFFLES void zip_rows(const Plane& plane, const std::byte* __restrict from,
                                      std::byte* __restrict to) {
  constexpr Index bytes = sizeof(Word);
  const Index length = Interleaves ? plane.outer.extent : plane.inner.extent;
  const Index pitch = Interleaves ? plane.inner.from_stride : plane.outer.to_stride;
  SURI_INDEPENDENT_LOOP
  for (Index i = 0; i < length; ++i) {
    for (Index row = 0; row < Count; ++row) {
      const Index in_turn = (i * Count + row) * bytes;
      const Index in_row = row * pitch + i * bytes;
      Word word;
      std::memcpy(&word, from + (Interleaves ? in_row : in_turn), bytes);
      std::memcpy(to + (Interleaves ? in_turn : in_row), &word, bytes);
    }
  }
}

/// For a side of `count` elements that has no gaps, or null.
template <bool Interleaves>
PlaneCopy zip_for(Index bytes, Index count) {
  if (bytes == 1 && count == 4) return zip_rows<std::uint8_t, 4, Interleaves>;
  if (count != 2 && count != 3) return nullptr;
  if (bytes == 1)
    return count == 2 ? zip_rows<std::uint8_t, 2, Interleaves> : zip_rows<std::uint8_t, 3, Interleaves>;
  if (bytes == 2)
    return count == 2 ? zip_rows<std::uint16_t, 2, Interleaves> : zip_rows<std::uint16_t, 3, Interleaves>;
  if (bytes == 4)
    return count == 2 ? zip_rows<std::uint32_t, 2, Interleaves> : zip_rows<std::uint32_t, 3, Interleaves>;
  return nullptr;
}

/// The loop for a plane whose outer axis is contiguous in the source, and whose inner in the target, or null.
PlaneCopy transposition_for(const BoxCopy& copy, int outer, int inner) {
  constexpr Index fills_vectors = 64;
  const Index bytes = copy.to.element_bytes;
  const Index rows = copy.to.extents[outer];
  const Index columns = copy.to.extents[inner];
  PlaneCopy zip = nullptr;
  if (copy.from.strides[outer] > 0 && has_byte_shuffles()) {
    if (rows >= fills_vectors && copy.to.strides[outer] == columns * bytes)
      zip = zip_for<true>(bytes, columns);
    if (columns >= fills_vectors && zip == nullptr && copy.from.strides[inner] == rows * bytes)
      zip = zip_for<false>(bytes, rows);
  }
  return zip != nullptr ? zip : squares_for(bytes, std::min(rows, columns));
}

/// Copies a tile within the cache, where any order will do.
void permute(const Box& from, const Box& to) {
  BoxCopy copy = detail::simplified(from, to);
  const int rank = copy.to.rank;
  const Index bytes = copy.to.element_bytes;
  const auto extent = [&](int d) { return d < 0 ? 1 : copy.to.extents[d]; };
  int inner = rank - 1;
  int outer = -1;
  int longest = inner;
  for (int d = 0; d < rank - 1; ++d) {
    if (outer < 0 || std::abs(copy.from.strides[outer]) != bytes) outer = d;
    if (extent(d) > extent(longest)) longest = d;
  }
  PlaneCopy copy_plane = nullptr;
  if (outer >= 0 && std::abs(copy.from.strides[outer]) == bytes && copy.to.strides[inner] == bytes)
    copy_plane = transposition_for(copy, outer, inner);
  if (copy_plane == nullptr) {
    copy_plane = copy_elements;
    // Short loops cost more than their elements.
    constexpr Index long_enough = 12;
    if (extent(inner) < long_enough && extent(outer) > extent(inner)) std::swap(inner, outer);
    if (extent(inner) < long_enough && extent(longest) > extent(inner)) outer = std::exchange(inner, longest);
  }

  const auto take = [&](int d) -> Plane::Axis {
    if (d < 0) return {1, 0, 0};
    const Plane::Axis axis{extent(d), copy.from.strides[d], copy.to.strides[d]};
    copy.from.extents[d] = copy.to.extents[d] = 1;
    if (axis.from_stride >= 0 || d != outer) return axis;
    copy.from.data += (axis.extent - 1) * axis.from_stride;
    copy.to.data += (axis.extent - 1) * axis.to_stride;
    return {axis.extent, -axis.from_stride, -axis.to_stride};
  };
  Plane plane{take(outer), take(inner), static_cast<std::size_t>(bytes)};
  // The other loops come back to the cache lines of the inner one, so a long one is cut to fit the first
  // cache.
  const auto [length, from_step, to_step] = plane.inner;
  const Index part = copy_plane != copy_elements
                         ? length
                         : std::max<Index>(64, 8192 / std::max({std::abs(from_step), to_step, bytes}));
  for (Index first = 0; first < length; first += part) {
    plane.inner.extent = std::min(part, length - first);
    for_each_row_of(copy, [&](const std::byte* source, std::byte* target, Index count, Index from_stride,
                              Index to_stride) {
      for (Index i = 0; i < count; ++i)
        copy_plane(plane, source + first * from_step + i * from_stride,
                   target + first * to_step + i * to_stride);
    });
  }
}

Index to_next_line(const std::byte* at) {
  return static_cast<Index>(-reinterpret_cast<std::uintptr_t>(at) % line_bytes);
}

#if defined(__SSE2__)
constexpr bool has_streaming_stores = true;

/// Writes whole cache lines without first reading them.
void stream_bytes(const std::byte* from, std::byte* to, Index bytes) {
  Index at = to_next_line(to);
  std::memcpy(to, from, static_cast<std::size_t>(at));
  for (const Index end = bytes - (bytes - at) % line_bytes; at < end; at += Index{sizeof(__m128i)})
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + at),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + at)));
  std::memcpy(to + at, from + at, static_cast<std::size_t>(bytes - at));
}

void finish_streaming() { _mm_sfence(); }
#else
constexpr bool has_streaming_stores = false;
void stream_bytes(const std::byte* /*from*/, std::byte* /*to*/, Index /*bytes*/) {}
void finish_streaming() {}
#endif

enum class Transfer { read, write, streaming_write };

/// Copies a tile between memory and its packed form.
void copy_rows(const Box& from, const Box& to, Transfer transfer) {
  const BoxCopy copy = detail::simplified(from, to);
  const Index bytes = copy.to.element_bytes;
  const auto size = static_cast<std::size_t>(bytes);
  // The hardware's prefetcher starts anew in each row, so it serves only long ones.
  const Index ahead = divide_up(2048, bytes);
  const Index prefetched = bytes <= 4096 && transfer != Transfer::streaming_write ? bytes - 1 : 0;
  for_each_row_of(
      copy, [&](const std::byte* source, std::byte* target, Index count, Index from_stride, Index to_stride) {
        if (bytes < line_bytes) return copy_run({count, size}, source, from_stride, target, to_stride);
        for (Index i = 0; i < count; ++i) {
          if (i + ahead < count) {
            const std::byte* row = transfer == Transfer::read ? source + (i + ahead) * from_stride
                                                              : target + (i + ahead) * to_stride;
            for (Index at = 0; at < prefetched; at += line_bytes) __builtin_prefetch(row + at, 0, 2);
            // The lines that it shares with other rows.
            if (to_next_line(row) != 0) __builtin_prefetch(row);
            if (to_next_line(row + bytes) != 0) __builtin_prefetch(row + bytes - 1);
          }
          if (transfer == Transfer::streaming_write) {
            stream_bytes(source + i * from_stride, target + i * to_stride, bytes);
          } else {
            std::memcpy(target + i * to_stride, source + i * from_stride, size);
          }
        }
      });
}

/// Two of them fit a core's second cache. A smaller copy has smaller ones, so as to occupy all threads.
Index tile_bytes(const BoxCopy& copy) { return std::clamp<Index>(copy.to.bytes() / 32, 20 << 10, 280 << 10); }

}  // namespace

bool TransposeLoop::suits(const BoxCopy& copy) noexcept {
  constexpr Index least_bytes = 4 << 10;
  constexpr Index long_element = 256;
  if (copy.to.rank < 2 || copy.to.bytes() < least_bytes) return false;
  const BoxCopy simple = detail::simplified(copy.from, copy.to);
  return simple.to.element_bytes < long_element && detail::changes_order(simple);
}

TransposeLoop::TransposeLoop(const BoxCopy& copy) noexcept
    : HostLoop{0, 1},
      copy_{detail::simplified(copy.from, copy.to)},
      tiling_{copy_, copy_.to.element_bytes, tile_bytes(copy_) / copy_.to.element_bytes} {
  count = tiling_.tiles();
}

BoxCopy TransposeLoop::tile(Index number) const noexcept {
  BoxCopy tile = copy_;
  for (int place = 0; place < tiling_.rank; ++place) {
    const detail::CopyTiling::Axis& axis = tiling_.axes[place];
    const int d = tiling_.rank - 1 - place;
    const Index first = number % axis.tiles() * axis.tile;
    number /= axis.tiles();
    tile.from.data += first * axis.from_stride;
    tile.to.data += first * axis.to_stride;
    tile.from.extents[d] = tile.to.extents[d] = std::min(axis.tile, axis.extent - first);
  }
  return tile;
}

void TransposeLoop::run(Index begin, Index end) const {
  constexpr Index stays_in_cache = 64 << 10;
  constexpr Index leaves_all_caches = 32 << 20;
  const Index bytes = copy_.to.bytes();
  // The first tile is the largest.
  const BoxCopy first = tile(0);
  const auto packed_at = [](const Box& box, std::byte* lowest) {
    return detail::packed(box, lowest, line_bytes);
  };
  const Index from_room = packed_at(first.from, nullptr).span_bytes() + line_bytes;
  const Index to_room = packed_at(first.to, nullptr).span_bytes() + line_bytes;
  // A loop must not throw, and does without the room if it has to.
  const std::unique_ptr<std::byte[]> room{
      bytes > stays_in_cache ? new (std::nothrow) std::byte[from_room + to_room] : nullptr};
  if (room == nullptr) {
    for (Index number = begin; number < end; ++number) permute(tile(number).from, tile(number).to);
    return;
  }

  const auto aligned = [](std::byte* at) { return at + to_next_line(at); };
  BoxCopy cached{packed_at(first.from, aligned(room.get())),
                 packed_at(first.to, aligned(room.get() + from_room))};
  const bool streams = has_streaming_stores && bytes >= leaves_all_caches;
  for (Index number = begin; number < end; ++number) {
    const BoxCopy part = tile(number);
    cached.from.extents = cached.to.extents = part.to.extents;
    copy_rows(part.from, cached.from, Transfer::read);
    permute(cached.from, cached.to);
    copy_rows(cached.to, part.to, streams ? Transfer::streaming_write : Transfer::write);
  }
  if (streams) finish_streaming();
}

}  // namespace suri::cpu
