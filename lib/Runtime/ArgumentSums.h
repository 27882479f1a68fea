// The adjoints of kernels' arguments by value, on their way to the host.
#pragma once

#include "Pool.h"
#include "Timeline.h"

namespace clad::detail {

/// Launches take their cells from one zeroed block in turn, so that one copy
/// and one wait can serve hundreds of them.
class ArgumentSums : Immovable {
public:
  using Cell = unsigned long long;
  static constexpr size_t MaxOfALaunch = 256;

  explicit ArgumentSums(Timeline &order) : timeline(order) {}

  /// The cells of a launch on \p user, which replace those of the one before.
  Cell *open(StreamId user);
  /// That launch has been made, and has \p count of them.
  void close(size_t count) { end = start + count; }

  /// Waits for cell \p i of the latest launch.
  Cell read(size_t i);
  /// Adds that cell times \p scale to \p total, by the next fetch at the
  /// latest.
  void addLater(size_t i, bool isFloat, double scale, double *total) {
    terms.push_back({start + i, isFloat, scale, total});
  }
  void fetch();

  cudaError_t giveBack() noexcept;

private:
  static constexpr size_t Capacity = 1024;

  struct Term {
    size_t cell;
    bool isFloat;
    double scale, *total;
  };

  Timeline &timeline;
  StreamId streamId = 0;
  Block block;
  /// The host's copy of the first cells.
  std::vector<Cell> fetched;
  size_t start = 0, end = 0;
  std::vector<Term> terms;
};

} // namespace clad::detail
