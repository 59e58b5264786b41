// The geometry of views, apart from their types.
#pragma once

#include <array>
#include <cstring>
#include <string>
#include <suri/memory/view.hpp>

namespace suri::detail {

/// A view's members after its header: the pointer, then the extents, then the strides.
inline const Index* shape_of(const ViewHeader& view) noexcept {
  return reinterpret_cast<const Index*>(reinterpret_cast<const std::byte*>(&view + 1) + sizeof(void*));
}

inline std::byte* data_of(const ViewHeader& view) noexcept {
  std::byte* data = nullptr;
  std::memcpy(static_cast<void*>(&data), &view + 1, sizeof data);
  return data;
}

static_assert(sizeof(View<char, 3>) == sizeof(ViewHeader) + sizeof(void*) + 6 * sizeof(Index));

/// The bytes that a view covers.
struct Region {
  static constexpr int max_rank = 4;

  explicit Region(const ViewHeader& view) noexcept;
  /// Elements with no gaps.
  Region(const void* data, Index element_bytes, const Index* extents, int rank) noexcept;

  [[nodiscard]] Index size() const noexcept;
  /// From the first byte to just past the last.
  [[nodiscard]] Index span_bytes() const noexcept;
  /// Gives a contiguous region the extents of another of equal size.
  void reshape_like(const Region& other) noexcept;

  std::byte* data;
  Index element_bytes;
  int rank;
  std::array<Index, max_rank> extents{};
  /// In bytes.
  std::array<Index, max_rank> strides{};

 private:
  void make_dense() noexcept;
};

/// Whether the two have a byte in common. Rows that interleave without touching have none.
bool overlap(const Region& a, const Region& b) noexcept;

/// The two regions, of one shape, in as few and as long rows as both allow.
BoxCopy join_rows(const Region& from, const Region& to) noexcept;

/// Such as "{3, 4}".
std::string shape_text(const Index* extents, int rank);

/// Whether any word of the object lies from `least` to `most`.
bool holds_address_in(const void* object, std::size_t bytes, std::uintptr_t least,
                      std::uintptr_t most) noexcept;

/// Calls `visit(header)` for each view that lies in an object, at any depth.
template <class F>
void for_each_view_in(const void* object, std::size_t bytes, F visit) {
  const auto* start = static_cast<const std::byte*>(object);
  for (std::size_t at = 0; at + sizeof(View<char>) <= bytes; at += alignof(ViewHeader)) {
    std::array<std::uint64_t, 2> words{};
    std::memcpy(words.data(), start + at, sizeof words);
    if ((words[0] ^ words[1]) == ViewHeader::seal_key)
      visit(*reinterpret_cast<const ViewHeader*>(start + at));
  }
}

}  // namespace suri::detail
