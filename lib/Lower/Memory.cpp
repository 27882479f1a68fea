//===- Memory.cpp - Allocations, copies and their adjoints as C++ ---------===//
//
// On the host they go through the clad::Run, which defers releases and takes
// snapshots. Most of its members are named after the function that they wrap.
//
//===----------------------------------------------------------------------===//

#include "Lower/Speller.h"

using namespace cuclad;

static StringRef memberFor(MemoryCall Call) {
  switch (Call) {
  case MemoryCall::AlignedAlloc:
    return "alignedAlloc";
  case MemoryCall::New:
    return "operatorNew";
  case MemoryCall::NewArray:
    return "operatorNewArray";
  case MemoryCall::Scratch:
    return "zeros";
  case MemoryCall::Delete:
    return "operatorDelete";
  case MemoryCall::DeleteArray:
    return "operatorDeleteArray";
  case MemoryCall::Map:
    return "cudaMap";
  case MemoryCall::Unmap:
    return "cudaUnmap";
  case MemoryCall::OtherRelease:
    return "cudaRelease";
  default:
    return nameOf(Call);
  }
}

std::string Speller::memoryCall(const Op &O) {
  // What may throw says first which of the user's lines it is about.
  auto Run = [&](bool MayThrow) {
    return expand(MayThrow ? "{run}.at({where})." : "{run}.", O);
  };
  if (O.is(Opcode::ShadowOf)) {
    Op *Source = O.operand(0)->producer();
    return Run(Source && isCudaCall(*Source)) + "shadow($0)";
  }
  SmallVector<std::string> Arguments;
  if (!O.FunctionName.empty())
    Arguments.push_back("::" + O.FunctionName);
  for (size_t I = 1; I < O.Results.size(); ++I)
    Arguments.push_back("&" + hole(I, '%'));
  Arguments.push_back(holesFrom(0, O));
  std::string Call = memberFor(O.Memory).str() + "(" + list(Arguments) + ")";

  bool Moves = O.is(Opcode::Copy, Opcode::Fill);
  if (Where == Side::Device || (Moves && !isCudaCall(O)))
    return Call;
  return Run(Moves) + (O.MayReuseBuffer ? "again()." : "") + Call;
}

static void describeReals(const Type *Ty, uint64_t Offset,
                          SmallVector<std::string> &Into) {
  if (Ty->isReal())
    Into.push_back("{" + std::to_string(Offset) + ", " +
                   std::to_string(Ty->Size) + "}");
  for (uint64_t I = 0; Ty->isArray() && Ty->holdsReals() && I < Ty->Count; ++I)
    describeReals(Ty->Element, Offset + I * Ty->Element->Size, Into);
  for (const Field &Part : Ty->Fields)
    describeReals(Part.Ty, Offset + Part.Offset, Into);
}

void Speller::copyAdjoint(Op &O) {
  size_t Shadows = opcodeOf(O.Memory) == Opcode::Copy ? 2 : 1;
  SmallVector<std::string> Arguments;
  for (auto [I, V] : llvm::enumerate(O.operands()))
    Arguments.push_back(I + Shadows >= O.operands().size() && V->equals(0)
                            ? "nullptr"
                            : hole(I));
  if (O.ElementType->isAggregate()) {
    SmallVector<std::string> Reals;
    describeReals(O.ElementType, 0, Reals);
    Arguments.push_back("clad::Layout(" + std::to_string(O.ElementType->Size) +
                        ", {" + list(Reals) + "})");
  }
  if (isCudaCall(O))
    Builder(Ctx, O).verbatim(expand("{run}.at({where})", O));
  StringRef Name =
      nameOf(O.Memory == MemoryCall::Memmove ? MemoryCall::Memcpy : O.Memory);
  O.Pattern = "clad::custom_derivatives::" + Name.str() + "_pullback(\n" +
              list(Arguments) + ")";
}
