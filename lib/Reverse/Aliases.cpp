//===- Aliases.cpp - Other names for a host's global variables ------------===//
//
// A global variable's shadow goes with its name. A pointer or a reference that
// was set before the call may lead to it too, and would bypass the shadow. Only
// the run time can tell.
//
//===----------------------------------------------------------------------===//

#include "IR/Rule.h"
#include "Reverse/Plan.h"

using namespace cuclad;

namespace {

/// Guards one global variable.
class Watcher {
public:
  Watcher(Plan &P, unsigned Index)
      : P(P), Watched(P.Pointers.Objects[Index].Sym) {
    Self.set(Index);
  }
  void visit(Op &O);

private:
  bool mayBeOtherName(const Symbol *Sym) const {
    return Sym->Where == Space::Host && Sym != Watched &&
           (Sym->MayBeAlias || Watched->MayBeAlias);
  }
  void requireApart(Builder B, const Op &For, Value *Pointer);
  void access(Op &O, unsigned Operand);
  void call(Op &O);

  Plan &P;
  const Symbol *Watched;
  ObjectSet Self;
  llvm::DenseSet<Value *> Checked;
};

} // namespace

void Watcher::requireApart(Builder B, const Op &For, Value *Pointer) {
  B.verbatim("clad::require_apart($0, $1, $2, " +
                 escapePattern(quote(P.Outside.describe(For.Where)) + ", " +
                               quote(Watched->Name)) +
                 ")",
             {Pointer, B.global(Watched),
              P.Ctx.constant(P.Ctx.Size, Watched->Ty->Size)});
}

void Watcher::access(Op &O, unsigned Operand) {
  Value *Pointer = O.operand(Operand);
  const ObjectSet &Reached = P.Pointers.of(Pointer);
  if (!mayReachReals(Pointer) ||
      !P.Pointers.any(Reached, [&](const Object &Each) {
        return Each.TheKind == Object::Static ? mayBeOtherName(Each.Sym)
                                              : !Each.isOwn();
      }))
    return;
  Builder B(P.Ctx, O);
  // If the variable's own name is a source too, the shadow tells them apart:
  // that of a pointer from outside is the pointer itself.
  if (Reached.intersects(Self)) {
    if (auto Found = P.Shadows.find(&O);
        Found != P.Shadows.end() && Found->second[Operand])
      requireApart(B, O, Found->second[Operand]);
    return;
  }
  // One check at its source serves all that is derived from a pointer.
  Value *Base = baseOf(Pointer);
  if (Base->TheKind != Value::Param && !Base->from(Opcode::Load))
    requireApart(B, O, Pointer);
  else if (Checked.insert(Base).second)
    requireApart(Base->Def ? B.after(*Base->Def) : B.atStart(*P.F.Body), O,
                 Base);
}

void Watcher::call(Op &O) {
  for (unsigned I = 0; I < O.operands().size(); ++I)
    access(O, I);
  Builder B(P.Ctx, O);
  for (const Symbol *Sym : O.Target->Globals) {
    if (Sym->Where != Space::Host || !Sym->Ty->reachesReals())
      continue;
    if (mayBeOtherName(Sym))
      requireApart(B, O, B.global(Sym));
    if (Sym == Watched || !Sym->Ty->holdsPointers() || !isSmall(Sym->Ty))
      continue;
    B.forEachScalar(B.global(Sym), [&](ArrayRef<Value *> At) {
      if (const Type *Ty = At[0]->Ty->Element;
          Ty->isPointer() && Ty->reachesReals())
        requireApart(B, O, B.load(At[0]));
    });
  }
}

void Watcher::visit(Op &O) {
  if (P.Active.varied(Self, &O).empty())
    return;
  // A write matters if it may replace what is still to be read.
  bool IsNeeded = !P.Active.useful(Self, &O).empty();
  if (IsNeeded &&
      O.is(Opcode::Store, Opcode::Update, Opcode::Fill, Opcode::Copy))
    access(O, 0);
  if (O.is(Opcode::Load) && O.result()->Ty->isReal() &&
      P.Active.isUseful(O.result()))
    access(O, 0);
  if (O.is(Opcode::Copy) &&
      !P.Active.useful(P.Pointers.of(O.operand(0)), &O).empty())
    access(O, O.Imm);
  if (O.is(Opcode::Call) && !O.Target->IsSink &&
      !O.Target->IsNonDifferentiable &&
      (P.Active.hasUsefulOutput(O) ||
       (IsNeeded && O.Effects >= Effect::Writes)))
    call(O);
}

void cuclad::watchAliases(Plan &P) {
  if (P.Request.side() != Side::Host)
    return;
  ObjectSet Globals;
  for (auto [I, Each] : llvm::enumerate(P.Pointers.Objects))
    if (Each.TheKind == Object::Static && Each.Sym->Where == Space::Host &&
        Each.Sym->Ty->holdsReals())
      Globals.set(I);
  SmallVector<Op *> All = collect(*P.F.Body, [](Op &) { return true; });
  for (unsigned I : P.Active.varied(Globals)) {
    Watcher Guard(P, I);
    for (Op *O : All)
      Guard.visit(*O);
  }
}
