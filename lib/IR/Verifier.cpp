//===- Verifier.cpp - Invariants of the IR --------------------------------===//

#include "IR/Verifier.h"

#include "IR/Printer.h"
#include "IR/Runtime.h"

#include "llvm/ADT/Twine.h"
#include "llvm/Support/ErrorHandling.h"

using namespace cuclad;

static bool haveSameTypes(ArrayRef<Value *> A, ArrayRef<Value *> B) {
  return llvm::equal(A, B, [](Value *X, Value *Y) { return X->Ty == Y->Ty; });
}

static const char *checkScopes(Op &O) {
  for (Value *V : O.operands()) {
    if (!isVisibleIn(V, O.Parent))
      return "an operand is not visible";
    if (V->producer() && V->Def->Last >= O.First)
      return "an operand is defined later";
  }
  return nullptr;
}

static const char *checkTypes(Op &O) {
  switch (O.Code) {
  case Opcode::If:
    for (Region *R : O.Regions)
      if (!haveSameTypes(R->yield().operands(), O.Results))
        return "the yield and the results differ";
    return O.operand(0)->Ty->isBool() ? nullptr : "the condition is no bool";
  case Opcode::Loop:
  case Opcode::Recursion:
  case Opcode::Outlined:
    return haveSameTypes(O.operands(), O.Args) &&
                   haveSameTypes(O.body().yield().operands(), O.Results)
               ? nullptr
               : "the carried values differ";
  case Opcode::Alloc:
  case Opcode::Free:
  case Opcode::Copy:
  case Opcode::Fill:
    return opcodeOf(O.Memory) == O.Code ? nullptr : "the MemoryCall differs";
  case Opcode::Runtime:
    return O.is(RuntimeCall::None) ? "nothing is called" : nullptr;
  case Opcode::Store:
  case Opcode::Update:
    return O.operand(0)->Ty->Element == O.operand(1)->Ty
               ? nullptr
               : "the address and the value differ";
  case Opcode::Add:
  case Opcode::Mul:
  case Opcode::Div:
    return O.operand(0)->Ty == O.operand(1)->Ty ? nullptr
                                                : "the operands differ";
  default:
    return nullptr;
  }
}

std::optional<Fault> cuclad::findFault(Function &F, bool InScope) {
  F.number();
  std::optional<Fault> Found;
  anyOp(*F.Body, [&](Op &O) {
    const char *Message = InScope ? checkScopes(O) : nullptr;
    if (!Message)
      Message = checkTypes(O);
    if (Message)
      Found = Fault(O, Message);
    return Message != nullptr;
  });
  return Found;
}

void cuclad::verify(Function &F, StringRef After) {
  if (const std::optional<Fault> Found = findFault(F))
    llvm::report_fatal_error("cuclad: broken IR after " + After + ": " +
                             Found->Message + "\n" + dump(F));
}
