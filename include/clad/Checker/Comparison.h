// Chooses where to compare a gradient with finite differences, and judges it.
//
// All results are summed into one number, each with a random seed as its
// weight. One call of the gradient gives the slope of that in every input.
#pragma once

#include "Arguments.h"
#include "Slopes.h"

#include <random>
#include <tuple>

namespace clad {

struct CheckOptions {
  /// The relative error to accept. Zero means 1e-6, or 2e-3 if the call has a
  /// float in it.
  double tolerance = 0;
  /// A parameter of at most this many reals has each one checked. Of a longer
  /// one this many are, and the rest are searched in groups.
  size_t samples = 32;
  /// Of the random seeds and directions.
  unsigned seed = 0;
};

struct CheckReport {
  enum Verdict {
    Agrees,
    /// Finite differences are too inexact here to tell.
    Inconclusive,
    Differs
  };

  Verdict verdict = Agrees;
  /// The worst place: a parameter, and a position among its reals. If only a
  /// group of reals shows the fault, `count` is its length.
  std::string parameter;
  size_t index = 0, count = 1;
  /// The two slopes there, and their relative difference.
  double gradient = 0, differences = 0, error = 0;
  /// All of that in a sentence.
  std::string text;

  explicit operator bool() const { return verdict == Agrees; }
};

namespace detail::checker {
inline namespace CLAD_CHECKER {

class Comparison {
public:
  /// Calls the function or its gradient on the copies, and returns the result.
  using Call = std::function<double(bool gradient)>;

  /// \p resultSize is that of the returned real, if there is one.
  Comparison(Copies &copies, const Derivative &derivative, Call call,
             size_t resultSize, const CheckOptions &options)
      : copies(copies), derivative(derivative), call(std::move(call)),
        options(options), random(options.seed), resultSize(resultSize) {
    bool hasFloat = resultSize == sizeof(float);
    for (const Operand &each : copies.operands) {
      for (RealAt real : each.element.reals)
        hasFloat |=
            real.size == sizeof(float) && (each.isRequested || each.isWritable);
      if (each.isRequested && each.countReals())
        inputs.push_back({&each});
    }
    if (inputs.empty())
      fail({}, "check_gradient: no requested parameter of '%s' holds a real",
           derivative.name);
    longest = hasFloat ? 1.0 / 32 : 1e-3;
    shortest = hasFloat ? 1e-6 : 1e-10;
    if (!(options.tolerance > 0))
      this->options.tolerance = hasFloat ? 2e-3 : 1e-6;
  }

  CheckReport run() {
    base = evaluate(copies.initial);
    if (!std::isfinite(base.value))
      return without(CheckReport::Inconclusive,
                     format("the function returns %g", base.value));
    elsewhere = moveAll();
    nearby = evaluate(elsewhere);
    const Outcome alongside = runGradient();
    // Atomic sums round differently each time.
    jitter = std::fabs(changeTo(evaluate(copies.initial)).excess);

    const Change drift = changeTo(alongside);
    if (!(std::fabs(drift.excess) <= 100 * (drift.rounding + jitter) +
                                         std::fabs(changeTo(nearby).excess)) &&
        std::isfinite(changeTo(nearby).excess))
      return without(CheckReport::Differs,
                     "its results are not those of the function");

    CheckReport worst;
    for (const Input &input : inputs) {
      CheckReport next = check(input);
      if (&input == &inputs[0] || std::tie(next.verdict, next.error) >
                                      std::tie(worst.verdict, worst.error))
        worst = std::move(next);
    }
    return worst;
  }

private:
  struct Input {
    const Operand *operand;
    /// The size of a step from zero.
    double typical = 1;
  };
  struct Outcome {
    double value;
    Image memory;
  };
  struct Seed {
    RealAt at;
    double weight;
  };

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
      return std::fabs(excess.value) > tolerance * size() + excess.uncertainty;
    }
  };

  /// The most that may be uncertain of a slope that counts as confirmed, and
  /// the least by which a group must differ.
  static constexpr double Coarse = 0.05;

  template <class... A> static std::string format(const char *pattern, A... a) {
    char text[160];
    std::snprintf(text, sizeof(text), pattern, a...);
    return text;
  }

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

  /// Between a half and one, with either sign.
  double draw() {
    const double unit = double(random() >> 8) / (1 << 23) - 1;
    return (unit + std::copysign(1.0, unit)) / 2;
  }

  /// Steps are relative, so that no input changes its sign.
  double scaleOf(const Input &input, double x) const {
    return std::isnormal(x) ? std::fabs(x) : input.typical;
  }

  Outcome evaluate(const Image &at, bool withGradient = false) {
    copies.write(at, false);
    const double value = call(withGradient);
    finishWork(withGradient ? "running the gradient" : "running the function");
    return {value, copies.read(false)};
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
        moved.set(at, x + longest * draw() * scaleOf(input, x));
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
    copies.write(chooseSeeds(), true);
    Outcome outcome = evaluate(copies.initial, true);
    gradient = copies.read(true);
    return outcome;
  }

  /// Under some seeds two kinks cancel, and leave a tie looking like a fault.
  bool isAtKink(const Input &input, size_t index) {
    for (int more = 0; more < 4 && seeds.size() > 1; ++more) {
      runGradient();
      const Probe again = probe(input, index, index + 1);
      if (!again.differs(options.tolerance) &&
          again.excess.uncertainty > again.size())
        return true;
    }
    return false;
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

  Probe probe(const Input &input, size_t first, size_t last) {
    struct Term {
      RealAt at;
      double start, direction, slope;
    };
    std::vector<Term> terms;
    double slope = 0, norm = 0;
    for (size_t i = first; i < last; ++i) {
      const RealAt at = input.operand->real(i);
      const double x = copies.initial.get(at), own = gradient.get(at);
      // An output may start as anything.
      if (!std::isfinite(x))
        continue;
      // Along the gradient, a group's slopes add up and outgrow the noise.
      double direction = scaleOf(input, x) * draw();
      if (own != 0)
        direction = std::copysign(direction, own);
      terms.push_back({at, x, direction, own});
      slope += own * direction;
      norm = std::hypot(norm, own * direction);
    }
    if (terms.empty())
      return {first, last, 0, {0, 0}};

    auto change = [&](double step) {
      Image moved = copies.initial;
      double predicted = 0;
      for (const Term &term : terms) {
        moved.set(term.at, term.start + step * term.direction);
        predicted += term.slope * (moved.get(term.at) - term.start);
      }
      Change found = changeTo(evaluate(moved));
      // Any slope sinks into the noise once the step is short enough.
      if (norm == 0 && std::fabs(step) == longest && !found.isNil &&
          isNoise(found, moved))
        found = {0, found.rounding, true};
      found.excess -= predicted;
      return found;
    };
    const Excess excess =
        measureExcess(change, longest, shortest, options.tolerance * norm);
    const double unit = last - first == 1 ? terms[0].direction : 1;
    return {first,
            last,
            slope / unit,
            {excess.value / unit, excess.uncertainty / std::fabs(unit)}};
  }

  /// Halves the whole of a parameter, towards where it differs most.
  void search(const Input &input, std::vector<Probe> &probes) {
    Probe group = probe(input, 0, input.operand->countReals());
    probes.push_back(group);
    auto weigh = [&](const Probe &half) {
      const double x = copies.initial.get(input.operand->real(half.first));
      return std::fabs(half.excess.value) *
             (half.last - half.first == 1 ? scaleOf(input, x) : 1);
    };
    while (group.last - group.first > 1) {
      const size_t middle = group.first + (group.last - group.first) / 2;
      const Probe low = probe(input, group.first, middle),
                  high = probe(input, middle, group.last);
      probes.insert(probes.end(), {low, high});
      group = weigh(low) >= weigh(high) ? low : high;
    }
  }

  CheckReport check(const Input &input) {
    const size_t count = input.operand->countReals();
    for (size_t i = 0; i < count; ++i)
      if (const RealAt at = input.operand->real(i);
          std::isfinite(copies.initial.get(at)) &&
          !std::isfinite(gradient.get(at)))
        return report(CheckReport::Differs, input,
                      {i, i + 1, gradient.get(at), {}});

    // Evenly spaced, with both ends: that is where stencils go wrong.
    std::vector<Probe> probes;
    const size_t samples =
        std::min(count, std::max<size_t>(options.samples, 2));
    for (size_t i = 0; i < samples; ++i) {
      const size_t index = i ? i * (count - 1) / (samples - 1) : 0;
      probes.push_back(probe(input, index, index + 1));
    }
    if (samples < count)
      search(input, probes);

    // The narrowest first, and of those the worst.
    std::sort(probes.begin(), probes.end(), [](Probe a, Probe b) {
      return std::pair(a.last - a.first, b.error()) <
             std::pair(b.last - b.first, a.error());
    });
    const double loose = std::max(options.tolerance, Coarse);
    // The kinks in a group can hide each other, but hardly under six sets of
    // seeds and directions.
    auto groupDiffers = [&](Probe group) {
      for (int more = 0; more < 5 && group.differs(loose); ++more) {
        runGradient();
        group = probe(input, group.first, group.last);
      }
      return group.differs(loose);
    };
    for (const Probe &each : probes)
      if (each.last - each.first == 1
              ? each.differs(options.tolerance) && !isAtKink(input, each.first)
              : groupDiffers(each))
        return report(CheckReport::Differs, input, each);
    // Reals that have no effect say nothing about those that have one.
    const bool isIdle =
        std::all_of(probes.begin(), probes.end(), [](const Probe &each) {
          return each.size() == 0 && each.excess.uncertainty == 0;
        });
    for (const Probe &each : probes)
      if (isIdle || (each.excess.uncertainty < Coarse * each.size() &&
                     !each.differs(loose)))
        return report(CheckReport::Agrees, input, each);
    return report(CheckReport::Inconclusive, input, probes.back());
  }

  CheckReport without(CheckReport::Verdict verdict,
                      const std::string &why) const {
    static constexpr const char *Verdicts[] = {
        "' agrees with finite differences: ", "' cannot be checked here: ",
        "' is wrong: "};
    CheckReport made;
    made.verdict = verdict;
    made.text =
        "the gradient of '" + (derivative.name + (Verdicts[verdict] + why));
    return made;
  }

  CheckReport report(CheckReport::Verdict verdict, const Input &input,
                     const Probe &worst) const {
    const std::string name =
        nameOfParameter(derivative, input.operand->parameter);
    std::string place = name;
    if (worst.last - worst.first > 1)
      place += format("[%zu..%zu]", worst.first, worst.last - 1);
    else if (input.operand->countReals() > 1)
      place += format("[%zu]", worst.first);

    const bool isFinite = std::isfinite(worst.slope);
    const double differences = worst.slope + worst.excess.value;
    std::string why;
    if (verdict == CheckReport::Agrees)
      why = format("the largest relative error is %.1e, at ", worst.error()) +
            place;
    else if (verdict == CheckReport::Inconclusive)
      why = "the slopes in " + name +
            " are lost in rounding or noise, or lie at kinks; try other "
            "inputs, a smaller problem, or double";
    else if (isFinite)
      why = "at " + place +
            format(" it is %.7g, but finite differences give %.7g", worst.slope,
                   differences);
    else
      why = "at " + place + format(" it is %g", worst.slope);

    CheckReport made = without(verdict, why);
    made.parameter = name;
    made.index = worst.first;
    made.count = worst.last - worst.first;
    made.gradient = worst.slope;
    made.differences = differences;
    made.error =
        isFinite ? worst.error() : std::numeric_limits<double>::infinity();
    return made;
  }

  Copies &copies;
  const Derivative &derivative;
  Call call;
  CheckOptions options;
  std::mt19937 random;
  size_t resultSize;
  /// Steps, relative to an input.
  double longest, shortest;

  std::vector<Input> inputs;
  std::vector<Seed> seeds;
  /// The outcomes at the given inputs, and at those in `elsewhere`.
  Outcome base{0, Image()}, nearby{0, Image()};
  Image elsewhere, gradient;
  /// By how much two equal calls differ.
  double jitter = 0;
};

} // namespace CLAD_CHECKER
} // namespace detail::checker
} // namespace clad
