//===- Repeats.cpp - Addresses that one access reads many times -----------===//
//
// An access runs once for each value of its counters: the indices of threads
// and blocks, and the trips of the loops around it. A counter that cannot be
// read back off the address multiplies the reads of each element.
//
//===----------------------------------------------------------------------===//

#include "AD/Reverse/Repeats.h"
#include "Analysis/Induction.h"

#include "llvm/ADT/Hashing.h"
#include "llvm/Support/MathExtras.h"

using namespace cuclad;

/// Enough for a stencil of three by three.
static constexpr uint64_t Few = 9, Unbounded = ~uint64_t(0);

/// A loop, or else a BuiltinVariable.
using Counter = std::pair<const Op *, int64_t>;

/// A number that stands for \p V in a product, which is only ever compared.
static uint64_t factorOf(const Value *V) {
  return V->isConstant() ? V->Int : size_t(llvm::hash_value(V)) | 1;
}

namespace {

/// Finds how far an address moves with each counter.
class Strides {
public:
  void trace(Value *V, uint64_t Stride);
  void traceCondition(Value *Test, bool Holds);

  std::map<Counter, uint64_t> Found;

private:
  void traceDigit(Op &O);

  llvm::DenseSet<Value *> Seen, Quotients, Remainders;
};

} // namespace

/// A number can be read back off its quotient and its remainder together.
void Strides::traceDigit(Op &O) {
  Value *Whole = stripIndexCasts(O.operand(0)), *By = O.operand(1);
  (O.is(Opcode::Div, Opcode::Shr) ? Quotients : Remainders).insert(Whole);
  bool LosesLittle = By->isConstant() && By->Int >= 0 &&
                     ((O.is(Opcode::Div) && By->Int <= 4) ||
                      (O.is(Opcode::Shr) && By->Int <= 2));
  if (LosesLittle || (Quotients.contains(Whole) && Remainders.contains(Whole)))
    trace(Whole, factorOf(O.result()));
}

void Strides::trace(Value *V, uint64_t Stride) {
  if (!V->Def || !Seen.insert(V).second)
    return;
  Op &O = *V->Def;
  if (V->TheKind == Value::Arg) {
    std::optional<Induction> Moves =
        O.is(Opcode::Loop) ? inductionOf(V) : std::nullopt;
    uint64_t Unit = V->Ty->isPointer() ? V->Ty->Element->Size : 1;
    Found.try_emplace({&O, 0},
                      Stride * Unit * factorOf(Moves ? Moves->Step : V));
    return trace(O.operand(V->Index), Stride);
  }
  switch (O.Code) {
  case Opcode::Builtin:
    Found.try_emplace({nullptr, O.Coordinate}, Stride);
    return;
  case Opcode::Offset:
    trace(O.operand(0), Stride);
    return trace(O.operand(1), Stride * V->Ty->Element->Size);
  case Opcode::Mul:
    trace(O.operand(0), Stride * factorOf(O.operand(1)));
    return trace(O.operand(1), Stride * factorOf(O.operand(0)));
  case Opcode::Shl:
    return trace(O.operand(0), Stride * factorOf(V));
  case Opcode::Div:
  case Opcode::Rem:
  case Opcode::Shr:
  case Opcode::And:
    return traceDigit(O);
  case Opcode::Load:
    // Indices in memory may all be the same.
    if (V->Ty->isPointer())
      trace(O.operand(0), Stride * factorOf(V));
    return;
  case Opcode::If:
    for (Region *Arm : O.Regions)
      trace(Arm->yield().operand(V->Index), Stride);
    return;
  default:
    if (O.isAddressStep() ||
        O.is(Opcode::Add, Opcode::Sub, Opcode::Neg, Opcode::Xor, Opcode::Or,
             Opcode::Cast, Opcode::Select, Opcode::Math))
      for (Value *Part : O.operands())
        trace(Part, Stride);
  }
}

/// Under `if (threadIdx.x == 0)`, that counter has one value.
void Strides::traceCondition(Value *Test, bool Holds) {
  Op *O = Test->producer();
  if (!O)
    return;
  for (Value *Part : O->operands())
    if (O->is(Holds ? Opcode::Eq : Opcode::Ne))
      trace(Part, factorOf(Part));
    else if (O->is(Holds ? Opcode::And : Opcode::Or, Opcode::Not))
      traceCondition(Part, Holds != O->is(Opcode::Not));
}

bool cuclad::mayReadOften(const Plan &P, Op &Reader, Value *Address,
                          unsigned In) {
  const Object &Read = P.Pointers.Objects[In];
  Strides Moves;
  Moves.trace(Address, 1);

  // With the number of values that each takes.
  std::map<Counter, uint64_t> Counters;
  if (P.Request.isKernel() && Read.TheKind != Object::Local)
    for (Op *O : collect(*P.F.Body, Opcode::Builtin))
      if (O->Coordinate < (Read.isShared() ? BlockIdx : BlockDim))
        Counters[{nullptr, O->Coordinate}] = Unbounded;
  auto Renews = [&](Op &O) {
    return O.is(Opcode::Store, Opcode::Var) &&
           P.Pointers.of(O.is(Opcode::Var) ? O.result() : O.operand(0))
               .test(In);
  };
  for (Op *Inner = &Reader; Op *Outer = Inner->parentOp(); Inner = Outer)
    if (Outer->is(Opcode::If))
      Moves.traceCondition(Outer->operand(0),
                           Inner->Parent == Outer->Regions[0]);
    else if (Outer->repeats() && !anyOp(*Outer, Renews))
      Counters[{Outer, 0}] =
          Outer->is(Opcode::Loop)
              ? maxTripCountOf(P.Ctx, *Outer).value_or(Unbounded)
              : Unbounded;

  // Of two counters with one stride, as in `x[i + k]`, the shorter repeats.
  std::map<uint64_t, uint64_t> Longest;
  uint64_t Reads = 1;
  for (auto [Which, Values] : Counters) {
    uint64_t Repeats = Values;
    if (auto Stride = Moves.Found.find(Which); Stride != Moves.Found.end()) {
      uint64_t &Other = Longest.try_emplace(Stride->second, 1).first->second;
      Repeats = std::min(Other, Values);
      Other = std::max(Other, Values);
    }
    Reads = llvm::SaturatingMultiply(Reads, Repeats);
  }
  return Reads > Few;
}
