#include "observers/checker/type_map.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <span>

namespace suri::detail::checked {
namespace {

/// Room for an object, filled with one byte.
class Image {
 public:
  Image(const TypeLayout& layout, std::byte fill) : storage_(layout.bytes + layout.alignment, fill) {
    const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(storage_.data()) % layout.alignment;
    bytes = std::span{storage_}.subspan(skipped, layout.bytes);
  }

  std::span<std::byte> bytes;

 private:
  std::vector<std::byte> storage_;
};

}  // namespace

const TypeMap& TypeMap::of(const TypeLayout& layout) {
  struct Known {
    std::recursive_mutex mutex;
    std::map<const TypeLayout*, TypeMap> maps;
  };
  static Known& known = *new Known;
  const std::scoped_lock lock{known.mutex};
  if (const auto found = known.maps.find(&layout); found != known.maps.end()) return found->second;
  return known.maps.emplace(&layout, TypeMap{layout}).first->second;
}

/// A member starts where two objects differ that were built with it as all zeros and as all ones.
TypeMap::TypeMap(const TypeLayout& layout) : layout_{&layout} {
  if (layout.members == 0) return;
  const Image zeros{layout, std::byte{0}};
  const Image ones{layout, std::byte{1}};
  for (int member = 0; member < layout.members; ++member) {
    const Image with_zeros{layout, std::byte{0}};
    const Image with_ones{layout, std::byte{0}};
    const TypeLayout* found = nullptr;
    layout.build(member, with_zeros.bytes.data(), {zeros.bytes.data(), &found});
    layout.build(member, with_ones.bytes.data(), {ones.bytes.data(), &found});
    const auto [zero, one] = std::ranges::mismatch(with_zeros.bytes, with_ones.bytes);
    const bool is_empty = zero == with_zeros.bytes.end();
    if (is_empty && found != nullptr && found->bytes == 1) continue;
    const auto offset = static_cast<std::size_t>(zero - with_zeros.bytes.begin());
    // As with bit-fields.
    if (is_empty || found == nullptr || found == &layout || *zero != std::byte{0} || *one != std::byte{1} ||
        (members_.empty() ? offset != 0 : offset <= members_.back().offset)) {
      members_.clear();
      return;
    }
    members_.push_back({offset, &of(*found)});
  }
}

TypeMap::Leaf TypeMap::leaf_at(std::size_t offset, std::size_t bytes) const noexcept {
  const std::size_t start = offset - offset % layout_->bytes;
  const std::size_t room = std::min(bytes - start, layout_->bytes);
  if (members_.empty()) {
    const bool is_whole = room == layout_->bytes && layout_->kind != ValueKind::aggregate;
    return is_whole ? Leaf{start, layout_} : Leaf{offset, &layout_of<std::byte>};
  }
  const auto next = std::ranges::upper_bound(members_, offset - start, {}, &Part::offset);
  const Part& member = *std::prev(next);
  const std::size_t end = next == members_.end() ? room : std::min(room, next->offset);
  const Leaf leaf = member.map->leaf_at(offset - start - member.offset, end - member.offset);
  return {start + member.offset + leaf.offset, leaf.layout};
}

}  // namespace suri::detail::checked
