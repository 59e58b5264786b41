#pragma once

namespace suri::detail {

/// A function that std has too ends in an empty parameter pack. That makes it the less specialised, so a call
/// that finds both takes the standard's and is not ambiguous.
template <class... Pack>
concept EmptyPack = sizeof...(Pack) == 0;

}  // namespace suri::detail
