//===- Runtime.cpp - Calls of the run time, and of memory -----------------===//

#include "IR/Runtime.h"

#include "IR/Builder.h"

using namespace cuclad;
using namespace cuclad::MemoryTrait;

namespace {

struct RuntimeRow {
  StringRef Name;
  Effect Effects;
};

struct MemoryRow {
  Opcode Code;
  StringRef Name;
  unsigned SourceIndex, Traits;
};

} // namespace

static constexpr RuntimeRow RuntimeRows[] = {
    {"None", Effect::Pure},
#define RUNTIME_CALL(Name, Effects) {#Name, Effect::Effects},
#include "IR/RuntimeCalls.def"
};

static constexpr MemoryRow MemoryRows[] = {
    {Opcode::Call, "", 0, 0},
#define MEMORY_CALL(Id, Code, Name, Source, Traits)                            \
  {Opcode::Code, Name, Source, Traits},
#include "IR/MemoryCalls.def"
};

static const RuntimeRow &rowOf(RuntimeCall Call) {
  return RuntimeRows[static_cast<int>(Call)];
}

static const MemoryRow &rowOf(MemoryCall Call) {
  return MemoryRows[static_cast<int>(Call)];
}

StringRef cuclad::nameOf(RuntimeCall Call) { return rowOf(Call).Name; }

StringRef cuclad::nameOf(MemoryCall Call) { return rowOf(Call).Name; }

MemoryCall cuclad::memoryCallNamed(StringRef Name) {
  for (auto [I, Row] : llvm::enumerate(MemoryRows))
    if (Row.Name == Name)
      return static_cast<MemoryCall>(I);
  return MemoryCall::None;
}

Opcode cuclad::opcodeOf(MemoryCall Call) { return rowOf(Call).Code; }

bool cuclad::hasTrait(MemoryCall Call, unsigned Traits) {
  return rowOf(Call).Traits & Traits;
}

bool cuclad::isDeviceEnd(const Op &O, unsigned I) {
  Value *Kind = *llvm::find_if(llvm::reverse(O.operands()), [&](Value *V) {
    return V->Ty->IsEnum || V == O.operand(0);
  });
  return isCudaCall(O) && (!Kind->Ty->IsEnum ||
                           (Kind->isConstant() && (Kind->Int & (I ? 2 : 1))));
}

Value *cuclad::bytesSpanned(Builder &B, const Op &O, unsigned I) {
  // A fill has its value where a copy has its source.
  bool Fills = O.is(Opcode::Fill);
  if (hasTrait(O.Memory, Peer))
    return O.operand(4);
  if (hasTrait(O.Memory, Plane))
    return B.binary(Opcode::Mul, O.operand(I + 1), O.operand(Fills ? 4 : 5));
  if (!hasTrait(O.Memory, Volume))
    return O.operand(2);
  Value *Slice = B.binary(Opcode::Mul, O.operand(I + 1), O.operand(I + 2));
  return B.binary(Opcode::Mul, Slice, O.operand(Fills ? 6 : 8));
}

ArrayRef<Value *> cuclad::launchArguments(const Op &Launch) {
  if (Launch.is(Opcode::LaunchPullback))
    return Launch.operands().drop_front();
  ArrayRef<Value *> Rest = Launch.operands().drop_front(LaunchArguments);
  return Launch.is(Opcode::Launch) ? Rest
                                   : Rest.take_front(Launch.Active.size());
}

Op &Builder::runtime(RuntimeCall Call, ArrayRef<Value *> Operands,
                     const Type *Result) {
  Op &O = create(Opcode::Runtime, Operands, Result);
  O.Calls = Call;
  O.Effects = rowOf(Call).Effects;
  return O;
}

Value *Builder::math(RuntimeCall Call, ArrayRef<Value *> Operands,
                     const Type *Result) {
  Op &O = runtime(Call, Operands, Result);
  O.Code = Opcode::Math;
  return O.result();
}

Value *Builder::var(RuntimeCall New, std::string Name,
                    ArrayRef<Value *> Operands) {
  Op &O = runtime(New, Operands, Ctx->pointerTo(Ctx->RuntimeObject));
  O.Code = Opcode::Var;
  O.result()->Name = std::move(Name);
  return O.result();
}

Op &Builder::memoryCall(MemoryCall Call, ArrayRef<Value *> Operands,
                        const Type *Result) {
  Op &O = create(rowOf(Call).Code, Operands, Result);
  O.Memory = Call;
  O.SourceIndex = rowOf(Call).SourceIndex;
  return O;
}
