// Hessians and Jacobians, from one directional derivative for each input.
#pragma once

#include "../Differentiator/Matrix.h"

namespace clad::detail {

/// N adjacent inputs of a Hessian.
template <class T, size_t N> struct HessianPart {
  static constexpr size_t Count = N;
  T zero[N] = {}, direction[N] = {}, product[N] = {}, gradient[N] = {};

  /// \p column counts the inputs before this part, and afterwards this one too.
  CLAD_HOST_DEVICE void aim(size_t row, size_t &column) {
    for (size_t i = 0; i < N; ++i) {
      direction[i] = column++ == row;
      product[i] = gradient[i] = 0;
    }
  }

  template <class Visit>
  CLAD_HOST_DEVICE void collect(size_t &column, Visit visit) const {
    for (const T entry : product)
      visit(column++, entry);
  }
};

CLAD_EITHER_SIDE
template <bool IsDiagonal, class R, class Hvp, class... Part>
CLAD_HOST_DEVICE void fillHessian(R *out, Hvp hvp, Part... parts) {
  constexpr size_t n = (Part::Count + ...);
  for (size_t row = 0; row < n; ++row) {
    size_t aimed = 0, collected = 0;
    (parts.aim(row, aimed), ...);
    hvp(parts.zero..., parts.direction..., parts.product..., parts.gradient...);
    auto put = [&](size_t column, auto entry) {
      if (!IsDiagonal)
        out[row * n + column] += static_cast<R>(entry);
      else if (column == row)
        out[row] = static_cast<R>(entry);
    };
    (parts.collect(collected, put), ...);
  }
}

/// An input of a Jacobian that is passed by value.
template <class T> struct JacobianNumber {
  T direction = 0;

  CLAD_HOST_DEVICE size_t inputs() const { return 1; }
  CLAD_HOST_DEVICE void start(size_t) {}
  CLAD_HOST_DEVICE void aim(size_t column, size_t &input) {
    direction = input++ == column;
  }
  CLAD_HOST_DEVICE T tangent() const { return direction; }
  CLAD_HOST_DEVICE void collect(size_t) {}
};

/// An array, whose Output is a matrix, or a reference, whose Output is an
/// array.
template <class T, class Output> class JacobianMemory {
  static constexpr bool IsArray = std::is_same_v<Output, matrix<T>>;

public:
  /// If the function \p updates it, each column must start from its old values.
  CLAD_HOST_DEVICE JacobianMemory(const T *argument, Output *output,
                                  bool isInput, bool updates)
      : argument(const_cast<T *>(argument)), output(*output), isInput(isInput),
        direction(rowsOf(*output)),
        before(argument, updates ? direction.size() : 0) {}

  CLAD_HOST_DEVICE size_t inputs() const {
    return isInput ? direction.size() : 0;
  }

  CLAD_HOST_DEVICE void start(size_t width) {
    if constexpr (IsArray)
      output = Output(direction.size(), width);
    else
      output = Output(width);
  }

  CLAD_HOST_DEVICE void aim(size_t column, size_t &input) {
    for (T &entry : direction)
      entry = isInput && input++ == column;
    for (size_t i = 0; i < before.size(); ++i)
      argument[i] = before.ptr()[i];
  }

  CLAD_HOST_DEVICE decltype(auto) tangent() {
    if constexpr (IsArray)
      return direction.ptr();
    else
      return *direction;
  }

  CLAD_HOST_DEVICE void collect(size_t column) {
    if constexpr (IsArray)
      for (size_t row = 0; row < direction.size(); ++row)
        output(row, column) = direction.ptr()[row];
    else
      output.ptr()[column] = *direction;
  }

private:
  CLAD_HOST_DEVICE static size_t rowsOf([[maybe_unused]] const Output &given) {
    if constexpr (IsArray)
      return given.rows();
    else
      return 1;
  }

  T *argument;
  Output &output;
  bool isInput;
  array<T> direction, before;
};

/// The outputs get \p spare more columns, of zeros.
CLAD_EITHER_SIDE
template <class Jvp, class... Part>
CLAD_HOST_DEVICE void fillJacobian(size_t spare, Jvp jvp, Part... parts) {
  const size_t n = (parts.inputs() + ... + 0);
  (parts.start(n + spare), ...);
  // Without inputs, the function still has its results to write.
  for (size_t column = 0; column < greater(n, 1); ++column) {
    size_t input = 0;
    (parts.aim(column, input), ...);
    jvp(parts.tangent()...);
    if (column < n)
      (parts.collect(column), ...);
  }
}

} // namespace clad::detail
