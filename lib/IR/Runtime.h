//===- Runtime.h - Calls of the run time, and of memory ---------*- C++ -*-===//

#ifndef CUCLAD_IR_RUNTIME_H
#define CUCLAD_IR_RUNTIME_H

#include "IR/IR.h"

namespace cuclad {

class Builder;

enum class RuntimeCall {
  None,
#define RUNTIME_CALL(Name, Effect) Name,
#include "IR/RuntimeCalls.def"
};

enum class MemoryCall {
  None,
#define MEMORY_CALL(Id, Code, Name, Source, Traits) Id,
#include "IR/MemoryCalls.def"
};

namespace MemoryTrait {
enum Kind : unsigned {
  /// A call of CUDA's, which returns a status.
  Cuda = 1,
  /// The run time may answer it with a buffer that the program has freed.
  Reusable = 2,
  /// A Free that does more than return memory.
  Special = 4,
  /// A Copy or a Fill with none of these has its size as operand 2.
  Peer = 8,
  Plane = 16,
  Volume = 32
};
} // namespace MemoryTrait

/// A BeginCall has these operands for each buffer that the call is given.
namespace BufferOperand {
enum Kind : unsigned {
  Primal,
  /// Null if it has none.
  Shadow,
  /// The variable that it lies in, or null.
  Variable,
  /// These three are constants.
  MayChange,
  /// It has a shadow only if it turns out to be device memory.
  IsWorkspace,
  NeedsAdjoint,
  Count
};
} // namespace BufferOperand

/// The name in RuntimeCalls.def.
StringRef nameOf(RuntimeCall Call);
/// The name that the user knows.
StringRef nameOf(MemoryCall Call);
/// None for other names.
MemoryCall memoryCallNamed(StringRef Name);
Opcode opcodeOf(MemoryCall Call);
/// Whether \p Call has any MemoryTrait of \p Traits.
bool hasTrait(MemoryCall Call, unsigned Traits);

/// Whether \p O is one of CUDA's allocations, releases, copies or memsets.
inline bool isCudaCall(const Op &O) {
  return hasTrait(O.Memory, MemoryTrait::Cuda);
}

/// Whether a Copy or a Fill says that operand \p I is in device memory.
bool isDeviceEnd(const Op &O, unsigned I);

/// How far a Copy or a Fill reaches from its operand \p I, in bytes.
Value *bytesSpanned(Builder &B, const Op &O, unsigned I);

/// The scalars that a Launch, a RecordLaunch or a LaunchPullback passes on.
ArrayRef<Value *> launchArguments(const Op &Launch);

} // namespace cuclad

#endif
