// Finds the members of the struct that declares some columns.
#pragma once

#include <boost/preprocessor/repetition/enum_params.hpp>
#include <boost/preprocessor/repetition/repeat_from_to.hpp>
#include <suri/memory/detail/columns_plan.hpp>
#include <utility>

namespace suri::detail {

inline constexpr int max_fields = 96;

/// `apply(object, f)` calls `f(members...)`.
template <int Count>
struct AllMembers;

#define SURI_DEFINE_ALL_MEMBERS(z, count, unused)                    \
  template <>                                                        \
  struct AllMembers<count> {                                         \
    template <class T, class F>                                      \
    SURI_FN SURI_INLINE static auto apply(T& object, const F& use) { \
      auto& [BOOST_PP_ENUM_PARAMS_Z(z, count, m)] = object;          \
      return use(BOOST_PP_ENUM_PARAMS_Z(z, count, m));               \
    }                                                                \
  };
BOOST_PP_REPEAT_FROM_TO(1, 97, SURI_DEFINE_ALL_MEMBERS, )
#undef SURI_DEFINE_ALL_MEMBERS

template <int Number>
struct FieldNumber {};

/// Stands for a member. It takes one byte, so a struct of them is as large as their count.
template <class T, bool IsColumn>
struct Field {
  using Type = T;
  using Element = std::remove_all_extents_t<T>;
  static constexpr bool is_column = IsColumn;
  static constexpr Index element_bytes = sizeof(Element);
  static constexpr Index components = Index{sizeof(T)} / element_bytes;

  static_assert(DeviceCopyable<Element> && Same<Element, std::remove_cv_t<Element>>,
                "a column or scalar must be trivially copyable, or opt in with suri::is_device_copyable, and "
                "not const");
  static_assert(alignof(T) <= column_alignment, "a column or scalar may be aligned to at most 128 bytes");

  template <int Number>
  SURI_FN constexpr Field(FieldNumber<Number> /*number*/) noexcept {}  // NOLINT(*-explicit-*)
};

struct AsFields {
  template <class T>
  using Column = Field<T, true>;
  template <class T>
  using Scalar = Field<T, false>;
};

template <class Numbers, class... Fields>
struct FieldList;

template <int... Number, class... Fields>
struct FieldList<std::integer_sequence<int, Number...>, Fields...> {
  static constexpr int count = sizeof...(Fields);
  static constexpr bool may_hold_pointers = (detail::may_hold_pointers<typename Fields::Element>() || ...);
  static constexpr ColumnsPlan<sizeof...(Fields)> plan = detail::plan_columns({FieldShape{
      Fields::element_bytes, alignof(typename Fields::Type), Fields::components, Fields::is_column}...});

  /// The aggregate whose members are `source.template member<Mode, Field, Number>(row)`.
  template <class Aggregate, class Mode, class Source>
  SURI_FN SURI_INLINE static Aggregate build(const Source& source, Index row) {
    return {source.template member<Mode, Fields, Number>(row)...};
  }

  /// Calls `use(member, FieldNumber<Number>{})` for each member of the object.
  template <class T, class F>
  SURI_FN SURI_INLINE static void for_each(T& object, const F& use) {
    AllMembers<count>::apply(object, [&](auto&... members) { (use(members, FieldNumber<Number>{}), ...); });
  }
};

struct ListFields {
  template <class... Fields>
  SURI_FN auto operator()(const Fields&... /*fields*/) const {
    return FieldList<std::make_integer_sequence<int, sizeof...(Fields)>, Fields...>{};
  }
};

template <class T, int... Number>
constexpr bool has_only_fields(std::integer_sequence<int, Number...> /*numbers*/) {
  return std::is_aggregate_v<T> && requires { T{{FieldNumber<Number>{}}...}; };
}

/// A wrong declaration gets one short message, and a list of one field so that no others follow.
template <class Declaration>
auto find_fields() {
  constexpr int count = sizeof(Declaration) <= max_fields ? sizeof(Declaration) : 1;
  constexpr bool is_valid = sizeof(Declaration) <= max_fields &&
                            detail::has_only_fields<Declaration>(std::make_integer_sequence<int, count>{});
  static_assert(
      is_valid,
      "columns are declared by a struct with 1 to 96 members, each a suri::Column or a suri::Scalar, and "
      "no base or constructor");
  if constexpr (is_valid) {
    return decltype(AllMembers<count>::apply(std::declval<Declaration&>(), ListFields{})){};
  } else {
    return FieldList<std::integer_sequence<int, 0>, Field<char, false>>{};
  }
}

template <template <class> class Schema>
using FieldsOf = decltype(detail::find_fields<Schema<AsFields>>());

}  // namespace suri::detail
