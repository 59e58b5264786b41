// The base of traits structs that stand between suri and another traits struct.
#pragma once

#include <suri/base/api.hpp>

// Every function of a traits struct that returns a status. A backend need not have those from kernel_limits
// on.
#define SURI_DETAIL_API_CALLS(X) \
  X(device_count)                \
  X(get_device)                  \
  X(set_device)                  \
  X(device_properties)           \
  X(memory_info)                 \
  X(device_synchronize)          \
  X(enable_peer_access)          \
  X(stream_create)               \
  X(stream_destroy)              \
  X(stream_id)                   \
  X(stream_is_capturing)         \
  X(stream_query)                \
  X(stream_synchronize)          \
  X(stream_wait_event)           \
  X(stream_add_callback)         \
  X(stream_host_function)        \
  X(stream_write_value)          \
  X(stream_wait_value)           \
  X(event_create)                \
  X(event_destroy)               \
  X(event_record)                \
  X(event_query)                 \
  X(event_synchronize)           \
  X(event_elapsed)               \
  X(allocate)                    \
  X(deallocate)                  \
  X(locate)                      \
  X(copy)                        \
  X(copy_box)                    \
  X(fill_box)                    \
  X(capture_begin)               \
  X(capture_id)                  \
  X(capture_end)                 \
  X(graph_launch)                \
  X(graph_destroy)               \
  X(kernel_limits)               \
  X(kernel_allow_shared)         \
  X(launch_kernel)               \
  X(launch_loop)                 \
  X(device_drain)                \
  X(enter_context)               \
  X(leave_context)               \
  X(stream_device)               \
  X(capture_keep)

// After the other headers.
#include <suri/base/hide_macros.inc>

namespace suri {

enum class ApiCall {
#define SURI_DETAIL_ENUMERATE(name) name,
  SURI_DETAIL_API_CALLS(SURI_DETAIL_ENUMERATE)
#undef SURI_DETAIL_ENUMERATE
};

/// A traits struct whose every call becomes `Self::intercept<ApiCall::name>(proceed, arguments...)`,
/// where `proceed()` makes the call of TApi and gives its status.
template <RuntimeApi TApi, class Self, class Status = typename TApi::Status>
struct Intercepted : TApi {
#define SURI_DETAIL_INTERCEPT(name)                                                                         \
  template <class... Arguments>                                                                             \
  static Status name(const Arguments&... arguments)                                                         \
    requires requires { TApi::name(arguments...); }                                                         \
  {                                                                                                         \
    return Self::template intercept<ApiCall::name>([&] { return TApi::name(arguments...); }, arguments...); \
  }
  SURI_DETAIL_API_CALLS(SURI_DETAIL_INTERCEPT)
#undef SURI_DETAIL_INTERCEPT
};

}  // namespace suri

#include <suri/base/restore_macros.inc>

#undef SURI_DETAIL_API_CALLS
