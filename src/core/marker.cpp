#include "core/marker.hpp"

#include <algorithm>
#include <utility>

#include "core/runtime.hpp"

namespace suri::detail {

/// A timeline with at most one tick outstanding. Where an event cannot outlive its stream, the stream
/// writes the tick to a flag in pinned memory instead.
class MarkerPool::Marker final : public Timeline {
 public:
  explicit Marker(MarkerPool& pool) : Timeline{pool.runtime_, pool.device_}, pool_{pool} {
    if (runtime.driver.traits.events_outlive_streams) {
      event_ = runtime.driver.event_create(EventKind::plain);
    } else {
      flag_ = pool.new_flag();
    }
  }

  Point mark(void* stream, std::uint64_t order) {
    const std::scoped_lock lock{mutex_};
    borrowed_order = order;
    const Point point = advance();
    try {
      borrowed_id = runtime.driver.stream_id(stream);
      event_ != nullptr ? runtime.driver.event_record(event_, stream)
                        : runtime.driver.stream_write_value(stream, flag_, point.tick);
    } catch (...) {
      note_passed(point.tick);
      throw;
    }
    return point;
  }

  bool poll(std::uint64_t tick) override {
    if (event_ == nullptr) {
      note_passed(std::atomic_ref{*flag_}.load(std::memory_order_acquire));
      if (!has_passed(tick)) pool_.throw_if_faulted();
    } else {
      const std::scoped_lock lock{mutex_};
      if (!has_passed(tick) && runtime.driver.event_is_done(event_)) note_passed(tick);
    }
    return has_passed(tick);
  }

  void hold_back(void* stream, std::uint64_t tick) override {
    if (event_ == nullptr) {
      if (!poll(tick)) runtime.driver.stream_wait_value(stream, flag_, tick);
    } else {
      const std::scoped_lock lock{mutex_};
      if (!has_passed(tick)) runtime.driver.stream_wait_event(stream, event_);
    }
  }

 private:
  MarkerPool& pool_;
  std::mutex mutex_;
  void* event_ = nullptr;
  std::uint64_t* flag_ = nullptr;
};

std::uint64_t* MarkerPool::new_flag() {
  constexpr std::size_t page_bytes = 4096;
  if (spare_flags_.empty()) {
    auto* page = static_cast<std::uint64_t*>(runtime_.driver.allocate(page_bytes, MemoryKind::pinned));
    if (page == nullptr)
      fail(ErrorKind::out_of_memory, "out of pinned memory: %zu bytes asked for", page_bytes);
    spare_flags_ = {page, page_bytes / sizeof *page};
    std::ranges::fill(spare_flags_, 0);
  }
  return std::exchange(spare_flags_, spare_flags_.subspan(1)).data();
}

void MarkerPool::throw_if_faulted() {
  void* probe = probe_.load(std::memory_order_acquire);
  if (probe == nullptr) {
    const DeviceScope scope{runtime_, device_};
    void* made = runtime_.driver.event_create(EventKind::plain);
    probe_.compare_exchange_strong(probe, made) ? void(probe = made) : runtime_.driver.event_destroy(made);
  }
  runtime_.driver.event_is_done(probe);
}

Point MarkerPool::mark(void* stream) {
  const std::scoped_lock lock{mutex_};
  if (runtime_.driver.stream_is_capturing(stream)) return {};
  // Each try moves the oldest marker to the back, so that one held stream does not block the rest.
  for (std::size_t tries = std::min<std::size_t>(markers_.size(), 2); tries > 0; --tries) {
    markers_.push_back(markers_.front());
    markers_.pop_front();
    if (poll(markers_.back()->end())) return markers_.back()->mark(stream, ++marks_);
  }
  return markers_.emplace_back(new Marker{*this})->mark(stream, ++marks_);
}

void MarkerPool::add_ends(std::vector<Point>& points) {
  const std::scoped_lock lock{mutex_};
  for (Marker* marker : markers_) points.push_back(marker->end());
}

}  // namespace suri::detail
