// A finite difference that knows how far it can be trusted.
//
// No one step suits every function, least of all in float: a long one meets
// curvature and kinks, and a short one drowns in rounding. So steps get shorter
// until the difference agrees with the gradient. If none does, the steps are
// compared with each other to see whether the differences deserve belief.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

namespace clad::detail::checker {

/// How the function changed over one step, to one side.
struct Change {
  /// The change less what the gradient predicts.
  double excess;
  /// How much of that the rounding of the results may account for.
  double rounding;
  /// No result changed at all.
  bool isNil;
};

/// By how much the function's slope exceeds the gradient's.
struct Excess {
  double value = 0;
  double uncertainty = std::numeric_limits<double>::infinity();
  /// Half the difference between the slopes of the two sides.
  double kink = 0;
  /// Near the point no result changes, and not because a slope has faded into
  /// the rounding: if longer steps change one, that starts abruptly.
  bool isFlat = false;
};

/// An estimate of an error is multiplied by this.
inline constexpr double Safety = 5;

/// Measures the excess with `change(step)`, for steps from \p longest down to
/// \p shortest. One within \p negligible is taken at once.
template <class Function>
Excess measureExcess(Function change, double longest, double shortest,
                     double negligible) {
  constexpr double Ratio = 3;
  struct Level {
    double step, rounding;
    /// The mean of the two one-sided slopes, and half their difference.
    double mean, gap;
    /// The same without their leading error terms. The gap stays at a kink.
    double slope, kink;
  };

  std::vector<Level> levels;
  Excess flat;
  bool hasFaded = false, isAbrupt = true, isOneSided = false;
  for (double step = longest; step >= shortest;) {
    const Change up = change(step), down = change(-step);
    Level next{step,
               std::max(up.rounding, down.rounding),
               (up.excess - down.excess) / (2 * step),
               (up.excess + down.excess) / (2 * step),
               0,
               0};
    step /= Ratio;
    if (!std::isfinite(next.mean)) {
      levels.clear();
      continue;
    }
    // Either the function is flat here, or the step is too short to register.
    if (up.isNil && down.isNil) {
      flat.value = next.mean;
      flat.isFlat = next.mean == 0 && (isAbrupt || isOneSided);
      flat.uncertainty = flat.isFlat ? 0 : Safety * next.rounding / next.step;
      hasFaded = true;
      break;
    }
    isAbrupt = std::max(std::fabs(up.excess), std::fabs(down.excess)) >
               Safety * Ratio * next.rounding;
    isOneSided |= isAbrupt && (up.isNil || down.isNil);
    // Among many noisy steps, one would agree by chance.
    const double resolution = next.rounding / next.step;
    const double room =
        levels.size() < 2 || resolution < negligible ? negligible : 0;
    if (std::fabs(next.mean) < room)
      return {next.mean, resolution};
    next.slope = next.mean;
    next.kink = next.gap;
    if (!levels.empty()) {
      const Level &last = levels.back();
      next.slope += (next.mean - last.mean) / (Ratio * Ratio - 1);
      next.kink += (next.gap - last.gap) / (Ratio - 1);
      if (std::fabs(next.slope) < room)
        return {next.slope, resolution};
    }
    levels.push_back(next);
  }

  // Noise in the function is the same at every step, so each shorter step is a
  // sample of it. A function that stops changing has little but rounding.
  Excess best = levels.size() < 2 && !flat.isFlat ? flat : Excess();
  const size_t samples = hasFaded && !isAbrupt ? 0 : 3;
  for (size_t i = 1; i + samples < levels.size(); ++i) {
    const Level &own = levels[i];
    double noise = own.rounding;
    for (size_t j = i + 1; j < levels.size(); ++j)
      noise = std::max(
          {noise, std::fabs(levels[j].kink - own.kink) * levels[j].step,
           std::fabs(levels[j].slope - own.slope) * levels[j].step});
    // What is left of a gap is a kink only if it stands out of the noise.
    Excess found{own.slope, Safety * noise / own.step, std::fabs(own.kink)};
    if (found.kink < found.uncertainty)
      found.uncertainty += Safety * std::exchange(found.kink, 0);
    if (found.uncertainty < best.uncertainty)
      best = found;
  }
  if (!flat.isFlat)
    return best;
  // A jump nearby makes the longer steps differ, and tells nothing.
  best.isFlat = true;
  return std::fabs(best.value) > best.uncertainty + Safety * best.kink ? best
                                                                       : flat;
}

} // namespace clad::detail::checker
