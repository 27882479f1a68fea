//===- Buffers.cpp - Allocations, copies and launches in forward mode -----===//
//
// Each is repeated for the tangents, on the same stream. The one exception is a
// launch: the kernel's tangent does the kernel's work too, and takes its place.
//
//===----------------------------------------------------------------------===//

#include "AD/Forward/Tangents.h"
#include "IR/Runtime.h"

using namespace cuclad;

/// The twin of memory that a device may use. Where \p Pointer is its own, the
/// run time finds one by the address. That fails for ordinary host memory, with
/// an error if \p IsNeeded and otherwise with null.
Value *Tangents::deviceTwin(Builder At, Value *Pointer, bool IsNeeded) {
  Value *Twin = tangentOf(Pointer);
  if (!mayLackTwin(Pointer))
    return Twin;
  Op &Lacks = At.createIf(At.binary(Opcode::Eq, Twin, Pointer));
  Op &Found = At.atEnd(*Lacks.Regions[0])
                  .runtime(RuntimeCall::TangentOf,
                           {Pointer, Ctx.constant(Ctx.Int, Order),
                            Ctx.boolean(IsNeeded)},
                           Pointer->Ty);
  return At.merge(Lacks, Found.result(), Twin);
}

static Value *streamOf(const Op &O) {
  Value *Last = O.operands().back();
  return nameOf(O.Memory).ends_with("Async") ? Last : nullptr;
}

/// Zeroes \p Bytes at \p To in order with \p Like, a call of CUDA's.
static void zeroOnDevice(Builder &At, const Op &Like, Value *To, Value *Bytes) {
  Context &Ctx = *At.Ctx;
  SmallVector<Value *> Operands = {At.cast(To, Ctx.pointerTo(Ctx.Void)),
                                   Ctx.constant(Ctx.Int, 0), Bytes};
  if (Value *Stream = streamOf(Like))
    Operands.push_back(Stream);
  At.memoryCall(streamOf(Like) ? MemoryCall::CudaMemsetAsync
                               : MemoryCall::CudaMemset,
                Operands, Like.result()->Ty);
}

static void zeroOnHost(Builder &At, Value *To, Value *Bytes) {
  Context &Ctx = *At.Ctx;
  At.memoryCall(MemoryCall::Memset, {At.cast(To, Ctx.pointerTo(Ctx.Void)),
                                     Ctx.constant(Ctx.Int, 0), Bytes});
}

static void zeroAllocation(Builder &At, Op &Alloc) {
  Value *Memory = Alloc.Results[Alloc.PointerIndex];
  Value *Bytes = Alloc.operand(Alloc.Memory == MemoryCall::AlignedAlloc);
  if (Alloc.Memory == MemoryCall::Calloc)
    return;
  if (!isCudaCall(Alloc) || Alloc.Memory == MemoryCall::CudaMallocHost ||
      Alloc.Memory == MemoryCall::CudaHostAlloc)
    return zeroOnHost(At, Memory, Bytes);
  if (Alloc.Memory == MemoryCall::CudaMallocPitch)
    Bytes = At.binary(Opcode::Mul, Alloc.Results[2], Alloc.operand(1));
  zeroOnDevice(At, Alloc, Memory, Bytes);
  // The program may go on with it on any stream, or on the host.
  if (!streamOf(Alloc))
    At.runtime(RuntimeCall::WaitForDefaultStream);
}

Value *Tangents::allocation(Op &O) {
  Value *Memory = O.Results[O.PointerIndex];
  Op &Succeeded = B.createIf(B.cast(Memory, Ctx.Bool));
  Builder At = B.atEnd(*Succeeded.Regions[0]);
  Op &Again = At.cloneShell(O, O.operands());
  for (Value *V : Again.Results)
    V->Name.clear();
  Value *Twin = Again.Results[O.PointerIndex];
  At.runtime(RuntimeCall::RequireTangent, Twin);
  if (!Unzeroed.contains(objectsOf(Memory)))
    zeroAllocation(At, Again);
  return B.merge(Succeeded, Twin, Ctx.constant(Twin->Ty, 0));
}

void Tangents::release(Op &O) {
  if (hasTrait(O.Memory, MemoryTrait::Special))
    return;
  Value *Memory = O.operand(0);
  if (!P.Pointers.any(objectsOf(Memory) & Twinned, [](const Object &Each) {
        return Each.TheKind == Object::Heap;
      }))
    return;
  SmallVector<Value *> Operands(O.operands());
  Operands[0] = tangentOf(Memory);
  whereTwinned(B, Memory).cloneShell(O, Operands);
}

/// Writes zeros to \p To where \p Copy writes to its own destination.
static void copyZeros(Builder At, Op &Copy, Value *To) {
  Context &Ctx = *At.Ctx;
  ArrayRef<Value *> Source = Copy.operands().drop_front(Copy.SourceIndex);
  bool IsPlane = hasTrait(Copy.Memory, MemoryTrait::Plane),
       IsVolume = hasTrait(Copy.Memory, MemoryTrait::Volume);
  Value *Bytes = Source[hasTrait(Copy.Memory, MemoryTrait::Peer) ? 2 : 1];
  if (!isCudaCall(Copy))
    return zeroOnHost(At, To, Bytes);
  if (isDeviceEnd(Copy, 0) && !IsPlane && !IsVolume)
    return zeroOnDevice(At, Copy, To, Bytes);

  // These start with the source's pitch.
  if (IsPlane)
    Bytes = At.binary(Opcode::Mul, Bytes, Source[3]);
  if (IsVolume)
    Bytes = At.binary(Opcode::Mul, At.binary(Opcode::Mul, Bytes, Source[2]),
                      Source[5]);
  SmallVector<Value *> Operands(Copy.operands());
  Operands[0] = To;
  Operands[Copy.SourceIndex] =
      At.cast(At.memoryCall(MemoryCall::Scratch, Bytes, Ctx.pointerTo(Ctx.Void))
                  .result(),
              Source[0]->Ty);
  constexpr int HostToDevice = 1, Inferred = 4;
  Value *&Kind = Operands[Operands.size() - (streamOf(Copy) ? 2 : 1)];
  Kind = Ctx.constant(Kind->Ty, isDeviceEnd(Copy, 0) ? HostToDevice : Inferred);
  At.cloneShell(Copy, Operands);
}

/// The tangents go first, so that a call which blocks waits for them too.
void Tangents::copy(Op &O) {
  if (!isMirrored(O))
    return;
  Builder At = Builder(Ctx, O);
  auto TwinOf = [&](unsigned I) {
    Value *End = O.operand(I);
    if (isDeviceEnd(O, I))
      return deviceTwin(At, End, false);
    requireTwins(O, objectsOf(End));
    return tangentOf(End);
  };
  SmallVector<Value *> Operands(O.operands());
  Value *To = Operands[0] = TwinOf(0), *From = O.operand(O.SourceIndex);
  if (!isDeviceEnd(O, 0))
    At = whereTwinned(At, O.operand(0));
  if (O.is(Opcode::Fill)) {
    Operands[1 + hasTrait(O.Memory, MemoryTrait::Plane) +
             2 * hasTrait(O.Memory, MemoryTrait::Volume)] =
        Ctx.constant(Ctx.Int, 0);
    At.cloneShell(O, Operands);
    return;
  }
  if (!P.Work.contains(&O) || P.Active.active(objectsOf(From), &O).empty())
    return copyZeros(At, O, To);
  Operands[O.SourceIndex] = TwinOf(O.SourceIndex);
  if (!isDeviceEnd(O, O.SourceIndex) && mayLackTwin(From)) {
    At = whereTwinned(At, From);
    copyZeros(At.atEnd(*At.Before->parentOp()->Regions[1]), O, To);
  }
  At.cloneShell(O, Operands);
}

bool Tangents::passesTangents(Op &Launch, Value *Buffer) const {
  const ObjectSet &Objects = objectsOf(Buffer);
  return !P.Active
              .active(P.Pointers.closure(Objects), &Launch,
                      mayReachReals(Buffer) || Buffer->Ty->Element->isRaw()
                          ? AsAnything
                          : AsIntegers)
              .empty();
}

void Tangents::launch(Op &O) {
  if (!P.Work.contains(&O))
    return;
  SmallVector<Value *> Arguments(launchArguments(O));
  O.Active.resize(Arguments.size());
  O.GivenReals.resize(Arguments.size());
  Forwarded::Launch &Waiting = Result.Launches.emplace_back(&O);
  for (auto [I, V] : llvm::enumerate(Arguments)) {
    bool IsBuffer = V->Ty->isPointer();
    bool Passes = IsBuffer ? passesTangents(O, V) : hasTangent(V);
    if (IsBuffer)
      Waiting.Checked.append(
          {V, Passes ? tangentOf(V) : Ctx.constant(V->Ty, 0)});
    else if (V->Ty->isInt())
      Waiting.Checked.push_back(V);
    if (!Passes)
      continue;
    O.Active.set(I);
    const Type *Traced = tracedElementType(V);
    O.GivenReals[I] = Traced && V->Ty->Element->isRaw() && soleReal(Traced);
    Waiting.Tangents.push_back(IsBuffer ? deviceTwin(Builder(Ctx, O), V, false)
                                        : tangentOf(V));
  }
}

void cuclad::redirectLaunch(Context &Ctx, const Forwarded::Launch &Waiting,
                            Callee &Tangent) {
  Op &Launch = *Waiting.Site;
  Builder B(Ctx, Launch);
  Value *Offset =
      B.binary(Opcode::And,
               B.binary(Opcode::Add, Launch.operand(LaunchSharedBytes),
                        Ctx.constant(Ctx.Size, 15)),
               Ctx.constant(Ctx.Size, -16));
  SmallVector<Value *> Operands = {Offset};
  llvm::append_range(Operands, Launch.operands().slice(LaunchGrid, 3));
  llvm::append_range(Operands, Launch.operands().slice(LaunchBlock, 3));
  Operands.append(Waiting.Checked);
  Op &Bytes = B.runtime(RuntimeCall::TangentSharedBytes, Operands, Ctx.Size);
  Bytes.Message = Launch.Target->Name;
  Bytes.FunctionName = Tangent.pattern();
  Launch.setOperand(LaunchSharedBytes, Bytes.result());
  for (Value *V : Waiting.Tangents)
    Launch.addOperand(V);
  Launch.addOperand(B.cast(Offset, Ctx.Unsigned));
  Launch.Target = &Tangent;
  // All of these are now parameters like any other.
  Launch.Symbols.clear();
  Launch.Active.clear();
  Launch.GivenReals.clear();
}
