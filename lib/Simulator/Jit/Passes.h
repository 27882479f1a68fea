// The steps that turn a GPU's module into one that the host can run.
// Compile.cpp holds their order.

#ifndef CUCLAD_SIMULATOR_JIT_PASSES_H
#define CUCLAD_SIMULATOR_JIT_PASSES_H

#include "Device/Kernel.h"

namespace llvm {
class Function;
class Module;
class TargetMachine;
} // namespace llvm

namespace cuclad::sim {

/// NVPTX's address spaces.
constexpr unsigned SharedSpace = 3, ConstantSpace = 4;

/// Whether the host's math library replaces this function of libdevice.
bool hasHostVersion(const llvm::Function &Callee);

/// Binds what device code expects from outside: math, printf, assert and the
/// heap. A call to anything else stops the program with its name.
void bindLibraries(llvm::Module &Code, int Architecture);

/// Drops the GPU's target, conventions and attributes for those of \p Host.
void retarget(llvm::Module &Code, const llvm::TargetMachine &Host);

/// Gives each `__shared__` variable an offset in its block's memory, and
/// records the layout in \p Result.
void placeSharedVariables(llvm::Module &Code, Kernel &Result);

/// Aligns the local variables that stay in memory for any access, or as little
/// as they allow if the options say so. Left alone, they would lie by chance.
void placeLocalVariables(llvm::Module &Code);

/// Adds a function \p Name that unpacks arguments and calls \p Body, and
/// records their layout in \p Result.
void addEntry(llvm::Function &Body, const std::string &Name, Kernel &Result);

/// Numbers the source lines that hooks report, routes memory accesses through
/// the simulator where the options ask for that, and makes atomics plain:
/// only one device thread runs at a time.
void instrument(llvm::Module &Code);

} // namespace cuclad::sim

#endif
