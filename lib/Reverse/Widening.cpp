//===- Widening.cpp - Shadows of 16-bit reals that hold floats ------------===//

#include "Reverse/Widening.h"

using namespace cuclad;

/// The length of clad::KernelNeeds::widened.
static constexpr size_t MaxWidenedArguments = 64;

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
  explicit Widener(Plan &P) : P(P), Objects(P.Pointers.Objects) {}
  ObjectSet run(const ObjectSet &Shadowed);

private:
  void survey(Op &O);
  bool canWiden(unsigned I) const;
  ObjectSet close(ObjectSet Wanted, ObjectSet Able) const;
  void tellLauncher(const ObjectSet &Widened);

  Plan &P;
  const std::deque<Object> &Objects;
  /// The type of the 16-bit reals whose adjoints are accessed in each object.
  DenseMap<unsigned, const Type *> Formats;
  /// Those that have 16-bit adjoints; that add to one more than once; that have
  /// other adjoints too; and whose shadows a rule or the run time is given.
  ObjectSet Narrow, Summed, Mixed, Exposed;
  /// Objects that must be widened together, or not at all.
  SmallVector<ObjectSet> Groups;
};

} // namespace

void Widener::survey(Op &O) {
  for (Value *V : O.operands())
    if (V->Ty->isPointer() && P.Pointers.of(V).count() > 1)
      Groups.push_back(P.Pointers.of(V));
  if (!P.Work.contains(&O))
    return;
  if (O.is(Opcode::Call, Opcode::Launch, Opcode::Copy, Opcode::Fill))
    for (Value *V : O.operands()) {
      ObjectSet Reached = P.Pointers.closure(P.Pointers.of(V));
      Exposed |= Reached;
      if (V->Ty->isPointer() &&
          V->Ty->Element->contains(std::mem_fn(&Type::isNarrow)))
        Narrow |= Reached;
    }
  if (!O.is(Opcode::Load, Opcode::Store, Opcode::Update, Opcode::Atomic))
    return;
  const Type *Ty = O.operand(0)->Ty->Element;
  for (unsigned I : P.Pointers.of(O.operand(0))) {
    if (!Ty->isNarrow() || Formats.try_emplace(I, Ty).first->second != Ty)
      Mixed.set(I);
    if (!Ty->isNarrow())
      continue;
    Narrow.set(I);
    // Other launches may add to what a pullback adds to.
    if (O.is(Opcode::Load) &&
        (!P.SoleAccesses.contains(&O) ||
         P.Request.TheKind == ReverseRequest::KernelPullback))
      Summed.set(I);
  }
}

bool Widener::canWiden(unsigned I) const {
  const Object &O = Objects[I];
  if (Exposed.test(I) || O.TheKind == Object::Heap)
    return false;
  if (O.TheKind == Object::Argument)
    return P.Request.isKernel() && Narrow.test(I) && !Mixed.test(I) &&
           mayBeWidened(O.Root->Ty);
  return O.isOwn() && O.Contents.empty();
}

/// \p Wanted and all that is grouped with it, less what meets an object that is
/// not \p Able.
ObjectSet Widener::close(ObjectSet Wanted, ObjectSet Able) const {
  for (bool Changed = true; std::exchange(Changed, false);)
    for (const ObjectSet &Group : Groups) {
      if (!Able.contains(Group))
        Changed |= Able.intersectWithComplement(Group);
      if (Wanted.intersects(Group))
        Changed |= Wanted |= Group;
    }
  return Wanted & Able;
}

void Widener::tellLauncher(const ObjectSet &Widened) {
  auto &List = P.Result.Needs.Widened;
  for (unsigned I : Widened)
    if (Objects[I].TheKind == Object::Argument)
      List.push_back({P.Adjoints[Objects[I].Root->Index]->Index,
                      Formats.lookup(I), /*IsValue=*/false});
  for (auto [V, Adjoint] : llvm::zip(P.F.Params, P.Adjoints))
    if (Adjoint && V->Ty->isNarrow() && P.Active.isActive(V))
      List.push_back({Adjoint->Index, V->Ty, /*IsValue=*/true});
  if (List.size() > MaxWidenedArguments)
    P.refuse(P.F.Where,
             "cannot differentiate a kernel with more than 64 arguments of "
             "16-bit reals",
             "pass the numbers in fewer buffers");
}

ObjectSet Widener::run(const ObjectSet &Shadowed) {
  walk(*P.F.Body, [&](Op &O) { survey(O); });
  ObjectSet Able, Dynamic, Outside;
  for (auto [I, Each] : llvm::enumerate(Objects)) {
    if (Shadowed.test(I) && canWiden(I))
      Able.set(I);
    if (Shadowed.test(I) && Each.isShared() &&
        Each.Sym->Where == Space::DynamicShared)
      Dynamic.set(I);
    if (Shadowed.test(I) && Narrow.test(I) && !Each.isOwn())
      Outside.set(I);
  }
  Groups.push_back(Dynamic);
  // Two arguments that overlap must find the same adjoints.
  if (!P.Request.IsFast || P.Pointers.any(Outside, [](const Object &O) {
        return O.TheKind != Object::Argument;
      }))
    Groups.push_back(Outside);
  ObjectSet Widened = Summed.empty() ? Summed : close(Summed, Able);
  if (P.Request.isKernel())
    tellLauncher(Widened);
  return Widened;
}

ObjectSet cuclad::planWidening(Plan &P, const ObjectSet &Shadowed) {
  return Widener(P).run(Shadowed);
}
