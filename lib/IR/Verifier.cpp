//===- Verifier.cpp - Invariants of the IR, and its text dump -------------===//

#include "IR/Builder.h"
#include "IR/Runtime.h"

#include "llvm/ADT/Twine.h"
#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/raw_ostream.h"

using namespace cuclad;

namespace {

class Dumper {
public:
  explicit Dumper(std::string &Text) : OS(Text) {}

  void function(Function &F) {
    OS << F.Name << "(";
    list(F.Params);
    OS << ")\n";
    region(*F.Body, 2);
  }

private:
  void value(const Value *V) {
    if (V->isUndefined())
      OS << "undefined";
    else if (V->isConstant() && V->Ty->isReal())
      OS << static_cast<double>(V->Real);
    else if (V->isConstant())
      OS << V->Int;
    else
      OS << "%" << V->Name << "."
         << Numbers.try_emplace(V, Numbers.size()).first->second;
  }

  void list(ArrayRef<Value *> Values) {
    llvm::interleaveComma(Values, OS, [&](Value *V) { value(V); });
  }

  void region(Region &R, unsigned Indent) {
    for (Op &O : R.Ops) {
      OS.indent(Indent);
      list(O.Results);
      OS << (O.Results.empty() ? "" : " = ") << nameOf(O.Code) << " ";
      list(O.operands());
      if (!O.Args.empty()) {
        OS << " as ";
        list(O.Args);
      }
      OS << " "
         << (O.Target ? O.Target->Name
             : O.Sym  ? O.Sym->Name
                      : O.FunctionName + O.Pattern + O.Message)
         << "\n";
      for (Region *Inner : O.Regions)
        region(*Inner, Indent + 2);
    }
  }

  llvm::raw_string_ostream OS;
  DenseMap<const Value *, unsigned> Numbers;
};

} // namespace

std::string cuclad::dump(Function &F) {
  std::string Text;
  Dumper(Text).function(F);
  return Text;
}

static bool haveSameTypes(ArrayRef<Value *> A, ArrayRef<Value *> B) {
  return llvm::equal(A, B, [](Value *X, Value *Y) { return X->Ty == Y->Ty; });
}

static const char *findFault(Op &O) {
  for (Value *V : O.operands()) {
    if (!isVisibleIn(V, O.Parent))
      return "an operand is not visible";
    if (V->producer() && V->Def->Last >= O.First)
      return "an operand is defined later";
  }
  switch (O.Code) {
  case Opcode::If:
    for (Region *R : O.Regions)
      if (!haveSameTypes(R->yield().operands(), O.Results))
        return "the yield and the results differ";
    return O.operand(0)->Ty->isBool() ? nullptr : "the condition is no bool";
  case Opcode::Loop:
  case Opcode::Recursion:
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

void cuclad::verify(Function &F, StringRef After) {
  F.number();
  walk(*F.Body, [&](Op &O) {
    if (const char *Fault = findFault(O))
      llvm::report_fatal_error(llvm::Twine("cuclad: broken IR after ") + After +
                               ": in " + nameOf(O.Code) + ", " + Fault + "\n" +
                               dump(F));
  });
}
