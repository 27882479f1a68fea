//===- Sources.h - What an address is computed from -------------*- C++ -*-===//

#ifndef CUCLAD_ANALYSIS_SOURCES_H
#define CUCLAD_ANALYSIS_SOURCES_H

#include "IR/IR.h"

namespace cuclad {

/// \p V and all that it is computed from, or chosen from or by. The search does
/// not go behind a value that \p IsLeaf accepts.
llvm::SmallSetVector<Value *, 16>
sourcesOf(Value *V, llvm::function_ref<bool(Value *)> IsLeaf = nullptr);

/// Whether \p Address is computed from a rounded real, as a cell is from a
/// position.
bool comesFromReal(Value *Address);
/// Whether it depends on any real, or on anything in memory.
bool comesFromData(Value *Address);
/// Whether adjacent lanes may well have one address: it comes from data, or
/// `threadIdx.x` enters it at most as a dividend.
bool mayAgreeInGroups(Value *Address);

/// A bit for each BuiltinVariable that \p F reads.
unsigned builtinsReadBy(Function &F);

} // namespace cuclad

#endif
