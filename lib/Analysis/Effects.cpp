//===- Effects.cpp - Which writes may change what a read sees -------------===//

#include "Analysis/Effects.h"

using namespace cuclad;

Effects::Access Effects::readOf(Op &O) const {
  if (O.is(Opcode::Load, Opcode::Update, Opcode::Atomic))
    return {&O, Pointers.of(O.operand(0)), O.operand(0)->Ty->Element};
  if (O.is(Opcode::Copy))
    return {&O, Pointers.of(O.operand(O.SourceIndex)), nullptr};
  return {&O, Pointers.touchedBy(O, false, false), nullptr};
}

Effects::Effects(Function &F, const PointsTo &Pointers, bool Disjoint)
    : Pointers(Pointers), Disjoint(Disjoint) {
  classifyObjects();
  F.number();
  walk(*F.Body, [&](Op &O) {
    if (O.IsOmitted)
      return;
    if (O.is(Opcode::Load, Opcode::Copy, Opcode::Call) ||
        (O.is(Opcode::Atomic) && O.hasUsedResult()))
      Reads.push_back(readOf(O));
    if (O.is(Opcode::Store, Opcode::Update, Opcode::Atomic, Opcode::Accumulate,
             Opcode::Take))
      Writes.push_back(
          {&O, Pointers.of(O.operand(0)), O.operand(0)->Ty->Element});
    else if (O.is(Opcode::Copy, Opcode::Fill))
      Writes.push_back({&O, Pointers.of(O.operand(0)), nullptr});
    else if (O.is(Opcode::Call, Opcode::Launch))
      Writes.push_back({&O, Pointers.touchedBy(O, true, false), nullptr});
  });
}

/// Whether two objects may be one. Their kinds decide, and whether they escape.
static bool mayOverlap(const Object &X, const Object &Y, bool Disjoint) {
  if (X.TheKind == Object::Foreign || Y.TheKind == Object::Foreign)
    return X.Escapes && Y.Escapes;
  if (X.isOwn() || Y.isOwn())
    return false;
  if (X.TheKind == Y.TheKind)
    return X.TheKind == Object::Indirect ||
           (X.TheKind == Object::Argument && !Disjoint);
  return true;
}

/// Those that mayOverlap cannot tell apart form a class. There are few of them,
/// however many buffers a program has.
void Effects::classifyObjects() {
  std::map<std::tuple<Object::Kind, bool, bool>, ObjectSet> ByTraits;
  for (auto [I, O] : llvm::enumerate(Pointers.Objects))
    if (O.TheKind != Object::Static ||
        !(O.Sym->IsConst || O.Sym->Where == Space::Constant))
      ByTraits[{O.TheKind, O.Escapes, O.isOwn()}].set(I);
  for (const ObjectSet &Own : llvm::make_second_range(ByTraits)) {
    ObjectSet Others;
    for (const ObjectSet &Each : llvm::make_second_range(ByTraits))
      if (mayOverlap(Pointers.Objects[Own.find_first()],
                     Pointers.Objects[Each.find_first()], Disjoint))
        Others |= Each;
    if (!Others.empty())
      Overlaps.emplace_back(Own, std::move(Others));
  }
}

bool Effects::mayAlias(const Access &A, const Access &B) const {
  if (A.Objects.intersects(B.Objects))
    return true;
  // C++ does not let an integer be read where a real was written.
  if (A.Ty && B.Ty && A.Ty->TheKind != B.Ty->TheKind && !A.Ty->isRaw() &&
      !B.Ty->isRaw())
    return false;
  return llvm::any_of(Overlaps, [&](const auto &Each) {
    return A.Objects.intersects(Each.first) &&
           B.Objects.intersects(Each.second);
  });
}

bool Effects::isFollowedBy(const Access &First, ArrayRef<Access> Others,
                           const Op *Within) const {
  unsigned From = First.By->First;
  for (const Op *O = First.By->parentOp(); O && O != Within; O = O->parentOp())
    if (O->repeats())
      From = O->First;
  const Access *Start = llvm::partition_point(
      Others, [&](const Access &A) { return A.By->First < From; });
  for (const Access &Other : llvm::make_range(Start, Others.end())) {
    if (Within && Other.By->First > Within->Last)
      break;
    if (mayAlias(First, Other))
      return true;
  }
  return false;
}
