//===- Buffers.h - How a kernel's threads use each buffer -------*- C++ -*-===//

#ifndef CUCLAD_AD_REVERSE_BUFFERS_H
#define CUCLAD_AD_REVERSE_BUFFERS_H

#include "AD/Reverse/Plan.h"
#include "Analysis/Ownership.h"

namespace cuclad {

struct Buffer {
  SmallVector<Op *> Accesses, Stores;
  /// Some access may be to another object, or is not a plain one.
  bool IsMuddled = false, HasAtomics = false;
  /// No two threads share an address: among all accesses, or among the stores.
  bool AllOwned = false, StoresOwned = false;
};

/// What the steps of planCooperation have in common.
struct BufferUses {
  explicit BufferUses(Plan &P);

  Uniformity Uniform;
  Ownership Owners;
  /// By the object's index in Plan::Pointers.
  std::map<unsigned, Buffer> Buffers;

private:
  void findAccesses(Plan &P);
  void findOwners(Plan &P);
};

inline bool isPrimalAccess(const Op &O) {
  return O.is(Opcode::Load, Opcode::Store, Opcode::Update, Opcode::Atomic);
}

// Sharing.cpp

/// Decides who else may touch the adjoint of each access.
void planSharing(Plan &P, BufferUses &Uses);

// Staging.cpp

/// Chooses the tiles that the reverse sweep fills again.
void planStaging(Plan &P, BufferUses &Uses);

// Restoring.cpp

/// Has the reverse sweep undo the stores to other shared memory.
void planRestoring(Plan &P, BufferUses &Uses);
/// Whether what \p Store overwrites can be computed from the kernel's inputs.
bool canRecomputeOverwritten(const Plan &P, Op &Store, const Buffer &Shared);

// LoopOrder.cpp

/// Finds the loops whose trips need not be reversed from last to first.
void planLoopOrder(Plan &P, BufferUses &Uses);
/// Whether a trip of \p Loop depends on those before it, or on other threads.
bool hasState(Op &Loop);

} // namespace cuclad

#endif
