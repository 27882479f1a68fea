//===- Shapes.cpp - What each operation must have -------------------------===//

#include "IR/Runtime.h"
#include "IR/Verifier.h"

using namespace cuclad;

namespace {

struct Shape {
  static constexpr unsigned Any = ~0U;
  unsigned MinOperands = 0, MaxOperands = Any, Results = Any, Regions = 0;
  /// Operand 0 is an address.
  bool TakesAddress = false;
};

} // namespace

static Shape shapeOf(Opcode Code) {
  constexpr unsigned Any = Shape::Any;
  switch (Code) {
  case Opcode::Builtin:
  case Opcode::OnDevice:
  case Opcode::Global:
  case Opcode::FunctionRef:
    return {0, 0, 1};
  case Opcode::Neg:
  case Opcode::Not:
  case Opcode::Cast:
  case Opcode::Bitcast:
  case Opcode::Detach:
    return {1, 1, 1};
  case Opcode::Select:
    return {3, 3, 1};
  case Opcode::Math:
  case Opcode::Var:
    return {0, Any, 1};
  case Opcode::Load:
  case Opcode::Member:
  case Opcode::Decay:
  case Opcode::Take:
  case Opcode::Pop:
    return {1, 1, 1, 0, true};
  case Opcode::Offset:
    return {2, 2, 1, 0, true};
  case Opcode::Store:
  case Opcode::Update:
  case Opcode::Accumulate:
  case Opcode::Push:
  case Opcode::Guard:
    return {2, 2, 0, 0, true};
  case Opcode::Atomic:
    return {2, 3, Any, 0, true};
  case Opcode::Copy:
  case Opcode::Fill:
    return {3, Any, Any, 0, true};
  case Opcode::Free:
    return {1};
  case Opcode::Shuffle:
    return {4, 4, 1};
  case Opcode::If:
    return {1, 1, Any, 2};
  case Opcode::Loop:
    return {0, Any, Any, 2};
  case Opcode::Recursion:
  case Opcode::Scope:
  case Opcode::Outlined:
    return {0, Any, Any, 1};
  case Opcode::Yield:
  case Opcode::Exit:
    return {0, Any, 0};
  case Opcode::Launch:
  case Opcode::RecordLaunch:
    return {LaunchArguments};
  default:
    // The rest of the arithmetic is binary, and comes first.
    return Code <= Opcode::Ne ? Shape{2, 2, 1} : Shape{};
  }
}

static std::string checkCount(size_t Count, unsigned Min, unsigned Max,
                              const std::string &Noun) {
  if (Count >= Min && Count <= Max)
    return "";
  const unsigned Bound = Count < Min ? Min : Max;
  return std::string("expected ") +
         (Min == Max    ? ""
          : Count < Min ? "at least "
                        : "at most ") +
         std::to_string(Bound) + " " + Noun + (Bound == 1 ? "" : "s") +
         ", found " + std::to_string(Count);
}

static std::string checkCounts(Op &O) {
  const Shape Wanted = shapeOf(O.Code);
  const unsigned MinResults = Wanted.Results == Shape::Any ? 0 : Wanted.Results;
  for (const std::string &Message :
       {checkCount(O.operands().size(), Wanted.MinOperands, Wanted.MaxOperands,
                   "operand"),
        checkCount(O.Results.size(), MinResults, Wanted.Results, "result"),
        checkCount(O.Regions.size(), Wanted.Regions, Wanted.Regions, "region"),
        checkCount(O.Args.size(), 0, O.repeats() ? Shape::Any : 0,
                   "carried value")})
    if (!Message.empty())
      return Message;
  return Wanted.TakesAddress && !O.operand(0)->Ty->isPointer()
             ? "the first operand is no pointer"
             : "";
}

/// What counts do not tell.
static const char *checkParts(Op &O) {
  auto Unless = [](bool Holds, const char *Message) {
    return Holds ? "" : Message;
  };
  auto IsAround = [&](Op *Outer, Opcode Code) {
    return Outer && Outer->is(Code) && O.isInside(*Outer);
  };
  if (O.is(Opcode::Var, Opcode::Global, Opcode::Offset, Opcode::Member,
           Opcode::Decay) &&
      !O.result()->Ty->isPointer())
    return "the result is no pointer";
  switch (O.Code) {
  case Opcode::Global:
    return Unless(O.Sym, "no global is named");
  case Opcode::Call:
    if (O.Target && O.operands().size() < O.Target->Parameters.size())
      return "the callee has more parameters";
    [[fallthrough]];
  case Opcode::Launch:
  case Opcode::RecordLaunch:
  case Opcode::FunctionRef:
  case Opcode::Guard:
    return Unless(O.Target, "no callee is named");
  case Opcode::Load:
    return Unless(O.operand(0)->Ty->Element == O.result()->Ty,
                  "the address and the result differ");
  case Opcode::Member:
    return Unless(O.FieldIndex < O.operand(0)->Ty->Element->Fields.size(),
                  "there is no field with that FieldIndex");
  case Opcode::Decay:
    return Unless(O.operand(0)->Ty->Element->isArray(),
                  "the operand leads to no array");
  case Opcode::Builtin:
    return Unless(O.Coordinate >= 0 && O.Coordinate < GridDim + 3,
                  "the Coordinate is not from 0 to 11");
  case Opcode::Alloc:
    if (O.PointerIndex >= O.Results.size())
      return "there is no result with that PointerIndex";
    [[fallthrough]];
  case Opcode::Copy:
  case Opcode::Fill:
  case Opcode::Free:
    if (O.SourceIndex && O.SourceIndex >= O.operands().size())
      return "there is no operand with that SourceIndex";
    return Unless(O.Memory != MemoryCall::None && opcodeOf(O.Memory) == O.Code,
                  "Memory names no call of this kind");
  case Opcode::Runtime:
    return Unless(O.Calls != RuntimeCall::None, "Calls is missing");
  case Opcode::Loop:
    if (O.Args.size() != O.Results.size())
      return "each carried value needs a result";
    return Unless(O.Regions[0]->yield().operands().size() == 1 &&
                      O.Regions[0]->yield().operand(0)->Ty->isBool(),
                  "the first region must yield one bool");
  case Opcode::Exit:
    return Unless(IsAround(O.Leaves, Opcode::Scope),
                  "Leaves names no Scope around it");
  case Opcode::Recurse:
    return Unless(IsAround(O.Reenters, Opcode::Recursion) &&
                      O.operands().size() == O.Reenters->Args.size() &&
                      O.Results.size() == O.Reenters->Results.size(),
                  "Reenters names no Recursion around it that it fits");
  case Opcode::Pop:
    return Unless(O.PushedBy &&
                      (!O.PushedBy->Parent || O.PushedBy->is(Opcode::Push)),
                  "PushedBy names no Push");
  default:
    return "";
  }
}

std::optional<Fault> cuclad::findMisshapen(Function &F) {
  std::optional<Fault> Found;
  anyOp(*F.Body, [&](Op &O) {
    std::string Message = checkCounts(O);
    if (Message.empty())
      Message = checkParts(O);
    if (!Message.empty())
      Found = Fault(O, Message);
    return Found.has_value();
  });
  return Found;
}
