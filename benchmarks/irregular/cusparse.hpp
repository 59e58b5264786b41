// cuSPARSE's product of a CSR matrix and a vector, as a baseline.
#pragma once

#include <cusparse.h>

#include <suri/suri.hpp>

namespace bench {

/// The descriptors, the scratch memory and the analysis of the matrix are made in advance.
class CusparseProduct {
 public:
  CusparseProduct(suri::StreamRef<> stream, suri::View<const int> offsets, suri::View<int> columns,
                  suri::View<float> values, suri::View<float> x, suri::View<float> y) {
    SURI_CHECK(cusparseCreate(&handle_));
    SURI_CHECK(cusparseSetStream(handle_, stream.get()));
    SURI_CHECK(cusparseCreateCsr(
        &matrix_, y.size(), x.size(), values.size(), const_cast<int*>(offsets.data()), columns.data(),
        values.data(), CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
    SURI_CHECK(cusparseCreateDnVec(&x_, x.size(), x.data(), CUDA_R_32F));
    SURI_CHECK(cusparseCreateDnVec(&y_, y.size(), y.data(), CUDA_R_32F));
    std::size_t bytes = 0;
    call(cusparseSpMV_bufferSize, &bytes);
    scratch_ = {stream, bytes};
    call(cusparseSpMV_preprocess, scratch_.data());
  }
  CusparseProduct(const CusparseProduct&) = delete;
  CusparseProduct& operator=(const CusparseProduct&) = delete;
  ~CusparseProduct() {
    SURI_CHECK_NOEXCEPT(cusparseDestroyDnVec(y_));
    SURI_CHECK_NOEXCEPT(cusparseDestroyDnVec(x_));
    SURI_CHECK_NOEXCEPT(cusparseDestroySpMat(matrix_));
    SURI_CHECK_NOEXCEPT(cusparseDestroy(handle_));
  }

  void operator()() { call(cusparseSpMV, scratch_.data()); }

 private:
  void call(auto function, auto last) {
    const float one = 1;
    const float zero = 0;
    SURI_CHECK(function(handle_, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix_, x_, &zero, y_, CUDA_R_32F,
                        CUSPARSE_SPMV_ALG_DEFAULT, last));
  }

  cusparseHandle_t handle_{};
  cusparseSpMatDescr_t matrix_{};
  cusparseDnVecDescr_t x_{};
  cusparseDnVecDescr_t y_{};
  suri::Buffer<char> scratch_{suri::no_init};
};

}  // namespace bench
