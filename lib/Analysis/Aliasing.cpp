//===- Aliasing.cpp - Memory from outside, under two names ----------------===//

#include "Analysis/Aliasing.h"

#include "IR/Rule.h"
#include "IR/Runtime.h"

using namespace cuclad;

void Aliasing::add(Access Made, bool IsWrite, const ObjectSet &Objects,
                   bool IsVaried, bool IsOnDevice) {
  Group Own{{}, IsVaried, IsOnDevice, false};
  for (unsigned I : Objects)
    if (const Object &Each = Pointers.Objects[I];
        (I != PointsTo::Elsewhere && isFromOutside(Each)) ||
        (Published.test(I) && !Each.mayBeOnDevice()))
      Own.Objects.set(I);
  if (Own.Objects.empty() &&
      (!Objects.empty() || !Made.By->is(Opcode::Launch) ||
       (Made.Covers != Access::Table && !Made.Variable)))
    return;
  Own.HasShadowByAddress = IsOnDevice && Active.hasAdjoint(*Made.By) &&
                           !isRequested(Own) &&
                           !Active.active(Own.Objects, Made.By).empty();
  // The run time looks up what a reversed launch finds in a table.
  if (Made.Covers == Access::Table && !Made.Variable && !IsWrite)
    Own.HasShadowByAddress = Active.hasAdjoint(*Made.By) &&
                             Pointers.of(Made.By->operand(Made.Operand))
                                 .intersects(Active.Merged.ForAll);
  std::vector<Group> &All = IsWrite ? Writes : Reads;
  auto Same = llvm::find_if(All, [&](const Group &G) {
    return G.Objects == Own.Objects && G.IsVaried == Own.IsVaried &&
           G.IsOnDevice == Own.IsOnDevice &&
           G.HasShadowByAddress == Own.HasShadowByAddress;
  });
  (Same == All.end() ? All.emplace_back(Own) : *Same).Members.push_back(Made);
}

/// What a kernel reaches without an argument: a table may name any buffer, and
/// any pointer may be a variable's address. So these have no objects.
void Aliasing::addTables(Op &Launch) {
  for (auto [I, V] : llvm::enumerate(Launch.operands()))
    if (V->Ty->isPointer() && V->Ty->Element->holdsPointers() &&
        Pointers.any(Pointers.of(V), isFromOutside))
      add({&Launch, Access::Table, unsigned(I)}, false, {}, false, true);
  if (!Launch.Target->Touches)
    return;
  for (const auto &[Where, Used] : Launch.Target->Touches->Places) {
    const Symbol *Sym = Where.Sym;
    auto IsSym = [&](Value *V) {
      return baseOf(V)->from(Opcode::Global) && baseOf(V)->Def->Sym == Sym;
    };
    if (!Sym || !Sym->isOnDevice() || !(Used.Read || Where.Via))
      continue;
    if (!Sym->IsConst && llvm::any_of(Launch.operands(), IsSym))
      continue;
    if (Where.Via)
      add({&Launch, Access::Table, 0, Sym}, false, {}, false, true);
    else if (!Sym->IsConst && Used.Read & AsReals)
      add({&Launch, Access::Exact, 0, Sym}, false, {}, false, true);
  }
}

/// What it writes may then be useful under any other name.
static bool writesThroughTables(const Callee &Kernel) {
  return Kernel.Touches &&
         llvm::any_of(Kernel.Touches->Places, [](const auto &Each) {
           return Each.first.Via && Each.second.Written & AsReals;
         });
}

void Aliasing::addCall(Op &O) {
  if (O.Target->IsSink || O.Target->IsNonDifferentiable)
    return;
  bool Matters = Active.hasUsefulOutput(O), OnDevice = handsToDevice(O);
  if (O.is(Opcode::Launch) && (Matters || writesThroughTables(*O.Target)))
    addTables(O);
  for (const auto &[Where, Used] : Pointers.footprint(O).Places) {
    if (Where.Root == Place::New)
      continue;
    ObjectSet Objects = Pointers.objectsAt(O, Where);
    if (Where.Via && OnDevice) {
      if (O.is(Opcode::Launch) && Used.Written & AsReals && !Where.Sym &&
          Pointers.any(Objects, [&](const Object &Each) {
            return Active.isRequested(Each);
          }))
        add({&O, Access::Table, Where.Index}, true, Objects,
            Active.hasVariedInput(O), true);
      continue;
    }
    Access Made{&O,
                Where.Via   ? Access::Hidden
                : Where.Sym ? Access::Exact
                            : Access::Buffer,
                Where.Index, Where.Sym};
    if (Matters && Used.Read & AsReals)
      add(Made, false, Objects, !Active.varied(Objects, &O).empty(), OnDevice);
    if (Used.Written & AsReals)
      add(Made, true, Objects, Active.hasVariedInput(O), OnDevice);
  }
}

void Aliasing::visit(Op &O) {
  if (O.is(Opcode::Call, Opcode::Launch))
    return addCall(O);
  if (O.is(Opcode::Load) && O.result()->Ty->isReal() &&
      Active.isUseful(O.result()))
    add({&O, Access::Exact}, false, Pointers.of(O.operand(0)),
        Active.isVaried(O.result()), false);
  if (O.is(Opcode::Store, Opcode::Update) && O.operand(1)->Ty->isReal() &&
      (O.is(Opcode::Store) || Active.isVaried(O.operand(1))))
    add({&O, Access::Exact}, true, Pointers.of(O.operand(0)),
        Active.isVaried(O.operand(1)), false);
  if (!O.is(Opcode::Copy, Opcode::Fill) || !(contentsMovedBy(O) & AsReals))
    return;
  Access::Extent Covers =
      hasTrait(O.Memory,
               MemoryTrait::Peer | MemoryTrait::Plane | MemoryTrait::Volume)
          ? Access::Buffer
          : Access::Exact;
  const ObjectSet &To = Pointers.of(O.operand(0));
  const ObjectSet &From = Pointers.of(O.operand(O.SourceIndex));
  bool IsVaried = O.is(Opcode::Copy) && !Active.varied(From, &O).empty();
  add({&O, Covers}, true, To, IsVaried, isDeviceEnd(O, 0));
  if (O.is(Opcode::Copy) && !Active.useful(To, &O).empty())
    add({&O, Covers, O.SourceIndex}, false, From, IsVaried,
        isDeviceEnd(O, O.SourceIndex));
}

Aliasing::Aliasing(Function &F, const PointsTo &Pointers,
                   const Activity &Active)
    : F(F), Pointers(Pointers), Active(Active),
      Published(findPublished(F, Pointers, Active.requested())) {
  walk(*F.Body, [&](Op &O) { visit(O); });
}

bool Aliasing::isRequested(const Group &G) const {
  return Pointers.any(G.Objects,
                      [&](const Object &O) { return Active.isRequested(O); });
}

bool Aliasing::mayOverlap(const Object &A, const Object &B) const {
  auto IsCopy = [&](const Object &O) {
    return O.TheKind == Object::Argument &&
           F.Passings[O.Root->Index] == Passing::Copy;
  };
  // The caller answers for the adjoints of what is requested.
  if (&A == &B || IsCopy(A) || IsCopy(B) ||
      (Active.isRequested(A) && Active.isRequested(B)))
    return false;
  return A.TheKind != Object::Static || B.TheKind != Object::Static ||
         A.Sym->MayBeAlias || B.Sym->MayBeAlias;
}

bool cuclad::mayFollow(const Aliasing::Group &Later, const Op &Earlier) {
  const Op &Last = *Later.Members.back().By;
  return momentOf(Last).Last >= Earlier.First &&
         (&Last != &Earlier || &momentOf(Last) != &Last);
}

bool cuclad::mayFollow(const Op &Later, const Aliasing::Group &Earlier) {
  const Op &First = *Earlier.Members.front().By;
  return momentOf(Later).Last >= First.First &&
         (&Later != &First || &momentOf(Later) != &Later);
}

bool Aliasing::matters(const Group &Write, const Op &By,
                       const Group &Read) const {
  return Write.IsVaried ||
         (Read.IsVaried && !Active.varied(Read.Objects, &By).empty());
}

bool Aliasing::mayClash(const Group &Write, const Group &Read) const {
  if (!matters(Write, *Write.Members.back().By, Read) ||
      (Write.HasShadowByAddress && Read.HasShadowByAddress) ||
      !mayFollow(Read, *Write.Members.front().By))
    return false;
  // Under one name both have adjoints, and on a device those go by address.
  if (Write.Objects.intersects(Read.Objects) &&
      (Write.IsOnDevice || Read.IsOnDevice))
    return false;
  if (Read.Objects.empty())
    return Write.IsOnDevice;
  for (unsigned I : Write.Objects) {
    ObjectSet Written;
    Written.set(I);
    bool ByHost = !Write.IsOnDevice && !Read.IsOnDevice;
    if (Pointers.any(Read.Objects - Active.Merged.around(Written, ByHost),
                     [&](const Object &Other) {
                       return mayOverlap(Pointers.Objects[I], Other);
                     }))
      return true;
  }
  return false;
}

llvm::DenseSet<const Op *> Aliasing::clashingCalls() const {
  llvm::DenseSet<const Op *> Found;
  for (const Group &Write : Writes)
    for (const Group &Read : Reads) {
      // Or every generator of random numbers would be inlined.
      if ((!Write.IsVaried && isRequested(Read)) || !mayClash(Write, Read))
        continue;
      for (const Access &Each : Write.Members)
        if (Each.By->is(Opcode::Call) && mayFollow(Read, *Each.By))
          Found.insert(Each.By);
      for (const Access &Each : Read.Members)
        if (Each.By->is(Opcode::Call) && mayFollow(*Each.By, Write))
          Found.insert(Each.By);
    }
  return Found;
}
