// Copies of the memory that threads reach with no view, against which their stores show as changes.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "observers/checker/type_map.hpp"

namespace suri::detail::checked {

struct Snapshot {
  [[nodiscard]] std::byte* known_at(const std::byte* at) noexcept { return known.data() + (at - start); }

  std::byte* start;
  std::vector<std::byte> known;
  const TypeMap* type;
  bool is_shared;
};

class Snapshots {
 public:
  /// `budget` is how many more bytes of large elements the launch may compare.
  explicit Snapshots(std::size_t& budget) : budget_{budget} {}

  /// The one that holds the byte, or null.
  [[nodiscard]] Snapshot* at(const std::byte* byte) noexcept;
  [[nodiscard]] std::map<const std::byte*, Snapshot>& all() noexcept { return by_start_; }

  void add_shared(std::byte* start, std::size_t bytes, const TypeLayout& layout);
  void remove(const std::byte* start) { by_start_.erase(start); }
  /// A struct that a view has handed out. `may_be_kept` if later phases may use the reference.
  void add_element(std::byte* start, std::size_t bytes, const TypeLayout& layout, bool may_be_kept);
  /// Call when all changes are judged.
  void drop_stale_elements();

  /// Takes these bytes as they are now for known.
  void update(const std::byte* start, std::size_t bytes) noexcept;

 private:
  std::size_t& budget_;
  std::map<const std::byte*, Snapshot> by_start_;
  std::vector<const std::byte*> passing_;
  std::deque<const std::byte*> kept_;
};

}  // namespace suri::detail::checked
