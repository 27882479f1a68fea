//===- Accumulation.cpp - What the strategies for sums have in common -----===//

#include "Optimize/Accumulation.h"

#include "Analysis/Chain.h"
#include "IR/Runtime.h"

#include "llvm/ADT/DenseSet.h"

using namespace cuclad;

Value *cuclad::rootOf(Value *Address) {
  Value *Root = nullptr;
  llvm::SmallSetVector<Value *, 4> Bases;
  Bases.insert(baseOf(Address));
  for (size_t I = 0; I < Bases.size(); ++I) {
    Value *Base = Bases[I];
    SmallVector<Value *, 2> Choices = choicesOf(Base);
    for (Value *Each : Choices)
      Bases.insert(baseOf(Each));
    if (!Choices.empty() || Base->isUndefined())
      continue;
    // The launcher's context leads to shadows in dynamic shared memory.
    Op *Given = Base->from(Opcode::Runtime);
    bool IsKnown = Base->TheKind == Value::Param || Base->from(Opcode::Var) ||
                   Base->from(Opcode::Global) ||
                   (Given && Given->is(RuntimeCall::DynamicSharedShadow,
                                       RuntimeCall::ExtraShared));
    if (Root || !IsKnown)
      return nullptr;
    Root = Base;
  }
  return Root;
}

Value *cuclad::rebase(Builder &B, Value *Address, Value *Base) {
  if (Address == baseOf(Address))
    return B.cast(Base, Address->Ty);
  SmallVector<Value *> Operands(Address->Def->operands());
  Operands[0] = rebase(B, Operands[0], Base);
  return B.cloneShell(*Address->Def, Operands).result();
}

bool cuclad::isInShared(Value *Root) {
  return Root->from(Opcode::Runtime) ||
         (Root->from(Opcode::Global) && Root->Def->Sym->isShared());
}

bool Accumulator::mayTouch(Op &O, Value *Address) const {
  if (O.Effects <= Effect::Collective ||
      O.is(Opcode::Comment, Opcode::Push, Opcode::Pop))
    return false;
  if (!isAccess(O))
    return true;
  Value *Own = rootOf(Address), *Other = rootOf(O.operand(0));
  if (!Own || !Other || Own == Other)
    return true;
  if (Own->from(Opcode::Var) || Other->from(Opcode::Var))
    return false;
  if (!IsKernel || !(isInShared(Own) || isInShared(Other)))
    return Own->Def || Other->Def || !Disjoint;
  if (!Own->Def || !Other->Def)
    return false;
  const Symbol *X = Own->Def->Sym, *Y = Other->Def->Sym;
  return X && Y ? X == Y || (X->Where == Space::DynamicShared &&
                             Y->Where == Space::DynamicShared)
                : Own->Def->Calls == Other->Def->Calls;
}

bool Accumulator::canSink(Op &Sum, Op &To) const {
  unsigned Passed = 0;
  for (auto It = Sum.getIterator(); &*It != &To;)
    if (++Passed > MaxDistance || anyOp(*++It, [&](Op &O) {
          return !onlyAdds(O) && mayTouch(O, Sum.operand(0));
        }))
      return false;
  return true;
}

Value *Accumulator::loadEarly(Op &Access) {
  // Each holds a register for as long as it is early.
  Op *Outer = Access.parentOp();
  const unsigned MaxEarlyLoads = Outer && Outer->IsBatch ? 16 : 8;
  Builder B(*F.Ctx, Access);
  Value *Address = Access.operand(0);
  if (++EarlyLoads[Access.Parent] > MaxEarlyLoads)
    return B.load(Address);
  // The address's own arithmetic comes along, and stops at any other source.
  llvm::DenseSet<Op *> Sources = {Address->Def};
  SmallVector<Op *> Chain;
  auto At = Access.getIterator();
  for (; At != Access.Parent->Ops.begin(); --At) {
    Op &Before = *std::prev(At);
    bool IsSource = Sources.contains(&Before);
    if (Before.repeats() ||
        (IsSource &&
         (!isSpeculatable(Before) || !Before.result()->Name.empty())) ||
        (Before.is(Opcode::Comment) && &Before == &F.Body->Ops.front()))
      break;
    if (!IsSource)
      continue;
    Chain.push_back(&Before);
    for (Value *V : Before.operands())
      Sources.insert(V->Def);
  }
  while (llvm::is_contained(Chain, &*At))
    ++At;
  for (Op *O : llvm::reverse(Chain))
    O->moveBefore(*At);
  Value *Loaded = B.before(*At).load(Address);
  Loaded->Name = baseOf(Address)->Name + "_old";
  return Loaded;
}

Value *Accumulator::newShared(Builder &B, const Type *Element, uint64_t Count,
                              const std::string &Name) const {
  llvm::SmallSetVector<const Symbol *, 8> Declared;
  for (Op *Global : collect(*F.Body, Opcode::Global))
    if (Global->Sym->isShared())
      Declared.insert(Global->Sym);
  uint64_t Bytes = Element->Size * Count;
  for (const Symbol *Sym : Declared)
    Bytes += llvm::alignTo(Sym->Ty->Size, 16);
  if (Bytes > MaxStaticShared)
    return nullptr;
  return B.decay(B.global(F.Ctx->newSymbol(
      {Name, F.Ctx->arrayOf(Element, Count), Space::Shared, false, 16})));
}
