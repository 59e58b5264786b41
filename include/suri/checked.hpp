// Checked<TApi> reports what only happens to work. docs/checking.md says what it finds.
#pragma once

#include <suri/base/api.hpp>

namespace suri {

namespace detail {
Observer* order_checker();
}

/// The same backend, with the order of all work followed and checked. The CMake option SURI_CHECKED
/// makes it the default, and adds the checks that lie inside views and block kernels.
template <RuntimeApi TApi>
struct Checked : TApi {
  static constexpr bool checks_order = true;
  static Observer* own_observer() { return detail::order_checker(); }
};

/// Whether a traits struct is Checked, or wraps one that is.
template <class TApi>
concept CheckedApi = TApi::checks_order;

}  // namespace suri
