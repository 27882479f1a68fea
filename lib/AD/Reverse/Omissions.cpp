//===- Omissions.cpp - What a kernel's pullback does not repeat -----------===//

#include "AD/Reverse/Plan.h"
#include "Analysis/Effects.h"

using namespace cuclad;

void cuclad::omitEffects(Plan &P) {
  if (P.Request.TheKind != ReverseRequest::KernelPullback)
    return;
  Effects Memory(P.F, P.Pointers, P.Request.IsFast);
  llvm::erase_if(Memory.Reads, [](const Effects::Access &Read) {
    return Read.By->is(Opcode::Call) && Read.By->Target->IsSink;
  });
  for (const Effects::Access &Write : Memory.Writes) {
    Op &O = *Write.By;
    bool IsCall = O.is(Opcode::Call);
    if ((IsCall && O.Effects != Effect::Opaque) ||
        (!IsCall && P.Pointers.any(Write.Objects, [](const Object &Each) {
          return Each.TheKind == Object::Local;
        })))
      continue;
    // What stays needed, of what must not repeat, is refused later.
    O.IsOmitted = !Memory.isFollowedBy(Write, Memory.Reads) ||
                  (IsCall && O.Target->IsSink);
  }
}
