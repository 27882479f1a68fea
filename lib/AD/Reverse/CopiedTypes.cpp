//===- CopiedTypes.cpp - What an untyped copy moves -----------------------===//

#include "AD/Reverse/Plan.h"

using namespace cuclad;

static bool isInRecord(Value *Address) {
  Op *Step = Address->producer();
  return Step && Step->isAddressStep() &&
         (Step->is(Opcode::Member) || isInRecord(Step->operand(0)));
}

const Type *cuclad::copiedType(const Plan &P, const Op &O) {
  SmallVector<Value *> Ends = {O.operand(0), O.operand(O.SourceIndex)};
  for (Value *End : Ends)
    if (const Type *Traced = tracedElementType(End);
        Traced && Traced->holdsReals())
      return Traced;
  // A `void *`: ask how its objects are used, and then those that they are
  // copied to or from.
  ObjectSet Objects = P.Pointers.of(Ends[0]) | P.Pointers.of(Ends[1]);
  for (bool Grew = true; std::exchange(Grew, false);) {
    llvm::SmallSetVector<const Type *, 2> Views;
    ObjectSet Partners;
    auto Look = [&](Value *V) {
      if (const Type *Ty = tracedElementType(V);
          Ty && Ty->holdsReals() && P.Pointers.of(V).intersects(Objects))
        Views.insert(soleReal(Ty) ? soleReal(Ty) : Ty);
    };
    walk(*P.F.Body, [&](Op &Each) {
      // A field's type says nothing of the record around it.
      for (Value *V : Each.operands())
        if (!isInRecord(V))
          Look(V);
      if (Each.is(Opcode::Copy))
        if (ObjectSet Both = P.Pointers.of(Each.operand(0)) |
                             P.Pointers.of(Each.operand(Each.SourceIndex));
            Both.intersects(Objects))
          Partners |= Both;
    });
    if (!Views.empty())
      return Views.size() == 1 ? Views[0] : nullptr;
    Grew = Objects |= Partners;
  }
  return nullptr;
}

const Type *cuclad::copiedInteger(const Op &O) {
  const Type *Element = tracedElementType(O.operand(0));
  if (!Element)
    Element = tracedElementType(O.operand(O.SourceIndex));
  const Type *Sole = Element ? soleScalar(Element) : nullptr;
  return Sole && Sole->isInt() ? Sole : nullptr;
}
