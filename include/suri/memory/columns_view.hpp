#pragma once

#include <suri/memory/detail/argument.hpp>
#include <suri/memory/detail/row.hpp>
#include <suri/memory/view_as.hpp>

namespace suri {
namespace detail {
struct ColumnsAccess;
}  // namespace detail

/// Refers to columns that it does not own. Its size does not depend on how many there are: each address is
/// the start, plus a constant, plus a constant times the pitch.
template <template <class> class Schema, bool IsConst = false>
class ColumnsView {
  using Fields = detail::FieldsOf<Schema>;
  using AsOwnViews = detail::AsViewsOf<IsConst>;
  /// A launch sees a view of these, and takes only `std::byte` for something that may hold pointers.
  using Byte =
      detail::ConstIf<IsConst, std::conditional_t<Fields::may_hold_pointers, std::byte, unsigned char>>;

 public:
  using value_type = Schema<AsValues>;
  using Bytes = View<detail::ConstIf<IsConst, std::byte>>;

  SURI_FN ColumnsView() noexcept {}  // NOLINT(*-equals-default)

  /// Lays out columns in other memory. That must have exactly `bytes_for(capacity)` bytes, since the bytes of
  /// columns with another capacity are laid out otherwise.
  SURI_FN ColumnsView(const Bytes& memory, Index rows, Index capacity)
      : bytes_{suri::view_as<Byte>(memory)}, rows_{rows}, capacity_{capacity} {
    constexpr auto alignment = static_cast<std::size_t>(Fields::plan.alignment);
    const Index needed = bytes_for(capacity);
    if (rows < 0 || rows > capacity || memory.size() != needed)
      SURI_THROW_OR_TRAP(detail::fail_columns_memory(memory.size(), needed, rows, capacity));
    if (reinterpret_cast<std::uintptr_t>(memory.data()) % alignment != 0)
      SURI_THROW_OR_TRAP(detail::fail_view_as_alignment(memory.data(), 0, alignment));
  }
  SURI_FN ColumnsView(const Bytes& memory, Index rows) : ColumnsView{memory, rows, rows} {}

  template <bool OtherIsConst>
    requires(IsConst && !OtherIsConst)
  SURI_FN ColumnsView(const ColumnsView<Schema, OtherIsConst>& other) noexcept  // NOLINT(*-explicit-*)
      : bytes_{other.bytes_},
        rows_{other.rows_},
        capacity_{other.capacity_},
        restricted_{other.restricted_} {}

  /// A multiple of 128.
  [[nodiscard]] SURI_FN static Index bytes_for(Index rows) {
    constexpr detail::ColumnsTotals totals = Fields::plan;
    if (!totals.can_hold(rows)) SURI_THROW_OR_TRAP(detail::fail_row_count(totals, rows));
    return totals.bytes_for(rows);
  }

  /// The number of rows.
  [[nodiscard]] SURI_FN Index size() const noexcept { return rows_; }
  [[nodiscard]] SURI_FN Index capacity() const noexcept { return capacity_; }
  [[nodiscard]] SURI_FN bool empty() const noexcept { return rows_ == 0; }
  [[nodiscard]] SURI_FN MemoryKind kind() const noexcept { return bytes_.kind(); }
  [[nodiscard]] SURI_FN ColumnsView view() const noexcept { return *this; }

  /// All of the memory, with its padding and spare rows. Only for the host to call.
  [[nodiscard]] Bytes bytes() const { return suri::view_as<std::byte>(bytes_); }

  /// The struct, with a view of each column and scalar.
  [[nodiscard]] SURI_FN SURI_INLINE Schema<AsOwnViews> columns() const noexcept {
    return build<AsOwnViews>();
  }

  /// So that a kernel may take that struct for its parameter.
  template <bool AsConst>
    requires(AsConst || !IsConst)
  SURI_FN SURI_INLINE operator Schema<detail::AsViewsOf<AsConst>>() const noexcept {  // NOLINT(*-explicit-*)
    return ColumnsView<Schema, AsConst>{*this}.columns();
  }

  /// The struct, with a reference to each scalar.
  [[nodiscard]] SURI_FN SURI_INLINE Schema<detail::AsScalarReferences<IsConst>> scalars() const {
#if defined(SURI_CHECKED)
    check_usable();
#if !SURI_DEVICE_PASS
    if (detail::is_host_code) detail::check_host_access_to_scalars(untyped());
#endif
#endif
    return build<detail::AsScalarReferences<IsConst>>();
  }

  SURI_FN SURI_INLINE RowRef<Schema, IsConst> operator[](Index row) const {
#if defined(SURI_CHECKED)
    // Not through the columns' views, which would take the row's reference for a read of every element.
    check_usable();
    if (row < 0 || row >= rows_) detail::fail_index(Extents<1>{row}, Extents<1>{rows_});
#if !SURI_DEVICE_PASS
    if (detail::is_host_code) detail::check_host_access_to_row(untyped(), row);
#endif
#endif
    return {detail::Access{}, *this, row};
  }

 private:
  template <template <class> class, bool>
  friend class ColumnsView;
  template <class, class...>
  friend struct detail::FieldList;
  friend detail::ColumnsAccess;
  friend detail::ArgumentPointers<ColumnsView>;

  ColumnsView(const detail::Storage& storage, Index rows) noexcept
      : bytes_{detail::Access::make<View<Byte>>(storage.memory.header,
                                                static_cast<Byte*>(storage.memory.data),
                                                Extents<1>{Fields::plan.bytes_for(storage.capacity)})},
        rows_{rows},
        capacity_{storage.capacity} {}

  [[nodiscard]] detail::UntypedColumns untyped() const noexcept {
    return {detail::Access::handle(bytes_), rows_, capacity_, Fields::plan, Fields::plan.groups};
  }

  [[nodiscard]] SURI_FN SURI_INLINE Index pitch() const noexcept {
    constexpr Index granule = Fields::plan.pitch_granule;
    return detail::round_up(capacity_, granule);
  }

  template <class Mode>
  [[nodiscard]] SURI_FN SURI_INLINE Schema<Mode> build() const noexcept {
    return Fields::template build<Schema<Mode>, Mode>(*this, 0);
  }

  template <class T, int Number>
  [[nodiscard]] SURI_FN SURI_INLINE T* start_of() const noexcept {
#if SURI_DEVICE_PASS
    if (restricted_ != nullptr) return static_cast<T*>(restricted_[Number]);
#endif
    constexpr detail::ColumnOffset offset = Fields::plan.offsets[Number];
    return reinterpret_cast<T*>(bytes_.data() + (offset.fixed + offset.per_row * pitch()));
  }

  template <class T, int Number, int... D>
  [[nodiscard]] SURI_FN SURI_INLINE auto column(
      std::integer_sequence<int, D...> /*dimensions*/) const noexcept {
    using Element = std::remove_all_extents_t<T>;
    const Extents<1 + detail::array_rank<T>> extents{rows_, std::extent_v<T, D>...};
    Extents<1 + detail::array_rank<T>> room = extents;
    room[0] = pitch() + detail::padding_rows(sizeof(Element));
    return detail::Access::make<detail::ColumnView<T>>(detail::Access::handle(bytes_),
                                                       start_of<Element, Number>(), extents,
                                                       detail::dense_strides<ColumnMajor>(room));
  }

  /// A member of the struct, in any mode but `AsValues`.
  template <class Mode, class Field, int Number>
  [[nodiscard]] SURI_FN SURI_INLINE decltype(auto) member([[maybe_unused]] Index row) const {
    using T = detail::ConstIf<IsConst, typename Field::Type>;
    using Element = std::remove_all_extents_t<T>;
    using Dimensions = std::make_integer_sequence<int, detail::array_rank<T>>;
    if constexpr (detail::Same<Mode, AsOwnViews> && Field::is_column) {
      return column<T, Number>(Dimensions{});
    } else if constexpr (detail::Same<Mode, AsOwnViews>) {
      constexpr Index components = Field::components;
      return detail::Access::make<View<Element>>(detail::Access::handle(bytes_), start_of<Element, Number>(),
                                                 Extents<1>{components});
    } else if constexpr (detail::Same<Mode, detail::AsRowReferences<IsConst>> != Field::is_column) {
      return detail::Absent{};
    } else if constexpr (!Field::is_column) {
      return *start_of<T, Number>();
    } else if constexpr (std::is_array_v<T>) {
      return column<T, Number>(Dimensions{})[row];
    } else {
      return start_of<T, Number>()[row];
    }
  }

#if defined(SURI_CHECKED)
  SURI_FN void check_usable() const {
    const detail::ViewHeader& header = detail::Access::handle(bytes_);
    // The view's own access reports it.
    if (header.is_dead || header.is_unreachable || bytes_.empty()) static_cast<void>(bytes_[0]);
  }
#endif

  /// First, so that a launch reads it as it does any view.
  View<Byte> bytes_;
  Index rows_ = 0;
  Index capacity_ = 0;
  /// In a GPU kernel that has each member's address as a `__restrict__` parameter, those. No other pointer
  /// tells the compiler that the columns are apart. Inlining removes the table.
  void* const* restricted_ = nullptr;
};

template <template <class> class Schema>
using ConstColumnsView = ColumnsView<Schema, true>;

namespace detail {

struct ColumnsAccess {
  template <template <class> class Schema>
  static ColumnsView<Schema> make(const Storage& storage, Index rows) noexcept {
    return {storage, rows};
  }

  template <template <class> class Schema, bool IsConst>
  static UntypedColumns untyped(const ColumnsView<Schema, IsConst>& view) noexcept {
    return view.untyped();
  }
};

template <class T>
inline constexpr bool is_columns_view = false;
template <template <class> class Schema, bool IsConst>
inline constexpr bool is_columns_view<ColumnsView<Schema, IsConst>> = true;

template <template <class> class Schema, bool IsConst>
inline constexpr bool starts_with_view<ColumnsView<Schema, IsConst>> = true;
template <template <class> class Schema>
inline constexpr bool is_const_view<ConstColumnsView<Schema>> = true;
template <template <class> class Schema>
inline constexpr bool is_const_view<Schema<AsConstViews>> = true;

template <template <class> class Schema, bool IsConst>
struct ArgumentPointers<ColumnsView<Schema, IsConst>> {
  static constexpr int count = FieldsOf<Schema>::count;

  static void get(const ColumnsView<Schema, IsConst>& view, void** pointers) noexcept {
    auto* start = const_cast<std::byte*>(reinterpret_cast<const std::byte*>(view.bytes_.data()));
    for (int k = 0; k < count; ++k) pointers[k] = start + FieldsOf<Schema>::plan.offsets[k].at(view.pitch());
  }

  SURI_FN SURI_INLINE static auto replace(ColumnsView<Schema, IsConst> view, void* const* pointers) noexcept {
    view.restricted_ = pointers;
    return view;
  }
};

}  // namespace detail
}  // namespace suri
