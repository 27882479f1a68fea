//===- Outline.cpp - A long host function, in parts -----------------------===//
//
//   A; B; C; D   =>   [&] { A; B }();  [&] { C; D }();
//
// A gradient has all its callees inlined, and a compiler's time grows with the
// square of a function's length. Parts that it may not inline keep that linear.
//
//===----------------------------------------------------------------------===//

#include "IR/Builder.h"
#include "IR/Runtime.h"
#include "Lower/Lower.h"

#include "llvm/ADT/MapVector.h"

using namespace cuclad;

namespace {

class Outliner {
public:
  Outliner(Function &F, unsigned PartSize)
      : F(F), Ctx(*F.Ctx), PartSize(PartSize) {}
  void run();

private:
  uint64_t weigh(Op &O);
  /// One that is not much longer than a part is not worth the calls.
  bool isLong(uint64_t Weight) const { return Weight > 3 * PartSize; }
  SmallVector<Op *> choosePart(Op &First) const;
  void outline(ArrayRef<Op *> Members);
  void copyWhatLoopsRead(Op &Part);
  void split(Region &R);

  Function &F;
  Context &Ctx;
  uint64_t PartSize;
  DenseMap<Op *, uint64_t> Weights;
};

} // namespace

/// Roughly how many instructions \p O becomes.
uint64_t Outliner::weigh(Op &O) {
  uint64_t Weight = O.Effects == Effect::Opaque ? 16 + 4 * O.operands().size()
                                                : !O.isAddressStep();
  for (Region *R : O.Regions)
    for (Op &Inner : R->Ops)
      Weight += weigh(Inner);
  return Weights[&O] = Weight;
}

/// Whether \p O leaves the function, or is text that may declare a name.
static bool mustStay(Op &O) {
  return O.is(Opcode::Yield) ||
         (O.is(Opcode::Verbatim) && O.operands().empty() &&
          O.Results.empty()) ||
         anyOp(O,
               [](Op &Each) { return Each.is(RuntimeCall::HandOverIfShared); });
}

/// An object whose constructor does something, so that it cannot move.
static bool isConstructed(const Op &O) {
  return O.is(Opcode::Var) && !O.Pattern.empty();
}

static bool isUsedAfter(Value *V, const Op &Last) {
  return llvm::any_of(V->Users,
                      [&](Op *User) { return User->First > Last.Last; });
}

SmallVector<Op *> Outliner::choosePart(Op &First) const {
  SmallVector<Op *> Members;
  uint64_t Weight = 0;
  for (auto It = First.getIterator();
       Weight < PartSize && !isLong(Weights.lookup(&*It)) && !mustStay(*It);
       ++It)
    Weight += Weights.lookup(Members.emplace_back(&*It));
  // Such an object ends with its part.
  for (size_t I = Members.size(); I--;)
    if (isConstructed(*Members[I]) &&
        isUsedAfter(Members[I]->result(), *Members.back())) {
      Members.truncate(I);
      I = Members.size();
    }
  return Members;
}

/// A loop would read a captured variable anew after each store.
void Outliner::copyWhatLoopsRead(Op &Part) {
  const Builder Start = Builder(Ctx, Part).atStart(Part.body());
  DenseMap<Value *, Value *> Copies;
  walk(Part.body(), [&](Op &O) {
    const Op *Loop = O.parentOp();
    while (Loop != &Part && !Loop->repeats())
      Loop = Loop->parentOp();
    if (Loop == &Part || O.Effects == Effect::Opaque)
      return;
    for (auto [I, V] : llvm::enumerate(O.operands())) {
      if (V->isLiteral() || isDefinedInside(V, Part) ||
          baseOf(V)->from(Opcode::Var) || baseOf(V)->from(Opcode::Global))
        continue;
      Value *&Copy = Copies[V];
      if (!Copy)
        (Copy = Builder(Start).create(Opcode::Detach, V, V->Ty).result())
            ->Name = V->Name.empty() ? "_captured" : V->Name;
      O.setOperand(I, Copy);
    }
  });
}

void Outliner::outline(ArrayRef<Op *> Members) {
  const Op &Last = *Members.back();
  Op &Part = Builder(Ctx, *Members.front()).create(Opcode::Outlined);
  Op &Yield = Ctx.addRegion(Part).yield();
  for (Op *O : Members) {
    // Its address may be kept beyond the part.
    if (O->is(Opcode::Var) && !isConstructed(*O)) {
      O->moveBefore(Part);
      continue;
    }
    O->moveBefore(Yield);
    for (Value *V : O->Results) {
      if (!isUsedAfter(V, Last))
        continue;
      Value *Result = Ctx.addResult(Part, V->Ty);
      Result->Name = V->Name;
      for (Op *User : llvm::to_vector(V->Users))
        for (auto [I, Operand] : llvm::enumerate(User->operands()))
          if (Operand == V && User->First > Last.Last)
            User->setOperand(I, Result);
      Yield.addOperand(V);
    }
  }
  copyWhatLoopsRead(Part);
}

void Outliner::split(Region &R) {
  for (auto It = R.Ops.begin(); It != R.Ops.end();) {
    const SmallVector<Op *> Members = choosePart(*It);
    if (Members.empty()) {
      // A lambda cannot call the one around it, and a loop with an OpenMP
      // pragma must keep its form.
      if (isLong(Weights.lookup(&*It)) && !It->is(Opcode::Recursion) &&
          It->Pattern.empty())
        for (Region *Inner : It->Regions)
          split(*Inner);
      ++It;
      continue;
    }
    It = std::next(Members.back()->getIterator());
    uint64_t Weight = 0;
    for (Op *O : Members)
      Weight += Weights.lookup(O);
    if (Weight > PartSize / 8)
      outline(Members);
  }
}

void Outliner::run() {
  uint64_t Weight = 0;
  for (Op &O : F.Body->Ops)
    Weight += weigh(O);
  if (!isLong(Weight))
    return;
  F.number();
  split(*F.Body);
}

void cuclad::outline(Function &F, unsigned PartSize) {
  Outliner(F, PartSize).run();
}
