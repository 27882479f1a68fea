//===- Arguments.cpp - Calling a rule in a function's place ---------------===//

#include "AD/Rules/Arguments.h"

using namespace cuclad;

unsigned cuclad::countResults(const Callee &Target) {
  return Target.IsConstructor || (!Target.Parameters.empty() &&
                                  Target.Parameters[0].How == Passing::Result);
}

/// \p V, which is passed as \p From says, for a parameter that is like \p To.
static Value *converted(Builder &B, Value *V, const Parameter &From,
                        const Parameter &To) {
  bool WasAddress = From.How != Passing::Scalar && !From.IsThis,
       IsAddress = To.How != Passing::Scalar;
  if (WasAddress && !V->Ty->Element->isAggregate() &&
      (!IsAddress || V->Ty->Element != To.Ty->Element)) {
    V = B.load(V);
    WasAddress = false;
  }
  if (IsAddress && !WasAddress) {
    Value *Copy = B.var(To.Ty->Element);
    B.store(Copy, V);
    V = Copy;
  }
  return B.cast(V, To.Ty);
}

Op &cuclad::callInPlaceOf(Builder &B, const Callee &Target, Callee &Rule,
                          ArrayRef<Value *> Arguments,
                          ArrayRef<Value *> Derivatives, unsigned After) {
  const size_t Count = Derivatives.size();
  const ArrayRef<Parameter> Own = ArrayRef(Target.Parameters).take_back(Count),
                            Wanted = Rule.Parameters;
  SmallVector<Value *> Operands;
  for (const Parameter &Param : Wanted.drop_back(2 * Count + After))
    Operands.push_back(B.var(Param.Ty->Element));
  for (ArrayRef<Value *> Group : {Arguments.take_back(Count), Derivatives})
    for (auto [V, Param] : llvm::zip(Group, Own))
      Operands.push_back(converted(B, V, Param, Wanted[Operands.size()]));
  for (const Parameter &Param : Wanted.take_back(After))
    B.zeroObject(Operands.emplace_back(B.var(Param.Ty->Element)));
  Op &Call = B.create(Opcode::Call, Operands);
  Call.Target = &Rule;
  return Call;
}
