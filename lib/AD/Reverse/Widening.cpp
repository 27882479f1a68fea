//===- Widening.cpp - Shadows of 16-bit reals that hold floats ------------===//

#include "AD/Reverse/Widening.h"
#include "AD/Reverse/Repeats.h"
#include "Analysis/Effects.h"
#include "IR/Errors.h"
#include "IR/Rule.h"

using namespace cuclad;

/// The length of clad::KernelNeeds::widened.
static constexpr size_t MaxWidenedArguments = 64;
/// And of clad::KernelContext::mixed.
static constexpr size_t MaxMixedArguments = 4;

bool cuclad::mayBeWidened(const Type *Adjoint) {
  const Type *Ty = Adjoint->Element;
  return Ty->isRaw() ||
         (Ty->contains(std::mem_fn(&Type::isNarrow)) && !Ty->holdsPointers());
}

const Type *cuclad::wideShadowType(Context &Ctx, const Type *Ty) {
  if (Ty->isNarrow() || !Ty->Size)
    return Ctx.widened(Ty);
  if (Ty->isArray())
    return Ctx.arrayOf(wideShadowType(Ctx, Ty->Element), Ty->Count);
  bool HasDouble = Ty->contains(
      [](const Type &Part) { return Part.isReal() && Part.Size >= 8; });
  const Type *Unit = HasDouble && Ty->Size % 4 == 0 ? Ctx.Double
                     : Ty->Size % 2 == 0            ? Ctx.Float
                                                    : Ctx.Char;
  return Ctx.arrayOf(Unit, 2 * Ty->Size / Unit->Size);
}

Value *cuclad::wideMember(Builder &B, Value *Shadow, const Field &Part) {
  Context &Ctx = *B.Ctx;
  const Type *Unit = Part.Offset % 2 ? Ctx.Char : Ctx.Float;
  Value *Start =
      B.cast(B.decay(Shadow),
             Ctx.pointerTo(Unit, false, Shadow->Ty->PointsToVolatile));
  return B.offset(Start, Ctx.constant(Ctx.Int, 2 * Part.Offset / Unit->Size));
}

namespace {

class Widener {
public:
  Widener(Plan &P, const ObjectSet &Shadowed)
      : P(P), Objects(P.Pointers.Objects), Shadowed(Shadowed) {}
  Widening run();

private:
  void survey(Op &O);
  void surveyAccess(Op &O, Value *Address, bool Adds);
  bool canWiden(unsigned I) const;
  ObjectSet close(ObjectSet Able) const;
  bool orderMatters(const ObjectSet &Outside, const ObjectSet &Widened) const;
  ObjectSet readOften(const ObjectSet &Among, bool Refuses);
  ObjectSet choose();
  void tellLauncher(const ObjectSet &Widened);

  Plan &P;
  const std::deque<Object> &Objects;
  const ObjectSet &Shadowed;
  /// The type of the 16-bit reals whose adjoints are accessed in each object.
  DenseMap<unsigned, const Type *> Formats;
  /// Those that have 16-bit adjoints; that add to one more than once; that have
  /// wider adjoints too; and that have both kinds of 16-bit ones.
  ObjectSet Narrow, Summed, Mixed, TwoFormats;
  /// Those whose shadows a rule or the run time is given, or a table holds.
  ObjectSet Exposed;
  /// Objects that must be widened together, or not at all.
  SmallVector<ObjectSet> Groups;
  /// The reads whose adjoints are additions to 16-bit reals.
  SmallVector<std::pair<Op *, Value *>> Reads;
};

} // namespace

void Widener::surveyAccess(Op &O, Value *Address, bool Adds) {
  const Type *Ty = Address->Ty->Element;
  const ObjectSet &Accessed = P.Pointers.of(Address);
  (Ty->isNarrow() ? Narrow : Mixed) |= Accessed;
  if (!Ty->isNarrow())
    return;
  for (unsigned I : Accessed)
    if (Formats.try_emplace(I, Ty).first->second != Ty)
      TwoFormats.set(I);
  if (!Adds)
    return;
  Reads.emplace_back(&O, Address);
  // Other launches may add to what a pullback adds to.
  if (!P.SoleAccesses.contains(&O) ||
      P.Request.TheKind == ReverseRequest::KernelPullback)
    Summed |= Accessed & Shadowed;
}

void Widener::survey(Op &O) {
  for (Value *V : O.operands())
    if (V->Ty->isPointer() && P.Pointers.of(V).count() > 1)
      Groups.push_back(P.Pointers.of(V));
  if (O.is(Opcode::Load) && O.result()->Ty->isPointer()) {
    // Only in its own shadows does the gradient choose the pointers.
    const ObjectSet &Holders = P.Pointers.of(O.operand(0));
    if (Holders.intersects(Shadowed) &&
        (!Shadowed.contains(Holders) ||
         P.Pointers.any(Holders, std::not_fn(&Object::isOwn))))
      Exposed |= P.Pointers.of(O.result());
  }
  if (!P.Work.contains(&O))
    return;
  if (O.is(Opcode::Load, Opcode::Store, Opcode::Update, Opcode::Atomic))
    surveyAccess(O, O.operand(0), O.is(Opcode::Load));
  if (!O.is(Opcode::Call, Opcode::Launch, Opcode::Copy, Opcode::Fill))
    return;
  for (auto [I, V] : llvm::enumerate(O.operands())) {
    ObjectSet Reached = P.Pointers.closure(P.Pointers.of(V));
    bool HasNarrow = V->Ty->isPointer() &&
                     V->Ty->Element->contains(std::mem_fn(&Type::isNarrow));
    // The rule gets a copy of this, and the gradient adds up what it gives.
    bool IsRead = HasNarrow && O.is(Opcode::Call) && V->Ty->PointsToConst &&
                  isReferent(O.Target->Parameters[I]);
    if (IsRead && V->Ty->Element->isNarrow() && Shadowed.contains(Reached)) {
      surveyAccess(O, V, /*Adds=*/true);
      continue;
    }
    if (IsRead)
      Reads.emplace_back(&O, V);
    if (HasNarrow)
      Narrow |= Reached;
    Exposed |= Reached;
  }
}

bool Widener::canWiden(unsigned I) const {
  const Object &O = Objects[I];
  if (Exposed.test(I) || !Shadowed.test(I))
    return !Exposed.test(I);
  if (O.TheKind == Object::Argument)
    return P.Request.isKernel() && Narrow.test(I) && !TwoFormats.test(I) &&
           mayBeWidened(O.Root->Ty);
  return O.isOwn() && O.TheKind != Object::Heap && O.Contents.empty();
}

/// What is summed and all that is grouped with it, less what meets an object
/// that is not \p Able.
ObjectSet Widener::close(ObjectSet Able) const {
  ObjectSet Wanted = Summed;
  for (bool Changed = !Wanted.empty(); std::exchange(Changed, false);)
    for (const ObjectSet &Group : Groups) {
      if (!Able.contains(Group))
        Changed |= Able.intersectWithComplement(Group);
      if (Wanted.intersects(Group))
        Changed |= Wanted |= Group;
    }
  return Wanted & Able;
}

/// Whether an adjoint would be missed if one of \p Widened overlapped another
/// of \p Outside. The launcher merges what is only added.
bool Widener::orderMatters(const ObjectSet &Outside,
                           const ObjectSet &Widened) const {
  Effects Memory(P.F, P.Pointers, /*Disjoint=*/false);
  return llvm::any_of(Memory.Writes, [&](const Effects::Access &Write) {
    return Write.Objects.intersects(Outside & Widened) ||
           (Write.Objects.intersects(Outside) &&
            Memory.isFollowedBy(Write, Memory.Reads));
  });
}

/// Those \p Among whose adjoints may be sums of many terms.
ObjectSet Widener::readOften(const ObjectSet &Among, bool Refuses) {
  ObjectSet Found;
  for (auto [Reader, Address] : Reads)
    for (unsigned I :
         P.Active.active(P.Pointers.of(Address) & Among, Reader) - Found) {
      if (P.SoleAccesses.contains(Reader) ||
          !mayReadOften(P, *Reader, Address, I))
        continue;
      Found.set(I);
      std::string Bare = Objects[I].name();
      std::string Name = Bare.empty() ? "this memory" : "'" + Bare + "'";
      if (Refuses)
        P.refuse(Reader->Where, ErrorId::HalfPrecisionSum,
                 "cannot differentiate repeated reads of 16-bit floats in " +
                     Name +
                     ", whose adjoints would be rounded at each addition",
                 "keep the numbers of " + Name + " in float");
    }
  return Found;
}

ObjectSet Widener::choose() {
  ObjectSet Able, Dynamic, Outside;
  size_t MixedArguments = 0;
  for (auto [I, Each] : llvm::enumerate(Objects)) {
    bool IsMixed =
        Shadowed.test(I) && Mixed.test(I) && Each.TheKind == Object::Argument;
    if (canWiden(I) && (!IsMixed || ++MixedArguments <= MaxMixedArguments))
      Able.set(I);
    if (Shadowed.test(I) && Each.isShared() &&
        Each.Sym->Where == Space::DynamicShared)
      Dynamic.set(I);
    if (Shadowed.test(I) && Narrow.test(I) && !Each.isOwn())
      Outside.set(I);
  }
  Groups.push_back(Dynamic);
  ObjectSet Apart = close(Able);
  bool HasTables = P.Pointers.any(
      Outside, [](const Object &O) { return O.TheKind != Object::Argument; });
  if (P.Request.IsFast && !HasTables)
    return Apart;

  // Two arguments that overlap must find the same adjoints.
  Groups.push_back(Outside);
  ObjectSet Together = close(Able);
  if (Together.contains(Apart))
    return Together;
  if (!orderMatters(Outside, Apart))
    return Apart;
  if (HasTables || !Exposed.intersects(Outside) ||
      readOften(Apart - Together, /*Refuses=*/false).empty())
    return Together;
  P.Result.Needs.NeedsDisjoint = true;
  return Apart;
}

void Widener::tellLauncher(const ObjectSet &Widened) {
  auto &List = P.Result.Needs.Widened;
  for (unsigned I : Widened &Shadowed)
    if (Objects[I].TheKind == Object::Argument)
      List.push_back({P.Adjoints[Objects[I].Root->Index]->Index,
                      Formats.lookup(I), /*IsValue=*/false, Mixed.test(I)});
  for (auto [V, Adjoint] : llvm::zip(P.F.Params, P.Adjoints))
    if (Adjoint && P.Active.isActive(V) &&
        (V->Ty->isNarrow() ||
         (V->Ty->isInt() && P.Request.TheKind == ReverseRequest::Kernel)))
      List.push_back(
          {Adjoint->Index, V->Ty, /*IsValue=*/true, /*IsMixed=*/false});
  if (List.size() > MaxWidenedArguments)
    P.refuse(P.F.Where, ErrorId::TooManyArguments,
             "cannot differentiate a kernel with more than 64 arguments of "
             "16-bit floats",
             "pass the numbers in fewer buffers");
}

Widening Widener::run() {
  walk(*P.F.Body, [&](Op &O) { survey(O); });
  Widening Made{choose(), {}};
  for (unsigned I : Made.Objects &Shadowed)
    if (Objects[I].TheKind == Object::Argument)
      Made.Copied.set(I);
  if (P.Request.isKernel())
    tellLauncher(Made.Objects);
  // The host has clad::HostSums.
  if (P.Request.side() == Side::Device)
    readOften(Shadowed - Made.Objects, /*Refuses=*/true);
  return Made;
}

Widening cuclad::planWidening(Plan &P, const ObjectSet &Shadowed) {
  return Widener(P, Shadowed).run();
}
