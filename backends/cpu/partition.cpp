#include "backends/cpu/partition.hpp"

#include <algorithm>
#include <bit>
#include <suri/base/extents.hpp>

namespace suri::cpu {
namespace {

using namespace std::chrono_literals;

// A claim costs about 0.1 µs. These are the times that a piece takes on average.
constexpr Duration even_piece = 32us;
constexpr Duration uneven_piece = 4us;
/// A grain that takes this long gains nothing from what an earlier loop left in its thread's cache.
constexpr Duration heavy_grain = 100us;
/// Chunks of so many light items share no cache line, and fill whole vectors.
constexpr Index aligned_items = 64;
constexpr Duration light_item = 16ns;

Index floor_to_power_of_two(Index number) {
  return static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(std::max<Index>(number, 1))));
}

}  // namespace

Partition Partition::of(const HostLoop& loop, Index first, int threads, bool is_serial) noexcept {
  const LoopHistory history{loop};
  const Index grains = divide_up(loop.count - first, loop.grain);
  const auto chunks_of = [&](Index chunk_grains) {
    return static_cast<int>(divide_up(grains, chunk_grains));
  };
  if (loop.schedule == Schedule::fixed) {
    const Index each = divide_up(grains, Index{threads});
    return {each * loop.grain, Duration::max(), Duration::max(), chunks_of(each), threads, 1, 1, false};
  }

  // A loop that is new, or that may be far longer than last time, is taken to be long and uneven.
  const bool is_foreseen = history.is_known() && first == 0;
  const Duration work = is_foreseen ? history.work() : Duration{threads * 128 * uneven_piece};
  const bool adapts =
      !is_foreseen || loop.schedule == Schedule::dynamic || (history.unevenness() > 0 && !history.is_short());
  const Index pieces = threads * (adapts ? std::clamp<Index>(work / threads / uneven_piece, 2, 4096)
                                         : std::clamp<Index>(work / threads / even_piece, 2, 64));
  const Index least_chunks = std::min<Index>(pieces * (adapts ? 64 : 16), 1 << (chunk_bits - 2));
  Index chunk_grains = floor_to_power_of_two(grains / least_chunks);
  if (work / loop.count <= light_item) chunk_grains = std::max(chunk_grains, aligned_items / loop.grain);
  const int chunks = chunks_of(chunk_grains);
  const int refinement = adapts ? 2 * std::max(history.unevenness() - 1, 0) : 0;
  const int largest = static_cast<int>(divide_up(Index{chunks}, is_serial ? 8 : pieces << refinement));

  // With one share, all threads take the grains in their order.
  const bool has_one_share =
      is_serial || loop.schedule == Schedule::dynamic || (is_foreseen && work / grains > heavy_grain);
  return {.chunk_items = chunk_grains * loop.grain,
          .overlong = 3 * work / pieces,
          .share_time = work / threads,
          .chunks = chunks,
          .shares = has_one_share ? 1 : threads,
          .smallest_piece = adapts ? 1 : std::max(largest / 4, 1),
          .largest_piece = largest,
          .adapts = adapts};
}

int Partition::next_piece(int last, Duration taken) const noexcept {
  if (!adapts) return largest_piece;
  if (taken < uneven_piece / 2) return std::min(4 * last, largest_piece);
  return taken > 2 * uneven_piece ? std::max(static_cast<int>(last * uneven_piece / taken), 1) : last;
}

}  // namespace suri::cpu
