// StatusTraits for the vendors' libraries. An enum is known by its enumerator for success, so suri needs
// neither their headers nor their code.
#pragma once

#include <suri/base/status_traits.hpp>

namespace suri {
namespace detail {

/// Empty for any other type. Porting layers define one vendor's names as macros for the other's.
template <class T>
constexpr const char* vendor_library() {
#ifndef CUBLAS_STATUS_SUCCESS
  if (requires { T::CUBLAS_STATUS_SUCCESS; }) return "cuBLAS";
#endif
#ifndef CUFFT_SUCCESS
  if (requires { T::CUFFT_SUCCESS; }) return "cuFFT";
#endif
#ifndef CURAND_STATUS_SUCCESS
  if (requires { T::CURAND_STATUS_SUCCESS; }) return "cuRAND";
#endif
#ifndef CUSOLVER_STATUS_SUCCESS
  if (requires { T::CUSOLVER_STATUS_SUCCESS; }) return "cuSOLVER";
#endif
#ifndef CUSPARSE_STATUS_SUCCESS
  if (requires { T::CUSPARSE_STATUS_SUCCESS; }) return "cuSPARSE";
#endif
#ifndef HIPBLAS_STATUS_SUCCESS
  if (requires { T::HIPBLAS_STATUS_SUCCESS; }) return "hipBLAS";
#endif
#ifndef HIPFFT_SUCCESS
  if (requires { T::HIPFFT_SUCCESS; }) return "hipFFT";
#endif
#ifndef HIPRAND_STATUS_SUCCESS
  if (requires { T::HIPRAND_STATUS_SUCCESS; }) return "hipRAND";
#endif
#ifndef HIPSOLVER_STATUS_SUCCESS
  if (requires { T::HIPSOLVER_STATUS_SUCCESS; }) return "hipSOLVER";
#endif
#ifndef HIPSPARSE_STATUS_SUCCESS
  if (requires { T::HIPSPARSE_STATUS_SUCCESS; }) return "hipSPARSE";
#endif
#ifndef rocblas_status_success
  if (requires { T::rocblas_status_success; }) return "rocBLAS";
#endif
#ifndef ncclSuccess
  if (requires { T::ncclSuccess; }) return "NCCL/RCCL";
#endif
  return "";
}

struct VendorStatus {
  const char* library;
  int code;
  const char* name;
  ErrorKind kind;
};

/// Its name is null if the status is newer than suri.
VendorStatus vendor_status(const char* library, int code) noexcept;

}  // namespace detail

template <class T>
  requires(std::is_enum_v<T> && *detail::vendor_library<T>() != 0)
struct StatusTraits<T> {
  static constexpr const char* library = detail::vendor_library<T>();
  static constexpr T success{};
  static const char* name(T status) noexcept {
    return detail::vendor_status(library, static_cast<int>(status)).name;
  }
  static ErrorKind kind(T status) noexcept {
    return detail::vendor_status(library, static_cast<int>(status)).kind;
  }
};

}  // namespace suri
