//===- LateReads.cpp - Reads that may see a kernel's own writes -----------===//

#include "Analysis/LateReads.h"

#include "Analysis/Induction.h"
#include "Analysis/LinearForm.h"
#include "Analysis/PointsTo.h"

using namespace cuclad;

namespace {

struct Access {
  Op *By;
  Value *Buffer;
  /// From the buffer's start, if the operation accesses one real.
  std::optional<LinearForm> Offset;
};

} // namespace

static std::optional<LinearForm> offsetOf(Op &O, Value *Buffer) {
  if (!O.is(Opcode::Load, Opcode::Store, Opcode::Update) ||
      baseOf(O.operand(0)) != Buffer)
    return std::nullopt;
  LinearForm Form(O.operand(0));
  Form.Terms.erase(Buffer);
  return Form;
}

/// Whether \p Offset takes another value on each trip of \p Loop.
static bool movesWith(const LinearForm &Offset, const Op &Loop) {
  unsigned Moving = 0;
  for (auto [V, Factor] : Offset.Terms)
    if (isDefinedInside(V, Loop))
      Moving += Factor && V->Def == &Loop && inductionOf(V) ? 1 : 2;
  return Moving == 1;
}

/// Whether one thread's \p Read misses its \p Write, given equal buffers.
static bool missesInPlace(const Access &Read, const Access &Write) {
  if (!Read.Offset || !Write.Offset ||
      Read.Offset->Terms != Write.Offset->Terms)
    return false;
  const Op &Loop = momentOf(*Read.By);
  if (!Write.By->isInside(Loop))
    return Read.Offset->Constant != Write.Offset->Constant &&
           Read.By->operand(0)->Ty->Element ==
               Write.By->operand(0)->Ty->Element;
  return Read.By->First < Write.By->First && movesWith(*Read.Offset, Loop) &&
         Read.Offset->Constant == Write.Offset->Constant;
}

LateReads cuclad::findLateReads(Function &Kernel) {
  Kernel.number();
  PointsTo Pointers(Kernel);
  std::vector<Access> Reads, Writes;
  bool ThreadsMeet = false;
  walk(*Kernel.Body, [&](Op &O) {
    ThreadsMeet |= O.is(Opcode::Barrier, Opcode::WarpBarrier, Opcode::Fence);
    Pointers.forEachAccess(O, [&](const ObjectSet &Objects, const Usage &Used) {
      for (unsigned I : Objects) {
        const Object &Each = Pointers.Objects[I];
        if (Each.TheKind != Object::Argument)
          continue;
        if (Used.Read & AsReals)
          Reads.push_back({&O, Each.Root, offsetOf(O, Each.Root)});
        if (Used.Written & AsReals)
          Writes.push_back({&O, Each.Root, offsetOf(O, Each.Root)});
      }
    });
  });

  DenseMap<Value *, uint64_t> Bits;
  for (Value *Param : Kernel.Params)
    if (Param->Ty->isPointer())
      Bits.try_emplace(Param, uint64_t(1) << Bits.size() % 64);
  LateReads Found;
  for (const Access &Read : Reads) {
    uint64_t Bit = Bits[Read.Buffer];
    for (const Access &Write : Writes)
      if (!(Found.Always & Bit) && Write.Buffer != Read.Buffer &&
          mayFollow(*Read.By, *Write.By))
        (!ThreadsMeet && missesInPlace(Read, Write) ? Found.IfShifted
                                                    : Found.Always) |= Bit;
  }
  return Found;
}
