//===- Passes.h - Normal forms of the IR ------------------------*- C++ -*-===//

#ifndef CUCLAD_NORMALIZE_PASSES_H
#define CUCLAD_NORMALIZE_PASSES_H

#include "IR/Builder.h"

namespace cuclad {

class Inliner;

/// Replaces Scope and Exit by flags, so that every region has one exit.
void structureExits(Function &F);

/// Passes values that are used outside their region through variables. Other
/// passes may therefore move code without minding scopes.
void repairScopes(Function &F);

/// Turns variables that are only accessed at constant offsets into SSA values,
/// one for each scalar. Returns whether it found any.
bool promoteVariables(Function &F);

/// Folds, merges equal operations and tidies control flow. Returns whether
/// anything changed.
bool simplify(Function &F);

/// Removes all that no effect depends on, including cycles through loops,
/// unread local arrays and unread entries of a tape.
void removeDeadCode(Function &F);

/// Repeats the last three until they find no more to do.
void normalize(Function &F);

/// Turns `memcpy` and `memset` into loads and stores where they are small, or
/// hold pointers, or run on a device. Returns whether it found any.
bool expandCopies(Function &F, Side Where);

/// Appends to each launch the device variables that change during \p F.
void passSymbolsToLaunches(Function &F, Inliner &Calls, bool WithTables);
/// Makes a kernel reach those variables through the parameters in \p Bound.
void bindSymbols(Function &F, const DenseMap<const Symbol *, Value *> &Bound);

/// Makes each OnDevice a constant. Returns whether there were any.
bool resolveSide(Function &F, Side Where);

/// Tests a called pointer against the functions that \p F names, and calls
/// those directly. Returns whether it found any.
bool resolveIndirectCalls(Function &F);

/// Where such a call remains and \p Wanted picks it, tries all functions of its
/// type whose addresses the file takes. \p Depth counts the times that it
/// has. Returns whether it found any.
bool dispatchIndirectCalls(Function &F, Inliner &Calls, Side Where,
                           unsigned &Depth,
                           llvm::function_ref<bool(Op &)> Wanted);

/// Removes the Guard of each object that an exception may leave as it is.
/// Returns whether it found any.
bool dropNeedlessGuards(Function &F, Inliner &Calls, Side Where);

/// Marks branches and loops that are nested too deeply to be worked on.
void refuseDeepNesting(Function &F);

/// Moves loop tests that have effects into their bodies. From here on a test
/// only reads, and nothing outside it uses its values.
void purifyLoopTests(Function &F);

/// Gives `for (size_t i = 0; i < n; ++i)` a signed counter, which can count
/// down past zero.
void signCounters(Function &F);

/// Moves unnamed integer arithmetic out of the loops that do not change it.
void hoistInvariants(Function &F);

/// Turns `*p = *p + x` into an Update, whose adjoint needs no exchange.
void formUpdates(Function &F);

/// Adds barriers where a kernel counts on its threads to keep in step.
void orderThreads(Function &F);

/// Makes every thread of a block meet every barrier, even one that returned
/// early, as it will still be there for the reverse sweep. For the same reason
/// it takes such threads out of the masks of warp operations.
void convergeBarriers(Function &F);

/// Moves each Push up to the value that it saves, as far as order allows.
void hoistPushes(Function &F);

} // namespace cuclad

#endif
