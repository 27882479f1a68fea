// Compiles device code for the host, with LLVM's ORC.

#ifndef CUCLAD_SIMULATOR_JIT_COMPILE_H
#define CUCLAD_SIMULATOR_JIT_COMPILE_H

#include "Device/Kernel.h"

#include <memory>

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace cuclad::sim {

/// The context that modules given to compile() must be in.
llvm::LLVMContext &jitContext();

/// Compiles \p Code, which must hold only what \p Root needs, and returns the
/// address of \p Root. For a kernel that is its entry, and \p Result gets the
/// rest.
void *compile(std::unique_ptr<llvm::Module> Code, const std::string &Root,
              Kernel &Result);

} // namespace cuclad::sim

#endif
