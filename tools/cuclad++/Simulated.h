// Builds CUDA sources for the simulator.

#ifndef CUCLAD_DRIVER_SIMULATED_H
#define CUCLAD_DRIVER_SIMULATED_H

#include "Arguments.h"

namespace cuclad::driver {

/// Compiles each CUDA source's device side to bitcode, and its host side to an
/// object that carries the bitcode. Returns an exit status.
int buildSimulated(const Arguments &Args);

} // namespace cuclad::driver

#endif
