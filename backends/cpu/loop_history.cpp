#include "backends/cpu/loop_history.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <typeinfo>

namespace suri::cpu {
namespace {

constexpr int table_bits = 12;

std::uint64_t hash_of(const HostLoop& loop) noexcept {
  constexpr std::uint64_t golden_ratio = 0x9E37'79B9'7F4A'7C15;
  // Sizes with the same two leading bits have one record.
  const auto count = static_cast<std::uint64_t>(loop.count);
  const std::uint64_t size = count & ~(std::bit_floor(count) / 2 - (count > 1 ? 1 : 0));
  return (reinterpret_cast<std::uintptr_t>(&typeid(loop)) * golden_ratio ^ size) * golden_ratio;
}

}  // namespace

LoopHistory::LoopHistory(const HostLoop& loop) noexcept {
  static constinit std::array<std::atomic<Record>, 1 << table_bits> table{};
  const std::uint64_t hash = hash_of(loop);
  const auto tag = static_cast<std::uint16_t>(hash >> (48 - table_bits));
  place_ = &table[hash >> (64 - table_bits)];
  record_ = place_->load(std::memory_order_relaxed);
  if (record_.tag != tag) record_ = {tag, 0, 0, 0, 0};
}

LoopHistory::Record LoopHistory::after_run(Duration work) const noexcept {
  Record next = record_;
  const auto nanoseconds = std::chrono::nanoseconds{std::max(work, short_loop_limit)}.count();
  next.log2_work = static_cast<std::uint8_t>(std::bit_width(static_cast<std::uint64_t>(nanoseconds) - 1));
  if (work <= short_loop_limit) {
    if (next.distrust > 0) --next.distrust;
  } else if (is_short()) {
    // Sharing so many short runs costs a small part of what one more long run on one thread would.
    next.distrust =
        static_cast<std::uint16_t>(std::min<std::int64_t>(work / short_loop_limit / 4, UINT16_MAX));
  }
  return next;
}

void LoopHistory::note_serial_run(Duration work) const noexcept {
  Record next = after_run(work);
  const int slow_runs = next.slow_runs + (work > tiny_loop_limit ? 1 : -1);
  next.slow_runs = static_cast<std::uint16_t>(std::clamp(slow_runs, 0, most_slow_runs));
  store(next);
}

void LoopHistory::note_shared_run(const SharedRun& run) const noexcept {
  Record next = after_run(run.work);
  if (run.work > short_loop_limit) {
    // Threads also steal from an even loop if others are away, but then at the loop's usual pace.
    const bool stole_heavy_chunks =
        run.stolen > run.work / 8 && run.stolen > 1.4 * run.stolen_part * run.work;
    int level = std::min(unevenness(), stole_heavy_chunks ? 1 : 0);
    if (run.in_overlong_pieces > run.work / 8) level = std::max(unevenness(), 1);
    if (run.has_straggler) level = std::min(unevenness() + 1, 3);
    next.unevenness = static_cast<std::uint8_t>(level);
  }
  store(next);
}

void LoopHistory::store(Record record) const noexcept {
  // Threads that run the same loop would else take the cache line from each other.
  if (record != record_) place_->store(record, std::memory_order_relaxed);
}

}  // namespace suri::cpu
