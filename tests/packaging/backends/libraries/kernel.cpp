#include <suri/device.hpp>

#if defined(__CUDACC__) && !SURI_HAS_GPU
#error "a target of suri::cpu alone got nvcc"
#endif

/// The backend's name, if the file got the right compiler and its own properties.
const char* FUNCTION() {  // NOLINT(readability-identifier-naming)
#if defined(HAS_FILE_PROPERTIES) && (defined(__CUDACC__) || defined(__HIP__)) == SURI_HAS_GPU
  return suri::Device<>::count() >= 0 ? suri::DefaultApi::name : "";
#else
  return "miscompiled";
#endif
}
