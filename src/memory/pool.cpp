#include "memory/pool.hpp"

#include <chrono>

#include "core/runtime.hpp"

namespace suri::detail {
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20;
constexpr std::size_t segment_granule = 2 * mebibyte;
constexpr std::size_t largest_request = std::size_t{1} << 47;
/// Below this, giving memory back to the driver costs more than it gains.
constexpr std::size_t always_kept = 64 * mebibyte;

constexpr auto drain_patience = std::chrono::milliseconds{50};

/// Room for more requests like this one, but no large share of the peak.
std::size_t segment_for(std::size_t bytes, std::size_t peak) {
  const std::size_t ample = std::max(bytes, std::min(16 * bytes, std::max(always_kept / 8, peak / 32)));
  return (ample + segment_granule - 1) / segment_granule * segment_granule;
}

void fill_with_zeros(Runtime& runtime, int device, Arena::Segment segment) {
  const SpareStream stream{runtime, device};
  stream.handle.state->is_exposed = true;
  const BoxFill zeros{{{1, 1, 1, 1}, static_cast<Index>(segment.bytes)}, {segment.address, {}}, 1, true, {}};
  runtime.driver.fill_box(stream.handle.native, zeros);
  runtime.driver.stream_synchronize(stream.handle.native);
}

}  // namespace

BlockCache& Pool::cache_in(std::atomic<BlockCache*>& slot) {
  if (BlockCache* cache = slot.load(std::memory_order_acquire)) return *cache;
  const std::scoped_lock lock{mutex_};
  if (slot == nullptr) slot = &caches_.emplace_back();
  return *slot;
}

Allocation& Pool::allocate(std::size_t bytes, const StreamHandle& stream) {
  require_callable(runtime);
  StreamState* state = owned_state(stream);
  Capture* capture = runtime.captures.find(stream);
  Allocation* block = nullptr;
  if (capture != nullptr) {
    if (Allocation* spare = capture->take_spare(*this, bytes, stream)) return *spare;
    // A graph may run on any stream, so it follows no pending work.
    block = &allocate_idle(bytes);
    block->temporary_of = capture;
    capture->hold(*block);
  } else if (state != nullptr) {
    block = &allocate_from(cache_in(state->caches[static_cast<int>(contents_)]), bytes, {.stream = state});
  } else {
    const DeviceScope scope{runtime, device};
    mark_strays_of(stream);
    block = &allocate_from(cache_in(shards_[this_thread_shard()]), bytes,
                           {.borrowed_id = runtime.driver.stream_id(stream.native)});
  }
  block->home = {.runtime = stream.runtime, .native = stream.native, .state = state, .device = stream.device};
  return *block;
}

Allocation& Pool::allocate_idle(std::size_t bytes) {
  require_callable(runtime);
  Allocation& block = allocate_from(cache_in(shards_[this_thread_shard()]), bytes, {});
  block.home = {};
  return block;
}

Allocation& Pool::allocate_from(BlockCache& cache, std::size_t bytes, Asker asker) {
  Allocation* block = bytes <= largest_request ? cache.take(BlockCache::round_up(bytes), asker) : nullptr;
  if (block == nullptr) {
    std::unique_lock lock{mutex_};
    block = &find_or_make(cache, bytes, asker, lock);
    block->pool = this;
  }
  block->uses.clear();
  block->cache = &cache;
  block->holders.store(1, std::memory_order_relaxed);
  return *block;
}

void Pool::give_back(Allocation& block) noexcept {
  (block.has_lost_use || block.needs_home_mark ? strays_ : *block.cache).put(block);
}

void Pool::mark_strays_of(const StreamHandle& stream) {
  std::vector<Allocation*> found;
  strays_.take_if([&](Allocation& block) {
    return !block.has_lost_use && block.is_at_home(stream) && (found.push_back(&block), true);
  });
  if (found.empty()) return;
  const std::optional<Point> end = mark_borrowed(stream);
  for (Allocation* block : found) {
    block->mark_home(end);
    give_back(*block);
  }
}

Allocation& Pool::find_or_make(BlockCache& cache, std::size_t requested, Asker asker,
                               std::unique_lock<std::mutex>& lock) {
  if (requested > largest_request) fail_out_of_memory(requested);
  const std::size_t bytes = BlockCache::round_up(requested);
  // Placement is good only if it sees most of what is free.
  if (cache.bytes() > std::max(always_kept, peak_in_use_) / 16) flush(cache);
  if (Allocation* block = find(cache, bytes, asker)) return *block;
  flush(cache);
  arena_.settle();
  if (Allocation* block = find(cache, bytes, asker)) return *block;

  // Gathering polls every stream and empties every cache. Where that is needed often, a little more
  // memory is the better buy.
  const auto now = std::chrono::steady_clock::now();
  const bool is_frequent = now - std::exchange(last_gather_, now) < std::chrono::milliseconds{10};
  const std::size_t size = segment_for(bytes, 0);
  if (is_frequent && caches_.size() > 1 && held_ + size <= always_kept &&
      add_segment(size, Arena::tier_of(bytes)))
    return *arena_.take(bytes, nullptr);

  for (bool is_short = false;; is_short = true) {
    const std::vector<Point> pending = gather();
    if (Allocation* block = find(cache, bytes, asker)) return *block;
    const std::size_t needed = in_use() + bytes;
    if (needed > capacity()) fail_out_of_memory(requested);
    if (!is_short) {
      if (Allocation* block = grow(cache, bytes, asker)) return *block;
      continue;
    }
    release_idle_segments(0);
    if (add_segment(bytes, Arena::tier_of(bytes))) return *arena_.take(bytes, nullptr);
    if (recover_strays(lock)) continue;

    if (std::ranges::none_of(pending, [](Point point) { return point.timeline->can_be_awaited(); })) {
      fail_out_of_memory(requested);
    }
    // Any stream may be the first to finish, and another may be held for long, so none is joined.
    lock.unlock();
    std::this_thread::sleep_for(std::chrono::microseconds{200});
    lock.lock();
  }
}

Allocation* Pool::find(BlockCache& cache, std::size_t bytes, Asker asker) {
  Allocation* block = cache.take(bytes, asker);
  if (block == nullptr) block = arena_.take(bytes, asker.stream);
  return block != nullptr ? block : arena_.take_joined(bytes, asker.stream);
}

void Pool::flush(BlockCache& cache) {
  cache.take_if([&](Allocation& block) {
    if (!BlockCache::fold_uses(block)) return false;
    // The arena knows no borrowed streams, whose blocks are reused in order only from a cache.
    if (!has_passed(block.inherited) && block.inherited.timeline->borrowed_id != 0) return false;
    arena_.give(block);
    return true;
  });
}

/// Moves all that is finished with to the arena, and returns the points that the rest waits for.
std::vector<Point> Pool::gather() {
  std::vector<Point> points;
  for (BlockCache& cache : caches_) {
    flush(cache);
    cache.take_if([&](const Allocation& block) {
      points.insert(points.end(), block.uses.begin(), block.uses.end());
      return false;
    });
  }
  const bool caches_wait = !points.empty();
  const std::vector<Point> awaited = arena_.awaited_points();
  points.insert(points.end(), awaited.begin(), awaited.end());

  // One poll for each timeline, at its latest point.
  std::ranges::sort(points, std::greater{},
                    [](Point point) { return std::pair{point.timeline, point.tick}; });
  const auto repeats = std::ranges::unique(points, {}, &Point::timeline);
  points.erase(repeats.begin(), repeats.end());
  std::erase_if(points, poll);

  if (caches_wait) std::ranges::for_each(caches_, [&](BlockCache& cache) { flush(cache); });
  arena_.settle();
  return points;
}

/// Adds a segment for the request. Past a budget that follows the peak in use, it first lets pending
/// work end and gives idle segments back.
Allocation* Pool::grow(BlockCache& cache, std::size_t bytes, Asker asker) {
  // What other streams' pending work holds is in use too, though no buffer has it.
  const std::size_t peak =
      std::max(peak_in_use_, arena_.taken() + arena_.bytes_awaiting_others(asker.stream) + bytes);
  const std::size_t budget = std::max(always_kept, peak + peak / 4);
  const std::size_t size = segment_for(bytes, peak);
  std::size_t stuck = 0;
  if (held_ + size > budget) {
    // A GPU's driver waits for the whole device when it frees memory, so that has to be moving.
    if (runtime.drains_within(drain_patience)) {
      gather();
      if (Allocation* block = find(cache, bytes, asker)) return block;
      release_idle_segments(budget - std::min(budget, size));
    } else {
      stuck = held_;
    }
  }
  if (!add_segment(size, Arena::tier_of(bytes))) return nullptr;
  peak_in_use_ = std::max(peak, stuck);
  return arena_.take(bytes, nullptr);
}

bool Pool::add_segment(std::size_t bytes, int tier) {
  if (held_ + bytes > limit_) return false;
  const DeviceScope scope{runtime, kind == MemoryKind::device ? device : current_device(runtime)};
  const Arena::Segment segment{static_cast<std::byte*>(runtime.driver.allocate(bytes, kind)), bytes};
  if (segment.address == nullptr) return false;
  try {
    if (contents_ == Contents::zeros) fill_with_zeros(runtime, device, segment);
    arena_.add_segment(segment, tier);
  } catch (...) {
    runtime.clean_up([this, segment] { return runtime.driver.deallocate(segment.address, kind), true; });
    throw;
  }
  held_ += bytes;
  peak_held_ = std::max(peak_held_, held_);
  return true;
}

void Pool::release_idle_segments(std::size_t until_held) {
  for (Allocation* segment : arena_.idle_segments()) {
    if (held_ <= until_held) return;
    const DeviceScope scope{runtime, kind == MemoryKind::device ? device : current_device(runtime)};
    runtime.driver.deallocate(segment->address, kind);
    held_ -= segment->bytes;
    arena_.remove_segment(*segment);
  }
}

bool Pool::recover_strays(std::unique_lock<std::mutex>& lock) {
  std::vector<Allocation*> found;
  strays_.take_if([&](Allocation& block) { return found.push_back(&block), true; });
  if (found.empty()) return false;
  lock.unlock();
  bool are_idle = false;
  try {
    are_idle = runtime.synchronize_used_devices();
  } catch (...) {
    for (Allocation* block : found) give_back(*block);
    throw;
  }
  for (Allocation* block : found) {
    if (are_idle) block->has_lost_use = block->needs_home_mark = false;
    give_back(*block);
  }
  lock.lock();
  return are_idle;
}

std::size_t Pool::in_use() const noexcept {
  std::size_t cached = strays_.bytes();
  for (const BlockCache& cache : caches_) cached += cache.bytes();
  return arena_.taken() - std::min(cached, arena_.taken());
}

std::size_t Pool::capacity() const {
  return kind == MemoryKind::device ? std::min(limit_, device_properties(runtime, device).memory_bytes)
                                    : limit_;
}

void Pool::fail_out_of_memory(std::size_t bytes) const {
  Message name;
  if (kind == MemoryKind::device) {
    name.append("memory on %s device %d", runtime.driver.traits.name, device);
  } else {
    name.append("%s memory", kind == MemoryKind::pinned ? "pinned" : "managed");
  }
  if (limit_ != MemoryPool::unlimited) name.append(" (limited to %zu bytes)", limit_);
  const std::size_t used = in_use();
  throw OutOfMemory{name.c_str(), bytes, used, held_ - used};
}

PoolStatistics Pool::statistics() {
  require_not_forked();
  const std::scoped_lock lock{mutex_};
  const std::size_t used = in_use();
  return {.in_use = used, .cached = held_ - used, .held = held_, .peak_held = peak_held_, .limit = limit_};
}

void Pool::set_limit(std::size_t bytes) {
  require_callable(runtime);
  const std::scoped_lock lock{mutex_};
  limit_ = bytes;
  if (held_ <= limit_) return;
  gather();
  release_idle_segments(limit_);
}

void Pool::trim() {
  require_callable(runtime);
  runtime.retry_cleanups();
  std::unique_lock lock{mutex_};
  recover_strays(lock);
  gather();
  release_idle_segments(0);
  peak_held_ = held_;
  peak_in_use_ = in_use();
}

Pool& find_pool(Runtime& runtime, MemoryKind kind, int device) {
  require_device(runtime, device);
  if (kind == MemoryKind::device) return runtime.device(device).memory;
  return kind == MemoryKind::pinned ? runtime.pinned_memory : runtime.managed_memory;
}

}  // namespace suri::detail

namespace suri {

PoolStatistics MemoryPool::statistics() const { return pool_->statistics(); }
void MemoryPool::set_limit(std::size_t bytes) const { pool_->set_limit(bytes); }
void MemoryPool::trim() const { pool_->trim(); }

}  // namespace suri
