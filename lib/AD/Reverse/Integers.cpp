//===- Integers.cpp - Adjoints of integers in memory ----------------------===//
//
// A requested integer is differentiated as if it were real, so the adjoint of
// `t[0] / 2` has a fraction to keep. Only the caller's adjoints must be
// integers. A shadow that nobody else sees holds reals of the same size.
//
//===----------------------------------------------------------------------===//

#include "AD/Reverse/Plan.h"

using namespace cuclad;

static const Type *realOfSize(const Plan &P, const Type *Integer) {
  for (const Type *Real : {P.Ctx.Float, P.Ctx.Double})
    if (Integer && Integer->isInt() && Integer->Size == Real->Size)
      return Real;
  return nullptr;
}

void cuclad::keepFractions(Plan &P) {
  // Objects that share an operation must agree on what their shadows hold.
  SmallVector<std::tuple<Op *, ObjectSet, const Type *>> Uses;
  ObjectSet Whole;
  for (Op *O : P.Work) {
    ObjectSet Objects = P.Pointers.accessedBy(*O, false, AsIntegers);
    if (P.Active.active(Objects, O, AsIntegers).empty())
      continue;
    const Type *Real = nullptr;
    if (O->is(Opcode::Copy, Opcode::Fill))
      Real = realOfSize(P, copiedInteger(*O));
    else if (!O->is(Opcode::Call, Opcode::Launch))
      Real = realOfSize(P, O->operand(0)->Ty->Element);
    if (!Real || P.Pointers.any(Objects, std::not_fn(&Object::isOwn)))
      Whole |= Objects;
    Uses.emplace_back(O, std::move(Objects), Real);
  }
  for (bool Grew = true; std::exchange(Grew, false);)
    for (const auto &[O, Objects, Real] : Uses)
      Grew |= Objects.intersects(Whole) && (Whole |= Objects);

  for (const auto &[O, Objects, Real] : Uses)
    if (!Objects.intersects(Whole))
      P.IntegerShadows[O] = Real;
    else if (O->is(Opcode::Copy, Opcode::Fill))
      P.IntegerShadows[O] = copiedInteger(*O);
}
