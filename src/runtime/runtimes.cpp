// The one copy of each built-in backend's runtime.
#include <suri/detail/driver.hpp>

namespace suri::detail {

#if SURI_HAS_GPU
template Runtime& runtime<GpuApi>();
#endif
template Runtime& runtime<CpuApi>();
#if defined(SURI_CHECKED)
template Runtime& runtime<DefaultApi>();
#endif

}  // namespace suri::detail
