// Presents a jvp or an hvp to the checker as a function and its gradient.
#pragma once

#include "Experiment.h"

#include <map>

namespace clad::detail::checker {
inline namespace CLAD_CHECKER {

class Directions {
public:
  /// What a call returns, and for a jvp the tangent of that.
  struct Result {
    double value = 0, tangent = 0;
  };

  /// \p call runs the derivative on what the copies hold.
  Directions(Copies &copies, std::function<Result()> call, unsigned seed)
      : copies(copies), call(std::move(call)), along(blank()), seeds(blank()) {
    std::mt19937 random(seed);
    auto draw = [&] { return 0.5 + double(random() >> 8) / (1 << 25); };
    for (const Operand &each : copies.operands)
      for (size_t i = 0; each.isRequested && i < each.countReals(); ++i) {
        const RealAt at = reals[each.real(i).offset] = each.real(i);
        along.set(at, draw());
        if (each.isWritable)
          seeds.set(at, draw());
        if (at.size == sizeof(float))
          leastSize = at.size;
      }
  }

  /// That of the least exact real.
  size_t leastSize = sizeof(double);

  /// Does what a gradient would, with a jvp for each input.
  double gradientByTangents() {
    const Image inputs = copies.read(Values), weights = copies.read(Adjoints);
    Image gradient = blank();
    Result result;
    for (const auto &[offset, at] : reals) {
      Image unit = blank();
      unit.set(at, 1);
      copies.write(inputs, Values);
      copies.write(unit, Tangents);
      result = run();
      gradient.set(at, result.tangent + dot(weights, copies.read(Tangents)));
    }
    copies.write(gradient, Adjoints);
    return result.value;
  }

  /// The slope along one fixed direction, by an hvp. That is a function which
  /// writes nothing, and whose gradient is the product.
  double slope(bool withGradient) {
    const Image inputs = copies.read(Values);
    copies.write(along, Tangents);
    copies.write(seeds, Adjoints);
    copies.write(blank(), Products);
    run();
    const double found = dot(along, copies.read(Adjoints));
    copies.write(inputs, Values);
    if (withGradient)
      copies.write(copies.read(Products), Adjoints);
    return found;
  }

private:
  Image blank() const { return Image(copies.initial.bytes.size()); }

  Result run() {
    const Result result = call();
    finishWork("running the derivative");
    return result;
  }

  /// What has no weight may hold anything.
  double dot(const Image &weights, const Image &terms) const {
    double sum = 0;
    for (const auto &[offset, at] : reals)
      if (weights.get(at) != 0)
        sum += weights.get(at) * terms.get(at);
    return sum;
  }

  Copies &copies;
  std::function<Result()> call;
  /// The requested ones, each once even if parameters overlap.
  std::map<size_t, RealAt> reals;
  Image along, seeds;
};

} // namespace CLAD_CHECKER
} // namespace clad::detail::checker
