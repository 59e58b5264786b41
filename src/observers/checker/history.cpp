#include "observers/checker/history.hpp"

namespace suri::detail::checked {
namespace {

/// Whether `outer` is sure to have every byte of `inner`.
bool covers(const Access& outer, const Access& inner) noexcept {
  if (inner.begin < outer.begin || outer.end < inner.end) return false;
  const Box& a = outer.use->bytes;
  const Box& b = inner.use->bytes;
  const bool has_no_gaps = a.rank == 0;
  return has_no_gaps || (a.data == b.data && a.element_bytes == b.element_bytes && a.extents == b.extents &&
                         a.strides == b.strides);
}

}  // namespace

Access::Access(const std::shared_ptr<Track>& track, std::shared_ptr<const BoxUse> use, Site launch) noexcept
    : begin{use->bytes.data},
      end{begin + use->bytes.span_bytes()},
      writes{use->writes},
      tick{0},
      track{track},
      use{std::move(use)},
      launch{launch} {}

void History::add(const Access& next) {
  std::erase_if(accesses_, [&](const Access& access) {
    return access.epoch().is_settled() ||
           ((next.writes || !access.writes) && covers(next, access) && next.track->follows(access.epoch()));
  });
  // Several at once, so that a full history is not moved along at each access.
  if (accesses_.size() == capacity) accesses_.erase(accesses_.begin(), accesses_.begin() + capacity / 8);
  accesses_.push_back(next);
}

}  // namespace suri::detail::checked
