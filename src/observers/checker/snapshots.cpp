#include "observers/checker/snapshots.hpp"

#include <algorithm>
#include <cstring>

namespace suri::detail::checked {
namespace {

constexpr std::size_t large_bytes = 4096;
constexpr std::size_t most_kept = 32;

}  // namespace

Snapshot* Snapshots::at(const std::byte* byte) noexcept {
  const auto after = by_start_.upper_bound(byte);
  if (after == by_start_.begin()) return nullptr;
  Snapshot& snapshot = std::prev(after)->second;
  return byte < snapshot.start + snapshot.known.size() ? &snapshot : nullptr;
}

void Snapshots::add_shared(std::byte* start, std::size_t bytes, const TypeLayout& layout) {
  by_start_.emplace(start, Snapshot{start, {start, start + bytes}, &TypeMap::of(layout), true});
}

void Snapshots::add_element(std::byte* start, std::size_t bytes, const TypeLayout& layout, bool may_be_kept) {
  const bool is_large = bytes > large_bytes;
  const auto next = by_start_.lower_bound(start);
  if ((is_large && budget_ == 0) || (next != by_start_.end() && next->first < start + bytes)) return;
  by_start_.emplace_hint(next, start, Snapshot{start, {start, start + bytes}, &TypeMap::of(layout), false});
  // A large one is kept too, to spare each thread a new copy.
  may_be_kept || is_large ? kept_.push_back(start) : passing_.push_back(start);
}

void Snapshots::drop_stale_elements() {
  for (const std::byte* start : passing_) remove(start);
  passing_.clear();
  std::erase_if(kept_, [&](const std::byte* start) {
    const std::size_t bytes = at(start)->known.size();
    if (bytes <= large_bytes) return false;
    budget_ -= std::min(budget_, bytes);
    if (budget_ == 0) remove(start);
    return budget_ == 0;
  });
  if (kept_.size() <= most_kept) return;
  // References that last are mostly taken at the top of a kernel.
  const auto first = kept_.begin() + most_kept / 2;
  const auto last = kept_.end() - most_kept / 2;
  std::for_each(first, last, [&](const std::byte* start) { remove(start); });
  kept_.erase(first, last);
}

void Snapshots::update(const std::byte* start, std::size_t bytes) noexcept {
  if (Snapshot* snapshot = at(start)) {
    const auto left = static_cast<std::size_t>(snapshot->start + snapshot->known.size() - start);
    std::memcpy(snapshot->known_at(start), start, std::min(bytes, left));
  }
}

}  // namespace suri::detail::checked
