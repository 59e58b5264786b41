#include "runtime/pools/pool.hpp"

#include <algorithm>

#include "runtime/runtime.hpp"

namespace suri::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t mebibyte = std::size_t{1} << 20;
constexpr std::size_t segment_granule = 2 * mebibyte;
constexpr std::size_t largest_request = std::size_t{1} << 47;
/// Below this, giving memory back to the driver costs more than it gains.
constexpr std::size_t always_kept = 64 * mebibyte;
/// Large blocks leave this much of the bound to small ones, so that an algorithm's scratch need not wait.
constexpr std::size_t kept_for_small = 16 * mebibyte;

constexpr auto peak_life = 10s;
constexpr auto timeout = 1s;
constexpr auto sleep_time = 100us;

constinit std::atomic<Pool*> latest_pool{nullptr};

/// Room for more requests like this one, but no large share of the peak.
std::size_t segment_for(std::size_t bytes, std::size_t peak) {
  const std::size_t ample = std::max(bytes, std::min(16 * bytes, std::max(always_kept / 8, peak / 32)));
  return (ample / bytes * bytes + segment_granule - 1) / segment_granule * segment_granule;
}

bool can_poll(Point point) { return point.counter->can_poll(point.tick); }

/// Waits for the devices of streams that are gone, or that the user no longer hands to suri.
bool drain_unpollable(const std::vector<Point>& points, std::chrono::nanoseconds longest) {
  bool has_drained = false;
  for (const Point point : points) {
    if (has_passed(point) || can_poll(point)) continue;
    if (!point.counter->runtime.try_drain(point.counter->device, longest)) break;
    has_drained = true;
  }
  return has_drained;
}

Allocation& hand_out(Allocation& block, const StreamHandle& home, WorkCounter* counter) noexcept {
  block.home = home;
  block.home_counter = counter;
  block.holders.store(1, std::memory_order_release);
  return block;
}

}  // namespace

Pool::Pool(Runtime& runtime, MemoryKind kind, int device)
    : runtime{runtime}, kind{kind}, device{device}, next_{latest_pool} {
  while (!latest_pool.compare_exchange_weak(next_, this)) continue;
}

BlockCache& Pool::cache_in(std::atomic<BlockCache*>& slot) {
  if (BlockCache* cache = slot.load(std::memory_order_acquire)) return *cache;
  const std::scoped_lock lock{mutex_};
  if (slot == nullptr) slot = &caches_.emplace_back();
  return *slot;
}

Allocation& Pool::allocate(std::size_t bytes, const StreamHandle& stream, bool is_for_zeros) {
  require_usable(runtime, device);
  StreamState* state = owned_state(stream);
  const StreamHandle home{
      .runtime = stream.runtime, .native = stream.native, .state = state, .device = stream.device};
  Capture* capture = may_be_capturing(stream) ? runtime.captures.find(stream) : nullptr;
  if (capture == nullptr && state != nullptr)
    return hand_out(take_or_make(cache_in(state->caches[is_for_zeros]), bytes, state, stream.native, slack),
                    home, state);
  if (BorrowedStream* lent = lent_state(stream);
      capture == nullptr && lent != nullptr && !lent->owes_mark()) {
    Allocation& block = take_or_make(cache_in(lent->caches[is_for_zeros]), bytes, lent, stream.native, slack);
    intrusive_ptr_add_ref(lent);
    return hand_out(block, home, lent);
  }

  const DeviceScope scope{runtime, device};
  BorrowedStreams& streams = runtime.device(device).borrowed;
  if (capture != nullptr) {
    BorrowedStreamPointer borrowed = state == nullptr ? streams.find_capturing(stream) : nullptr;
    // A graph may run on any stream, so it follows no pending work.
    Allocation& block =
        take_or_make(cache_in(shards_[this_thread_shard()][0]), bytes, nullptr, nullptr, slack);
    block.holds_zeros = false;
    hand_out(block, home, state != nullptr ? static_cast<WorkCounter*>(state) : borrowed.detach());
    capture->hold(block);
    return block;
  }
  BorrowedStreamPointer borrowed = streams.find(stream.native);
  // Other streams may have to follow what was dropped here.
  if (borrowed->owes_mark()) borrowed->mark(stream.native);
  Allocation& block = take_or_make(cache_in(shards_[this_thread_shard()][is_for_zeros]), bytes,
                                   borrowed.get(), stream.native, slack);
  return hand_out(block, home, borrowed.detach());
}

Allocation& Pool::allocate_idle(std::size_t bytes, std::size_t own_slack) {
  // Host memory belongs to the context of whichever device was current.
  for (int number = 0; number < runtime.device_count; ++number) require_usable(runtime, number);
  return hand_out(take_or_make(cache_in(shards_[this_thread_shard()][0]), bytes, nullptr, nullptr, own_slack),
                  {}, nullptr);
}

Allocation& Pool::take_or_make(BlockCache& cache, std::size_t bytes, WorkCounter* counter, void* stream,
                               std::size_t own_slack) {
  if (bytes > largest_request) fail_out_of_memory(bytes);
  const Request request{bytes, BlockCache::round_up(bytes), own_slack, counter, stream};
  Allocation* block = cache.take(request.bytes, counter);
  if (block == nullptr) {
    block = &find_or_make(cache, request);
    block->pool = this;
    block->cache = &cache;
  }
  block->uses.clear();
  return *block;
}

Allocation& Pool::find_or_make(BlockCache& cache, const Request& request) try {
  Allocation* block = find(cache, request);
  return block != nullptr ? *block : make(request);
} catch (const Error& error) {
  // Any call of the runtime may be the one that lacks memory.
  if (error.kind() == ErrorKind::out_of_memory) fail_out_of_memory(request.asked);
  throw;
}

Allocation* Pool::find(BlockCache& cache, const Request& request) {
  if (cache.is_poll_due() && cache.poll_queue()) {
    if (Allocation* block = cache.take(request.bytes, request.counter)) return block;
  }
  std::unique_lock lock{mutex_};
  // The arena fragments if much of the free memory sits in caches, where best fit cannot see it.
  flush(cache.take_binned(std::max(always_kept, peak_needed_) / 16));
  if (Allocation* block = arena_.take(request.bytes, request.counter)) return block;
  lock.unlock();
  if (cache.poll_queue()) cache.settle();
  lock.lock();
  // Small blocks lie in other segments than large ones.
  flush(cache.take_binned(0, request.bytes > mebibyte ? mebibyte : 0));
  arena_.settle();
  if (Allocation* block = arena_.take(request.bytes, request.counter)) return block;

  // Collecting polls every stream and empties every cache. Where that would happen often, it is cheaper
  // to take a little more memory.
  const auto now = Clock::now();
  const bool is_frequent = now - std::exchange(last_collection_, now) < 10ms;
  const std::size_t size = segment_for(request.bytes, 0);
  if (!is_frequent || caches_.size() == 1 || held_ + size > always_kept) return nullptr;
  lock.unlock();
  return add_segment(size, request.bytes);
}

void Pool::flush(Allocation* blocks) {
  while (blocks != nullptr) arena_.give(*std::exchange(blocks, blocks->next_cached));
}

/// Moves all that was dropped to the arena, and returns the points that some of it still waits for.
std::vector<Point> Pool::collect_dropped() {
  std::unique_lock lock{mutex_};
  for (BlockCache& cache : caches_) flush(cache.take_all());
  std::vector<Point> polled;
  // A block that several streams use waits for one point at a time, so polling may bring up new ones.
  for (std::vector<Point> points;;) {
    arena_.settle();
    points = arena_.awaited_points();
    if (points.empty()) stalls_ = 0;
    const auto is_new = [&](Point point) {
      return !std::ranges::binary_search(polled, point.counter, {}, &Point::counter);
    };
    std::vector<Point> fresh;
    std::ranges::copy_if(points, std::back_inserter(fresh), is_new);
    if (fresh.empty()) return points;
    lock.unlock();
    std::ranges::for_each(fresh, poll);
    polled.insert(polled.end(), fresh.begin(), fresh.end());
    std::ranges::sort(polled, {}, &Point::counter);
    lock.lock();
  }
}

Pool::Plan Pool::plan(const Request& request) {
  if (const std::size_t needed = in_use() + request.bytes; needed >= peak_in_use_) {
    peak_in_use_ = needed;
    peak_time_ = Clock::now();
  }
  peak_needed_ = std::max(peak_needed_, in_use() + arena_.pending() + request.bytes);
  const std::size_t most = (bound(request.slack) - (request.bytes > mebibyte ? kept_for_small : 0))
                           << stalls_;
  const std::size_t aim = std::min(most, std::max(always_kept, peak_needed_ + peak_needed_ / 4));
  Plan plan{segment_for(request.bytes, peak_in_use_), held_, false};
  if (held_ + plan.segment_bytes <= aim) return plan;
  if (runtime.api.free_waits(kind)) {
    // Freeing would wait for the device, so outgrown segments stay. Powers of two keep them few.
    if (arena_.has_idle_segment()) plan.segment_bytes = std::bit_ceil(plan.segment_bytes);
  } else if (arena_.has_idle_segment()) {
    plan.keep = aim - std::min(aim, plan.segment_bytes);
    return plan;
  }
  const std::size_t held = held_ + plan.segment_bytes;
  plan.must_wait = held > most && arena_.pending() >= std::min(request.bytes, held - most);
  return plan;
}

/// Past the bound, it lets pending work end first. That work may wait for this very thread, so not for long.
Allocation& Pool::make(const Request& request) {
  const std::size_t most = capacity();
  for (auto start = Clock::now();;) {
    const std::vector<Point> pending = collect_dropped();
    std::unique_lock lock{mutex_};
    if (Allocation* block = arena_.take(request.bytes, request.counter)) return *block;
    if (in_use() + request.bytes > most) lock.unlock(), fail_out_of_memory(request.asked);
    const Plan next = plan(request);
    if (next.keep < held_) {
      lock.unlock();
      release_idle_segments(next.keep);
    } else if (!next.must_wait) {
      lock.unlock();
      Allocation* block = add_segment(next.segment_bytes, request.bytes);
      return block != nullptr ? *block : make_when_short(request);
    } else if (Clock::now() - start > timeout * (1 + stalls_)) {
      ++stalls_;
      start = Clock::now();
    } else {
      lock.unlock();
      // Polling often frees enough within milliseconds, which spares a wait for the whole device.
      const bool is_early = Clock::now() - start < 10ms && std::ranges::any_of(pending, can_poll);
      if (is_early || !drain_unpollable(pending, timeout)) std::this_thread::sleep_for(sleep_time);
    }
  }
}

/// For when the driver or the limit has refused a segment.
Allocation& Pool::make_when_short(const Request& request) {
  for (const auto start = Clock::now();; std::this_thread::sleep_for(sleep_time)) {
    const std::vector<Point> pending = collect_dropped();
    if (const std::scoped_lock lock{mutex_}; Allocation* block = arena_.take(request.bytes, request.counter))
      return *block;
    release_idle_segments(0);
    if (Allocation* block = add_segment(request.bytes, request.bytes)) return *block;
    release_in_all_pools_of_device();
    if (Allocation* block = add_segment(request.bytes, request.bytes)) return *block;
    std::unique_lock lock{mutex_};
    if (Allocation* block = arena_.take_anywhere(request.bytes, request.counter)) return *block;
    const bool is_stalled = Clock::now() - start > timeout;
    // The pending work may be waiting for this thread. So take its memory, and make the stream wait instead.
    if (Allocation* block =
            is_stalled && request.counter != nullptr ? arena_.take_pending(request.bytes) : nullptr) {
      lock.unlock();
      return follow(*block, request);
    }
    lock.unlock();
    // Poll, and wait for no one stream: it may be blocked for long while another frees enough.
    if (!drain_unpollable(pending, timeout) && std::ranges::none_of(pending, can_poll))
      fail_out_of_memory(request.asked);
  }
}

Allocation& Pool::follow(Allocation& block, const Request& request) {
  const Point point = block.inherited;
  try {
    const DeviceScope scope{runtime, device};
    const bool is_alike = !has_passed(point) && is_same_backend(point.counter->runtime, runtime);
    is_alike ? point.counter->enqueue_wait_on(request.stream, point.tick) : await(point);
  } catch (...) {
    block.uses.assign({point});
    const std::scoped_lock lock{mutex_};
    arena_.give(block);
    throw;
  }
  // So that the block is not taken for idle if it is dropped unused.
  request.counter->advance();
  return block;
}

int Pool::device_to_select() const { return kind == MemoryKind::device ? device : current_device(runtime); }

Allocation* Pool::add_segment(std::size_t segment_bytes, std::size_t bytes) {
  std::unique_lock lock{mutex_};
  if (held_ + segment_bytes > limit_) return nullptr;
  // Counted at once, so that threads which grow together keep to the limit.
  set_held(held_ + segment_bytes);
  lock.unlock();
  Arena::Segment segment{nullptr, segment_bytes};
  try {
    const DeviceScope scope{runtime, device_to_select()};
    segment.address = static_cast<std::byte*>(runtime.api.try_allocate(segment_bytes, kind));
  } catch (...) {
    lock.lock();
    set_held(held_ - segment_bytes);
    throw;
  }
  lock.lock();
  if (segment.address == nullptr) return set_held(held_ - segment_bytes), nullptr;
  peak_held_ = std::max(peak_held_, held_);
  return &arena_.add_segment(segment, bytes);
}

void Pool::release_idle_segments(std::size_t keep) {
  for (;;) {
    std::unique_lock lock{mutex_};
    const Arena::Segment segment = held_ > keep ? arena_.take_idle_segment() : Arena::Segment{};
    if (segment.address == nullptr) return;
    set_held(held_ - segment.bytes);
    lock.unlock();
    const auto deallocate = [this, segment] {
      const DeviceScope scope{runtime, device_to_select()};
      return runtime.api.deallocate(segment.address, kind), true;
    };
    try {
      deallocate();
    } catch (...) {
      runtime.clean_up(deallocate);
      throw;
    }
  }
}

/// Each traits struct has pools of its own, and managed memory may lie on the device too.
void Pool::release_in_all_pools_of_device() {
  for (Pool* other = latest_pool; other != nullptr; other = other->next_) {
    const bool competes =
        (other->kind == kind && other->device == device) || other->kind == MemoryKind::managed;
    if (other == this || !is_same_backend(other->runtime, runtime) || !competes ||
        statistics().limit != MemoryPool::unlimited)
      continue;
    other->collect_dropped();
    other->release_idle_segments(0);
  }
}

void Pool::set_held(std::size_t bytes) noexcept {
  runtime.large_pools += static_cast<int>(bytes > slack) - static_cast<int>(held_ > slack);
  held_ = bytes;
  shrink_at_ = held_ <= slack    ? Clock::time_point::max()
               : held_ > bound() ? Clock::time_point{}
                                 : peak_time_ + peak_life;
}

void Pool::shrink() noexcept {
  const Clock::time_point due = shrink_at_.load(std::memory_order_relaxed);
  if (due == Clock::time_point::max() || Clock::now() < due) return;
  try {
    std::unique_lock lock{mutex_};
    if (const auto now = Clock::now(); now >= peak_time_ + peak_life) {
      peak_needed_ = peak_in_use_ = in_use();
      peak_time_ = now;
      unreleasable_ = 0;
    }
    set_held(held_);
    const std::size_t keep = bound();
    // Collecting empties every cache, so it is not repeated in vain.
    if (held_ <= keep || held_ - in_use() < unreleasable_ + segment_granule) return;
    lock.unlock();
    const bool is_settled = collect_dropped().empty();
    lock.lock();
    unreleasable_ = is_settled && !arena_.has_idle_segment() ? held_ - in_use() : 0;
    if (!arena_.has_idle_segment()) return;
    lock.unlock();
    for (int number = 0; number < runtime.device_count && runtime.api.free_waits(kind); ++number) {
      if (runtime.device(number).is_used && !runtime.drains_within(number, {})) return;
    }
    release_idle_segments(keep);
  } catch (const Error& error) {
    if (!error.is_sticky()) report_current_exception();
  } catch (...) {
    report_current_exception();
  }
}

std::size_t Pool::in_use() const noexcept {
  std::size_t cached = 0;
  for (const BlockCache& cache : caches_) cached += cache.bytes();
  return arena_.taken() - std::min(cached, arena_.taken());
}

std::size_t Pool::capacity() {
  const std::size_t all =
      kind == MemoryKind::device ? device_properties(runtime, device).memory_bytes : SIZE_MAX;
  const std::scoped_lock lock{mutex_};
  return std::min(limit_, all);
}

void Pool::fail_out_of_memory(std::size_t bytes) {
  const PoolStatistics now = statistics();
  Message name;
  if (kind == MemoryKind::device) {
    name.append("memory on %s device %d", runtime.api.traits.name, device);
  } else {
    name.append("%s memory", kind == MemoryKind::pinned ? "pinned" : "managed");
  }
  if (now.limit != MemoryPool::unlimited) name.append(" (limited to %zu bytes)", now.limit);
  throw OutOfMemory{name.c_str(), bytes, now.in_use, now.cached};
}

PoolStatistics Pool::statistics() {
  require_not_forked();
  const std::scoped_lock lock{mutex_};
  const std::size_t used = in_use();
  return {.in_use = used, .cached = held_ - used, .held = held_, .peak_held = peak_held_, .limit = limit_};
}

void Pool::set_limit(std::size_t bytes) {
  require_usable(runtime, device);
  {
    const std::scoped_lock lock{mutex_};
    limit_ = bytes;
    if (held_ <= limit_) return;
  }
  collect_dropped();
  release_idle_segments(bytes);
}

void Pool::trim() {
  require_usable(runtime, device);
  runtime.retry_cleanups();
  if (drain_unpollable(collect_dropped(), {})) collect_dropped();
  release_idle_segments(0);
  const std::scoped_lock lock{mutex_};
  peak_held_ = held_;
  peak_needed_ = peak_in_use_ = in_use();
  set_held(held_);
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
