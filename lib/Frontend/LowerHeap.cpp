//===- LowerHeap.cpp - Host memory that moves, or is aligned --------------===//

#include "Frontend/Lowering.h"
#include "IR/Runtime.h"

#include <cerrno>

namespace cuclad {

/// The reverse sweep may read the old contents, so the memory always moves.
Value *Lowering::reallocation(const CallExpr *E) {
  SmallVector<Value *> Given = arguments(E);
  Value *Old = Given[0], *Bytes = Given[1];
  Value *New = hostAllocation(MemoryCall::Malloc, Bytes);
  Value *Moves =
      B.binary(Opcode::And, B.cast(Old, Ctx.Bool), B.cast(New, Ctx.Bool));
  Moved Inside(*this, *B.createIf(Moves).Regions[0]);
  Value *Kept =
      B.runtime(RuntimeCall::BytesKeptByRealloc, {Old, Bytes}, Ctx.Size)
          .result();
  B.memoryCall(MemoryCall::Memcpy, {New, Old, Kept});
  release(MemoryCall::Free, Old);
  return New;
}

void Lowering::releaseAligned(bool IsArray, Value *Pointer, Value *Alignment) {
  B.memoryCall(
      IsArray ? MemoryCall::DeleteArray : MemoryCall::Delete,
      {B.cast(Pointer, Ctx.pointerTo(Ctx.Void)), B.cast(Alignment, Ctx.Size)});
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
    return hostAllocation(MemoryCall::AlignedAlloc, arguments(E));
  if (Name == "posix_memalign") {
    SmallVector<Value *> Given = arguments(E);
    Value *Out = stripPointerCasts(Given[0]);
    if (!Out->Ty->Element->isPointer())
      Out = Given[0];
    Value *Memory =
        hostAllocation(MemoryCall::AlignedAlloc, {Given[1], Given[2]});
    B.store(Out, Memory);
    return B.select(B.cast(Memory, Ctx.Bool), Ctx.constant(Ctx.Int, 0),
                    Ctx.constant(Ctx.Int, ENOMEM));
  }

  if (!E->getArg(E->getNumArgs() - 1)->getType()->isAlignValT())
    return std::nullopt;
  const bool IsArray = Name.consume_back("[]");
  if (Name == "operator new" || Name == "operator_new") {
    SmallVector<Value *> Given = arguments(E);
    return hostAllocation(IsArray ? MemoryCall::NewArray : MemoryCall::New,
                          {Given[0], B.cast(Given[1], Ctx.Size)});
  }
  if (Name != "operator delete" && Name != "operator_delete")
    return std::nullopt;
  SmallVector<Value *> Given = arguments(E);
  releaseAligned(IsArray, Given[0], Given.back());
  return nullptr;
}

} // namespace cuclad
