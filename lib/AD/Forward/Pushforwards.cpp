//===- Pushforwards.cpp - Calls of functions that have a rule -------------===//
//
//   r = f(a, p)   =>   {r, _t_r} = f_pushforward(a, p, _t_a, _t_p)
//
//===----------------------------------------------------------------------===//

#include "AD/Forward/Tangents.h"
#include "AD/Rules/Arguments.h"
#include "IR/Errors.h"
#include "IR/Rule.h"

using namespace cuclad;

/// Whether \p Call leaves pointers whose twins would be looked for.
bool Tangents::storesUnseen(Op &Call) const {
  bool Found = false;
  P.Pointers.forEachStore(
      Call, [&](const ObjectSet &Holders, Slot In, const ObjectSet &) {
        Found |= In == Slot::Reals
                     ? Holders.intersects(Twinned)
                     : In == Slot::Others &&
                           P.Active.hidesActivePointers(Holders & Twinned);
      });
  return Found;
}

void Tangents::call(Op &O) {
  if (P.Work.contains(&O)) {
    if (mayUseRule(O))
      callPushforward(O);
  } else if (storesUnseen(O)) {
    P.refuse(O.Where, ErrorId::UnknownPointer,
             "cannot follow the pointers that '" + O.Target->Name +
                 "' may store",
             "make its definition visible here");
  } else if (!O.Results.empty() && O.result()->Ty->isPointer() &&
             hasTangent(O.result())) {
    define(O.result(), unfollowedPointer(O));
  }
}

bool Tangents::mayUseRule(Op &Call) {
  const Callee &Target = *Call.Target;
  const Rule &Given = *Target.Custom;
  bool OnHost = P.Request.side() == Side::Host;
  const Symbol *Hidden = nullptr;
  for (unsigned I :
       P.Active.active(P.Pointers.touchedBy(Call, false, true), &Call))
    if (const Symbol *Sym = P.Pointers.Objects[I].Sym;
        Target.Globals.contains(Sym) && !(OnHost && Sym->isShared()))
      Hidden = Sym;
  if (const std::optional<Problem> &Fault = Given.PushforwardFault)
    P.refuse(Call.Where, Fault->Id, Fault->Message, Fault->Advice);
  else if (!Given.Pushforward)
    P.refuse(Call.Where, ErrorId::NoPushforward,
             "forward mode cannot differentiate '" + Target.qualifiedName() +
                 (Given.IsImported ? "', which is defined in another file"
                                   : "', whose rule is for reverse mode only"),
             Given.IsLaunched
                 ? "use clad::gradient, or launch a kernel without a rule"
                 : "define '" + Target.ruleName() + "_pushforward'");
  else if (OnHost ? !Given.PushesOnHost : !Given.PushesOnDevice)
    P.refuse(Call.Where, ErrorId::NoPushforward,
             "the pushforward of '" + Target.qualifiedName() +
                 "' cannot run on " + (OnHost ? "the host" : "a device"),
             "declare it '__host__ __device__'");
  else if (Hidden)
    P.refuse(Call.Where, ErrorId::RuleGlobal,
             "cannot use the rule for '" + Target.Name +
                 "' here: a derivative also flows through '" + Hidden->Name +
                 "'",
             "pass that variable as an argument");
  else
    return true;
  return false;
}

/// Null stands for the tangent of a constant buffer whose length is not known.
Value *Tangents::tangentArgument(Op &Call, unsigned I) {
  Value *V = Call.operand(I);
  if (!V->Ty->isPointer())
    return hasTangent(V) ? narrowTangent(B, tangentOf(V), V->Ty)
                         : Ctx.constant(V->Ty, 0);
  bool IsObject = Call.Target->Parameters[I].How != Passing::Scalar;
  ObjectSet Reached = P.Pointers.closure(objectsOf(V)), Lacking = Reached;
  if (Call.Target->Custom->SkipsConstants && !IsObject &&
      P.Active.varied(Reached, &Call).empty())
    return Ctx.constant(V->Ty, 0);
  Lacking.intersectWithComplement(Twinned);
  if (!IsObject && P.Request.side() == Side::Host &&
      Call.Target->Custom->MaySeeDevice && mayReachReals(V) &&
      P.Pointers.any(Lacking, mayBeOnDevice))
    return deviceTwin(B, V, !P.Active.active(Lacking, &Call).empty());
  if (mayReachReals(V) || IsObject)
    requireTwins(Call, Reached);
  if (!mayLackTwin(V))
    return tangentOf(V);
  Value *Zero = IsObject ? B.cast(newObject(B, V->Ty->Element, true), V->Ty)
                         : Ctx.constant(V->Ty, 0);
  return B.select(B.binary(Opcode::Eq, tangentOf(V), V), Zero, tangentOf(V));
}

void Tangents::callPushforward(Op &O) {
  const unsigned First = countResults(*O.Target);
  SmallVector<Value *> Derivatives;
  for (unsigned I = First; I < O.operands().size(); ++I)
    Derivatives.push_back(tangentArgument(O, I));
  const ArrayRef<Value *> Operands =
      callInPlaceOf(B, *O.Target, *O.Target->Custom->Pushforward, O.operands(),
                    Derivatives)
          .operands();

  Value *Given = nullptr;
  if (First) {
    Value *Object = O.operand(0);
    B.copyObject(Object, B.member(Operands[0], 0));
    requireTwins(O, objectsOf(Object));
    if (Builder At = whereTwinned(B, Object); hasTangent(Object))
      At.copyObject(tangentOf(Object), At.member(Operands[0], 1));
  } else if (!O.Results.empty()) {
    Given = B.cast(B.load(B.member(Operands[0], 0)), O.result()->Ty);
    if (hasTangent(O.result()))
      define(O.result(),
             B.cast(B.load(B.member(Operands[0], 1)), tangentType(O.result())));
  }
  Replaced.emplace_back(&O, Given);
}
