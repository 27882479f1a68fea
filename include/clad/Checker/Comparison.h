// Chooses where to compare a gradient with finite differences, and judges it.
#pragma once

#include "Arguments.h"
#include "Probe.h"
#include "Sieve.h"

#include <optional>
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
  /// About how often the search of a long parameter may call the function. Zero
  /// means 20,000, or 5,000 beyond 25,000 reals.
  size_t calls = 0;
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
  Comparison(Copies &copies, const Derivative &derivative,
             Experiment::Call call, size_t resultSize,
             const CheckOptions &options)
      : experiment(copies, std::move(call), resultSize, options.seed),
        derivative(derivative), options(options) {
    if (experiment.inputs.empty())
      fail(ErrorId::CheckArguments, {},
           "check_gradient: no requested parameter of '%s' holds a "
           "floating-point number",
           derivative.name);
    if (!(options.tolerance > 0))
      this->options.tolerance = experiment.hasFloat ? 2e-3 : 1e-6;
  }

  CheckReport run() {
    if (const double value = experiment.start(); !std::isfinite(value))
      return without(CheckReport::Inconclusive,
                     format("the function returns %g", value));
    if (!experiment.matchesResults())
      return without(CheckReport::Differs,
                     "its results are not those of the function");
    std::optional<CheckReport> worst;
    for (const Input &input : experiment.inputs)
      keepWorse(worst, check(input));
    return *worst;
  }

private:
  /// The most that may be uncertain of a slope that counts as confirmed, and
  /// the least by which a group must differ.
  static constexpr double Coarse = 0.05;

  template <class... A> static std::string format(const char *pattern, A... a) {
    char text[160];
    std::snprintf(text, sizeof(text), pattern, a...);
    return text;
  }

  static void keepWorse(std::optional<CheckReport> &worst, CheckReport next) {
    if (!worst || std::tie(next.verdict, next.error) >
                      std::tie(worst->verdict, worst->error))
      worst = std::move(next);
  }

  Probe probeOne(const Input &input, size_t index, double longest) {
    return probe(experiment, input, index, index + 1, longest,
                 options.tolerance);
  }

  /// Under some seeds two kinks cancel, and leave a tie looking like a fault.
  bool isAtKink(const Input &input, size_t index) {
    for (int more = 0; more < 4 && experiment.hasManyResults(); ++more) {
      experiment.reseed();
      const Probe again = probeOne(input, index, experiment.usual);
      if (!again.differs(options.tolerance) &&
          Safety * again.excess.kink > again.size() &&
          again.excess.kink > again.excess.uncertainty)
        return true;
    }
    return false;
  }

  /// An effect of \p negligible, which is slope times input, may stay in doubt.
  CheckReport judge(const Input &input, const Probe &found, double negligible) {
    const CheckReport unmeasured =
        report(CheckReport::Agrees, input,
               {found.first, found.last, found.slope, {0, 0}});
    if (found.differs(options.tolerance))
      return isAtKink(input, found.first)
                 ? unmeasured
                 : report(CheckReport::Differs, input, found);
    const double doubt = found.doubt(experiment.hasManyResults());
    const double scale =
        experiment.scaleOf(input, input.operand->real(found.first));
    if (doubt <= std::max(options.tolerance, Coarse) *
                     std::max(found.size(), found.excess.kink))
      return report(CheckReport::Agrees, input, found);
    // Not even a faint slope is excused if the differences speak against it.
    const bool isSuspect =
        std::fabs(found.excess.value) > Coarse * found.size() +
                                            found.excess.uncertainty / 3 +
                                            Safety * found.excess.kink;
    return doubt * scale <= negligible && !isSuspect
               ? unmeasured
               : report(CheckReport::Inconclusive, input, found);
  }

  /// Takes longer steps if the usual ones do not resolve the slope.
  CheckReport examine(const Input &input, size_t index, double negligible) {
    const Probe near = probeOne(input, index, experiment.usual);
    const bool seemsIdle = near.slope == 0 && near.excess.isFlat;
    if (!std::isfinite(experiment.valueAt(input.operand->real(index))) ||
        (seemsIdle && experiment
                          .move({Sieve::towardsZero(experiment, input, index)},
                                Experiment::Longest, true)
                          .isNil))
      return judge(input, near, 0);
    if (CheckReport first = judge(input, near, 0);
        !seemsIdle && first.verdict != CheckReport::Inconclusive)
      return first;
    const Probe far = probeOne(input, index, Experiment::Longest);
    const bool isBetter =
        seemsIdle ? !far.excess.isFlat
                  : far.excess.uncertainty < near.excess.uncertainty;
    return judge(input, isBetter ? far : near, negligible);
  }

  CheckReport check(const Input &input) {
    const size_t count = input.operand->countReals();
    for (size_t i = 0; i < count; ++i)
      if (const RealAt at = input.operand->real(i);
          std::isfinite(experiment.valueAt(at)) &&
          !std::isfinite(experiment.slopeAt(at)))
        return report(CheckReport::Differs, input,
                      {i, i + 1, experiment.slopeAt(at), {}});
    if (count > std::max<size_t>(options.samples, 2))
      return checkLong(input);
    std::optional<CheckReport> worst;
    for (size_t i = 0; i < count; ++i)
      keepWorse(
          worst,
          examine(input, i, options.tolerance * meanEffect(experiment, input)));
    return *worst;
  }

  /// Finds slopes that are all a little off, though no one of them shows it.
  std::optional<Probe> findBias(const Input &input, size_t first, size_t last) {
    // The kinks in a group can hide each other, but hardly under six sets of
    // seeds and directions.
    for (int tries = 1;; ++tries) {
      const Probe all = probe(experiment, input, first, last, experiment.usual,
                              options.tolerance);
      if (!all.differs(std::max(options.tolerance, Coarse)))
        return {};
      if (tries == 6)
        return all;
      experiment.reseed();
    }
  }

  /// The reals with the least effects, which a group would drown.
  std::vector<size_t> faintest(const Input &input, size_t most) const {
    std::vector<std::pair<double, size_t>> effects;
    for (size_t i = 0; i < input.operand->countReals(); ++i) {
      const RealAt at = input.operand->real(i);
      const double effect =
          experiment.slopeAt(at) * experiment.scaleOf(input, at);
      if (std::isnormal(effect))
        effects.emplace_back(std::fabs(effect), i);
    }
    std::sort(effects.begin(), effects.end());
    std::vector<size_t> indices;
    for (size_t i = 0; i < std::min(most, effects.size()); ++i)
      indices.push_back(effects[i].second);
    return indices;
  }

  CheckReport checkLong(const Input &input) {
    const size_t count = input.operand->countReals();
    const size_t samples = std::max<size_t>(options.samples, 2);
    std::optional<CheckReport> worst =
        report(CheckReport::Agrees, input, {0, count, 0, {0, 0}});
    auto differs = [&] { return worst->verdict == CheckReport::Differs; };
    // Evenly spaced, with both ends: that is where stencils go wrong. The sieve
    // will answer for those that are not resolved.
    for (size_t i = 0; i < samples; ++i) {
      const size_t index = i * (count - 1) / (samples - 1);
      if (CheckReport found =
              judge(input, probeOne(input, index, experiment.usual), 0);
          found.verdict != CheckReport::Inconclusive)
        keepWorse(worst, std::move(found));
    }
    if (differs())
      return *worst;
    const std::optional<Probe> bias = findBias(input, 0, count);
    if (bias && findBias(input, 0, count / 2) &&
        findBias(input, count / 2, count))
      return report(CheckReport::Differs, input, *bias);
    for (const size_t index : faintest(input, samples / 4))
      keepWorse(worst,
                examine(input, index, std::numeric_limits<double>::infinity()));

    size_t unresolved = 0;
    const double negligible = Sieve::Resolution * meanEffect(experiment, input);
    auto onSuspect = [&](size_t index) {
      CheckReport found = examine(input, index, negligible);
      unresolved += found.verdict == CheckReport::Inconclusive;
      keepWorse(worst, std::move(found));
      return !differs() && unresolved < 8;
    };
    const size_t budget = options.calls   ? options.calls
                          : count > 25000 ? 5000
                                          : 20000;
    if (!differs() &&
        !Sieve(experiment, input, budget, onSuspect).run(options.tolerance))
      keepWorse(worst, report(CheckReport::Inconclusive, input,
                              {0, count, 0, {0, 0}}));
    return bias && !differs() ? report(CheckReport::Differs, input, *bias)
                              : *worst;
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
    if (verdict == CheckReport::Agrees && worst.last - worst.first > 1)
      why = "no slope in " + place + " stands out";
    else if (verdict == CheckReport::Agrees)
      why = format("the largest relative error is %.1e, at ", worst.error()) +
            place;
    else if (verdict == CheckReport::Inconclusive)
      why = "the slopes in " + place +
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

  Experiment experiment;
  const Derivative &derivative;
  CheckOptions options;
};

} // namespace CLAD_CHECKER
} // namespace detail::checker
} // namespace clad
