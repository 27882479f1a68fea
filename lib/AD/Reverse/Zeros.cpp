//===- Zeros.cpp - Requested inputs whose gradient is always zero ---------===//
//
// That gradient is right, but nobody asks for it on purpose.
//
//===----------------------------------------------------------------------===//

#include "AD/Reverse/Plan.h"
#include "AD/Rules/MathRules.h"
#include "IR/Errors.h"

using namespace cuclad;

namespace {

/// Follows one input forwards, to a seed or to where its derivative ends.
class Tracer {
public:
  explicit Tracer(Plan &P) : P(P) {}
  void warnOf(Value *Param);

private:
  bool reachesSeed();
  bool passes(Op &User, Value *V);
  bool writesOutside(const Op &O) const;
  void cut(const Op &At, std::string Why, bool IsTelling = true);

  Plan &P;
  llvm::SetVector<Value *> Values;
  ObjectSet Objects;
  const Op *End = nullptr;
  std::string Reason;
  bool IsSettled = false;
};

} // namespace

void Tracer::cut(const Op &At, std::string Why, bool IsTelling) {
  if (IsSettled || (End && !IsTelling))
    return;
  End = &At;
  Reason = std::move(Why);
  IsSettled = IsTelling;
}

/// Such memory is requested, or may be read under another name.
bool Tracer::writesOutside(const Op &O) const {
  return !(O.Target && (O.Target->IsSink || O.Target->IsNonDifferentiable)) &&
         P.Pointers.any(P.Pointers.touchedBy(O, true, true),
                        std::not_fn(&Object::isOwn));
}

static std::string marked(const Op &Call) {
  return "'" + Call.Target->Name + "' is marked CLAD_NONDIFFERENTIABLE";
}

/// Whether \p User may take the derivative of \p V where it is not followed.
bool Tracer::passes(Op &User, Value *V) {
  if (User.is(Opcode::Yield) && !User.parentOp())
    return true;
  if (User.is(Opcode::Store, Opcode::Update, Opcode::Atomic)) {
    Objects |= P.Pointers.of(User.operand(0));
    return writesOutside(User);
  }
  if (User.is(Opcode::Call, Opcode::Launch)) {
    if (User.Target->IsNonDifferentiable)
      cut(User, marked(User));
    return P.Active.hasAdjoint(User) || writesOutside(User);
  }
  if (User.is(Opcode::Recursion, Opcode::Recurse) ||
      (User.is(Opcode::Yield) && User.parentOp()->is(Opcode::Recursion)))
    return P.Active.isUseful(V);
  // A loop's variable becomes its result in the same visit.
  forEachTransfer(User, [&](Value *From, Value *To) {
    if (Values.contains(From))
      Values.insert(To);
  });
  if (!User.Regions.empty() || User.Results.empty())
    return false;
  if (User.is(Opcode::Detach))
    cut(User, "this is marked CLAD_NONDIFFERENTIABLE");
  else if (User.result()->Ty->isBool())
    cut(User, "it is only compared", /*IsTelling=*/false);
  else if (!User.result()->Ty->isReal())
    cut(User, "it is converted to an integer");
  else if (User.is(Opcode::Math) && isFlat(User))
    cut(User, "'" + User.FunctionName + "' has slope zero");
  else
    Values.insert(User.result());
  return false;
}

bool Tracer::reachesSeed() {
  SmallVector<Op *> Readers = collect(*P.F.Body, [](Op &O) {
    return O.is(Opcode::Load, Opcode::Atomic, Opcode::Copy, Opcode::Call,
                Opcode::Launch);
  });
  size_t Next = 0;
  for (unsigned Known = ~0U;
       Known != Objects.count() || Next < Values.size();) {
    for (; Next < Values.size(); ++Next)
      for (Op *User : Values[Next]->Users)
        if (passes(*User, Values[Next]))
          return true;
    Known = Objects.count();
    for (Op *O : Readers) {
      if (!P.Pointers.touchedBy(*O, false, true).intersects(Objects))
        continue;
      if (O->is(Opcode::Load, Opcode::Atomic))
        Values.insert(O->result());
      else if (P.Active.hasAdjoint(*O) || writesOutside(*O))
        return true;
      else if (O->Target && O->Target->IsNonDifferentiable)
        cut(*O, marked(*O));
    }
  }
  return false;
}

void Tracer::warnOf(Value *Param) {
  if (Param->Ty->isReal())
    Values.insert(Param);
  else if (mayReachReals(Param))
    Objects = P.Pointers.closure(P.Pointers.of(Param));
  else
    return;
  // What is written is an output.
  if (anyOp(*P.F.Body,
            [&](Op &O) {
              return P.Pointers.touchedBy(O, true, true).intersects(Objects);
            }) ||
      reachesSeed())
    return;
  P.Result.Warnings.push_back(
      {End ? End->Where : P.F.Where, ErrorId::ZeroGradient,
       "the gradient of '" + P.F.Name + "' with respect to '" + Param->Name +
           "' is always zero: " + (End ? Reason : "no result depends on it"),
       "if that is meant, leave '" + Param->Name + "' out of the request"});
}

void cuclad::warnOfZeros(Plan &P) {
  for (unsigned I : P.Request.Named)
    Tracer(P).warnOf(P.F.Params[I]);
}
