// The one copy of a built-in backend's runtime. Each backend's library compiles this file.
#include <suri/detail/member_table.hpp>

namespace suri::detail {

template Runtime& runtime<BackendApi>();
#if defined(SURI_CHECKED)
template Runtime& runtime<Checked<BackendApi>>();
#endif

}  // namespace suri::detail
