#pragma once

#include <suri/base/config.hpp>
#include <type_traits>

namespace suri::detail {

/// A forward iterator of a Strided view. It counts, since a stride of 0 leaves the address where it is.
template <class T>
struct StridedIterator {
  using value_type = std::remove_cv_t<T>;
  using difference_type = Index;

  SURI_FN T& operator*() const { return first[index * stride]; }
  SURI_FN T* operator->() const { return first + index * stride; }
  SURI_FN StridedIterator& operator++() {
    ++index;
    return *this;
  }
  SURI_FN StridedIterator operator++(int) { return {first, stride, index++}; }
  SURI_FN friend bool operator==(const StridedIterator& a, const StridedIterator& b) {
    return a.index == b.index;
  }

  T* first = nullptr;
  Index stride = 0;
  Index index = 0;
};

}  // namespace suri::detail
