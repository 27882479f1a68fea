// Replaces what only an NVIDIA GPU understands.

#ifndef CUCLAD_SIMULATOR_PTX_LOWER_H
#define CUCLAD_SIMULATOR_PTX_LOWER_H

namespace llvm {
class Module;
} // namespace llvm

namespace cuclad::sim::ptx {

/// Turns inline PTX and NVVM's intrinsics into calls of functions that are
/// always inlined. What is not known stops the program when a thread reaches
/// it, since headers hold much code that never runs.
void lower(llvm::Module &Code);

} // namespace cuclad::sim::ptx

#endif
