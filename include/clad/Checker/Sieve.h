// Finds the reals of a long parameter that deserve a check of their own.
//
// A group is moved in a random direction, in which the function must change as
// the gradient says, to within a fraction of what one real adds. One wrong
// slope spoils that, but so do rounding and kinks, which grow with the group.
// So groups shrink until they pass, and a real that fails alone is a suspect.
#pragma once

#include "Experiment.h"

namespace clad::detail::checker {
inline namespace CLAD_CHECKER {

/// The mean of |slope * input| over the reals where that is not zero.
inline double meanEffect(const Experiment &experiment, const Input &input) {
  double mean = 0, count = 0;
  for (size_t i = 0; i < input.operand->countReals(); ++i) {
    const RealAt at = input.operand->real(i);
    const double effect =
        std::fabs(experiment.slopeAt(at)) * experiment.scaleOf(input, at);
    if (std::isnormal(effect) && std::isfinite(experiment.valueAt(at)))
      mean += (effect - mean) / ++count;
  }
  return mean;
}

class Sieve {
public:
  /// Checks one real, and returns whether the search should go on.
  using Examine = std::function<bool(size_t index)>;

  /// The most that a group may be off by, as a share of the mean effect.
  static constexpr double Resolution = 0.2;

  /// It may call the function \p budget times, and a few more.
  Sieve(Experiment &experiment, const Input &input, size_t budget,
        Examine examine)
      : experiment(experiment), input(input), budget(budget),
        examine(std::move(examine)), effect(meanEffect(experiment, input)) {
    for (size_t i = 0; i < input.operand->countReals(); ++i)
      if (const RealAt at = input.operand->real(i);
          std::isfinite(experiment.valueAt(at))) {
        all.push_back(i);
        if (experiment.slopeAt(at) == 0)
          zeros.push_back(i);
      }
  }

  /// Returns whether it has dealt with every real.
  bool run(double tolerance) {
    // Reals with no slope must change nothing, which shows the faintest term.
    auto areIdle = [&](const size_t *first, size_t count) {
      Terms terms;
      for (size_t i = 0; i < count; ++i)
        terms.push_back(towardsZero(experiment, input, first[i]));
      return experiment.move(terms, Experiment::Longest, true).isNil;
    };
    size_t done = 0;
    const bool zerosAreIdle =
        sweep(zeros, done, effect == 0 ? budget : budget / 16, areIdle);
    if (isStopped || effect == 0)
      return zerosAreIdle;

    // As strict as the noise of one group of all allows, if that goes well.
    const double loose = Resolution * effect;
    double limit = std::min(
        std::max(4 * chooseStep(loose), 4 * tolerance * effect), loose);
    auto agree = [&](const size_t *first, size_t count) {
      // Noise may hide a fault once, but hardly three times.
      for (int tries = 0; tries < 3; ++tries)
        if (!(std::fabs(excessOf(first, count, step, experiment)) < limit))
          return false;
      return true;
    };
    done = 0;
    if (limit < loose && sweep(all, done, budget / 4, agree))
      return true;
    limit = loose;
    // A trial shows whether the rest can be afforded.
    const size_t before = done;
    return sweep(all, done, budget / 8, agree) ||
           ((done - before) * 16 >= all.size() - done &&
            sweep(all, done, budget, agree));
  }

  /// Towards zero, an input is least likely to leave the function's domain.
  static Term towardsZero(Experiment &experiment, const Input &input,
                          size_t index) {
    const RealAt at = input.operand->real(index);
    const double length =
        experiment.scaleOf(input, at) * (1 + std::fabs(experiment.draw()) / 2);
    return {at, experiment.valueAt(at) > 0 ? -length : length};
  }

private:
  /// Goes on from \p done, in groups as large as will pass.
  template <class Test>
  bool sweep(const std::vector<size_t> &indices, size_t &done, size_t calls,
             Test passes) {
    const size_t end = experiment.calls + calls;
    size_t size = indices.size(), streak = 0;
    while (done < indices.size() && !isStopped && experiment.calls < end) {
      size = std::min(size, indices.size() - done);
      if (passes(&indices[done], size)) {
        done += size;
        size *= ++streak % 2 ? 1 : 2;
      } else if (size > 1) {
        size = (size + 1) / 2;
        streak = 0;
      } else {
        isStopped = !examine(indices[done++]);
      }
    }
    return done == indices.size() && !isStopped;
  }

  /// A difference of fourth order, less the gradient's slope. \p source draws
  /// the direction.
  template <class Source>
  double excessOf(const size_t *first, size_t count, double length,
                  Source &source) {
    Terms terms;
    for (size_t i = 0; i < count; ++i) {
      const RealAt at = input.operand->real(first[i]);
      // An input near zero would add too little, so it moves further if its
      // slope is not steep, and it can keep its sign.
      const double own = experiment.scaleOf(input, at);
      const double most =
          std::min({input.typical, effect / std::fabs(experiment.slopeAt(at)),
                    own * Experiment::Longest / length});
      terms.push_back({at, std::max(own, most) * source.draw()});
    }
    auto across = [&](double part) {
      const Change up = experiment.move(terms, part * length),
                   down = experiment.move(terms, -part * length);
      rounding = up.rounding;
      return up.excess - down.excess;
    };
    const double near = across(0.5);
    return (8 * near - across(1)) / (6 * length);
  }

  /// The noise at \p length: how far two steps disagree in the same direction,
  /// which a wrong slope does not affect.
  double noiseAt(double length) {
    struct Replay {
      const std::vector<double> &drawn;
      size_t next = 0;
      double draw() { return drawn[next++]; }
    };
    double noise = 0;
    for (int tries = 0; tries < 2; ++tries) {
      std::vector<double> drawn(all.size());
      for (double &each : drawn)
        each = experiment.draw();
      Replay once{drawn}, again{drawn};
      const double one = excessOf(all.data(), all.size(), length, once),
                   other =
                       excessOf(all.data(), all.size(), 0.7 * length, again);
      if (!std::isfinite(one - other))
        return std::numeric_limits<double>::infinity();
      noise = std::max({noise, std::fabs(one - other), 2 * rounding / length});
    }
    return noise;
  }

  /// Sets the step with the least noise, and returns that.
  double chooseStep(double enough) {
    double least = noiseAt(step = experiment.usual);
    auto tryOut = [&](double other) {
      const double noise = noiseAt(other);
      if (noise < least) {
        least = noise;
        step = other;
      }
    };
    const double ratio = experiment.hasFloat ? 4 : 10;
    double length = experiment.usual / ratio;
    while (length > experiment.shortest && 2 * rounding / length < least) {
      tryOut(length);
      length /= ratio;
    }
    while (4 * least > enough && step >= experiment.usual &&
           step < Experiment::Longest) {
      const double before = step;
      tryOut(std::min(step * ratio, Experiment::Longest));
      if (step == before)
        break;
    }
    return least;
  }

  Experiment &experiment;
  const Input &input;
  size_t budget;
  Examine examine;
  double effect, step = 0, rounding = 0;
  bool isStopped = false;
  /// The indices of the finite reals, and of those with no slope.
  std::vector<size_t> all, zeros;
};

} // namespace CLAD_CHECKER
} // namespace clad::detail::checker
