//===- Calls.cpp - Calls of functions that have a rule --------------------===//
//
//   r = f(a, p)   =>   f_pullback(a, p, _d_r, &t, _d_p);  _d_a += t
//
// The rule must see memory as the call found it. A small object is saved scalar
// by scalar, and rebuilt. A buffer is left to a clad::Call, which alone can
// tell a device's memory from the host's; in device code it must not change.
//
//===----------------------------------------------------------------------===//

#include "AD/Reverse/Sweeps.h"
#include "IR/Errors.h"
#include "IR/Rule.h"
#include "IR/Runtime.h"
#include "Support/Compatibility.h"

using namespace cuclad;

struct Sweeps::RuleCall {
  /// A pointer that the call is given, alone or in an object.
  struct Buffer {
    Value *Primal, *Shadow;
    unsigned Operand;
    bool MayChange, IsInner;
  };

  Op &Call;
  const Rule &Given;
  SmallVector<Buffer> Buffers;
  /// For each operand, what is rebuilt for it, or null.
  SmallVector<const Plan::Referent *> Rebuilt;
  /// It goes through a clad::Call.
  bool IsTracked = false;
};

/// The whole variable that \p Pointer leads into, if it is sure to.
static Value *variableOf(Value *Pointer) {
  Value *Base = baseOf(Pointer);
  return (Base->from(Opcode::Var) || Base->from(Opcode::Global)) &&
                 Base->Ty->Element->Size
             ? Base
             : nullptr;
}

bool Sweeps::mayChange(Op &Call, Value *Pointer) const {
  auto IsOverwritten = [&](const Effects &Writes) {
    return Writes.mayBeOverwritten({&Call, Pointers->of(Pointer), nullptr},
                                   Innermost ? Innermost->Forward->Replayed
                                             : nullptr);
  };
  if (mayPointToFrame(Pointer))
    return true;
  if (!IsOverwritten(*Memory))
    return false;
  if (!P.Request.isKernel() ||
      IsOverwritten(Effects(P.F, *Pointers, /*Disjoint=*/true)))
    return true;
  // A kernel has nowhere to save the buffer, but its launcher can refuse.
  P.Result.Needs.NeedsDisjoint |= P.Work.contains(&Call);
  return false;
}

bool Sweeps::isSharedByThreads(Value *Pointer) const {
  return P.Request.isKernel() &&
         Pointers->any(Pointers->of(Pointer), [](const Object &In) {
           return In.TheKind != Object::Local;
         });
}

Sweeps::RuleCall Sweeps::examineCall(Op &O) {
  RuleCall Found{O, *O.Target->Custom, {}, {}};
  bool IsReversed = P.Work.contains(&O);
  for (auto [Index, V] : llvm::enumerate(O.operands())) {
    unsigned I = Index;
    Value *Shadow = IsReversed ? P.Shadows[&O][I] : nullptr;
    auto Known = P.Referents.find({&O, I});
    const Plan::Referent *Saved =
        Known == P.Referents.end() ? nullptr : &Known->second;
    // A local array that stays as it is needs no copy.
    if (Saved && !isReferent(O.Target->Parameters[I]) && !mayChange(O, V))
      Saved = nullptr;
    Found.Rebuilt.push_back(Saved);
    if (!Saved && V->Ty->isPointer())
      Found.Buffers.push_back({V, Shadow, I, mayChange(O, V), false});
    else if (Saved)
      for (auto [Part, Twin] : llvm::zip(Saved->Scalars, Saved->Shadows))
        if (Part->Ty->isPointer())
          Found.Buffers.push_back({Part, Twin, I, mayChange(O, Part), true});
  }
  const Rule &Given = Found.Given;
  // The run time must know, or it may let the function destroy that stream.
  bool MayUseStream =
      Given.MaySeeDevice && llvm::any_of(O.operands(), [](Value *V) {
        return V->Ty->TheKind == Type::Handle;
      });
  Found.IsTracked =
      P.Request.side() == Side::Host &&
      (!Given.Effects.empty() || !Given.Forward.empty() ||
       (IsReversed &&
        (Given.TakesCall || Given.IsLaunched || MayUseStream ||
         llvm::any_of(Found.Buffers, [&](const RuleCall::Buffer &Each) {
           return Each.MayChange || Each.IsInner ||
                  (Given.MaySeeDevice &&
                   Pointers->any(Pointers->of(Each.Primal), mayBeOnDevice));
         }))));
  return Found;
}

void Sweeps::checkCall(const RuleCall &Found) {
  Op &O = Found.Call;
  const Rule &Given = Found.Given;
  for (const RuleCall::Buffer &Each : Found.Buffers) {
    unsigned Number = Each.Operand + 1 -
                      (Given.IsLaunched ? LaunchArguments : 0) -
                      (O.Target->Parameters[0].How == Passing::Result);
    std::string Which = "argument " + std::to_string(Number);
    auto Refuse = [&](const std::string &Why, const std::string &Advice) {
      P.refuse(O.Where, ErrorId::RuleMemory,
               "cannot use the rule for '" + O.Target->Name + "' here: " + Why,
               Advice);
    };
    const ObjectSet &Objects = Pointers->of(Each.Primal);
    if (Each.Primal->Ty->Element->contains(
            [](const Type &T) { return T.isPointer() && T.reachesReals(); }))
      return Refuse(Which + " leads to further pointers",
                    "pass those pointers as arguments, or the object that "
                    "holds them by reference");
    if (P.Request.side() == Side::Device) {
      if (Each.MayChange)
        return Refuse(
            "the memory that " + Which +
                " points to may change before the reverse sweep",
            "pass the numbers by value, by reference or in a local array");
      continue;
    }
    if (O.Target->Communicates && mayPointToFrame(Each.Primal))
      return Refuse(Which + " is local to a recursive function",
                    "keep it outside the recursion");
    // The run time knows the size of what was allocated, or is on a device.
    bool HasSize = variableOf(Each.Primal) ||
                   !Pointers->any(Objects, [&](const Object &In) {
                     return In.TheKind != Object::Heap &&
                            !(Given.MaySeeDevice && mayBeOnDevice(In));
                   });
    if (Each.MayChange && !HasSize && Given.Effects.empty())
      return Refuse("the memory that " + Which +
                        " points to may change before the reverse sweep",
                    "say how much of it to save, in '" + O.Target->ruleName() +
                        "_effects'");
  }
}

bool Sweeps::forwardCall(Op &O, Pass &Into, Builder &At) {
  if (!O.is(Opcode::Call) || !O.Target->Custom)
    return false;
  RuleCall Found = examineCall(O);
  if (!Found.IsTracked)
    return false;
  const Rule &Given = Found.Given;

  bool IsReversed = P.Work.contains(&O);
  auto MapOrNull = [&](Value *V) {
    return V ? Into.Copy.map(V) : Ctx.constant(Ctx.pointerTo(Ctx.Void), 0);
  };
  SmallVector<Value *> Buffers;
  for (const RuleCall::Buffer &Each : Found.Buffers) {
    bool MayChange = IsReversed && Each.MayChange;
    // Such a rule cannot be expected to test for null.
    bool NeedsAdjoint = IsReversed &&
                        (Each.IsInner || Given.launchesPullback()) &&
                        Each.Primal->Ty->reachesReals();
    Buffers.append({Into.Copy.map(Each.Primal), MapOrNull(Each.Shadow),
                    MapOrNull(MayChange ? variableOf(Each.Primal) : nullptr),
                    Ctx.boolean(MayChange),
                    Ctx.boolean(P.Workspaces.contains({&O, Each.Operand})),
                    Ctx.boolean(NeedsAdjoint)});
  }
  Op &Begin = At.runtime(RuntimeCall::BeginCall, Buffers,
                         Ctx.pointerTo(Ctx.RuntimeObject));
  Begin.Message = O.Target->Name;
  Begin.IsReversed = IsReversed;
  Value *Call = Begin.result();
  Call->Name = "_call";

  SmallVector<Value *> Operands = Into.Copy.map(O.operands());
  Operands.push_back(Call);
  if (Given.IsLaunched)
    At.runtime(RuntimeCall::CallOnStream, {Call, Operands[LaunchStream]});
  if (Given.Effects.empty())
    At.runtime(RuntimeCall::CallReadsAll, Call);
  else
    At.runtime(RuntimeCall::CallEffects, Operands).Target = O.Target;
  At.runtime(RuntimeCall::StartCall, Call);
  Op &Made = Into.Copy.cloneShell(O, At);
  if (Given.IsLaunched || !Given.Forward.empty()) {
    Made.Code = Opcode::Runtime;
    Made.Calls =
        Given.IsLaunched ? RuntimeCall::CallLaunch : RuntimeCall::CallForward;
    Made.Effects = Effect::Opaque;
    Made.addOperand(Call);
  }
  At.runtime(RuntimeCall::EndCall);
  return true;
}

/// The address in \p Copy of what \p Pointer is in \p Object.
Value *Sweeps::relocate(Value *Pointer, Value *Object, Value *Copy) {
  if (Pointer == Object)
    return B.cast(Copy, Pointer->Ty);
  SmallVector<Value *> Operands = {
      relocate(Pointer->Def->operand(0), Object, Copy)};
  for (Value *V : Pointer->Def->operands().drop_front())
    Operands.push_back(recall(V));
  return B.cloneShell(*Pointer->Def, Operands).result();
}

void Sweeps::reverseCall(Op &O) {
  RuleCall Found = examineCall(O);
  size_t Before = P.Result.Problems.size();
  checkCall(Found);
  if (P.Result.Problems.size() != Before)
    return;
  const Rule &Given = Found.Given;
  Value *Call = nullptr;
  if (Found.IsTracked)
    (Call = B.runtime(RuntimeCall::ReverseCall, {},
                      Ctx.pointerTo(Ctx.RuntimeObject))
                .result())
        ->Name = "_call";

  // The next of Found.Buffers, as the rule gets it, and its adjoint.
  unsigned Next = 0;
  auto NextBuffer = [&]() -> std::pair<Value *, Value *> {
    const RuleCall::Buffer &Each = Found.Buffers[Next];
    const Type *Ty = adjointType(Ctx, Each.Primal->Ty);
    auto Ask = [&](RuntimeCall What, const Type *Wanted) {
      return B.runtime(What, {Call, Ctx.number(Next)}, Wanted).result();
    };
    Value *Null = Ctx.constant(Ty, 0), *Adjoint = Null;
    Value *Primal = Call ? Ask(RuntimeCall::PrimalOfBuffer, Each.Primal->Ty)
                         : recall(Each.Primal);
    if (Call && !mayPointToFrame(Each.Primal)) {
      Adjoint = Ask(RuntimeCall::AdjointOfBuffer, Ty);
    } else if (Each.Shadow) {
      Adjoint = B.cast(recall(Each.Shadow), Ty);
      if (P.MayLackShadow.contains(&O))
        Adjoint = B.select(
            B.binary(Opcode::Eq, Adjoint, B.cast(recall(Each.Primal), Ty)),
            Null, Adjoint);
    }
    // There, as here, a buffer without an adjoint stands for its own.
    if (Given.IsImported)
      Adjoint = B.select(B.binary(Opcode::Eq, Adjoint, Null),
                         B.cast(Primal, Ty), Adjoint);
    ++Next;
    return {Primal, Adjoint};
  };
  Sharing Shared =
      P.Request.side() == Side::Host ? Sharing::Nobody : Sharing::Unknown;
  auto IsNumber = [](Value *Address, const Type *Whole) {
    const Type *Ty = Address->Ty->Element;
    return Ty->isReal() || (Ty->isInt() && !Ty->IsEnum && Ty == Whole);
  };

  // An object that stands for its own shadow must not be changed.
  auto ShadowOfReferent = [&](unsigned I) {
    Value *Shadow = recall(P.Shadows[&O][I]);
    if (!P.MayLackShadow.contains(&O))
      return Shadow;
    Value *Spare = B.var(Shadow->Ty->Element);
    B.zeroObject(Spare);
    return B.select(
        B.binary(Opcode::Eq, Shadow, B.cast(recall(O.operand(I)), Shadow->Ty)),
        B.cast(Spare, Shadow->Ty), Shadow);
  };

  SmallVector<Value *> Primals, Adjoints;
  for (const Parameter &Param : O.Target->Parameters) {
    unsigned I = Primals.size();
    Value *V = O.operand(I), *Shadow = P.Shadows[&O][I], *Primal = nullptr,
          *Adjoint = nullptr;
    const Plan::Referent *Saved = Found.Rebuilt[I];
    if (!V->Ty->isPointer()) {
      Primal = recall(V);
      B.store(Adjoint = B.var(V->Ty), Ctx.constant(V->Ty, 0));
    } else if (!Saved) {
      std::tie(Primal, Adjoint) = NextBuffer();
    } else if (!isReferent(Param)) {
      Value *Copy = B.var(Saved->Object->Ty->Element);
      Copy->Def->Alignment = Saved->Object->Def->Alignment;
      ArrayRef<Value *> Scalars = Saved->Scalars;
      B.forEachScalar(Copy, [&](ArrayRef<Value *> At) {
        B.store(At[0], recall(takeFront(Scalars)));
      });
      Primal = relocate(V, Saved->Object, Copy);
      Adjoint = Shadow             ? recall(Shadow)
                : Given.IsImported ? B.cast(Primal, adjointType(Ctx, V->Ty))
                                   : Ctx.constant(adjointType(Ctx, V->Ty), 0);
    } else {
      const Type *Ty = V->Ty->Element;
      SmallVector<Value *> Views = {Primal = B.var(Ty), Adjoint = B.var(Ty)};
      if (Shadow)
        Views.push_back(ShadowOfReferent(I));
      // An object may have bytes that are no field's, such as a virtual table's
      // address.
      if (!Ty->IsPlain && Param.How != Passing::Result && !mayPointToFrame(V))
        for (Value *Copy : {Primal, Adjoint})
          B.runtime(RuntimeCall::CopyBytes, {Copy, recall(V)});
      bool IsOutput = !V->Ty->PointsToConst && Param.How != Passing::Copy;
      ArrayRef<Value *> Scalars = Saved->Scalars;
      B.forEachScalar(Views, [&](ArrayRef<Value *> At) {
        Value *Old = takeFront(Scalars), *Seed = Ctx.constant(Old->Ty, 0);
        if (Old->Ty->isPointer())
          std::tie(Old, Seed) = NextBuffer();
        else if (Param.How != Passing::Result)
          Old = recall(Old);
        else
          Old = Seed;
        if (Shadow && IsOutput && IsNumber(At[0], Ty)) {
          Op &Take = B.create(Opcode::Take, At[2], Old->Ty);
          Take.SharedWith = Shared;
          Seed = Take.result();
        }
        B.store(At[0], Old);
        B.store(At[1], B.cast(Seed, Old->Ty));
      });
    }
    Primals.push_back(Primal);
    Adjoints.push_back(Adjoint);
  }
  invokeRule(Found, Call, Primals, Adjoints);

  bool HasOneSeed = !Given.State && O.Results.size() == 1 &&
                    O.result()->Ty->isReal() &&
                    llvm::none_of(O.operands(), [](Value *V) {
                      return V->Ty->isPointer() && !V->Ty->PointsToConst;
                    });
  auto TermAt = [&](Value *Address) {
    Value *Term = B.cast(B.load(Address), Ctx.widened(Address->Ty->Element));
    return HasOneSeed && Term->Ty->isReal()
               ? B.math(RuntimeCall::FromSeed, {adjointOf(O.result()), Term},
                        Term->Ty)
               : Term;
  };
  for (auto [I, Param] : llvm::enumerate(O.Target->Parameters)) {
    Value *Shadow = P.Shadows[&O][I];
    if (!Param.Ty->isPointer())
      accumulate(O.operand(I), TermAt(Adjoints[I]));
    else if (Shadow && Found.Rebuilt[I] && isReferent(Param) &&
             Param.How != Passing::Result)
      B.forEachScalar({ShadowOfReferent(I), Adjoints[I]},
                      [&, Whole = Param.Ty->Element](ArrayRef<Value *> At) {
                        if (IsNumber(At[0], Whole))
                          addTo(At[0], TermAt(At[1])).SharedWith = Shared;
                      });
  }
}

void Sweeps::invokeRule(const RuleCall &Found, Value *Call,
                        ArrayRef<Value *> Primals, ArrayRef<Value *> Adjoints) {
  Op &O = Found.Call;
  const Rule &Given = Found.Given;
  ArrayRef<Parameter> Parameters = O.Target->Parameters;
  // An imported pullback takes the IR's own operands.
  unsigned First = Given.IsImported ? 0 : firstRuleArgument(*O.Target);
  bool Launches = Given.launchesPullback();
  SmallVector<Value *> Operands;
  if (Given.TakesCall)
    Operands.push_back(Call);
  for (unsigned I = First; I < Primals.size(); ++I)
    Operands.push_back(Given.IsImported ? B.cast(Primals[I], Parameters[I].Ty)
                                        : Primals[I]);
  if (First && !Launches && Given.hasAdjointFor(Parameters[0].Ty))
    Operands.push_back(Adjoints[0]);
  ArrayRef<Value *> Results = O.Results;
  if (Given.hasReverseForward())
    Results = Results.take_front(P.ReverseForwards[&O].OwnResults &&
                                 !O.result()->Ty->isPointer());
  for (Value *V : Results)
    if (!Given.IsLaunched && Given.hasAdjointFor(V->Ty))
      Operands.push_back(P.Active.isActive(V) ? B.cast(adjointOf(V), V->Ty)
                                              : Ctx.constant(V->Ty, 0));

  Builder At = B;
  if (Given.IsLaunched && Call) {
    Value *Ran = B.runtime(RuntimeCall::CallHasRun, Call, Ctx.Bool).result();
    At = B.atEnd(*B.createIf(Ran).Regions[0]);
  }
  llvm::SmallBitVector Shared(Operands.size());
  for (unsigned I = First; I < Primals.size(); ++I) {
    if (!Given.hasAdjointFor(Parameters[I].Ty))
      continue;
    Shared.push_back(
        !Given.IsThreadSafe &&
        llvm::any_of(Found.Buffers, [&](const RuleCall::Buffer &Each) {
          return Each.Operand == I && Each.Shadow &&
                 isSharedByThreads(Each.Primal);
        }));
    Value *&Adjoint = Operands.emplace_back(Adjoints[I]);
    // A kernel cannot add to the host's memory.
    if (Launches &&
        (Parameters[I].How == Passing::Copy || !Parameters[I].Ty->isPointer()))
      Adjoint =
          At.runtime(RuntimeCall::AdjointOnDevice, {Call, Adjoint}, Adjoint->Ty)
              .result();
  }
  if (Given.State)
    Operands.push_back(recallState(O));
  if (Launches)
    llvm::append_range(Operands, Primals.take_front(LaunchArguments));
  Op &Back = At.create(Opcode::CallPullback, Operands, nullptr, Given.Pullback);
  Back.Target = O.Target;
  Shared.resize(Shared.size() + (Given.State != nullptr));
  Back.SharedAdjoints = std::move(Shared);
  if (Call)
    B.runtime(RuntimeCall::FinishCall);
}
