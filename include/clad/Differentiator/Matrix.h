// clad::matrix, which receives a Jacobian.
#pragma once

#include "Array.h"

namespace clad {

/// Stored row by row.
template <class T> class matrix {
public:
  CLAD_HOST_DEVICE matrix(size_t rows, size_t cols, const T &value = T())
      : height(rows), width(cols), elements(rows * cols, value) {}

  CLAD_HOST_DEVICE size_t rows() const { return height; }
  CLAD_HOST_DEVICE size_t cols() const { return width; }

  CLAD_HOST_DEVICE T &operator()(size_t row, size_t col) const {
    return elements.ptr()[row * width + col];
  }
  CLAD_HOST_DEVICE array_ref<T> operator[](size_t row) const {
    return elements.slice(row * width, width);
  }

private:
  size_t height, width;
  array<T> elements;
};

} // namespace clad
