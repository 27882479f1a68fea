// Runs the function near the given inputs, and compares with its gradient.
//
// All results are summed into one number, each with a random seed as its
// weight. One call of the gradient gives the slope of that in every input.
#pragma once

#include "Copies.h"
#include "Slopes.h"

#include <random>

namespace clad::detail::checker {
inline namespace CLAD_CHECKER {

/// A requested parameter.
struct Input {
  const Operand *operand;
  /// The size of a step from zero.
  double typical = 1;
};

/// A real that is moved, and by how much for a step of one.
struct Term {
  RealAt at;
  double direction;
};
using Terms = std::vector<Term>;

class Experiment {
public:
  /// Calls the function or its gradient on the copies, and returns the result.
  using Call = std::function<double(bool gradient)>;

  /// \p resultSize is that of the returned real, if there is one.
  Experiment(Copies &copies, Call call, size_t resultSize, unsigned seed)
      : hasFloat(resultSize == sizeof(float)), copies(copies),
        call(std::move(call)), random(seed), resultSize(resultSize) {
    for (const Operand &each : copies.operands) {
      for (RealAt real : each.element.reals)
        hasFloat |=
            real.size == sizeof(float) && (each.isRequested || each.isWritable);
      if (each.isRequested && each.countReals())
        inputs.push_back({&each});
    }
    usual = hasFloat ? 1.0 / 32 : 1e-3;
    shortest = hasFloat ? 1e-6 : 1e-10;
  }

  std::vector<Input> inputs;
  bool hasFloat;
  /// Steps, relative to an input. One beyond the usual might leave the
  /// function's domain, so it is taken only for a slope that needs it.
  static constexpr double Longest = 0.5;
  double usual, shortest;
  /// How often the function has run.
  size_t calls = 0;

  /// The first call. Returns the function's value.
  double start() {
    base = evaluate(copies.initial);
    return base.value;
  }

  /// The second. Returns whether the gradient's results are the function's.
  bool matchesResults() {
    elsewhere = moveAll();
    nearby = evaluate(elsewhere);
    const Outcome alongside = runGradient();
    // Atomic sums round differently each time.
    jitter = std::fabs(changeTo(evaluate(copies.initial)).excess);
    const Change drift = changeTo(alongside);
    const double moved = std::fabs(changeTo(nearby).excess);
    return !std::isfinite(moved) ||
           std::fabs(drift.excess) <= 100 * (drift.rounding + jitter) + moved;
  }

  /// Takes the gradient again, with other seeds.
  void reseed() { runGradient(); }
  bool hasManyResults() const { return seeds.size() > 1; }

  double valueAt(RealAt at) const { return copies.initial.get(at); }
  double slopeAt(RealAt at) const { return gradient.get(at); }

  /// Steps are relative, so that no input changes its sign.
  double scaleOf(const Input &input, RealAt at) const {
    return std::isnormal(valueAt(at)) ? std::fabs(valueAt(at)) : input.typical;
  }

  /// Between a half and one, with either sign.
  double draw() {
    const double unit = double(random() >> 8) / (1 << 23) - 1;
    return (unit + std::copysign(1.0, unit)) / 2;
  }

  /// With \p ignoresNoise, a change counts as none if equal calls differ as
  /// much.
  Change move(const Terms &terms, double step, bool ignoresNoise = false) {
    Image moved = copies.initial;
    double predicted = 0;
    for (const Term &term : terms) {
      moved.set(term.at, valueAt(term.at) + step * term.direction);
      predicted += slopeAt(term.at) * (moved.get(term.at) - valueAt(term.at));
    }
    Change found = changeTo(evaluate(moved));
    if (ignoresNoise && !found.isNil && isNoise(found, moved))
      found = {0, found.rounding, true};
    found.excess -= predicted;
    return found;
  }

private:
  struct Outcome {
    double value;
    Image memory;
  };
  struct Seed {
    RealAt at;
    double weight;
  };

  static double epsilon(size_t size) {
    return size == sizeof(float) ? std::numeric_limits<float>::epsilon()
                                 : std::numeric_limits<double>::epsilon();
  }

  /// The mean magnitude of the finite reals that are not zero, if there are
  /// any.
  static double typicalOf(const Operand &operand, const Image &image) {
    double mean = 0, count = 0;
    for (size_t i = 0; i < operand.countReals(); ++i)
      if (const double x = image.get(operand.real(i)); std::isnormal(x))
        mean += (std::fabs(x) - mean) / ++count;
    return mean;
  }

  Outcome evaluate(const Image &at, bool withGradient = false) {
    ++calls;
    copies.write(at, Values);
    const double value = call(withGradient);
    finishWork(withGradient ? "running the gradient" : "running the function");
    return {value, copies.read(Values)};
  }

  Image moveAll() {
    Image moved = copies.initial;
    for (Input &input : inputs) {
      for (const Image *image : {&base.memory, &copies.initial})
        if (const double typical = typicalOf(*input.operand, *image))
          input.typical = typical;
      for (size_t i = 0; i < input.operand->countReals(); ++i) {
        const RealAt at = input.operand->real(i);
        const double x = copies.initial.get(at);
        moved.set(at, x + usual * draw() * scaleOf(input, at));
      }
    }
    return moved;
  }

  /// Seeds what the function writes. It may write what is there already, which
  /// only a call with other inputs shows.
  Image chooseSeeds() {
    Image image(copies.initial.bytes.size());
    seeds.clear();
    for (const Input &input : inputs) {
      const Operand &operand = *input.operand;
      // No output is to drown another.
      const double typical = typicalOf(operand, base.memory);
      const double weight = std::clamp(
          (base.value ? std::fabs(base.value) : 1) / (typical ? typical : 1),
          1e-12, 1e12);
      for (size_t i = 0; operand.isWritable && i < operand.countReals(); ++i) {
        const RealAt at = operand.real(i);
        const double result = base.memory.get(at);
        if (!std::isfinite(result) || image.get(at) != 0 ||
            (result == copies.initial.get(at) &&
             nearby.memory.get(at) == elsewhere.get(at)))
          continue;
        image.set(at, weight * draw());
        seeds.push_back({at, image.get(at)});
      }
    }
    return image;
  }

  /// With new seeds each time.
  Outcome runGradient() {
    copies.write(chooseSeeds(), Adjoints);
    Outcome outcome = evaluate(copies.initial, true);
    gradient = copies.read(Adjoints);
    return outcome;
  }

  /// Result by result, so that those that did not change add no rounding.
  Change changeTo(const Outcome &other) const {
    Change change{other.value - base.value, 0, other.value == base.value};
    double largest = 0, squares = 0;
    for (const Seed &seed : seeds) {
      const double before = base.memory.get(seed.at),
                   after = other.memory.get(seed.at),
                   rounding =
                       epsilon(seed.at.size) * std::fabs(seed.weight * before);
      largest = std::max(largest, rounding);
      if (after == before)
        continue;
      change.excess += seed.weight * (after - before);
      change.isNil = false;
      squares += rounding * rounding;
    }
    change.rounding = std::max(largest, std::sqrt(squares)) + jitter +
                      epsilon(resultSize) * std::fabs(base.value);
    return change;
  }

  /// Whether \p seen may come from the order of atomic sums alone. That order
  /// often repeats, so one more call would not tell.
  bool isNoise(const Change &seen, const Image &moved) {
    if (!(std::fabs(seen.excess) <= 4 * seen.rounding))
      return false;
    for (int tries = 0; tries < 12 && jitter == 0; ++tries) {
      if (changeTo(evaluate(moved)).isNil)
        return true;
      jitter = std::fabs(changeTo(evaluate(copies.initial)).excess);
    }
    return jitter != 0;
  }

  Copies &copies;
  Call call;
  std::mt19937 random;
  size_t resultSize;

  std::vector<Seed> seeds;
  /// The outcomes at the given inputs, and at those in `elsewhere`.
  Outcome base{0, Image()}, nearby{0, Image()};
  Image elsewhere, gradient;
  /// By how much two equal calls differ.
  double jitter = 0;
};

} // namespace CLAD_CHECKER
} // namespace clad::detail::checker
