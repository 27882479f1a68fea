//===- Activity.h - Where derivatives flow ----------------------*- C++ -*-===//
//
// A value is *varied* if it depends on a requested input, *useful* if a seeded
// output depends on it, and *active* if both. An object is varied from the
// first write that may make it so, and useful up to the last such read; a loop
// counts as one moment. Its reals and its integers are judged apart, or a
// requested size would make the reals beside it varied.
//
// A call is judged by its footprint. A launch is judged by its arguments'
// types, as the host and the device may see different kernels.
//
//===----------------------------------------------------------------------===//

#ifndef CUCLAD_ANALYSIS_ACTIVITY_H
#define CUCLAD_ANALYSIS_ACTIVITY_H

#include "Analysis/Merging.h"

namespace cuclad {

class Activity {
public:
  /// \p Requested has an entry for each parameter.
  Activity(Function &F, const PointsTo &Pointers, ArrayRef<bool> Requested,
           Merging Merged = {});

  bool isVaried(const Value *V) const { return Varied.contains(V); }
  bool isUseful(const Value *V) const { return Useful.contains(V); }
  bool isActive(const Value *V) const { return isVaried(V) && isUseful(V); }
  ArrayRef<bool> requested() const { return Requested; }
  bool isRequested(const Object &O) const { return O.isRequested(Requested); }

  /// Those of \p Objects whose reals are varied when \p At runs, or ever if it
  /// is null.
  ObjectSet varied(const ObjectSet &Objects, const Op *At = nullptr) const {
    return Reals.varied(Objects, At);
  }
  ObjectSet useful(const ObjectSet &Objects, const Op *At) const {
    return Reals.useful(Objects, At);
  }
  /// This goes by the Contents in \p As.
  ObjectSet active(const ObjectSet &Objects, const Op *At = nullptr,
                   unsigned As = AsAnything) const;
  /// Whether a derivative is reached through pointers that lie in \p Holders
  /// under a type that does not lead to reals.
  bool hidesActivePointers(const ObjectSet &Holders) const {
    return Holders.intersects(Hiding);
  }

  /// Whether a call or a launch is given anything varied.
  bool hasVariedInput(const Op &O) const;
  bool hasUsefulOutput(const Op &O) const;
  /// Whether the reverse sweep has to do something for \p O itself.
  bool hasAdjoint(const Op &O) const;
  /// Whether a call has one only since unseen code may use global variables.
  bool restsOnGlobals(const Op &O) const;

  const Merging Merged;
  /// Whether host code writes anything varied to Merging::ForHost.
  bool RestsOnMerging = false;

private:
  /// When the numbers of one kind in each object are varied, and useful.
  struct Spans {
    std::vector<unsigned> FirstVaried, LastUseful;

    ObjectSet varied(const ObjectSet &Objects, const Op *At) const;
    ObjectSet useful(const ObjectSet &Objects, const Op *At) const;
  };

  ObjectSet globalsInReach(const Op &O, bool WrittenOnly) const;
  bool isGivenVaried(const Op &O, const ObjectSet &Read) const;
  bool givesUseful(const Op &O) const;
  bool passesIntegersOn(const Op &O) const;
  bool givesUsefulIntegers(const Op &O) const;

  void vary(Spans &Of, const ObjectSet &Objects, const Op &At);
  void use(Spans &Of, const ObjectSet &Objects, const Op &At);
  void vary(Value *V);
  void use(Value *V);
  void link(Value *From, Value *To);
  void visitCall(Op &O);
  void visit(Op &O);
  void findHiding(ArrayRef<Op *> Order);

  const PointsTo &Pointers;
  SmallVector<bool> Requested;
  /// The reals that other files may name, or get at by calling into this one.
  ObjectSet Globals;
  ObjectSet Hiding;
  llvm::DenseSet<const Value *> Varied, Useful;
  Spans Reals, Integers;
  bool Changed = false;
};

} // namespace cuclad

#endif
