//===- Wrappers.cpp - The function that the passes start from -------------===//

#include "Driver/Wrappers.h"

#include "Analysis/Footprint.h"
#include "IR/Builder.h"

using namespace cuclad;

static void callFromWrapper(Builder &B, Callee &Target,
                            ArrayRef<Value *> Arguments) {
  Region &Body = *Target.body()->Body;
  ArrayRef<Value *> Returned = Body.yield().operands();
  Op &Call = B.create(Opcode::Call, Arguments,
                      Returned.empty() ? nullptr : Returned[0]->Ty);
  Call.Target = &Target;
  for (Value *V : Call.Results)
    B.Before->addOperand(V);
}

Callee &cuclad::rootOf(const Request &R) {
  const Callee &Target = *R.Target;
  bool ChangesContainer =
      R.Copying && Target.Touches && !Target.Touches->CallsByPointer &&
      llvm::any_of(Target.Touches->Places, [&](const auto &Each) {
        const auto &[Where, Used] = Each;
        return Where.Root == Place::Operand && Used.Written & AsReals &&
               Target.Parameters[Where.Index].How == Passing::Copy &&
               Target.Parameters[Where.Index].Ty->Element->HasDestructor;
      });
  return ChangesContainer ? *R.Copying : *R.Target;
}

Function &cuclad::wrapFunction(Context &Ctx, Callee &Target, Location Where) {
  Function &F = Ctx.newFunction(Target.Name, Where);
  Builder B(Ctx, F.Body->yield());
  SmallVector<Value *> Arguments;
  for (const Parameter &P : Target.Parameters) {
    Value *V = F.addParam(P);
    // The caller will destroy its own object, so that one must be used.
    if (P.How == Passing::Copy && !P.Ty->Element->HasDestructor)
      B.copyObject(Arguments.emplace_back(B.var(P.Ty->Element, P.Name)), V);
    else
      Arguments.push_back(V);
  }
  callFromWrapper(B, Target, Arguments);
  return F;
}

/// `p_x` for the scalar at `&p.x`.
static std::string nameOfScalar(Value *Address) {
  Op *Step = Address->producer();
  if (!Step->isAddressStep())
    return Address->Name;
  std::string Name = nameOfScalar(Step->operand(0));
  if (Step->is(Opcode::Member))
    return nameOfField(Name,
                       Step->operand(0)->Ty->Element->Fields[Step->FieldIndex]);
  return Step->is(Opcode::Offset)
             ? Name + "_" + std::to_string(Step->operand(1)->Int)
             : Name;
}

Function &cuclad::wrapKernel(Context &Ctx, Callee &Target, Location Where) {
  Function &F = Ctx.newFunction(Target.Name, Where);
  Builder B(Ctx, F.Body->yield());
  SmallVector<Value *> Arguments;
  for (const Parameter &P : Target.Parameters) {
    if (P.How != Passing::Copy) {
      Arguments.push_back(F.addParam(P));
      continue;
    }
    B.forEachScalar(
        Arguments.emplace_back(B.var(P.Ty->Element, P.Name)),
        [&](ArrayRef<Value *> At) {
          B.store(At[0], F.addParam({nameOfScalar(At[0]), At[0]->Ty->Element}));
        });
  }
  callFromWrapper(B, Target, Arguments);
  return F;
}
