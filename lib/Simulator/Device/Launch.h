// Runs the blocks of a grid.

#ifndef CUCLAD_SIMULATOR_DEVICE_LAUNCH_H
#define CUCLAD_SIMULATOR_DEVICE_LAUNCH_H

#include "Device/Kernel.h"

namespace cuclad::sim {

struct Launch {
  const Kernel *Code = nullptr;
  int Device = 0;
  Index3 GridSize{};
  Index3 BlockSize{};
  size_t DynamicSharedBytes = 0;
  /// Whether the grid may synchronise as a whole.
  bool Cooperative = false;
  std::vector<char> Arguments;
};

/// A trap or a failed assertion becomes the device's sticky error.
void runLaunch(const Launch &Config);

} // namespace cuclad::sim

#endif
