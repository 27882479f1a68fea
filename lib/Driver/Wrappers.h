//===- Wrappers.h - The function that the passes start from -----*- C++ -*-===//

#ifndef CUCLAD_DRIVER_WRAPPERS_H
#define CUCLAD_DRIVER_WRAPPERS_H

#include "IR/Request.h"

namespace cuclad {

/// The form of \p R's target, once summarised, that is to be wrapped.
Callee &rootOf(const Request &R);

/// A function that only calls \p Target, from \p Where. An object that is
/// passed by value is copied to a local one.
Function &wrapFunction(Context &Ctx, Callee &Target, Location Where);
/// The same for a kernel, whose objects arrive as their scalars.
Function &wrapKernel(Context &Ctx, Callee &Target, Location Where);

} // namespace cuclad

#endif
