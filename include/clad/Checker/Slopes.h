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
};

/// Measures the excess with `change(step)`, for steps from \p longest down to
/// \p shortest. One within \p negligible is taken at once.
template <class Function>
Excess measureExcess(Function change, double longest, double shortest,
                     double negligible) {
  constexpr double Ratio = 3, Safety = 5;
  struct Level {
    double step, rounding;
    /// The mean of the two one-sided slopes, and half their difference.
    double mean, gap;
    /// The same without their leading error terms. The gap stays at a kink.
    double slope, kink;
  };

  std::vector<Level> levels;
  Excess flat;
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
      flat = {next.mean,
              next.mean == 0 ? 0 : Safety * next.rounding / next.step};
      break;
    }
    // Among many noisy steps, one would agree by chance.
    const double room =
        levels.size() < 2 || next.rounding < negligible * next.step ? negligible
                                                                    : 0;
    if (std::fabs(next.mean) < room)
      return {next.mean, 0};
    if (!levels.empty()) {
      const Level &last = levels.back();
      next.slope = next.mean + (next.mean - last.mean) / (Ratio * Ratio - 1);
      next.kink = next.gap + (next.gap - last.gap) / (Ratio - 1);
      if (std::fabs(next.slope) < room)
        return {next.slope, 0};
    }
    levels.push_back(next);
  }

  // Noise in the function is the same at every step, so each shorter step is a
  // sample of it.
  Excess best;
  for (size_t i = 1; i + 3 < levels.size(); ++i) {
    const Level &own = levels[i];
    double noise = own.rounding;
    for (size_t j = i + 1; j < levels.size(); ++j)
      noise =
          std::max({noise, std::fabs(levels[j].kink) * levels[j].step,
                    std::fabs(levels[j].slope - own.slope) * levels[j].step});
    const double uncertainty =
        Safety * (noise / own.step + std::fabs(own.kink));
    if (uncertainty < best.uncertainty)
      best = {own.slope, uncertainty};
  }
  // A jump nearby makes the longer steps differ, and tells nothing.
  const bool isSloped = std::fabs(best.value - flat.value) > best.uncertainty;
  return levels.empty() || (flat.uncertainty == 0 && !isSloped) ? flat : best;
}

} // namespace clad::detail::checker
