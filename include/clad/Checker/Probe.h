// Measures the slope in one real, or along the gradient in many.
#pragma once

#include "Experiment.h"

namespace clad::detail::checker {
inline namespace CLAD_CHECKER {

/// What moving the reals in [first, last) together has shown.
struct Probe {
  size_t first, last;
  /// Per unit of an input if it is alone.
  double slope;
  Excess excess;

  double size() const {
    return std::max(std::fabs(slope), std::fabs(slope + excess.value));
  }
  double error() const {
    return excess.value == 0 ? 0 : std::fabs(excess.value) / size();
  }
  bool differs(double tolerance) const {
    return std::fabs(excess.value) >
           tolerance * size() + excess.uncertainty + Safety * excess.kink;
  }
  /// How wrong the gradient may yet be. At a kink, any slope between those of
  /// the two sides will do.
  double doubt(bool kinksMayCancel) const {
    const double allowed = (kinksMayCancel ? Safety : 1) * excess.kink;
    return excess.uncertainty +
           std::max(std::fabs(excess.value) - allowed, 0.0);
  }
};

inline Probe probe(Experiment &experiment, const Input &input, size_t first,
                   size_t last, double longest, double tolerance) {
  Terms terms;
  double slope = 0, norm = 0;
  for (size_t i = first; i < last; ++i) {
    const RealAt at = input.operand->real(i);
    const double own = experiment.slopeAt(at);
    // An output may start as anything.
    if (!std::isfinite(experiment.valueAt(at)))
      continue;
    // Along the gradient, a group's slopes add up and outgrow the noise.
    double direction = experiment.scaleOf(input, at) * experiment.draw();
    if (own != 0)
      direction = std::copysign(direction, own);
    if (longest == Experiment::Longest)
      direction = experiment.scaleOf(input, at);
    terms.push_back({at, direction});
    slope += own * direction;
    norm = std::hypot(norm, own * direction);
  }
  if (terms.empty())
    return {first, last, 0, {0, 0}};

  // Any slope sinks into the noise once the step is short enough.
  auto change = [&](double step) {
    return experiment.move(terms, step,
                           norm == 0 && std::fabs(step) == longest);
  };
  Excess excess =
      measureExcess(change, longest, experiment.shortest, tolerance * norm);
  const double unit = last - first == 1 ? terms[0].direction : 1;
  excess.value /= unit;
  excess.uncertainty /= std::fabs(unit);
  excess.kink /= std::fabs(unit);
  return {first, last, slope / unit, excess};
}

} // namespace CLAD_CHECKER
} // namespace clad::detail::checker
