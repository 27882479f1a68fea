//===- Merging.cpp - Pointers from outside that may meet ------------------===//

#include "Analysis/Merging.h"

#include "IR/Rule.h"
#include "IR/Runtime.h"

using namespace cuclad;

bool cuclad::handsToDevice(const Op &O) {
  return O.is(Opcode::Launch) || (O.is(Opcode::Call) && O.Target->Custom &&
                                  O.Target->Custom->MaySeeDevice);
}

bool cuclad::isFromOutside(const Object &O) {
  return !O.isOwn() && !O.IsNew &&
         !(O.TheKind == Object::Static && O.Sym->IsConst);
}

bool cuclad::hasLastingAddress(const Object &O) {
  return isFromOutside(O) && (O.TheKind != Object::Foreign || O.IsFromInteger);
}

ObjectSet cuclad::findPublished(Function &F, const PointsTo &Pointers,
                                ArrayRef<bool> Requested) {
  ObjectSet Stored, BehindRequested, Found;
  for (Op *Store : collect(*F.Body, Opcode::Store))
    if (Store->operand(1)->Ty->isPointer())
      for (unsigned I : Pointers.of(Store->operand(0)))
        if (const Object &Holder = Pointers.Objects[I]; !Holder.isOwn())
          (Holder.isRequested(Requested) ? BehindRequested : Stored) |=
              Pointers.of(Store->operand(1));
  for (unsigned I :
       Pointers.closure(Stored) - Pointers.closure(BehindRequested))
    if (Pointers.Objects[I].TheKind == Object::Heap)
      Found.set(I);
  return Found;
}

/// An object that the host is handed whole is hardly a kernel's buffer too. To
/// merge it would make each of its settings a kernel's varied argument.
static bool mayBeBuffer(const Object &O) {
  return O.mayBeOnDevice() &&
         !(O.TheKind == Object::Argument && O.Root->Ty->Element->isRecord());
}

Merging::Merging(Function &F, const PointsTo &Pointers,
                 ArrayRef<bool> Requested, bool OnHost, bool OnDevices) {
  if (!OnHost && !OnDevices)
    return;
  ObjectSet ByHost, ByDevices, ByRules;
  walk(*F.Body, [&](Op &O) {
    ObjectSet Touched = Pointers.accessedBy(O, false, AsReals | AsIntegers);
    if (O.is(Opcode::Call) && O.Target->Custom)
      ByRules |= Touched;
    if (O.is(Opcode::Copy, Opcode::Fill)) {
      for (unsigned I : {0U, O.SourceIndex})
        if (!isDeviceEnd(O, I))
          ByHost |= Pointers.of(O.operand(I));
        else if (contentsMovedBy(O) & AsReals)
          ByDevices |= Pointers.of(O.operand(I));
    } else if (handsToDevice(O)) {
      ByDevices |= Pointers.touchedBy(O, false, true);
    } else {
      ByHost |= Touched;
    }
  });

  // A rule needs the shadow of a whole buffer, which ordinary memory lacks.
  ObjectSet Published = findPublished(F, Pointers, Requested);
  for (unsigned I : OnHost ? ByHost - ByRules : ObjectSet()) {
    const Object &Each = Pointers.Objects[I];
    if (Published.test(I)
            ? Each.mayBeOnDevice()
            : !hasLastingAddress(Each) || Each.isRequested(Requested))
      continue;
    ForHost.set(I);
    if (Each.TheKind == Object::Static && !Each.Sym->MayBeAlias)
      Variables.set(I);
    if (OnDevices && mayBeBuffer(Each))
      ForAll.set(I);
  }
  for (unsigned I : OnDevices ? ByDevices : ObjectSet())
    if (const Object &Each = Pointers.Objects[I]; isFromOutside(Each) &&
                                                  Each.mayBeOnDevice() &&
                                                  !Each.isRequested(Requested))
      ForAll.set(I);
}

ObjectSet Merging::around(const ObjectSet &Objects, bool ByHost) const {
  ObjectSet All = Objects;
  if (Objects.intersects(ForAll))
    All |= ForAll;
  if (ByHost && Objects.intersects(ForHost))
    All |=
        Variables.contains(Objects & ForHost) ? ForHost - Variables : ForHost;
  return All;
}
