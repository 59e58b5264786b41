// The failures of the vendors' libraries. Their numbers are part of each library's ABI.
#include <string_view>
#include <suri/gpu/library_statuses.hpp>

namespace suri::detail {
namespace {

// No status is a device_fault: one such as EXECUTION_FAILED does not say that the device is lost.
using enum ErrorKind;

// What two libraries number alike.
// clang-format off
#define SURI_FFT_STATUSES(library, prefix) \
  {library, 1, prefix "INVALID_PLAN", invalid_argument}, \
  {library, 2, prefix "ALLOC_FAILED", out_of_memory}, \
  {library, 3, prefix "INVALID_TYPE", invalid_argument}, \
  {library, 4, prefix "INVALID_VALUE", invalid_argument}, \
  {library, 5, prefix "INTERNAL_ERROR", invalid_state}, \
  {library, 6, prefix "EXEC_FAILED", invalid_state}, \
  {library, 7, prefix "SETUP_FAILED", invalid_state}, \
  {library, 8, prefix "INVALID_SIZE", invalid_argument}, \
  {library, 9, prefix "UNALIGNED_DATA", invalid_argument}, \
  {library, 10, prefix "INCOMPLETE_PARAMETER_LIST", invalid_argument}, \
  {library, 11, prefix "INVALID_DEVICE", invalid_argument}, \
  {library, 12, prefix "PARSE_ERROR", invalid_state}, \
  {library, 13, prefix "NO_WORKSPACE", invalid_state}, \
  {library, 14, prefix "NOT_IMPLEMENTED", unsupported}, \
  {library, 16, prefix "NOT_SUPPORTED", unsupported}
#define SURI_RAND_STATUSES(library, prefix) \
  {library, 100, prefix "VERSION_MISMATCH", unsupported}, \
  {library, 101, prefix "NOT_INITIALIZED", invalid_state}, \
  {library, 102, prefix "ALLOCATION_FAILED", out_of_memory}, \
  {library, 103, prefix "TYPE_ERROR", invalid_argument}, \
  {library, 104, prefix "OUT_OF_RANGE", invalid_argument}, \
  {library, 105, prefix "LENGTH_NOT_MULTIPLE", invalid_argument}, \
  {library, 106, prefix "DOUBLE_PRECISION_REQUIRED", unsupported}, \
  {library, 201, prefix "LAUNCH_FAILURE", invalid_state}, \
  {library, 202, prefix "PREEXISTING_FAILURE", invalid_state}, \
  {library, 203, prefix "INITIALIZATION_FAILED", invalid_state}, \
  {library, 204, prefix "ARCH_MISMATCH", unsupported}, \
  {library, 999, prefix "INTERNAL_ERROR", invalid_state}
#define SURI_SPARSE_STATUSES(library, prefix) \
  {library, 1, prefix "NOT_INITIALIZED", invalid_state}, \
  {library, 2, prefix "ALLOC_FAILED", out_of_memory}, \
  {library, 3, prefix "INVALID_VALUE", invalid_argument}, \
  {library, 4, prefix "ARCH_MISMATCH", unsupported}, \
  {library, 5, prefix "MAPPING_ERROR", invalid_state}, \
  {library, 6, prefix "EXECUTION_FAILED", invalid_state}, \
  {library, 7, prefix "INTERNAL_ERROR", invalid_state}, \
  {library, 8, prefix "MATRIX_TYPE_NOT_SUPPORTED", unsupported}, \
  {library, 9, prefix "ZERO_PIVOT", invalid_argument}, \
  {library, 10, prefix "NOT_SUPPORTED", unsupported}, \
  {library, 11, prefix "INSUFFICIENT_RESOURCES", out_of_memory}
#define SURI_HIP_DENSE_STATUSES(library, prefix) \
  {library, 1, prefix "NOT_INITIALIZED", invalid_state}, \
  {library, 2, prefix "ALLOC_FAILED", out_of_memory}, \
  {library, 3, prefix "INVALID_VALUE", invalid_argument}, \
  {library, 4, prefix "MAPPING_ERROR", invalid_state}, \
  {library, 5, prefix "EXECUTION_FAILED", invalid_state}, \
  {library, 6, prefix "INTERNAL_ERROR", invalid_state}, \
  {library, 7, prefix "NOT_SUPPORTED", unsupported}, \
  {library, 8, prefix "ARCH_MISMATCH", unsupported}, \
  {library, 9, prefix "HANDLE_IS_NULLPTR", invalid_argument}, \
  {library, 10, prefix "INVALID_ENUM", invalid_argument}, \
  {library, 11, prefix "UNKNOWN", invalid_state}
// clang-format on

constexpr VendorStatus vendor_statuses[] = {
    {"cuBLAS", 1, "CUBLAS_STATUS_NOT_INITIALIZED", invalid_state},
    {"cuBLAS", 3, "CUBLAS_STATUS_ALLOC_FAILED", out_of_memory},
    {"cuBLAS", 7, "CUBLAS_STATUS_INVALID_VALUE", invalid_argument},
    {"cuBLAS", 8, "CUBLAS_STATUS_ARCH_MISMATCH", unsupported},
    {"cuBLAS", 11, "CUBLAS_STATUS_MAPPING_ERROR", invalid_state},
    {"cuBLAS", 13, "CUBLAS_STATUS_EXECUTION_FAILED", invalid_state},
    {"cuBLAS", 14, "CUBLAS_STATUS_INTERNAL_ERROR", invalid_state},
    {"cuBLAS", 15, "CUBLAS_STATUS_NOT_SUPPORTED", unsupported},
    {"cuBLAS", 16, "CUBLAS_STATUS_LICENSE_ERROR", invalid_state},
    SURI_FFT_STATUSES("cuFFT", "CUFFT_"),
    {"cuFFT", 15, "CUFFT_LICENSE_ERROR", invalid_state},
    {"cuFFT", 17, "CUFFT_MISSING_DEPENDENCY", unsupported},
    {"cuFFT", 18, "CUFFT_NVRTC_FAILURE", invalid_state},
    {"cuFFT", 19, "CUFFT_NVJITLINK_FAILURE", invalid_state},
    {"cuFFT", 20, "CUFFT_NVSHMEM_FAILURE", invalid_state},
    SURI_RAND_STATUSES("cuRAND", "CURAND_STATUS_"),
    {"cuSOLVER", 1, "CUSOLVER_STATUS_NOT_INITIALIZED", invalid_state},
    {"cuSOLVER", 2, "CUSOLVER_STATUS_ALLOC_FAILED", out_of_memory},
    {"cuSOLVER", 3, "CUSOLVER_STATUS_INVALID_VALUE", invalid_argument},
    {"cuSOLVER", 4, "CUSOLVER_STATUS_ARCH_MISMATCH", unsupported},
    {"cuSOLVER", 5, "CUSOLVER_STATUS_MAPPING_ERROR", invalid_state},
    {"cuSOLVER", 6, "CUSOLVER_STATUS_EXECUTION_FAILED", invalid_state},
    {"cuSOLVER", 7, "CUSOLVER_STATUS_INTERNAL_ERROR", invalid_state},
    {"cuSOLVER", 8, "CUSOLVER_STATUS_MATRIX_TYPE_NOT_SUPPORTED", unsupported},
    {"cuSOLVER", 9, "CUSOLVER_STATUS_NOT_SUPPORTED", unsupported},
    {"cuSOLVER", 10, "CUSOLVER_STATUS_ZERO_PIVOT", invalid_argument},
    {"cuSOLVER", 11, "CUSOLVER_STATUS_INVALID_LICENSE", invalid_state},
    {"cuSOLVER", 12, "CUSOLVER_STATUS_IRS_PARAMS_NOT_INITIALIZED", invalid_state},
    {"cuSOLVER", 13, "CUSOLVER_STATUS_IRS_PARAMS_INVALID", invalid_argument},
    {"cuSOLVER", 14, "CUSOLVER_STATUS_IRS_PARAMS_INVALID_PREC", invalid_argument},
    {"cuSOLVER", 15, "CUSOLVER_STATUS_IRS_PARAMS_INVALID_REFINE", invalid_argument},
    {"cuSOLVER", 16, "CUSOLVER_STATUS_IRS_PARAMS_INVALID_MAXITER", invalid_argument},
    {"cuSOLVER", 20, "CUSOLVER_STATUS_IRS_INTERNAL_ERROR", invalid_state},
    {"cuSOLVER", 21, "CUSOLVER_STATUS_IRS_NOT_SUPPORTED", unsupported},
    {"cuSOLVER", 22, "CUSOLVER_STATUS_IRS_OUT_OF_RANGE", invalid_argument},
    {"cuSOLVER", 23, "CUSOLVER_STATUS_IRS_NRHS_NOT_SUPPORTED_FOR_REFINE_GMRES", unsupported},
    {"cuSOLVER", 25, "CUSOLVER_STATUS_IRS_INFOS_NOT_INITIALIZED", invalid_state},
    {"cuSOLVER", 26, "CUSOLVER_STATUS_IRS_INFOS_NOT_DESTROYED", invalid_state},
    {"cuSOLVER", 30, "CUSOLVER_STATUS_IRS_MATRIX_SINGULAR", invalid_argument},
    {"cuSOLVER", 31, "CUSOLVER_STATUS_INVALID_WORKSPACE", invalid_argument},
    SURI_SPARSE_STATUSES("cuSPARSE", "CUSPARSE_STATUS_"),
    SURI_HIP_DENSE_STATUSES("hipBLAS", "HIPBLAS_STATUS_"),
    SURI_FFT_STATUSES("hipFFT", "HIPFFT_"),
    SURI_RAND_STATUSES("hipRAND", "HIPRAND_STATUS_"),
    {"hipRAND", 1000, "HIPRAND_STATUS_NOT_IMPLEMENTED", unsupported},
    SURI_HIP_DENSE_STATUSES("hipSOLVER", "HIPSOLVER_STATUS_"),
    {"hipSOLVER", 12, "HIPSOLVER_STATUS_ZERO_PIVOT", invalid_argument},
    {"hipSOLVER", 13, "HIPSOLVER_STATUS_MATRIX_TYPE_NOT_SUPPORTED", unsupported},
    SURI_SPARSE_STATUSES("hipSPARSE", "HIPSPARSE_STATUS_"),
    {"rocBLAS", 1, "rocblas_status_invalid_handle", invalid_argument},
    {"rocBLAS", 2, "rocblas_status_not_implemented", unsupported},
    {"rocBLAS", 3, "rocblas_status_invalid_pointer", invalid_argument},
    {"rocBLAS", 4, "rocblas_status_invalid_size", invalid_argument},
    {"rocBLAS", 5, "rocblas_status_memory_error", out_of_memory},
    {"rocBLAS", 6, "rocblas_status_internal_error", invalid_state},
    {"rocBLAS", 7, "rocblas_status_perf_degraded", invalid_state},
    {"rocBLAS", 8, "rocblas_status_size_query_mismatch", invalid_state},
    {"rocBLAS", 9, "rocblas_status_size_increased", invalid_state},
    {"rocBLAS", 10, "rocblas_status_size_unchanged", invalid_state},
    {"rocBLAS", 11, "rocblas_status_invalid_value", invalid_argument},
    {"rocBLAS", 12, "rocblas_status_continue", invalid_state},
    {"rocBLAS", 13, "rocblas_status_check_numerics_fail", invalid_argument},
    {"rocBLAS", 14, "rocblas_status_excluded_from_build", unsupported},
    {"rocBLAS", 15, "rocblas_status_arch_mismatch", unsupported},
    {"NCCL/RCCL", 1, "ncclUnhandledCudaError", invalid_state},
    {"NCCL/RCCL", 2, "ncclSystemError", invalid_state},
    {"NCCL/RCCL", 3, "ncclInternalError", invalid_state},
    {"NCCL/RCCL", 4, "ncclInvalidArgument", invalid_argument},
    {"NCCL/RCCL", 5, "ncclInvalidUsage", invalid_state},
    {"NCCL/RCCL", 6, "ncclRemoteError", invalid_state},
    {"NCCL/RCCL", 7, "ncclInProgress", invalid_state},
};

}  // namespace

VendorStatus vendor_status(const char* library, int code) noexcept {
  for (const VendorStatus& status : vendor_statuses)
    if (status.code == code && std::string_view{status.library} == library) return status;
  return {library, code, nullptr, invalid_state};
}

}  // namespace suri::detail
