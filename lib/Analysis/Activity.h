//===- Activity.h - Where derivatives flow ----------------------*- C++ -*-===//
//
// A value is *varied* if it depends on a requested input, *useful* if a seeded
// output depends on it, and *active* if both. An object is varied from the
// first write that may make it so, and useful up to the last such read; a loop
// counts as one moment.
//
// A launch is judged by its arguments' types, never by the kernel's body, which
// the host and the device may see differently.
//
//===----------------------------------------------------------------------===//

#ifndef CUCLAD_ANALYSIS_ACTIVITY_H
#define CUCLAD_ANALYSIS_ACTIVITY_H

#include "Analysis/PointsTo.h"

#include "llvm/ADT/DenseSet.h"

namespace cuclad {

class Activity {
public:
  /// \p Requested has an entry for each parameter.
  Activity(Function &F, const PointsTo &Pointers, ArrayRef<bool> Requested);

  bool isVaried(const Value *V) const { return Varied.contains(V); }
  bool isUseful(const Value *V) const { return Useful.contains(V); }
  bool isActive(const Value *V) const { return isVaried(V) && isUseful(V); }
  bool isRequested(const Object &O) const;

  /// Those of \p Objects that are varied when \p At runs, or ever if it is
  /// null.
  ObjectSet varied(const ObjectSet &Objects, const Op *At = nullptr) const;
  ObjectSet useful(const ObjectSet &Objects, const Op *At) const;
  ObjectSet active(const ObjectSet &Objects, const Op *At = nullptr) const;

  /// Whether a call or a launch is given anything varied.
  bool hasVariedInput(const Op &O) const;
  bool hasUsefulOutput(const Op &O) const;
  /// Whether the reverse sweep has to do something for \p O itself.
  bool hasAdjoint(const Op &O) const;
  /// Whether a call has one only since unseen code may use global variables.
  bool restsOnGlobals(const Op &O) const;

private:
  bool carries(const Type *Ty, const Object &In) const;
  ObjectSet carriers(const Op &Access) const;
  ObjectSet globalsInReach(const Op &O, bool WrittenOnly) const;
  bool isGivenVaried(const Op &O, const ObjectSet &Read) const;
  bool givesUseful(const Op &O) const;

  void vary(const ObjectSet &Objects, const Op &At);
  void use(const ObjectSet &Objects, const Op &At);
  void vary(Value *V);
  void use(Value *V);
  void link(Value *From, Value *To);
  void visit(Op &O);

  const PointsTo &Pointers;
  SmallVector<bool> Requested;
  /// The reals that other files may name, or get at by calling into this one.
  ObjectSet Globals;
  llvm::DenseSet<const Value *> Varied, Useful;
  std::vector<unsigned> FirstVaried, LastUseful;
  bool Changed = false;
};

} // namespace cuclad

#endif
