//===- Channels.cpp - How numbers may pass unseen -------------------------===//

#include "Analysis/Channels.h"

#include "Analysis/PointsTo.h"
#include "Analysis/Views.h"

using namespace cuclad;

static bool leadsToReals(Value *Pointer) {
  const Type *Element = tracedElementType(Pointer);
  return Element && Element->holdsReals();
}

static bool leadsToWords(Value *Pointer) {
  const Type *Word =
      Pointer->Ty->isPointer() ? soleScalar(Pointer->Ty->Element) : nullptr;
  return Word && Word->isInt() && !Word->isRaw();
}

/// Whether \p Pointer leads to words in bytes that may have come from anywhere.
static bool leadsToUntypedWords(Value *Pointer) {
  return leadsToWords(Pointer) && isUntyped(Pointer) &&
         !baseOf(Pointer)->from(Opcode::Global);
}

bool cuclad::readsBits(const Op &O) {
  switch (O.Code) {
  case Opcode::Bitcast:
    return O.operand(0)->Ty->isReal();
  case Opcode::Cast:
    return leadsToWords(O.result()) && leadsToReals(O.operand(0)) &&
           (O.result()->Ty->Element->isInt() ||
            soleReal(tracedElementType(O.operand(0))));
  case Opcode::Load:
    return O.result()->Ty->isRaw() && leadsToReals(O.operand(0)) &&
           tracedElementType(O.operand(0))->isReal();
  case Opcode::Call:
    return llvm::count_if(O.operands(), leadsToUntypedWords) > 1;
  case Opcode::Store: {
    const Op *Load = O.operand(1)->from(Opcode::Load);
    return Load && leadsToUntypedWords(Load->operand(0)) &&
           leadsToUntypedWords(O.operand(0));
  }
  case Opcode::Member:
    return O.operand(0)->Ty->Element->IsUnion && leadsToReals(O.operand(0)) &&
           !O.result()->Ty->Element->holdsReals();
  case Opcode::Copy:
    return leadsToReals(O.operand(O.SourceIndex)) &&
           !mayReachReals(O.operand(0));
  default:
    return false;
  }
}

bool cuclad::takesBitsForReals(const Op &O) {
  // Kernels carve shared memory into arrays of several types.
  auto LeadsToOthers = [](Value *Pointer) {
    const Type *Element = tracedElementType(Pointer);
    return Element && !Element->holdsReals() && !Element->HasRealHeirs &&
           !baseOf(Pointer)->from(Opcode::Global);
  };
  switch (O.Code) {
  case Opcode::Bitcast:
    return O.result()->Ty->isReal() && !O.operand(0)->isLiteral();
  case Opcode::Cast:
    return leadsToReals(O.result()) && LeadsToOthers(O.operand(0));
  case Opcode::Member:
    return O.operand(0)->Ty->Element->IsUnion &&
           O.result()->Ty->Element->isReal();
  case Opcode::Copy:
    return leadsToReals(O.operand(0)) &&
           LeadsToOthers(O.operand(O.SourceIndex));
  default:
    return false;
  }
}

static bool printsToConsole(const Op &Call) {
  const Op *Step = &Call;
  while (Step && !Step->operands().empty())
    Step = Step->operand(0)->producer();
  if (!Step || !Step->is(Opcode::Global))
    return false;
  StringRef Name = Step->Sym->Name;
  return llvm::is_contained({"stdout", "stderr", "cout", "cerr", "clog"},
                            Name.substr(Name.rfind(':') + 1));
}

unsigned cuclad::channelsOf(const Op &Call) {
  const Callee &Target = *Call.Target;
  if (Target.IsNonDifferentiable || Target.Custom ||
      (Target.IsSink && printsToConsole(Call)))
    return 0;
  return Target.Channels;
}
