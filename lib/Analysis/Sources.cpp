//===- Sources.cpp - What an address is computed from ---------------------===//

#include "Analysis/Sources.h"

#include "Analysis/Chain.h"

using namespace cuclad;

llvm::SmallSetVector<Value *, 16>
cuclad::sourcesOf(Value *V, llvm::function_ref<bool(Value *)> IsLeaf) {
  llvm::SmallSetVector<Value *, 16> Sources;
  Sources.insert(V);
  for (size_t I = 0; I < Sources.size(); ++I) {
    Value *Each = Sources[I];
    if (!Each->Def || (IsLeaf && IsLeaf(Each)))
      continue;
    SmallVector<Value *, 2> Choices = choicesOf(Each);
    Sources.set_union(Choices);
    if (!Each->Def->is(Opcode::Loop))
      Sources.set_union(Each->Def->operands());
  }
  return Sources;
}

static bool isLoaded(Value *V) {
  return V->from(Opcode::Load) || V->from(Opcode::Pop);
}

static bool isData(Value *V) { return V->Ty->isReal() || isLoaded(V); }

bool cuclad::comesFromReal(Value *Address) {
  return llvm::any_of(sourcesOf(Address, isData), [](Value *V) {
    Op *O = V->producer();
    return O && O->is(Opcode::Cast, Opcode::Math) && V->Ty->isInt() &&
           !O->operands().empty() && O->operand(0)->Ty->isReal();
  });
}

bool cuclad::comesFromData(Value *Address) {
  return llvm::any_of(sourcesOf(Address, isData), isData);
}

bool cuclad::mayAgreeInGroups(Value *Address) {
  auto Merges = [](Value *V) {
    return isData(V) || V->from(Opcode::Div) || V->from(Opcode::Shr);
  };
  return llvm::none_of(sourcesOf(Address, Merges), [](Value *V) {
    return V->from(Opcode::Builtin) && V->Def->Coordinate == ThreadIdx;
  });
}

unsigned cuclad::builtinsReadBy(Function &F) {
  unsigned Read = 0;
  for (Op *O : collect(*F.Body, Opcode::Builtin))
    Read |= 1U << O->Coordinate;
  return Read;
}
