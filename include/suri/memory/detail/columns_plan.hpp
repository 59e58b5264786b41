// Where the columns and scalars lie in their allocation, and what the library does with them untyped.
//
// The scalars come first. The columns follow in groups of one element size, so that a group is one box to a
// copy. Each component of an array-valued column is a column here.
#pragma once

#include <suri/memory/buffer.hpp>

namespace suri::detail {

/// A GPU's cache line. Every column starts at a multiple of it.
inline constexpr Index column_alignment = 128;

/// The fewest rows that fill whole cache lines. A column has that many more than the pitch, which is a
/// multiple of twice as many. So it takes an odd number of lines, and columns start in different cache sets.
SURI_FN constexpr Index padding_rows(Index element_bytes) noexcept {
  const Index power_of_two = element_bytes & -element_bytes;
  return power_of_two < column_alignment ? column_alignment / power_of_two : 1;
}

SURI_FN constexpr Index round_up(Index count, Index power_of_two) noexcept {
  return (count + power_of_two - 1) & -power_of_two;
}

struct FieldShape {
  Index element_bytes;
  Index alignment;
  /// 1 unless it is an array.
  Index components;
  bool is_column;
};

/// An offset in bytes. `per_row` is also a column's offset in a packed row.
struct ColumnOffset {
  [[nodiscard]] SURI_FN constexpr Index at(Index pitch) const noexcept { return fixed + per_row * pitch; }

  Index fixed = 0;
  Index per_row = 0;
};

struct ColumnGroup {
  ColumnOffset start;
  Index element_bytes = 0;
  Index columns = 0;
};

struct ColumnsTotals {
  /// False if the count is negative or the size overflows.
  [[nodiscard]] SURI_FN constexpr bool can_hold(Index rows) const noexcept {
    return rows >= 0 && rows <= (INT64_MAX - end.fixed) / suri::max<Index>(end.per_row, 1) - pitch_granule;
  }
  [[nodiscard]] SURI_FN constexpr Index bytes_for(Index rows) const noexcept {
    return end.at(detail::round_up(rows, pitch_granule));
  }

  Index scalar_bytes = 0;
  Index alignment = 1;
  /// The pitch is the capacity, rounded up to this.
  Index pitch_granule = 1;
  ColumnOffset end;
  int group_count = 0;
};

template <std::size_t Count>
struct ColumnsPlan : ColumnsTotals {
  ColumnOffset offsets[Count];
  ColumnGroup groups[Count];
};

template <std::size_t Count>
constexpr ColumnsPlan<Count> plan_columns(const FieldShape (&fields)[Count]) {
  ColumnsPlan<Count> plan{};
  for (std::size_t k = 0; k < Count; ++k) {
    if (fields[k].alignment > plan.alignment) plan.alignment = fields[k].alignment;
    if (fields[k].is_column) continue;
    plan.offsets[k].fixed = detail::round_up(plan.scalar_bytes, fields[k].alignment);
    plan.scalar_bytes = plan.offsets[k].fixed + fields[k].components * fields[k].element_bytes;
  }
  plan.end.fixed = detail::round_up(plan.scalar_bytes, column_alignment);
  bool is_placed[Count]{};
  for (std::size_t first = 0; first < Count; ++first) {
    if (!fields[first].is_column || is_placed[first]) continue;
    const Index bytes = fields[first].element_bytes;
    const Index padding = detail::padding_rows(bytes);
    if (2 * padding > plan.pitch_granule) plan.pitch_granule = 2 * padding;
    ColumnGroup& group = plan.groups[plan.group_count++] = {plan.end, bytes, 0};
    for (std::size_t k = first; k < Count; ++k) {
      if (!fields[k].is_column || fields[k].element_bytes != bytes) continue;
      is_placed[k] = true;
      plan.offsets[k] = plan.end;
      group.columns += fields[k].components;
      plan.end.fixed += fields[k].components * bytes * padding;
      plan.end.per_row += fields[k].components * bytes;
    }
  }
  return plan;
}

struct UntypedColumns {
  /// Of all their bytes. Its pointer is null if they are empty, as with no_init.
  const ViewHeader& view;
  Index rows;
  Index capacity;
  const ColumnsTotals& totals;
  const ColumnGroup* groups;
};

[[noreturn, gnu::cold]] void fail_row_count(const ColumnsTotals& totals, Index rows);
[[noreturn, gnu::cold]] void fail_columns_memory(Index bytes, Index needed, Index rows, Index capacity);

/// With the scalars.
void copy_columns(const StreamHandle& stream, const UntypedColumns& from, const UntypedColumns& to,
                  Site site);
void copy_rows(const StreamHandle& stream, const UntypedColumns& from, Index from_row,
               const UntypedColumns& to, Index to_row, Index count, Site site);
void fill_rows(const StreamHandle& stream, const UntypedColumns& to, const std::byte* packed_row, Site site);

// As for a buffer. `packed_row` may be null.
Storage resize(const StreamHandle& stream, const UntypedColumns& columns, MemoryKind kind, Index rows,
               const std::byte* packed_row, Site site);
Storage reserve(const StreamHandle& stream, const UntypedColumns& columns, MemoryKind kind, Index capacity,
                Site site);
Storage shrink_to_fit(const StreamHandle& stream, const UntypedColumns& columns, MemoryKind kind, Site site);

/// These throw the hazard if the host must not touch them now.
void check_host_access_to_row(const UntypedColumns& columns, Index row);
void check_host_access_to_scalars(const UntypedColumns& columns);

}  // namespace suri::detail
