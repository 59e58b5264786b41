#pragma once

#include <type_traits>

namespace suri::detail {

template <class T, class U>
concept Same = std::is_same_v<T, U>;

template <class T>
concept Integer = std::is_integral_v<T> && !Same<T, bool>;

}  // namespace suri::detail
