// A structure of arrays: named, typed columns and scalars in one allocation.
//
//   template <class M>
//   struct Hits {
//     suri::Column<M, float> x, y;
//     suri::Scalar<M, int> count;
//   };
//   suri::Columns<Hits> hits{stream, rows};
#pragma once

#include <suri/memory/columns_view.hpp>
#include <suri/memory/copy.hpp>

namespace suri {

/// Owns columns in one kind of memory, as a buffer does its elements. They start with no value.
template <template <class> class Schema, MemoryKind Kind, RuntimeApi TApi = DefaultApi>
class BasicColumns : detail::OwnsColumns {
  static constexpr bool is_on_device = Kind == MemoryKind::device;

 public:
  using value_type = Schema<AsValues>;
  using Api = TApi;

  BasicColumns(const StreamBase<TApi>& stream, Index rows, Site site = Site::here())
    requires(is_on_device)
  {
    const Index bytes = ColumnsView<Schema>::bytes_for(rows);
    hold({detail::allocate_on_stream(detail::Access::handle(stream), request(bytes, site)), rows}, rows);
  }
  explicit BasicColumns(Index rows, Site site = Site::here())
    requires(!is_on_device)
  {
    const Index bytes = ColumnsView<Schema>::bytes_for(rows);
    hold({detail::allocate_for_host(detail::runtime<TApi>(), Kind, request(bytes, site)), rows}, rows);
  }
  explicit BasicColumns(NoInit /*empty*/) noexcept {}

  BasicColumns(BasicColumns&& other) noexcept : view_{detail::take(other.view_)} {}
  BasicColumns& operator=(BasicColumns&& other) noexcept {
    const ColumnsView<Schema> taken = detail::take(other.view_);
    drop();
    view_ = taken;
    return *this;
  }
  ~BasicColumns() { drop(); }

  /// The number of rows.
  [[nodiscard]] Index size() const noexcept { return view_.size(); }
  [[nodiscard]] bool empty() const noexcept { return view_.empty(); }
  [[nodiscard]] Index capacity() const noexcept { return view_.capacity(); }
  /// False after a move, or with no_init. Columns of no rows are true, and have their scalars.
  explicit operator bool() const noexcept { return view_.kind() != MemoryKind::unknown; }

  [[nodiscard]] ColumnsView<Schema> view() { return checked_view(); }
  [[nodiscard]] ConstColumnsView<Schema> view() const { return checked_view(); }
  operator ColumnsView<Schema>() & { return view(); }            // NOLINT(*-explicit-*)
  operator ConstColumnsView<Schema>() const& { return view(); }  // NOLINT(*-explicit-*)

  [[nodiscard]] Schema<AsViews> columns() { return view().columns(); }
  [[nodiscard]] Schema<AsConstViews> columns() const { return view().columns(); }
  [[nodiscard]] View<std::byte> bytes() { return view().bytes(); }
  [[nodiscard]] View<const std::byte> bytes() const { return view().bytes(); }

  SURI_INLINE RowRef<Schema> operator[](Index row) { return row_of(view_, row); }
  SURI_INLINE RowRef<Schema, true> operator[](Index row) const {
    return row_of(ConstColumnsView<Schema>{view_}, row);
  }
  [[nodiscard]] auto scalars() { return scalars_of(view()); }
  [[nodiscard]] auto scalars() const { return scalars_of(view()); }

  /// These are a buffer's, and keep the scalars too.
  template <class = void>  // So that `{}` is a row, and not a Site.
  void resize(const StreamBase<TApi>& stream, Index rows, Site site = Site::here()) {
    hold(detail::resize(detail::Access::handle(stream), untyped(), Kind, rows, nullptr, site), rows);
  }
  void resize(const StreamBase<TApi>& stream, Index rows, const value_type& row, Site site = Site::here()) {
    const detail::PackedRow<Schema> packed{row};
    hold(detail::resize(detail::Access::handle(stream), untyped(), Kind, rows, packed.bytes, site), rows);
  }
  void reserve(const StreamBase<TApi>& stream, Index rows, Site site = Site::here()) {
    hold(detail::reserve(detail::Access::handle(stream), untyped(), Kind, rows, site), size());
  }
  void shrink_to_fit(const StreamBase<TApi>& stream, Site site = Site::here()) {
    hold(detail::shrink_to_fit(detail::Access::handle(stream), untyped(), Kind, site), size());
  }

 private:
  static detail::MemoryRequest request(const Index& bytes, Site site) noexcept {
    return {&bytes, 1, 1, detail::column_alignment, site};
  }

  static void require_host_memory() {
    static_assert(!is_on_device,
                  "the host cannot reach the rows or scalars of device columns: copy them to HostColumns");
  }

  template <bool IsConst>
  SURI_INLINE static RowRef<Schema, IsConst> row_of(const ColumnsView<Schema, IsConst>& view, Index row) {
    require_host_memory();
    const RowRef<Schema, IsConst> references = view[row];
    if constexpr (CheckedApi<TApi>)
      detail::check_host_access_to_row(detail::ColumnsAccess::untyped(view), row);
    return references;
  }

  template <bool IsConst>
  static auto scalars_of(const ColumnsView<Schema, IsConst>& view) {
    require_host_memory();
    if constexpr (CheckedApi<TApi>)
      detail::check_host_access_to_scalars(detail::ColumnsAccess::untyped(view));
    return view.scalars();
  }

  [[nodiscard]] const ColumnsView<Schema>& checked_view() const {
    if (!*this) detail::fail(ErrorKind::invalid_state, "the columns hold nothing or were moved from");
    return view_;
  }

  [[nodiscard]] detail::UntypedColumns untyped() const noexcept {
    return detail::ColumnsAccess::untyped(view_);
  }
  void hold(const detail::Storage& storage, Index rows) noexcept {
    view_ = detail::ColumnsAccess::make<Schema>(storage, rows);
  }
  void drop() noexcept { detail::drop_memory(untyped().view.allocation); }

  ColumnsView<Schema> view_;
};

template <template <class> class Schema, RuntimeApi TApi = DefaultApi>
using Columns = BasicColumns<Schema, MemoryKind::device, TApi>;
template <template <class> class Schema, RuntimeApi TApi = DefaultApi>
using HostColumns = BasicColumns<Schema, MemoryKind::pinned, TApi>;
template <template <class> class Schema, RuntimeApi TApi = DefaultApi>
using ManagedColumns = BasicColumns<Schema, MemoryKind::managed, TApi>;

namespace detail {

/// An owner of columns, or a view of them.
template <class T>
concept AnyColumns = is_columns_view<decltype(std::declval<T&>().view())>;

template <class T>
using RowValuesOf = typename decltype(std::declval<T&>().view())::value_type;

template <class T>
constexpr void require_writable_columns() {
  static_assert(!is_const_view<decltype(std::declval<T&>().view())>, "const columns cannot be written");
}

template <class From, class To>
constexpr void require_copyable_columns() {
  static_assert(Same<RowValuesOf<From>, RowValuesOf<To>>,
                "a copy needs one declaration of columns on both sides: copy the columns one by one");
  detail::require_writable_columns<To>();
}

template <template <class> class Schema, bool IsConst>
void fill_rows(const StreamHandle& stream, const ColumnsView<Schema, IsConst>& to,
               const std::type_identity_t<Schema<AsValues>>& row, Site site) {
  detail::fill_rows(stream, ColumnsAccess::untyped(to), PackedRow<Schema>{row}.bytes, site);
}

}  // namespace detail

/// Copies the rows and scalars, as `copy` does a buffer. It is one native copy unless a side has spare
/// capacity.
template <RuntimeApi TApi, detail::AnyColumns From, detail::AnyColumns To>
void copy(const StreamBase<TApi>& stream, From&& from, To&& to, Site site = Site::here()) {
  detail::require_copyable_columns<From, To>();
  detail::copy_columns(detail::Access::handle(stream), detail::ColumnsAccess::untyped(from.view()),
                       detail::ColumnsAccess::untyped(to.view()), site);
}

/// Copies `count` rows, and no scalars.
template <RuntimeApi TApi, detail::AnyColumns From, detail::AnyColumns To>
void copy_rows(const StreamBase<TApi>& stream, From&& from, Index from_row, To&& to, Index to_row,
               Index count, Site site = Site::here()) {
  detail::require_copyable_columns<From, To>();
  detail::copy_rows(detail::Access::handle(stream), detail::ColumnsAccess::untyped(from.view()), from_row,
                    detail::ColumnsAccess::untyped(to.view()), to_row, count, site);
}

/// Sets every row, and leaves the scalars alone.
template <RuntimeApi TApi, detail::AnyColumns To>
void fill(const StreamBase<TApi>& stream, To&& to, const detail::RowValuesOf<To>& row,
          Site site = Site::here()) {
  detail::require_writable_columns<To>();
  detail::fill_rows(detail::Access::handle(stream), to.view(), row, site);
}

template <RuntimeApi TApi, detail::AnyColumns Memory>
void declare_use(const StreamBase<TApi>& stream, Memory&& memory, Site site = Site::here()) {
  suri::declare_use(stream, memory.bytes(), site);
}

}  // namespace suri
