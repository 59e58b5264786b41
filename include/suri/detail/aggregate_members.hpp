// Reaches an aggregate's members by number: `T{{}, {}, value}` sets the third, or its first element.
#pragma once

#include <boost/preprocessor/repetition/repeat.hpp>
#include <new>
#include <suri/base/config.hpp>
#include <type_traits>

namespace suri::detail {

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#pragma GCC diagnostic ignored "-Wconversion"

template <int Number>
struct Member;

// No pack expands to empty braces.
#define SURI_SKIP_MEMBER(z, number, unused) {},
#define SURI_DEFINE_MEMBER(z, number, unused)                                                          \
  template <>                                                                                          \
  struct Member<number> {                                                                              \
    template <class T>                                                                                 \
    static constexpr bool exists = requires { T{BOOST_PP_REPEAT_##z(number, SURI_SKIP_MEMBER, ){}}; }; \
    template <class T, class Value>                                                                    \
    static constexpr bool takes =                                                                      \
        requires(const Value& value) { T{BOOST_PP_REPEAT_##z(number, SURI_SKIP_MEMBER, ) value}; };    \
    template <class T, class Value>                                                                    \
    static void build(void* room, const Value& value) {                                                \
      ::new (room) T{BOOST_PP_REPEAT_##z(number, SURI_SKIP_MEMBER, ) value};                           \
    }                                                                                                  \
  };
BOOST_PP_REPEAT(49, SURI_DEFINE_MEMBER, )
#undef SURI_DEFINE_MEMBER
#undef SURI_SKIP_MEMBER

#pragma GCC diagnostic pop

inline constexpr int max_members = 48;

/// 0 unless a `Value` can initialise each of them.
template <class T, class Value, int Number = 0>
constexpr int count_members() {
  // A constructor may be for the device alone.
  if constexpr (!std::is_aggregate_v<T> || !std::is_trivially_copyable_v<T> ||
                (SURI_DEVICE_COMPILER != 0 && !std::is_trivially_default_constructible_v<T>)) {
    return 0;
  } else if constexpr (!Member<Number>::template exists<T>) {
    return Number;
  } else if constexpr (Number < max_members && Member<Number>::template takes<T, Value>) {
    return detail::count_members<T, Value, Number + 1>();
  } else {
    return 0;
  }
}

template <class T, class Value, int Count>
void build_aggregate(int member, void* room, const Value& value) {
  if (member == Count - 1) {
    Member<Count - 1>::template build<T>(room, value);
  } else if constexpr (Count > 1) {
    detail::build_aggregate<T, Value, Count - 1>(member, room, value);
  }
}

}  // namespace suri::detail
