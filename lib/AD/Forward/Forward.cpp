//===- Forward.cpp - The forward pass, and control flow in it -------------===//

#include "AD/Forward/Tangents.h"
#include "IR/Runtime.h"

#include "llvm/ADT/SmallVectorExtras.h"

using namespace cuclad;

Tangents::Tangents(Plan &P, Forwarded &Result)
    : P(P), Ctx(P.Ctx), Result(Result), B(Ctx, P.F.Body->yield()) {
  walk(*P.F.Body, [&](Op &O) {
    if (O.is(RuntimeCall::TangentOf))
      Order = std::max(Order, O.operand(1)->Int + 1);
  });
}

bool Tangents::hasTangent(const Value *V) const {
  return V->Ty->isPointer() ? objectsOf(V).intersects(Twinned)
                            : P.Active.isActive(V);
}

const Type *Tangents::tangentType(const Value *V) const {
  return Ctx.widened(V->Ty);
}

Value *Tangents::tangentOf(Value *V) const {
  if (Value *Made = Known.lookup(V))
    return Made;
  if (V->Ty->isPointer())
    return V;
  return V->isUndefined() ? Ctx.undefined(tangentType(V))
                          : Ctx.constant(tangentType(V), 0);
}

void Tangents::define(Value *V, Value *Tangent) {
  if (Tangent->Name.empty() && !Tangent->isLiteral() && !V->Name.empty())
    Tangent->Name = "_t_" + V->Name;
  Known[V] = Tangent;
}

Value *cuclad::narrowTangent(Builder &B, Value *Tangent, const Type *Ty) {
  if (Ty->isInt() && Tangent->Ty->isReal() && !Tangent->isLiteral())
    Tangent = B.math(RuntimeCall::Whole, Tangent, B.Ctx->Long);
  return B.cast(Tangent, Ty);
}

void Tangents::addParameters() {
  Builder At(Ctx, *Entry);
  // Nobody but a launch passes these, so they need not be rounded.
  bool AreWide = P.Request.TheKind == ReverseRequest::KernelPullback;
  for (unsigned I = 0; I < P.Request.Requested.size(); ++I) {
    Value *Param = P.F.Params[I];
    if (P.Request.Requested[I])
      define(Param,
             At.cast(P.F.addParam({"_t_" + Param->Name,
                                   AreWide ? tangentType(Param) : Param->Ty,
                                   P.F.Passings[I]}),
                     tangentType(Param)));
    else if (hasTangent(Param))
      define(Param,
             At.cast(newObject(At, Param->Ty->Element, true), Param->Ty));
  }
  if (P.Request.isKernel())
    SharedOffset = P.F.addParam({"_shared_offset", Ctx.Unsigned});
}

void Tangents::branch(Op &If) {
  for (Region *Arm : If.Regions)
    region(*Arm);
  for (Value *V : llvm::to_vector(If.Results)) {
    auto Given = [&](Region *Arm) {
      return tangentOf(Arm->yield().operand(V->Index));
    };
    if (hasTangent(V))
      define(V, B.merge(If, Given(If.Regions[0]), Given(If.Regions[1])));
  }
}

/// The test only reads, and gives a bool, so it needs no tangents.
void Tangents::loop(Op &Loop) {
  SmallVector<std::pair<unsigned, unsigned>> Positions;
  for (Value *Arg : llvm::to_vector(Loop.Args)) {
    if (!hasTangent(Arg))
      continue;
    define(Arg, B.carry(Loop, tangentOf(Loop.operand(Arg->Index))));
    define(Loop.Results[Arg->Index], Loop.Results.back());
    Positions.emplace_back(Arg->Index, Loop.Args.size() - 1);
  }
  region(Loop.body());
  Op &Next = Loop.body().yield();
  for (auto [Own, Added] : Positions)
    Next.setOperand(Added, tangentOf(Next.operand(Own)));
}

/// Serves a Recursion and its reentries alike.
void Tangents::recursion(Op &O) {
  auto WithTangents = [&](ArrayRef<Value *> Values) {
    SmallVector<unsigned> Found;
    for (Value *V : Values)
      if (hasTangent(V))
        Found.push_back(V->Index);
    return Found;
  };
  bool Enters = O.is(Opcode::Recursion);
  if (Enters)
    Carried[&O] = {WithTangents(O.Args), WithTangents(O.Results)};
  const auto [In, Out] = Carried[Enters ? &O : O.Reenters];
  for (unsigned I : In)
    O.addOperand(tangentOf(O.operand(I)));
  for (unsigned I : Out)
    define(O.Results[I], Ctx.addResult(O, tangentType(O.Results[I])));
  if (!Enters)
    return;
  for (unsigned I : In)
    define(O.Args[I], Ctx.addArg(O, tangentType(O.Args[I])));
  region(O.body());
  for (unsigned I : Out)
    O.body().yield().addOperand(tangentOf(O.body().yield().operand(I)));
}

void Tangents::operation(Op &O) {
  switch (O.Code) {
  case Opcode::If:
    return branch(O);
  case Opcode::Loop:
    return loop(O);
  case Opcode::Recursion:
  case Opcode::Recurse:
    return recursion(O);
  case Opcode::Store:
  case Opcode::Update:
  case Opcode::Atomic:
    return write(O);
  case Opcode::Free:
    return release(O);
  case Opcode::Copy:
  case Opcode::Fill:
    return copy(O);
  case Opcode::Launch:
    return launch(O);
  case Opcode::Call:
    return call(O);
  default:
    break;
  }
  if (O.Results.empty())
    return;
  Value *V = O.Results[O.PointerIndex];
  if (!hasTangent(V))
    return;
  define(V, O.is(Opcode::Shuffle) ? shuffle(O)
            : V->Ty->isPointer()  ? twinOfPointer(O)
            : O.is(Opcode::Load)  ? load(O)
                                  : arithmetic(O));
}

void Tangents::region(Region &R) {
  for (Op *O : llvm::map_to_vector(llvm::drop_end(R.Ops),
                                   [](Op &Each) { return &Each; })) {
    // What is made at the entry comes first, and is no part of the primal.
    if (!O->First)
      continue;
    B = Builder(Ctx, *O).after(*O);
    B.IsAdjoint = true;
    operation(*O);
  }
}

void Tangents::run() {
  findTwinned();
  findUnzeroed();
  Entry = &B.atStart(*P.F.Body).barrier();
  addParameters();
  region(*P.F.Body);
  if (!ZeroesShared)
    Entry->erase();
  Op &Exit = P.F.Body->yield();
  if (!Exit.operands().empty())
    Exit.addOperand(tangentOf(Exit.operand(0)));

  // These want the operations that the analyses know, and their twins.
  if (P.Result.Problems.empty()) {
    watchTextures(P);
    watchAliases(P);
  }
  for (auto [Call, Given] : Replaced) {
    if (Given)
      Call->result()->replaceWith(Given);
    Call->erase();
  }
}

Forwarded cuclad::addTangents(Function &F, const ReverseRequest &Request,
                              Reporter &Source) {
  Plan P(F, Request, Source);
  Forwarded Result;
  checkDifferentiable(P);
  if (P.Result.Problems.empty()) {
    keepFractions(P);
    Tangents(P, Result).run();
  }
  Result.Problems = std::move(P.Result.Problems);
  return Result;
}
