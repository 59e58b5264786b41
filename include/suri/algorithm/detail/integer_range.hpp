// The ranges of integer types, including the character types that std::in_range refuses.
#pragma once

#include <suri/base/concepts.hpp>
#include <suri/base/error.hpp>
#include <suri/base/extents.hpp>

namespace suri::detail {

/// The greatest value that both T and Index hold.
template <Integer T>
inline constexpr Index greatest_index = sizeof(T) >= sizeof(Index)
                                            ? INT64_MAX
                                            : INT64_MAX >> (63 - 8 * sizeof(T) + std::is_signed_v<T>);

/// Throws unless the elements of the output that is called `name` can hold `greatest`.
template <Integer T>
void require_wide_enough(const char* name, Index greatest) {
  if (greatest > greatest_index<T>)
    detail::fail(ErrorKind::invalid_argument, "the type of %s is too narrow: it cannot hold %ld", name,
                 greatest);
}

}  // namespace suri::detail
