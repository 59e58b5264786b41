// A row of columns, and the forms that the members of their struct take.
#pragma once

#include <suri/memory/detail/fields.hpp>

namespace suri {
namespace detail {

/// What a row has in place of a scalar, and the scalars in place of a column.
struct Absent {
  SURI_FN friend constexpr bool operator==(Absent /*a*/, Absent /*b*/) noexcept { return true; }
};

template <bool IsConst, class T>
using ConstIf = std::conditional_t<IsConst, const T, T>;

template <class T>
inline constexpr int array_rank = static_cast<int>(std::rank_v<T>);

/// The row is the first index, and the fastest.
template <class T>
using ColumnView = View<std::remove_all_extents_t<T>, 1 + array_rank<T>,
                        std::conditional_t<std::is_array_v<T>, ColumnMajor, RowMajor>>;

template <bool IsConst>
struct AsViewsOf {
  template <class T>
  using Column = ColumnView<ConstIf<IsConst, T>>;
  template <class T>
  using Scalar = View<ConstIf<IsConst, std::remove_all_extents_t<T>>>;
};

template <bool IsConst>
struct AsRowReferences {
  /// An array's view is const, since assigning to it would store nothing.
  template <class T>
  using Column =
      std::conditional_t<std::is_array_v<T>,
                         const View<ConstIf<IsConst, std::remove_all_extents_t<T>>, array_rank<T>, Strided>,
                         ConstIf<IsConst, T>&>;
  template <class T>
  using Scalar = const Absent;
};

template <bool IsConst>
struct AsScalarReferences {
  template <class T>
  using Column = const Absent;
  template <class T>
  using Scalar = ConstIf<IsConst, T>&;
};

}  // namespace detail

/// The members of the struct that declares some columns. `Mode` is that struct's template parameter.
template <class Mode, class T>
using Column = typename Mode::template Column<T>;
template <class Mode, class T>
using Scalar = typename Mode::template Scalar<T>;

/// The mode in which the struct holds the values of one row.
struct AsValues {
  template <class T>
  using Column = T;
  template <class T>
  using Scalar = detail::Absent;
};

/// The modes in which it holds a view of each column and scalar.
using AsViews = detail::AsViewsOf<false>;
using AsConstViews = detail::AsViewsOf<true>;

namespace detail {

/// One side is a member of a row's values, and the other that of its references.
template <class To, class From>
SURI_FN SURI_INLINE void assign_member(To&& to, const From& from) {
  using Target = std::remove_cvref_t<To>;
  if constexpr (std::is_array_v<Target> || std::is_array_v<From>) {
    constexpr auto count = static_cast<Index>(std::extent_v<Target> + std::extent_v<From>);
    for (Index k = 0; k < count; ++k) detail::assign_member(to[k], from[k]);
  } else if constexpr (!Same<Target, Absent>) {
    to = from;
  }
}

template <int Count, class To, class From>
SURI_FN SURI_INLINE void assign_members(To& to, const From& from) {
  AllMembers<Count>::apply(to, [&](auto&... targets) {
    AllMembers<Count>::apply(from,
                             [&](const auto&... sources) { (detail::assign_member(targets, sources), ...); });
  });
}

/// An array's first index is the fastest among its columns.
template <class T>
SURI_FN void pack_member(const T& value, std::byte* to, Index step) noexcept {
  if constexpr (std::is_array_v<T>) {
    constexpr auto count = static_cast<Index>(std::extent_v<T>);
    for (Index k = 0; k < count; ++k) detail::pack_member(value[k], to + k * step, count * step);
  } else {
    __builtin_memcpy(to, &value, sizeof value);
  }
}

/// A row's values in the order of their columns in memory, as the library takes them.
template <template <class> class Schema>
class PackedRow {
  using Fields = FieldsOf<Schema>;

 public:
  explicit PackedRow(const Schema<AsValues>& values) noexcept { Fields::for_each(values, Pack{bytes}); }

  std::byte bytes[Fields::plan.end.per_row + 1];

 private:
  struct Pack {
    template <class T, int Number>
    SURI_FN void operator()(const T& value, FieldNumber<Number> /*number*/) const noexcept {
      constexpr Index offset = Fields::plan.offsets[Number].per_row;
      if constexpr (!Same<T, Absent>)
        detail::pack_member(value, row + offset, sizeof(std::remove_all_extents_t<T>));
    }

    std::byte* row;
  };
};

}  // namespace detail

// GCC warns if the schema is in an unnamed namespace of an included file, as in a unity build.
#pragma GCC diagnostic push
#if !BOOST_COMP_CLANG
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif

/// References to the elements of one row, under the columns' names. It converts to the row's values, and
/// assigning to it stores them.
template <template <class> class Schema, bool IsConst = false>
class RowRef : public Schema<detail::AsRowReferences<IsConst>> {
  // Any other name here would hide a column.
 public:
  template <class Source>
  SURI_FN SURI_INLINE RowRef(detail::Access /*key*/, const Source& suri_source, Index suri_row)
      : Schema<detail::AsRowReferences<IsConst>>(
            detail::FieldsOf<Schema>::template build<Schema<detail::AsRowReferences<IsConst>>,
                                                     detail::AsRowReferences<IsConst>>(suri_source,
                                                                                       suri_row)) {}
  RowRef(const RowRef&) = default;

  SURI_FN SURI_INLINE operator Schema<AsValues>() const {  // NOLINT(*-explicit-*)
    Schema<AsValues> suri_values{};
    detail::assign_members<detail::FieldsOf<Schema>::count>(suri_values, *this);
    return suri_values;
  }

  // NOLINTBEGIN(cert-oop54-cpp, bugprone-unhandled-self-assignment)
  SURI_FN SURI_INLINE const RowRef& operator=(const Schema<AsValues>& suri_values) const&
    requires(!IsConst)
  {
    detail::assign_members<detail::FieldsOf<Schema>::count>(*this, suri_values);
    return *this;
  }
  SURI_FN SURI_INLINE const RowRef& operator=(const RowRef& suri_other) const&
    requires(!IsConst)
  {
    return *this = suri_other.operator Schema<AsValues>();
  }
  // NOLINTEND(cert-oop54-cpp, bugprone-unhandled-self-assignment)
  /// With it, `std::swap` would keep a reference in its temporary, and lose a row.
  void operator=(RowRef&&) & = delete;

  SURI_FN friend void swap(const RowRef& suri_a, const RowRef& suri_b)  // NOLINT(*-noexcept-swap)
    requires(!IsConst)
  {
    const Schema<AsValues> suri_values = suri_a;
    suri_a = suri_b;
    suri_b = suri_values;
  }
};

#pragma GCC diagnostic pop

}  // namespace suri
