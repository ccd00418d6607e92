#pragma once

#include <cusparse.h>

#include <memory>
#include <spillway/spillway.hpp>
#include <stdexcept>
#include <string>

namespace spillway::bench {

/// CUDA, cuBLAS and cuSPARSE all report success as 0.
template <class Code>
void check(Code code) {
  if (code != 0)
    throw std::runtime_error("a CUDA library failed with code " + std::to_string(code));
}

/// cuSPARSE's y = A x, with its preprocessing done and its buffer allocated ahead.
template <Scalar T>
class CusparseProduct {
 public:
  CusparseProduct(const Csr<T>& A, const Vector<T>& x, Vector<T>& y, const Context& context,
                  cusparseSpMVAlg_t algorithm = CUSPARSE_SPMV_CSR_ALG1)
      : algorithm_(algorithm) {
    check(cusparseCreate(&handle_));
    check(cusparseSetStream(handle_, static_cast<cudaStream_t>(context.stream())));
    check(cusparseCreateConstCsr(
        &matrix_, A.rows(), A.columns(), A.nonzeros(), A.offsets().template as<int>().data(),
        A.column_indices().template as<int>().data(), A.values().data(), CUSPARSE_INDEX_32I,
        CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, type));
    check(cusparseCreateConstDnVec(&x_, x.size(), x.data(), type));
    check(cusparseCreateDnVec(&y_, y.size(), y.data(), type));
    std::size_t bytes = 0;
    check(call(cusparseSpMV_bufferSize, &bytes));
    buffer_ = Vector<char>(static_cast<Index>(bytes), on_gpu, context);
    check(call(cusparseSpMV_preprocess, buffer_.data()));
  }
  CusparseProduct(const CusparseProduct&) = delete;
  CusparseProduct& operator=(const CusparseProduct&) = delete;
  ~CusparseProduct() {
    cusparseDestroyDnVec(y_);
    cusparseDestroyDnVec(x_);
    cusparseDestroySpMat(matrix_);
    cusparseDestroy(handle_);
  }

  void operator()() { check(call(cusparseSpMV, buffer_.data())); }

 private:
  static constexpr bool single = sizeof(Real<T>) == sizeof(float);
  static constexpr cudaDataType real_type = single ? CUDA_R_32F : CUDA_R_64F;
  static constexpr cudaDataType complex_type = single ? CUDA_C_32F : CUDA_C_64F;
  static constexpr cudaDataType type = is_complex<T> ? complex_type : real_type;

  template <class Function, class Last>
  cusparseStatus_t call(Function function, Last last) {
    const T one = 1;
    const T zero = 0;
    return function(handle_, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix_, x_, &zero, y_, type,
                    algorithm_, last);
  }

  cusparseSpMVAlg_t algorithm_;
  cusparseHandle_t handle_ = nullptr;
  cusparseConstSpMatDescr_t matrix_ = nullptr;
  cusparseConstDnVecDescr_t x_ = nullptr;
  cusparseDnVecDescr_t y_ = nullptr;
  Vector<char> buffer_;
};

}  // namespace spillway::bench
