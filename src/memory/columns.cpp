#include <optional>
#include <suri/detail/operation.hpp>
#include <suri/memory/detail/columns_plan.hpp>

#include "memory/resize.hpp"
#include "runtime/runtime.hpp"
#include "runtime/untyped_view.hpp"

namespace suri::detail {
namespace {

std::span<const ColumnGroup> groups_of(const UntypedColumns& columns) noexcept {
  return {columns.groups, static_cast<std::size_t>(columns.totals.group_count)};
}

Index columns_bytes(const ColumnsTotals& totals, Index capacity) {
  if (!totals.can_hold(capacity)) fail_row_count(totals, capacity);
  return totals.bytes_for(capacity);
}

/// Columns in some memory.
struct Placed {
  Placed(const ColumnsTotals& plan, const ViewHeader& owner, void* start, Index capacity) noexcept
      : header{owner},
        data{static_cast<std::byte*>(start)},
        pitch{round_up(capacity, plan.pitch_granule)},
        scalar_bytes{plan.scalar_bytes} {}
  explicit Placed(const UntypedColumns& columns) noexcept
      : Placed{columns.totals, columns.view, data_of(columns.view), columns.capacity} {}

  [[nodiscard]] Box rows(const ColumnGroup& group, Index first, Index count) const noexcept {
    const Index bytes = group.element_bytes;
    return {data + group.start.at(pitch) + first * bytes,
            bytes,
            2,
            {group.columns, count, 0, 0, 0, 0},
            {(pitch + padding_rows(bytes)) * bytes, bytes, 0, 0, 0, 0}};
  }
  [[nodiscard]] Box scalars() const noexcept { return Box::dense(data, 1, &scalar_bytes, 1); }

  ViewHeader header;
  std::byte* data;
  Index pitch;
  Index scalar_bytes;
};

void require_memory(const UntypedColumns& columns) {
  if (data_of(columns.view) == nullptr)
    fail(ErrorKind::invalid_state, "the view of columns refers to no memory");
}

/// A call is several copies or fills. A checker sees them as one first, so that a call which it refuses
/// writes nothing.
class HazardCheck {
 public:
  explicit HazardCheck(const CurrentCall& call) {
    if (require(call.stream).own_observer != nullptr) operation_.emplace(call.stream, call.name, call.site);
  }

  void add(const Placed& columns, const Box& box, bool writes) {
    if (operation_ && box.bytes() > 0)
      operation_->transfers(view_of_part(columns.header, box, writes).header);
  }
  void add(const Placed& columns, std::span<const ColumnGroup> groups, Index first, Index count,
           bool writes) {
    for (const ColumnGroup& group : groups) add(columns, columns.rows(group, first, count), writes);
  }

  void finish() {
    if (operation_) operation_->begin();
    operation_.reset();
  }

 private:
  std::optional<Operation> operation_;
};

void copy_groups(const CurrentCall& call, std::span<const ColumnGroup> groups, const Placed& from,
                 Index from_row, const Placed& to, Index to_row, Index count) {
  for (const ColumnGroup& group : groups)
    copy_part(call, from.header, from.rows(group, from_row, count), to.header, to.rows(group, to_row, count));
}

/// The scalars, and the first rows.
void copy_contents(const CurrentCall& call, const UntypedColumns& columns, const Placed& to, Index rows) {
  const Placed from{columns};
  HazardCheck check{call};
  check.add(from, from.scalars(), false);
  check.add(from, groups_of(columns), 0, rows, false);
  check.add(to, to.scalars(), true);
  check.add(to, groups_of(columns), 0, rows, true);
  check.finish();
  copy_part(call, from.header, from.scalars(), to.header, to.scalars());
  copy_groups(call, groups_of(columns), from, 0, to, 0, rows);
}

void fill_groups(const CurrentCall& call, std::span<const ColumnGroup> groups, const Placed& to, Index first,
                 Index count, const std::byte* packed_row) {
  HazardCheck check{call};
  check.add(to, groups, first, count, true);
  check.finish();
  for (const ColumnGroup& group : groups) {
    const Index bytes = group.element_bytes;
    const std::byte* values = packed_row + group.start.per_row;
    Box box = to.rows(group, first, count);
    // Neighbours that get the same value take one fill.
    for (Index column = 0, end = 1; column < group.columns; column = end++) {
      const std::byte* value = values + column * bytes;
      while (end < group.columns && std::equal(value, value + bytes, values + end * bytes)) ++end;
      box.extents[0] = end - column;
      fill_part(call, to.header, box, value);
      box.data += box.extents[0] * box.strides[0];
    }
  }
}

/// Gives the columns new memory, with their scalars and their first `kept` rows.
class ColumnsResizing : public Resizing {
 public:
  ColumnsResizing(const StreamHandle& stream, const UntypedColumns& columns, MemoryKind kind,
                  const char* name, Site site)
      : Resizing{stream, columns.view, kind, columns.capacity, name, site},
        columns_{columns},
        capacity_{columns.capacity} {}

  [[nodiscard]] bool had_memory() const noexcept { return data_of(columns_.view) != nullptr; }
  [[nodiscard]] Placed placed() const noexcept {
    return {columns_.totals, memory().header, memory().data, capacity_};
  }

  void move_to(Index needed, bool with_room_to_grow) {
    if (had_memory() && (columns_.rows > 0 || columns_.totals.scalar_bytes > 0)) refuse_in_capture();
    const auto allocate_for = [&](Index capacity) {
      const Index bytes = columns_bytes(columns_.totals, capacity);
      allocate({&bytes, 1, 1, column_alignment, call.site}, capacity);
      capacity_ = capacity;
    };
    with_room_to_grow ? grow_to(needed, allocate_for) : allocate_for(needed);
    if (had_memory()) copy_contents(call, columns_, placed(), columns_.rows);
  }

 private:
  const UntypedColumns& columns_;
  Index capacity_;
};

void check_host_access_to(const ViewHeader& owner, const Box& box) {
  for (Index column = 0; column < box.extents[0]; ++column)
    check_host_access(owner, box.data + column * box.strides[0], box.element_bytes);
}

}  // namespace

void fail_row_count(const ColumnsTotals& totals, Index rows) {
  if (rows < 0) fail(ErrorKind::invalid_argument, "the row count %ld is negative, or past 2^63", rows);
  fail(ErrorKind::invalid_argument, "%ld rows, at %ld bytes a row, overflow a 64-bit size", rows,
       totals.end.per_row);
}

void fail_columns_memory(Index bytes, Index needed, Index rows, Index capacity) {
  if (bytes == needed)
    fail(ErrorKind::invalid_argument, "%ld rows are not within a capacity of %ld", rows, capacity);
  fail(ErrorKind::invalid_argument,
       "columns with a capacity of %ld rows take %ld bytes, but the memory has %ld; give bytes_for(rows) of "
       "it, or the capacity "
       "of the columns that it came from",
       capacity, needed, bytes);
}

void copy_columns(const StreamHandle& stream, const UntypedColumns& from, const UntypedColumns& to,
                  Site site) {
  const CurrentCall call{stream, "copy", site};
  require_memory(from);
  require_memory(to);
  if (from.rows != to.rows)
    fail(ErrorKind::invalid_argument, "cannot copy columns of %ld rows to %ld rows", from.rows, to.rows);
  // Spare rows could be many, and may be in use through a later view of the owner.
  if (from.capacity > from.rows || to.capacity > to.rows)
    return copy_contents(call, from, Placed{to}, from.rows);
  copy_part(call, from.view, box_of(from.view), to.view, box_of(to.view));
}

void copy_rows(const StreamHandle& stream, const UntypedColumns& from, Index from_row,
               const UntypedColumns& to, Index to_row, Index count, Site site) {
  const CurrentCall call{stream, "copy_rows", site};
  const auto require_within = [count](const UntypedColumns& columns, Index first, const char* side) {
    require_memory(columns);
    if (first < 0 || count < 0 || first > columns.rows - count) {
      fail(ErrorKind::invalid_argument, "%ld rows from row %ld on are not within the %s's %ld", count, first,
           side, columns.rows);
    }
  };
  require_within(from, from_row, "source");
  require_within(to, to_row, "destination");
  HazardCheck check{call};
  check.add(Placed{from}, groups_of(from), from_row, count, false);
  check.add(Placed{to}, groups_of(to), to_row, count, true);
  check.finish();
  copy_groups(call, groups_of(from), Placed{from}, from_row, Placed{to}, to_row, count);
}

void fill_rows(const StreamHandle& stream, const UntypedColumns& to, const std::byte* packed_row, Site site) {
  const CurrentCall call{stream, "fill", site};
  require_memory(to);
  fill_groups(call, groups_of(to), Placed{to}, 0, to.rows, packed_row);
}

Storage resize(const StreamHandle& stream, const UntypedColumns& columns, MemoryKind kind, Index rows,
               const std::byte* packed_row, Site site) {
  ColumnsResizing resizing{stream, columns, kind, "resize", site};
  columns_bytes(columns.totals, rows);
  if (rows > columns.capacity || !resizing.had_memory()) resizing.move_to(rows, true);
  if (packed_row != nullptr && rows > columns.rows) {
    fill_groups(resizing.call, groups_of(columns), resizing.placed(), columns.rows, rows - columns.rows,
                packed_row);
  }
  return resizing.commit();
}

Storage reserve(const StreamHandle& stream, const UntypedColumns& columns, MemoryKind kind, Index capacity,
                Site site) {
  ColumnsResizing resizing{stream, columns, kind, "reserve", site};
  columns_bytes(columns.totals, capacity);
  if (capacity > columns.capacity || !resizing.had_memory()) resizing.move_to(capacity, false);
  return resizing.commit();
}

Storage shrink_to_fit(const StreamHandle& stream, const UntypedColumns& columns, MemoryKind kind, Site site) {
  ColumnsResizing resizing{stream, columns, kind, "shrink_to_fit", site};
  if (columns.rows < columns.capacity || !resizing.had_memory()) resizing.move_to(columns.rows, false);
  return resizing.commit();
}

void check_host_access_to_row(const UntypedColumns& columns, Index row) {
  const Placed placed{columns};
  for (const ColumnGroup& group : groups_of(columns))
    check_host_access_to(columns.view, placed.rows(group, row, 1));
}

void check_host_access_to_scalars(const UntypedColumns& columns) {
  check_host_access(columns.view, data_of(columns.view), columns.totals.scalar_bytes);
}

}  // namespace suri::detail
