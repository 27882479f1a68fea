//===- Tangents.h - The state of the forward pass ---------------*- C++ -*-===//
//
// Each active number gets a tangent beside it, and each pointer to memory with
// tangents a *twin*, which is computed as the pointer was. A twin's memory
// holds the tangents of the reals, and the twins of the pointers, in the
// original's. Memory without tangents is its own twin, which an access may have
// to test.
//
//===----------------------------------------------------------------------===//

#ifndef CUCLAD_AD_FORWARD_TANGENTS_H
#define CUCLAD_AD_FORWARD_TANGENTS_H

#include "AD/Forward/Forward.h"
#include "AD/Reverse/Plan.h"

namespace cuclad {

class Tangents {
public:
  Tangents(Plan &P, Forwarded &Result);
  void run();

private:
  // Forward.cpp
  bool hasTangent(const Value *V) const;
  /// For a pointer, its twin.
  Value *tangentOf(Value *V) const;
  const Type *tangentType(const Value *V) const;
  void define(Value *V, Value *Tangent);
  void addParameters();
  void region(Region &R);
  void operation(Op &O);
  void branch(Op &If);
  void loop(Op &Loop);
  void recursion(Op &O);

  // Arithmetic.cpp
  Value *arithmetic(Op &O);
  Value *choice(Op &Select);
  Value *mathCall(Op &Call);
  Value *shuffle(Op &O);

  // Objects.cpp
  ObjectSet findStoredOutside() const;
  bool canHaveTwin(const Object &O) const;
  void findTwinned();
  void findUnzeroed();
  Value *newObject(Builder At, const Type *Ty, bool IsZeroed);
  Value *twinOfVariable(Op &Var);
  Value *twinOfSymbol(Op &Global);
  Value *twinOfShared(Builder At, const Symbol &Sym, const std::string &Name);

  // Accesses.cpp
  const ObjectSet &objectsOf(const Value *V) const { return P.Pointers.of(V); }
  bool mayLackTwin(Value *Pointer) const;
  /// Whether the write \p O has to be repeated on the tangents.
  bool isMirrored(const Op &O) const;
  void requireTwins(const Op &O, const ObjectSet &Needed);
  /// A builder for code that runs only if \p Pointer has a twin.
  Builder whereTwinned(Builder At, Value *Pointer);
  Value *tangentAddress(Op &Access);
  Value *unfollowedPointer(Op &Source);
  Value *twinOfPointer(Op &O);
  Value *load(Op &O);
  void write(Op &O);
  void storePointer(Op &Store);

  // Buffers.cpp
  Value *deviceTwin(Builder At, Value *Pointer, bool IsNeeded);
  Value *allocation(Op &O);
  void release(Op &O);
  void copy(Op &O);
  bool passesTangents(Op &Launch, Value *Buffer) const;
  void launch(Op &O);

  // Pushforwards.cpp
  void call(Op &O);
  bool storesUnseen(Op &Call) const;
  bool mayUseRule(Op &Call);
  Value *tangentArgument(Op &Call, unsigned I);
  void callPushforward(Op &O);

  Plan &P;
  Context &Ctx;
  Forwarded &Result;
  /// Builds after the operation in hand, where zero times anything is zero.
  Builder B;
  /// What lasts for the whole call is made before this.
  Op *Entry = nullptr;

  ValueMap Known;
  DenseMap<const Symbol *, Value *> OfSymbols;
  /// The objects that have twins.
  ObjectSet Twinned;
  /// Those whose twins need no zeros to start with, as each write is mirrored.
  ObjectSet Unzeroed;
  /// For each Recursion, the positions of the Args, and of the results, that
  /// have tangents.
  DenseMap<Op *, std::array<SmallVector<unsigned>, 2>> Carried;
  Value *SharedOffset = nullptr;
  uint64_t StaticSharedBytes = 0;
  bool ZeroesShared = false;
  /// One more than that of any tangent which the function looks up already.
  int64_t Order = 1;
  /// Calls that a pushforward has taken the place of.
  SmallVector<std::pair<Op *, Value *>> Replaced;
};

} // namespace cuclad

#endif
