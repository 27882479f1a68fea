//===- LowerHeap.cpp - Host memory that moves, or is aligned --------------===//

#include "Frontend/Lowering.h"

#include <cerrno>

namespace cuclad {

/// The reverse sweep may read the old contents, so the memory always moves.
Value *Lowering::reallocation(const CallExpr *E) {
  SmallVector<Value *> Given = arguments(E);
  Value *Old = Given[0], *Bytes = Given[1];
  Value *New = hostAllocation("malloc", Bytes);
  Value *Moves =
      B.binary(Opcode::And, B.cast(Old, Ctx.Bool), B.cast(New, Ctx.Bool));
  Moved Inside(*this, *B.createIf(Moves).Regions[0]);
  Value *Kept = B.verbatim("_run.bytesKept($0, $1)", {Old, Bytes}, Ctx.Size,
                           Effect::Reads)
                    .result();
  B.create(Opcode::Copy, {New, Old, Kept}, nullptr, "memcpy").SourceIndex = 1;
  release("free", Old);
  return New;
}

void Lowering::releaseAligned(bool IsArray, Value *Pointer, Value *Alignment) {
  B.create(
      Opcode::Free,
      {B.cast(Pointer, Ctx.pointerTo(Ctx.Void)), B.cast(Alignment, Ctx.Size)},
      nullptr,
      IsArray ? "operatorDeleteArray($0, $1)" : "operatorDelete($0, $1)");
}

Lowering::Lowered Lowering::specialAllocation(const CallExpr *E,
                                              StringRef Name) {
  if (!E->getNumArgs() || !E->getDirectCallee()
                               ->getParent()
                               ->getRedeclContext()
                               ->isTranslationUnit())
    return std::nullopt;
  Name.consume_front("__builtin_");
  if (Name == "realloc")
    return reallocation(E);
  if (Name == "aligned_alloc" || Name == "memalign")
    return hostAllocation("alignedAlloc", arguments(E));
  if (Name == "posix_memalign") {
    SmallVector<Value *> Given = arguments(E);
    Value *Out = stripPointerCasts(Given[0]);
    if (!Out->Ty->Element->isPointer())
      Out = Given[0];
    Value *Memory = hostAllocation("alignedAlloc", {Given[1], Given[2]});
    B.store(Out, Memory);
    return B.select(B.cast(Memory, Ctx.Bool), Ctx.constant(Ctx.Int, 0),
                    Ctx.constant(Ctx.Int, ENOMEM));
  }

  if (!E->getArg(E->getNumArgs() - 1)->getType()->isAlignValT())
    return std::nullopt;
  const bool IsArray = Name.consume_back("[]");
  if (Name == "operator new" || Name == "operator_new") {
    SmallVector<Value *> Given = arguments(E);
    return hostAllocation(IsArray ? "operatorNewArray" : "operatorNew",
                          {Given[0], B.cast(Given[1], Ctx.Size)});
  }
  if (Name != "operator delete" && Name != "operator_delete")
    return std::nullopt;
  SmallVector<Value *> Given = arguments(E);
  releaseAligned(IsArray, Given[0], Given.back());
  return nullptr;
}

} // namespace cuclad
