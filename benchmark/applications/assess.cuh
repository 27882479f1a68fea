// Measures a program that has no reference adjoint.
#pragma once

#include "../harness.cuh"

namespace bench {

/// Times the gradient against the original. Checks its value, and its slope
/// along one random direction against a central difference.
template <class V, class Original, class Gradient>
void assess(const char *name, const Arrays<V> &arrays, Original original,
            Gradient gradient) {
  constexpr bool isDouble = sizeof(V) == 8;
  constexpr double step = isDouble ? 1e-5 : 1e-2;
  using Values = std::vector<V>;

  arrays.reset();
  const Values seed = arrays.dOut.read(),
               inputs[] = {arrays.in.read(), arrays.par.read()},
               before[] = {arrays.dIn.read(), arrays.dPar.read()};
  const double originalMs = arrays.time(original);
  const Values value = arrays.out.read();
  const double gradientMs = arrays.time(gradient);
  const double valueError = relativeError(arrays.out.read(), value);
  const Values after[] = {arrays.dIn.read(), arrays.dPar.read()};

  // How much seed . out changes between the two points, found both ways.
  double predicted = 0, observed = 0, squares = 0;
  for (int side : {1, -1}) {
    for (int k = 0; k < 2; ++k) {
      Values moved = inputs[k];
      for (size_t i = 0; i < moved.size(); ++i) {
        moved[i] =
            V(moved[i] * (1 + side * step * (2 * uniform(i, 7 + k) - 1)));
        const double term = (double(after[k][i]) - before[k][i]) *
                            (double(moved[i]) - inputs[k][i]);
        predicted += side * term;
        squares += term * term;
      }
      (k == 0 ? arrays.in : arrays.par).write(moved);
    }
    arrays.reset();
    original();
    const Values out = arrays.out.read();
    for (size_t i = 0; i < out.size(); ++i)
      observed += side * (double(out[i]) - value[i]) * seed[i];
  }
  // The terms may cancel by chance, so the scale is at least their sum's
  // typical size.
  const double slopeError = std::fabs(predicted - observed) /
                            std::max(std::fabs(observed), std::sqrt(squares));
  report(name, originalMs, gradientMs, "original",
         verdict(valueError + slopeError, isDouble ? 1e-6 : 2e-3));
}

} // namespace bench
