//===- Runtime.cpp - Allocations, copies and launches in both sweeps ------===//
//
// The run time sees each of these in the forward sweep. It defers releases,
// takes snapshots and remembers launches.
//
//===----------------------------------------------------------------------===//

#include "IR/Runtime.h"
#include "AD/Reverse/Sweeps.h"

using namespace cuclad;

bool cuclad::mayReuseBuffer(const Op &O) {
  return hasTrait(O.Memory, MemoryTrait::Reusable) && isInLoop(O);
}

/// A copy of the steps from a variable to \p Address, as the original took
/// them.
static Value *byName(Value *Address, Builder &At, Cloner &Copy) {
  SmallVector<Value *> Operands = Copy.map(Address->Def->operands());
  if (!Operands.empty())
    Operands[0] = byName(Address->Def->operand(0), At, Copy);
  return At.cloneShell(*Address->Def, Operands).result();
}

bool Sweeps::forwardRuntime(Op &O, Pass &Into, Builder &At) {
  if (P.Request.side() != Side::Host)
    return false;
  if (forwardCall(O, Into, At))
    return true;
  if (O.is(Opcode::Launch)) {
    forwardLaunch(O, Into, At);
    return true;
  }
  if (O.is(Opcode::Global) && O.Sym->isOnDevice()) {
    Value *Variable = At.cloneShell(O, {}).result();
    Into.Copy.Values[O.result()] =
        At.runtime(RuntimeCall::AddressOfSymbol, Variable, Variable->Ty)
            .result();
    return true;
  }
  // A call may pass a device variable on to CUDA, which knows it by its name.
  if (O.is(Opcode::Call)) {
    Op &Call = Into.Copy.cloneShell(O, At);
    for (auto [I, V] : llvm::enumerate(O.operands()))
      if (Op *Named = baseOf(V)->from(Opcode::Global);
          Named && Named->Sym->isOnDevice() && Named->Effects == Effect::Pure) {
        Builder Before = At.before(Call);
        Call.setOperand(I, byName(V, Before, Into.Copy));
      }
    return true;
  }
  if (!mayReuseBuffer(O))
    return false;
  Into.Copy.cloneShell(O, At).MayReuseBuffer = true;
  return true;
}

/// Says which pullback \p Launch needs, if any. The driver has it generated.
void Sweeps::describeLaunch(Op &Launch, Op &Into) {
  Into.Target = Launch.Target;
  Into.Symbols = Launch.Symbols;
  Into.IsReversed = P.Work.contains(&Launch);
  for (auto [I, V] : llvm::enumerate(launchArguments(Launch))) {
    bool IsActive =
        Into.IsReversed &&
        (P.Shadows[&Launch][LaunchArguments + I] || P.Active.isActive(V));
    const Type *Traced = IsActive ? tracedElementType(V) : nullptr;
    Into.Active.push_back(IsActive);
    Into.GivenReals.push_back(Traced && V->Ty->Element->isRaw() &&
                              soleReal(Traced));
  }
}

void Sweeps::forwardLaunch(Op &O, Pass &Into, Builder &At) {
  Op &Made = Into.Copy.cloneShell(O, At);
  Made.Code = Opcode::RecordLaunch;
  describeLaunch(O, Made);
  for (unsigned I : Made.Active.set_bits())
    if (Value *Shadow = P.Shadows[&O][LaunchArguments + I])
      Made.addOperand(Into.Copy.map(Shadow));
}

///   k<<<...>>>(p, a)   =>   k_pullback<<<...>>>(p, a, _d_p, &t);  _d_a += t
void Sweeps::reverseLaunch(Op &O) {
  Value *Back = B.var(RuntimeCall::NewPullback, "_launch");
  SmallVector<Value *> Operands = {Back};
  for (Value *V : launchArguments(O))
    Operands.push_back(V->Ty->isPointer() ? Ctx.undefined(V->Ty) : recall(V));
  describeLaunch(O, B.create(Opcode::LaunchPullback, Operands));
  unsigned Sums = 0;
  for (Value *V : launchArguments(O))
    if (!V->Ty->isPointer() && P.Active.isActive(V))
      accumulate(V, B.runtime(RuntimeCall::AdjointOfArgument,
                              {Back, Ctx.number(Sums++)},
                              V->Ty->isInt() ? Ctx.Double : V->Ty)
                        .result());
}

void Sweeps::reverseCopy(Op &O) {
  const Type *Element = P.IntegerShadows.lookup(&O);
  if (!Element)
    Element = copiedType(P, O);
  const Type *Real = soleScalar(Element);
  const Type *Typed = Ctx.pointerTo(Real ? Real : Ctx.Char);
  SmallVector<Value *> Operands;
  for (Value *V : O.operands())
    Operands.push_back(recall(V));
  auto AddShadow = [&](unsigned End) {
    Operands.push_back(P.Shadows[&O][End] ? recallShadow(O, End, Typed)
                                          : Ctx.constant(Typed, 0));
  };
  AddShadow(0);
  if (O.is(Opcode::Copy))
    AddShadow(O.SourceIndex);
  // A call that failed has changed nothing.
  Builder At = B;
  for (Value *Status : O.Results) {
    Value *Succeeded =
        B.binary(Opcode::Eq, recall(Status), Ctx.constant(Status->Ty, 0));
    At = B.atEnd(*B.createIf(Succeeded).Regions[0]);
  }
  if (Real && Real->isNarrow() && O.is(Opcode::Copy))
    B.runtime(RuntimeCall::SumCopiesOnHost, hostSums());
  Op &Back = At.create(Opcode::CopyAdjoint, Operands);
  Back.Memory = O.Memory;
  Back.ElementType = Real ? Real : Element;
}
