//===- Inliner.cpp - Bringing callees into their callers ------------------===//

#include "Normalize/Inliner.h"

#include "Analysis/Channels.h"
#include "Analysis/Summaries.h"
#include "IR/Errors.h"
#include "IR/Rule.h"
#include "IR/Runtime.h"
#include "Normalize/Passes.h"

using namespace cuclad;

static constexpr uint64_t MaxSpreadScalars = 16;

static unsigned sizeOf(Function &F) {
  F.number();
  return F.Body->yield().First;
}

bool cuclad::isOnlyRead(Value *Address) {
  return llvm::all_of(Address->Users, [](Op *User) {
    return User->isAddressStep() ? isOnlyRead(User->result())
                                 : User->is(Opcode::Load);
  });
}

static bool mayInline(const Callee &C) {
  return !C.IsSink && !C.IsNonDifferentiable && !C.Custom;
}

Inliner::Facts &Inliner::prepare(Callee &Target) {
  auto [It, IsNew] = Known.try_emplace(&Target);
  Facts &Own = It->second;
  if (!IsNew || Target.IsSink)
    return Own;
  Own.Body = Target.body();
  if (!Own.Body)
    return Own;
  Function &F = *Own.Body;
  structureExits(F);
  repairScopes(F);
  normalize(F);
  for (Op *Call : collect(*F.Body, Opcode::Call))
    if (Facts &Inner = prepare(*Call->Target);
        Inner.IsSmall && mayInline(*Call->Target))
      inlineCall(*Call, *Inner.Body);
  normalize(F);
  // One that only passes on to others would trade a call for several.
  Own.IsSmall = sizeOf(F) < Threshold &&
                !anyOp(
                    *F.Body,
                    [&](Op &O) {
                      return O.is(Opcode::Unsupported, Opcode::Call,
                                  Opcode::Alloc, Opcode::Free);
                    });
  return Own;
}

/// A pullback runs even if its function does nothing.
static Effect effectsForRule(Function &Body) {
  Effect Least =
      Body.Body->yield().operands().empty() ? Effect::Writes : Effect::Pure;
  for (Value *V : Body.Params)
    if (V->Ty->isPointer())
      Least = std::max(Least,
                       V->Ty->PointsToConst ? Effect::Reads : Effect::Writes);
  return Least;
}

/// What the body itself does, without its callees.
void Inliner::examine(Callee &Target, Facts &Own) {
  // Such a call may release what the reverse sweep needs.
  Own.UsesRuntime = Target.Custom && !Target.Custom->Forward.empty();
  if (!Own.Body) {
    Own.DoesMore = Target.Effects == Effect::Opaque;
    Target.CallsUnknown = !Target.IsSystem && !Target.IsSink &&
                          !Target.IsAssembly && !Target.Custom;
    Target.MayUseAnyGlobal = Target.CallsUnknown && mayInline(Target);
    return;
  }
  Target.Touches = &Own.Touches;
  Target.Effects = Target.Custom ? effectsForRule(*Own.Body) : Effect::Pure;
  walk(*Own.Body->Body, [&](Op &O) {
    Effect Effects = O.Effects;
    if (O.is(Opcode::Guard))
      return;
    if (!Target.IsSystem && readsBits(O))
      Target.Channels |= ThroughBits;
    if (!Target.IsSystem && takesBitsForReals(O))
      Target.Channels |= FromBits;
    if (O.is(Opcode::Copy) && hasTrait(O.Memory, MemoryTrait::Volume))
      Target.Channels |= WritesArrays;
    if (O.Target && !O.is(Opcode::Launch)) {
      Own.Calls.insert(O.Target);
      Own.Sites.push_back(&O);
      return;
    }
    // A launcher stands for its kernel.
    if (O.Target)
      (Target.Custom ? Own.Calls : Own.Kernels).insert(O.Target);
    if ((O.is(Opcode::Load, Opcode::Store) ||
         (O.is(Opcode::Runtime) && Effects == Effect::Writes)) &&
        baseOf(O.operand(0))->from(Opcode::Var))
      return;
    if (O.is(Opcode::Global) && !O.Sym->IsConst) {
      Target.Globals.insert(O.Sym);
      Effects = Effect::Opaque;
      Own.Cooperates |= O.Sym->isShared();
      if (!isOnlyRead(O.result()))
        Target.WrittenGlobals.insert(O.Sym);
    }
    bool IsPlainCopy = O.is(Opcode::Copy, Opcode::Fill) && !isCudaCall(O);
    if (IsPlainCopy)
      Effects = Effect::Writes;
    if (O.is(Opcode::Atomic) || Effects == Effect::Collective)
      Effects = Effect::Opaque;
    Target.Effects = std::max(Target.Effects, Effects);
    Own.UsesRuntime |= O.is(Opcode::Launch) || isCudaCall(O);
    Own.Cooperates |= O.is(Opcode::Barrier, Opcode::WarpBarrier,
                           Opcode::Shuffle, Opcode::Vote, Opcode::Fence);
    Own.IsUnsupported |= O.is(Opcode::Unsupported);
    Own.AsksSide |= O.is(Opcode::OnDevice);
    Own.DoesMore |=
        Effects == Effect::Opaque &&
        (!O.is(Opcode::Free) || hasTrait(O.Memory, MemoryTrait::Special));
  });
}

/// Callees come first, so only a recursion takes more than one round.
void Inliner::findFootprints(ArrayRef<Callee *> Fresh) {
  SmallVector<Callee *> Order;
  DenseMap<Callee *, SmallVector<Callee *>> Callers;
  llvm::DenseSet<Callee *> Stale, Waiting(Fresh.begin(), Fresh.end());
  SmallVector<std::pair<Callee *, bool>> Stack = {{Fresh[0], false}};
  while (!Stack.empty()) {
    auto [C, IsDone] = Stack.pop_back_val();
    if (IsDone)
      Order.push_back(C);
    if (IsDone || !Waiting.erase(C) || !Known[C].Body)
      continue;
    Stale.insert(C);
    Stack.emplace_back(C, true);
    for (Callee *Next :
         llvm::concat<Callee *const>(Known[C].Calls, Known[C].Kernels)) {
      Callers[Next].push_back(C);
      Stack.emplace_back(Next, false);
    }
  }
  while (!Stale.empty())
    for (Callee *C : Order)
      if (Stale.erase(C) && summarizeBody(*C, *Known[C].Body, Known[C].Touches))
        Stale.insert(Callers[C].begin(), Callers[C].end());
}

void Inliner::summarize(Callee &Root) {
  llvm::SetVector<Callee *> Fresh;
  if (prepare(Root).Summarized)
    return;
  Fresh.insert(&Root);
  for (size_t I = 0; I < Fresh.size(); ++I) {
    Facts &Own = prepare(*Fresh[I]);
    examine(*Fresh[I], Own);
    for (Callee *Next : llvm::concat<Callee *const>(Own.Calls, Own.Kernels))
      if (!prepare(*Next).Summarized)
        Fresh.insert(Next);
  }

  auto Weigh = [&](Callee &C, Facts &Own) {
    return std::tuple(C.Effects, C.Globals.size(), C.WrittenGlobals.size(),
                      C.CallsUnknown, C.MayUseAnyGlobal, C.Communicates,
                      C.Channels, C.GivesTo.size(), C.GetsFrom.size(),
                      Own.UsesRuntime, Own.Cooperates, Own.IsUnsupported,
                      Own.AsksSide, Own.DoesMore);
  };
  for (bool Changed = true; std::exchange(Changed, false);)
    for (Callee *C : llvm::reverse(Fresh)) {
      Facts &Own = Known[C];
      auto Before = Weigh(*C, Own);
      for (Op *Site : Own.Sites)
        C->Channels |= channelsOf(*Site);
      for (Callee *Kernel : Own.Kernels)
        for (const Symbol *Sym : Kernel->WrittenGlobals)
          if (Sym->isOnDevice()) {
            C->Globals.insert(Sym);
            C->WrittenGlobals.insert(Sym);
          }
      for (Callee *Next : Own.Calls) {
        if (Next == C)
          continue;
        C->Effects = std::max(C->Effects, Next->Effects);
        C->Globals.set_union(Next->Globals);
        C->WrittenGlobals.set_union(Next->WrittenGlobals);
        C->CallsUnknown |= Next->CallsUnknown;
        C->MayUseAnyGlobal |= Next->MayUseAnyGlobal && mayInline(*C);
        C->Communicates |=
            Next->Communicates && !Next->IsNonDifferentiable && !C->Custom;
        if (mayInline(*Next)) {
          C->GivesTo.set_union(Next->GivesTo);
          C->GetsFrom.set_union(Next->GetsFrom);
        }
        Own.UsesRuntime |= Known[Next].UsesRuntime;
        Own.Cooperates |= Known[Next].Cooperates;
        Own.IsUnsupported |= Known[Next].IsUnsupported;
        Own.AsksSide |= Known[Next].AsksSide;
        Own.DoesMore |= Known[Next].DoesMore;
      }
      Changed |= Before != Weigh(*C, Own);
    }

  findFootprints(Fresh.getArrayRef());

  for (Callee *C : Fresh) {
    Facts &Own = Known[C];
    Own.Summarized = true;
    // A cycle can only pass through functions that are new together.
    llvm::SetVector<Callee *> Reached(Own.Calls.begin(), Own.Calls.end());
    for (size_t I = 0; I < Reached.size() && !Reached.contains(C); ++I)
      if (Fresh.contains(Reached[I]))
        Reached.set_union(Known[Reached[I]].Calls);
    C->Recurses = Own.IsRecursive = Reached.contains(C);
  }
  for (bool Changed = true; std::exchange(Changed, false);)
    for (Callee *C : llvm::reverse(Fresh))
      if (!C->Recurses && llvm::any_of(Known[C].Calls, [](Callee *Next) {
            return Next->Recurses;
          }))
        Changed = C->Recurses = true;
}

bool Inliner::onlyReleases(Callee &Destructor) {
  summarize(Destructor);
  return !Known[&Destructor].DoesMore;
}

namespace {

/// Adds a call to the locations of what it inlined. Errors inside a library
/// are reported at the user's call of it.
class Relocator {
public:
  Relocator(Context &Ctx, Op &Call)
      : Ctx(Ctx), Where(Call.Where), Hides(Call.Target->IsSystem),
        Site(Ctx.newCallSite(
            {Call.Where, Call.Target->Name, Call.Target->IsKernel})) {
    if (Hides && !Where.Library)
      Where.Library = Call.Target;
  }

  Location operator()(Location Old) {
    if (!Old.InlinedAt)
      return Hides ? Where : Location{Old.Raw, Site, Old.Library};
    if (!Sites.contains(Old.InlinedAt)) {
      CallSite New = *Old.InlinedAt;
      New.Where = (*this)(New.Where);
      Sites[Old.InlinedAt] = Ctx.newCallSite(std::move(New));
    }
    return {Old.Raw, Sites[Old.InlinedAt], Old.Library};
  }

private:
  Context &Ctx;
  Location Where;
  bool Hides;
  const CallSite *Site;
  DenseMap<const CallSite *, const CallSite *> Sites;
};

} // namespace

static SmallVector<Value *> copyBody(Op &Call, Function &Body,
                                     ArrayRef<Value *> Arguments,
                                     const Builder &B) {
  Cloner Copier;
  for (auto [Param, V] : llvm::zip(Body.Params, Arguments)) {
    Copier.Values[Param] = V;
    // A computed argument reads best under the parameter's name.
    if (V->producer() && V->Name.empty() && !V->Ty->isPointer() &&
        !Call.Target->IsSystem && Param->Users.size() > 1)
      V->Name = Param->Name;
  }
  SmallVector<Value *> Results = Copier.cloneInto(*Body.Body, B);
  Relocator Relocate(*Body.Ctx, Call);
  for (auto [Old, New] : Copier.Ops)
    New->Where = Relocate(New->Where);
  return Results;
}

static void replaceCall(Op &Call, ArrayRef<Value *> Results) {
  for (auto [Old, New] : llvm::zip(Call.Results, Results)) {
    if (!Old->Name.empty() && New->producer() && New->Users.empty())
      New->Name = Old->Name;
    Old->replaceWith(New);
  }
  Call.erase();
}

void Inliner::inlineCall(Op &Call, Function &Body) {
  replaceCall(Call,
              copyBody(Call, Body, Call.operands(), Builder(*Body.Ctx, Call)));
}

/// Whether a recursive function's parameter travels as scalars. Each level's
/// objects would otherwise need shadows that outlive it.
static bool isSpread(const Callee &Target, const Parameter &P) {
  if (P.How == Passing::Scalar ||
      P.Ty->Element->countScalars() > MaxSpreadScalars ||
      P.Ty->Element->HasDestructor)
    return false;
  if (P.How == Passing::Copy || P.How == Passing::Result)
    return true;
  // A copy will do if nothing that the function writes can be that object.
  return P.Ty->PointsToConst && !P.Strays && !P.Ty->Element->holdsPointers() &&
         llvm::none_of(Target.Touches->Places, [&](const auto &Each) {
           const auto &[Where, Used] = Each;
           if (Where.Root != Place::Operand || Where.Via)
             return (Used.Written & AsReals) != 0;
           const Parameter &Written = Target.Parameters[Where.Index];
           return Written.How != Passing::Copy &&
                  Written.How != Passing::Result &&
                  Used.Written & (&Written == &P ? AsAnything : AsReals);
         });
}

void Inliner::inlineRecursively(Op &Call, Function &Body) {
  Context &Ctx = *Body.Ctx;
  Callee &Target = *Call.Target;
  Op *Outer = Call.parentOp();
  while (Outer && !(Outer->is(Opcode::Recursion) && Outer->Target == &Target))
    Outer = Outer->parentOp();

  Builder B(Ctx, Call);
  Op &Entry = B.create(Outer ? Opcode::Recurse : Opcode::Recursion);
  Entry.Reenters = Outer;
  Builder Before = B.before(Entry);
  for (Value *V : Call.Results)
    Ctx.addResult(Entry, V->Ty);
  for (auto [P, V] : llvm::zip(Target.Parameters, Call.operands())) {
    if (!isSpread(Target, P))
      Entry.addOperand(V);
    else if (P.How == Passing::Result)
      B.forEachScalar(V, [&](ArrayRef<Value *> At) {
        B.store(At[0], Ctx.addResult(Entry, At[0]->Ty->Element));
      });
    else
      Before.forEachScalar(V, [&](ArrayRef<Value *> At) {
        Entry.addOperand(Before.load(At[0]));
      });
  }

  if (!Outer) {
    Entry.Target = &Target;
    Region &R = Ctx.addRegion(Entry);
    Builder Inside = B.atEnd(R);
    SmallVector<Value *> Arguments;
    for (const Parameter &P : Target.Parameters) {
      if (!isSpread(Target, P)) {
        Arguments.push_back(Ctx.addArg(Entry, P.Ty));
        Arguments.back()->Name = P.Name;
        continue;
      }
      Value *Object = Inside.var(P.Ty->Element, P.Name);
      if (P.How != Passing::Result)
        Inside.forEachScalar(Object, [&](ArrayRef<Value *> At) {
          Inside.store(At[0], Ctx.addArg(Entry, At[0]->Ty->Element));
        });
      Arguments.push_back(Inside.cast(Object, P.Ty));
    }
    for (Value *V : copyBody(Call, Body, Arguments, Inside))
      R.yield().addOperand(V);
    if (R.yield().operands().size() < Entry.Results.size())
      Inside.forEachScalar(Arguments[0], [&](ArrayRef<Value *> At) {
        R.yield().addOperand(Inside.load(At[0]));
      });
  }
  replaceCall(Call, Entry.Results);
  if (Outer)
    return;
  // Other passes would take a Recursion without its reentries for a finished
  // one.
  for (Op *Inner : collect(Entry.body(), Opcode::Call))
    if (Known[Inner->Target].IsRecursive && mayInline(*Inner->Target) &&
        Size <= MaxOperations)
      inlineNow(*Inner);
}

void Inliner::inlineNow(Op &Call) {
  summarize(*Call.Target);
  Facts &Own = Known[Call.Target];
  Size += sizeOf(*Own.Body);
  if (Own.IsRecursive)
    inlineRecursively(Call, *Own.Body);
  else
    inlineCall(Call, *Own.Body);
}

void Inliner::inlineRoot(Function &Wrapper) {
  Size = Depth = 0;
  if (SmallVector<Op *> Calls = collect(*Wrapper.Body, Opcode::Call);
      !Calls.empty())
    inlineNow(*Calls[0]);
}

bool Inliner::run(Function &F, Side Where,
                  llvm::function_ref<bool(Op &)> Wanted) {
  Size = sizeOf(F);
  SmallVector<Op *> Chosen;
  for (Op *Call : collect(*F.Body, Opcode::Call)) {
    Callee &Target = *Call->Target;
    summarize(Target);
    Facts &Own = Known[&Target];
    Call->Effects = Target.Effects;
    // On a device, a call that stays a call may be neither replayed nor moved.
    bool Must =
        Where == Side::Host
            ? Own.UsesRuntime && !Own.Touches.IsPartial
            : Own.Cooperates || (!Own.IsUnsupported && !Own.IsRecursive &&
                                 Target.Effects == Effect::Opaque &&
                                 (!Target.IsSystem || Own.AsksSide));
    Must |= !canName(Target) && !Own.IsUnsupported;
    if (Own.Body && mayInline(Target) && (Own.IsSmall || Must || Wanted(*Call)))
      Chosen.push_back(Call);
  }
  Depth += !Chosen.empty();
  for (Op *Call : Chosen) {
    if (Size > MaxOperations || Depth > MaxDepth) {
      Builder(*F.Ctx, *Call)
          .unsupported(ErrorId::CodeSize,
                       Depth > MaxDepth
                           ? "calls nested more than " +
                                 std::to_string(MaxDepth) + " deep"
                           : "a call tree of more than " +
                                 std::to_string(MaxOperations) + " operations",
                       "give a function that is called often a rule of its "
                       "own, in 'clad::custom_derivatives'")
          .HidesOtherErrors = true;
      return false;
    }
    inlineNow(*Call);
  }
  return !Chosen.empty();
}
