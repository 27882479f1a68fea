//===- Wrappers.h - The function that the passes start from -----*- C++ -*-===//

#ifndef CUCLAD_DRIVER_WRAPPERS_H
#define CUCLAD_DRIVER_WRAPPERS_H

#include "IR/IR.h"

namespace cuclad {

/// A function that only calls \p Target, from \p Where. An object that is
/// passed by value is copied to a local one.
Function &wrapFunction(Context &Ctx, Callee &Target, Location Where);
/// The same for a kernel, whose objects arrive as their scalars.
Function &wrapKernel(Context &Ctx, Callee &Target, Location Where);

} // namespace cuclad

#endif
