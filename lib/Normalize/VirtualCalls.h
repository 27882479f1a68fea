//===- VirtualCalls.h - Virtual calls that carry a derivative ---*- C++ -*-===//

#ifndef CUCLAD_NORMALIZE_VIRTUALCALLS_H
#define CUCLAD_NORMALIZE_VIRTUALCALLS_H

#include "IR/IR.h"

namespace cuclad {

/// Points the virtual calls that \p Wanted picks at their dispatchers, and
/// returns them. They must then be inlined. \p Depth counts earlier rounds.
SmallVector<Op *> dispatchVirtualCalls(Function &F, unsigned Depth,
                                       llvm::function_ref<bool(Op &)> Wanted);

/// Decides the dispatchers' tests where an object's class can be told. Returns
/// whether it found any.
bool foldClassTests(Function &F);

/// Whether \p Call is of a constructor that cannot stay a call: text cannot
/// make an abstract class, and a device must see what class an object gets.
bool mustConstructInline(Op &Call, Function &F, Side Where);

/// Marks what is left of virtual tables, which device code cannot name.
void refuseVirtualTables(Function &F);

} // namespace cuclad

#endif
