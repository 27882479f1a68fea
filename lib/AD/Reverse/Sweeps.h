//===- Sweeps.h - Writing the forward and the reverse sweep -----*- C++ -*-===//
//
// The forward sweep is a copy of the primal. The reverse sweep asks recall()
// for each primal value that it wants, which recomputes it or goes back and
// makes the forward sweep save it. Asking is free: what ends up unused is dead
// code, together with its saving.
//
//===----------------------------------------------------------------------===//

#ifndef CUCLAD_AD_REVERSE_SWEEPS_H
#define CUCLAD_AD_REVERSE_SWEEPS_H

#include "AD/Reverse/Plan.h"
#include "Analysis/Effects.h"

namespace cuclad {

class Sweeps {
public:
  explicit Sweeps(Plan &P);
  Function &run();

private:
  /// One forward run of the function's body, or of a loop's.
  struct Pass {
    Cloner Copy;
    DenseMap<Region *, Region *> Regions;
    /// The loop that is being replayed, and the local objects that it restores.
    Op *Replayed = nullptr;
    ObjectSet Restored;
    /// Threads hand each other something, so it keeps its barriers.
    bool Cooperates = false;
  };

  /// Where the values of a region wait for the reverse sweep.
  enum class SavedIn { Registers, Arrays, Tape };

  /// The reverse of one region.
  struct Level {
    Region *Primal;
    Level *Outer;
    Pass *Forward;
    SavedIn Saves;
    /// Things that come first go after Start, and others before End.
    Op *Start = nullptr, *End = nullptr;
    /// The primal operation being reversed, and the region-holding operation
    /// that is being written for it.
    Op *Current = nullptr, *Open = nullptr;
    /// With SavedIn::Arrays, the loops whose trips index the arrays.
    SmallVector<Op *> Nest = {};
    ValueMap Known = ValueMap(), Adjoints = ValueMap();
  };

  /// Makes a new Level the innermost for a while.
  class Entered {
  public:
    Entered(Sweeps &S, Region &Primal, const Builder &Where, SavedIn Saves,
            Pass *Forward = nullptr);
    Entered(const Entered &) = delete;
    ~Entered();
    Level Own;

  private:
    Sweeps &S;
    Builder Saved;
  };

  // Sweeps.cpp
  SmallVector<Value *> forward(Region &R, Pass &Into, Builder At);
  bool isLeftOut(Op &O, const Pass &In) const;
  static bool isInRecursion(const Op &O);
  /// Whether \p V may point to an object that ends with a recursive call.
  bool mayPointToFrame(Value *V) const;
  Value *storageOf(Op &Var);
  /// A variable that keeps the values named \p Saved for the reverse sweep.
  Value *newStorage(const Type *Ty, const std::string &Saved);
  void reverse(Region &R);
  void reverse(Op &O);
  Value *adjointVariable(Value *V);
  Value *adjointOf(Value *V) { return B.load(adjointVariable(V)); }
  void accumulate(Value *V, Value *Term);
  void reverseIf(Op &If);
  void reverseRecursion(Op &O);

  // Recall.cpp
  Value *recall(Value *V);
  Level &levelOf(Value *V);
  Builder inLevel(Level &L);
  bool canRecompute(Op &O, Level &L);
  bool isStillThere(Op &Load, Level &L);
  Value *recompute(Value *V, Level &L);
  Value *save(Value *V, Level &L);
  Value *tape();
  Value *hostSums();

  // Operations.cpp
  void reverseArithmetic(Op &O);
  Op &addTo(Value *Adjoint, Value *Term);
  Value *recallShadow(Op &O, unsigned Operand, const Type *As);
  void reverseAccess(Op &O);
  void restore(Op &Store);
  void reverseShuffle(Op &O);

  // ReverseForwards.cpp
  /// Replaces the copy that \p Into has of the call \p O.
  void callReverseForward(Op &O, Pass &Into);
  Value *recallState(Op &O);

  // Calls.cpp
  struct RuleCall;
  bool mayChange(Op &Call, Value *Pointer) const;
  bool isSharedByThreads(Value *Pointer) const;
  RuleCall examineCall(Op &O);
  void checkCall(const RuleCall &Found);
  bool forwardCall(Op &O, Pass &Into, Builder &At);

  Value *relocate(Value *Pointer, Value *Object, Value *Copy);
  void reverseCall(Op &O);
  void invokeRule(const RuleCall &Found, Value *Call, ArrayRef<Value *> Primals,
                  ArrayRef<Value *> Adjoints);

  // Loops.cpp
  void countTrips();
  void reverseLoop(Op &Loop);
  void sweepEachTrip(Op &Loop);
  Op &reverseLoopHeader(Op &Loop, ValueMap &Counters);
  Value *inductionAt(Value *Arg, Value *Trip, Builder &At);

  // Replay.cpp
  std::optional<ObjectSet> replayableState(Op &Loop);
  bool needsOneSchedule(Op &Loop) const;
  bool fillsTiles(Op &Loop) const;
  SmallVector<Value *> outerObjects(Op &Loop, const ObjectSet &State) const;
  void copyState(Builder At, Value *Var, Value *To, Value *From);
  void prepareReplay(Pass &Again, Op &Loop, const ObjectSet &State);
  void sweepForwards(Op &Loop, const ObjectSet &State);

  // Checkpoints.cpp
  class Replay;
  /// Fills \p Backward, which counts \p Loop's trips down.
  void replay(Op &Loop, Op &Backward, const ObjectSet &State,
              llvm::function_ref<void()> ReverseTrip);

  // LateStores.cpp
  void storeLate(Region &R, Cloner &Forward, Builder At);

  // Runtime.cpp

  bool forwardRuntime(Op &O, Pass &Into, Builder &At);
  void describeLaunch(Op &Launch, Op &Into);
  void forwardLaunch(Op &O, Pass &Into, Builder &At);
  void reverseCopy(Op &O);
  void reverseLaunch(Op &O);

  Plan &P;
  Context &Ctx;
  /// These two know the shadows as well.
  std::optional<PointsTo> Pointers;
  std::optional<Effects> Memory;
  Function &Gradient;
  /// Where the reverse sweep is being written.
  Builder B;
  /// Variables for the whole function go before this.
  Op *Prologue = nullptr;
  Level *Innermost = nullptr;
  ValueMap Storage;
  Value *Tape = nullptr, *HostSums = nullptr;
};

} // namespace cuclad

#endif
