// The check macros on the statuses of those of the vendors' libraries whose headers are installed. None is
// linked.
#include <array>
#include <utility>

// One comes before suri and the rest after, since the order must not matter.
#if defined(SURI_BACKEND_CUDA) && __has_include(<cublas_v2.h>)
#include <cublas_v2.h>
#define HAS_CUBLAS
#endif

#include "support/suite.hpp"

namespace {

// The compiler spells the enumerator, or a cast if there is none of that value.
template <auto Status>
const char* signature() {
  return __PRETTY_FUNCTION__;
}

std::string enumerator_in(std::string_view signature) {
  const std::string_view name = signature.substr(signature.find("= ") + 2);
  return name.starts_with('(') ? "" : std::string{name.substr(0, name.find(']'))};
}

template <class Status>
void check_failure(const char* library, Status status, const std::string& name) {
  if (name.empty() || name == "ncclNumResults") return;
  const suri::Error error = error_of([&] { SURI_CHECK(status); }).value();
  INFO(error.what());
  CHECK(contains(error.what(), "with " + name + " (" + std::to_string(status) + "), from "));
  CHECK(contains(error.what(), library));
  CHECK(error.native_code() == static_cast<int>(status));
  CHECK_FALSE(error.is_sticky());
  CHECK(SURI_CHECK_IGNORE(status, status) == status);
  if (contains(name, "ALLOC") || contains(name, "memory")) CHECK(error.kind() == ErrorKind::out_of_memory);
  if (contains(name, "SUPPORTED") || contains(name, "implemented"))
    CHECK(error.kind() == ErrorKind::unsupported);
  if (contains(name, "VALUE") || contains(name, "value") || contains(name, "Argument"))
    CHECK(error.kind() == ErrorKind::invalid_argument);
}

/// Checks each enumerator from `First` to `Last`.
template <auto First, decltype(First) Last>
void check_failures(const char* library) {
  using Status = decltype(First);
  const auto signatures = []<int... Step>(std::integer_sequence<int, Step...>) {
    return std::array{signature<static_cast<Status>(First + Step)>()...};
  }(std::make_integer_sequence<int, Last - First + 1>{});
  REQUIRE_FALSE(enumerator_in(signatures.front()).empty());
  int code = First;
  for (const char* text : signatures)
    check_failure(library, static_cast<Status>(code++), enumerator_in(text));
}

}  // namespace

#define LIBRARY_TEST(library, success, first, last)    \
  TEST_CASE("a check names each status of " library) { \
    CHECK(SURI_CHECK(success) == (success));           \
    check_failures<first, last>(library);              \
  }

#if defined(SURI_BACKEND_CUDA)

#if defined(HAS_CUBLAS)
LIBRARY_TEST("cuBLAS", CUBLAS_STATUS_SUCCESS, CUBLAS_STATUS_NOT_INITIALIZED, CUBLAS_STATUS_LICENSE_ERROR)
#endif
#if __has_include(<cufft.h>)
#include <cufft.h>
LIBRARY_TEST("cuFFT", CUFFT_SUCCESS, CUFFT_INVALID_PLAN, static_cast<cufftResult>(20))
#endif
#if __has_include(<curand.h>)
#include <curand.h>
LIBRARY_TEST("cuRAND", CURAND_STATUS_SUCCESS, CURAND_STATUS_VERSION_MISMATCH, CURAND_STATUS_ARCH_MISMATCH)
#endif
#if __has_include(<cusolverDn.h>)
#include <cusolverDn.h>
LIBRARY_TEST("cuSOLVER", CUSOLVER_STATUS_SUCCESS, CUSOLVER_STATUS_NOT_INITIALIZED,
             CUSOLVER_STATUS_INVALID_WORKSPACE)
#endif
#if __has_include(<cusparse.h>)
#include <cusparse.h>
LIBRARY_TEST("cuSPARSE", CUSPARSE_STATUS_SUCCESS, CUSPARSE_STATUS_NOT_INITIALIZED,
             CUSPARSE_STATUS_INSUFFICIENT_RESOURCES)
#endif
#if __has_include(<nccl.h>)
#include <nccl.h>
LIBRARY_TEST("NCCL", ncclSuccess, ncclUnhandledCudaError, ncclInProgress)
#endif

#elif defined(__HIP_PLATFORM_AMD__)

#if __has_include(<hipblas/hipblas.h>)
#include <hipblas/hipblas.h>
LIBRARY_TEST("hipBLAS", HIPBLAS_STATUS_SUCCESS, HIPBLAS_STATUS_NOT_INITIALIZED, HIPBLAS_STATUS_UNKNOWN)
#endif
#if __has_include(<hipfft/hipfft.h>)
#include <hipfft/hipfft.h>
LIBRARY_TEST("hipFFT", HIPFFT_SUCCESS, HIPFFT_INVALID_PLAN, HIPFFT_NOT_SUPPORTED)
#endif
#if __has_include(<hiprand/hiprand.h>)
#include <hiprand/hiprand.h>
LIBRARY_TEST("hipRAND", HIPRAND_STATUS_SUCCESS, HIPRAND_STATUS_VERSION_MISMATCH, HIPRAND_STATUS_ARCH_MISMATCH)
#endif
#if __has_include(<hipsolver/hipsolver.h>)
#include <hipsolver/hipsolver.h>
LIBRARY_TEST("hipSOLVER", HIPSOLVER_STATUS_SUCCESS, HIPSOLVER_STATUS_NOT_INITIALIZED,
             static_cast<hipsolverStatus_t>(13))
#endif
#if __has_include(<hipsparse/hipsparse.h>)
#include <hipsparse/hipsparse.h>
LIBRARY_TEST("hipSPARSE", HIPSPARSE_STATUS_SUCCESS, HIPSPARSE_STATUS_NOT_INITIALIZED,
             HIPSPARSE_STATUS_INSUFFICIENT_RESOURCES)
#endif
#if __has_include(<rocblas/rocblas.h>)
#include <rocblas/rocblas.h>
LIBRARY_TEST("rocBLAS", rocblas_status_success, rocblas_status_invalid_handle,
             static_cast<rocblas_status>(15))
#endif
#if __has_include(<rccl/rccl.h>)
#include <rccl/rccl.h>
LIBRARY_TEST("RCCL", ncclSuccess, ncclUnhandledCudaError, static_cast<ncclResult_t>(7))
#endif

#endif

// A library may add statuses, and its enum may be declared anywhere.
TEST_CASE("a check gives the number of a vendor's status that it cannot name") {
  enum Newer { CUFFT_SUCCESS = 0, CUFFT_NEWER = 77 };  // NOLINT(readability-identifier-naming)
  CHECK_ERROR(invalid_state, "with an unknown status (77), from cuFFT", SURI_CHECK(CUFFT_NEWER));
}
