//===- Objects.cpp - Which memory has a twin, and where that lies ---------===//
//
// A twin is of its object's kind: a local variable, shared memory, or an
// allocation that is made and freed beside the original. The caller gives those
// of the requested parameters, and the run time those of other device memory.
//
//===----------------------------------------------------------------------===//

#include "AD/Forward/Tangents.h"
#include "IR/Runtime.h"

#include "llvm/Support/MathExtras.h"

using namespace cuclad;

/// Larger twins of the host's variables go on the heap.
static constexpr uint64_t MaxStackTwin = 64 << 10;

/// Device memory that the function leaves for later calls. A twin beside it
/// would never be freed.
ObjectSet Tangents::findStoredOutside() const {
  ObjectSet Outside, Found;
  for (auto [I, Each] : llvm::enumerate(P.Pointers.Objects))
    if (!Each.isOwn() && Each.TheKind != Object::Foreign)
      Outside.set(I);
  for (unsigned I : P.Pointers.closure(Outside))
    if (const Object &Each = P.Pointers.Objects[I];
        Each.TheKind == Object::Heap && Each.mayBeOnDevice())
      Found.set(I);
  return Found;
}

/// Whether all that is reached from \p Pointer lies in the one object there.
static bool leadsToOneObject(Value *Pointer) {
  const Type *Ty = Pointer->Ty->Element;
  return Ty->Size && llvm::all_of(Pointer->Users, [&](Op *User) {
           if (User->is(Opcode::Cast, Opcode::Select))
             return User->result()->Ty->isBool() ||
                    (User->result()->Ty->Element == Ty &&
                     leadsToOneObject(User->result()));
           if (User->is(Opcode::Member))
             return !Ty->Fields[User->FieldIndex].IsBase ||
                    leadsToOneObject(User->result());
           if (User->is(Opcode::Call))
             return llvm::none_of(
                 llvm::zip(User->operands(), User->Target->Parameters),
                 [&](const auto &Each) {
                   const Parameter &Param = std::get<1>(Each);
                   return std::get<0>(Each) == Pointer &&
                          User->Target->Custom &&
                          (Param.How == Passing::Scalar || Param.Strays);
                 });
           return User->is(Opcode::Decay, Opcode::Load, Opcode::Update,
                           Opcode::Eq, Opcode::Ne) ||
                  (User->is(Opcode::Store) && User->operand(1) != Pointer);
         });
}

bool Tangents::canHaveTwin(const Object &O) const {
  if (O.isShared())
    return P.Request.isKernel();
  if (O.TheKind == Object::Static)
    return O.Sym->Where == Space::Host && P.Request.side() == Side::Host &&
           !O.Sym->Ty->holdsPointers();
  // A kernel's threads would each have their own.
  return O.isOwn() || P.Active.isRequested(O) ||
         (O.TheKind == Object::Argument && !P.Request.isKernel() &&
          leadsToOneObject(O.Root));
}

void Tangents::findTwinned() {
  const std::deque<Object> &Objects = P.Pointers.Objects;
  ObjectSet All;
  for (unsigned I = 0; I < Objects.size(); ++I)
    All.set(I);
  ObjectSet Wanted = P.Active.active(All), Given;
  // Zeros spare an access its test, and a rule is given them for a constant.
  for (Op *O : P.Work) {
    bool IsCall = O->is(Opcode::Call);
    for (Value *V : O->operands())
      if (IsCall || objectsOf(V).intersects(Wanted))
        for (unsigned I : objectsOf(V))
          if (Objects[I].isOwn() || (IsCall && Objects[I].Sym))
            Given.set(I);
  }
  ObjectSet Left = findStoredOutside();
  for (auto [I, Each] : llvm::enumerate(Objects))
    if (canHaveTwin(Each) && !Left.test(I) &&
        (Wanted.test(I) || Given.test(I) ||
         P.Pointers.closure(Each.Contents).intersects(Wanted)))
      Twinned.set(I);
  // A rule that returns a reference says where its tangent is.
  for (Op *O : P.Work)
    if (O->is(Opcode::Call) && !O->Results.empty())
      Twinned |=
          P.Pointers.objectsAt(*O, {Place::New}) & objectsOf(O->result());
}

void Tangents::findUnzeroed() {
  for (unsigned I : Twinned)
    if (P.Pointers.Objects[I].isOwn())
      Unzeroed.set(I);
  walk(*P.F.Body, [&](Op &O) {
    bool IsAccess = O.is(Opcode::Store, Opcode::Update) || isAtomicSum(O);
    bool CanBeMirrored =
        IsAccess
            ? O.operand(1)->Ty->isReal()
            : O.is(Opcode::Free) ||
                  (O.is(Opcode::Copy, Opcode::Fill, Opcode::Launch) &&
                   (P.Work.contains(&O) ||
                    (!O.is(Opcode::Launch) && P.Request.side() == Side::Host)));
    if (!CanBeMirrored)
      Unzeroed.intersectWithComplement(P.Pointers.touchedBy(O, true, false));
  });
}

Value *Tangents::newObject(Builder At, const Type *Ty, bool IsZeroed) {
  bool OnHost = P.Request.side() == Side::Host;
  bool IsRecursive = false;
  for (Op *Outer = At.Before->parentOp(); Outer; Outer = Outer->parentOp())
    IsRecursive |= Outer->is(Opcode::Recursion);
  if (OnHost && !IsRecursive && Ty->Size > MaxStackTwin) {
    At = At.before(*Entry);
    Value *Memory = At.memoryCall(MemoryCall::Calloc,
                                  {Ctx.constant(Ctx.Size, 1),
                                   Ctx.constant(Ctx.Size, Ty->Size)},
                                  Ctx.pointerTo(Ctx.Void))
                        .result();
    At.runtime(RuntimeCall::RequireTangent, Memory);
    At.atEnd(*P.F.Body).memoryCall(MemoryCall::Free, Memory);
    return At.cast(Memory, Ctx.pointerTo(Ty));
  }
  Value *Var = At.var(Ty);
  // Stores let a small one become values.
  constexpr uint64_t MaxScalars = 32;
  if (Ty->countScalars() > MaxScalars ||
      Ty->contains([](const Type &Part) { return Part.IsUnion; }))
    Var->Def->IsZeroed = IsZeroed;
  else if (IsZeroed)
    At.zeroObject(Var);
  return Var;
}

Value *Tangents::twinOfVariable(Op &Var) {
  Value *Twin = newObject(B, Var.result()->Ty->Element,
                          !Unzeroed.contains(objectsOf(Var.result())));
  if (Twin->from(Opcode::Var))
    Twin->Def->Alignment = Var.Alignment;
  return Twin;
}

/// Dynamic shared memory holds the original's, then its twin, and then the
/// twins that static shared memory has no room for.
Value *Tangents::twinOfShared(Builder At, const Symbol &Sym,
                              const std::string &Name) {
  if (!StaticSharedBytes) {
    llvm::DenseSet<const Symbol *> Seen;
    for (Op *Global : collect(*P.F.Body, Opcode::Global))
      if (Global->Sym->isShared() && Seen.insert(Global->Sym).second)
        StaticSharedBytes += llvm::alignTo(Global->Sym->Ty->Size, 16);
  }
  Symbol Twin = Sym;
  Twin.Name = Name;
  uint64_t Bytes = llvm::alignTo(Sym.Ty->Size, 16);
  if (Sym.Where == Space::Shared &&
      StaticSharedBytes + Bytes <= MaxStaticShared) {
    StaticSharedBytes += Bytes;
    return At.global(Ctx.newSymbol(std::move(Twin)));
  }
  Value *Start = SharedOffset;
  if (Sym.Where == Space::Shared) {
    Start = At.binary(Opcode::Add, At.binary(Opcode::Add, Start, Start),
                      Ctx.constant(Start->Ty, Result.ExtraSharedBytes));
    Result.ExtraSharedBytes += Bytes;
  }
  Twin.Where = Space::DynamicShared;
  Twin.Ty = Ctx.arrayOf(Ctx.Char, 0);
  return At.cast(At.element(At.global(Ctx.newSymbol(std::move(Twin))), Start),
                 Ctx.pointerTo(Sym.Ty));
}

Value *Tangents::twinOfSymbol(Op &Global) {
  const Symbol &Sym = *Global.Sym;
  Builder At = Builder(Ctx, Global).before(*Entry);
  if (!OfSymbols.contains(&Sym)) {
    StringRef Bare = StringRef(Sym.Name).split('<').first;
    std::string Name =
        "_t_" + Bare.drop_front(Bare.rfind(':') + 1).ltrim('_').str();
    Value *Twin = OfSymbols[&Sym] = Sym.isShared()
                                        ? twinOfShared(At, Sym, Name)
                                        : newObject(At, Sym.Ty, true);
    Twin->Name = Name;
    if (Sym.isShared() && !Unzeroed.contains(objectsOf(Global.result()))) {
      At.runtime(RuntimeCall::ZeroShared,
                 {Twin, Sym.Where == Space::Shared
                            ? Ctx.constant(Ctx.Size, Sym.Ty->Size)
                            : SharedOffset});
      ZeroesShared = true;
    }
  }
  return At.cast(OfSymbols[&Sym], Global.result()->Ty);
}
