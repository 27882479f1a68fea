//===- Pipeline.h - From a callee to its gradient's IR ----------*- C++ -*-===//

#ifndef CUCLAD_DRIVER_PIPELINE_H
#define CUCLAD_DRIVER_PIPELINE_H

#include "AD/Reverse/Reverse.h"
#include "Normalize/Inliner.h"

namespace cuclad {

/// A function that only calls \p Target, from \p Where. An object that is
/// passed by value is copied to a local one.
Function &wrapFunction(Context &Ctx, Callee &Target, Location Where);
/// The same for a kernel, whose objects arrive as their scalars.
Function &wrapKernel(Context &Ctx, Callee &Target, Location Where);

/// Device variables that reach a kernel as parameters.
using BoundSymbols = DenseMap<const Symbol *, Value *>;

/// Turns a wrapper into one normalised function, in which every call through
/// which a derivative may flow has been inlined.
void preparePrimal(Function &F, Inliner &Calls, const ReverseRequest &Request,
                   const BoundSymbols &Bound = BoundSymbols());

/// The gradient of a prepared function, ready to print. \p Primal is used up.
Reversed differentiate(Function &Primal, const ReverseRequest &Request,
                       Reporter &Reports);

} // namespace cuclad

#endif
