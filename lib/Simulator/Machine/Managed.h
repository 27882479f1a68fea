// A device without concurrentManagedAccess keeps all managed memory from the
// host, from each launch until the host has waited for it.

#ifndef CUCLAD_SIMULATOR_MACHINE_MANAGED_H
#define CUCLAD_SIMULATOR_MACHINE_MANAGED_H

#include "Machine/Clock.h"

namespace cuclad::sim {

void noteLaunch(StreamPoint Launch);

/// A runtime call begins, in which kernels and copies may run.
void unlockManagedMemory();

/// It ends.
void lockManagedMemory();

} // namespace cuclad::sim

#endif
