// From the host's address of a kernel or a variable to the device's own.

#ifndef CUCLAD_SIMULATOR_API_REGISTRY_H
#define CUCLAD_SIMULATOR_API_REGISTRY_H

namespace cuclad::sim {

struct Allocation;
struct Kernel;

/// These return null for an address that names no such thing.
Kernel *findKernel(const void *Stub, int Device);
Allocation *findVariable(const void *Address, int Device);

void unloadPrograms(int Device);

} // namespace cuclad::sim

#endif
