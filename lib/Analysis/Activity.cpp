//===- Activity.cpp - Where derivatives flow ------------------------------===//

#include "Analysis/Activity.h"

#include "IR/Rule.h"
#include "IR/Runtime.h"

using namespace cuclad;

static constexpr unsigned Never = ~0U;

ObjectSet Activity::Spans::varied(const ObjectSet &Objects,
                                  const Op *At) const {
  ObjectSet Found;
  for (unsigned I : Objects)
    if (FirstVaried[I] != Never && (!At || FirstVaried[I] <= At->First))
      Found.set(I);
  return Found;
}

ObjectSet Activity::Spans::useful(const ObjectSet &Objects,
                                  const Op *At) const {
  ObjectSet Found;
  for (unsigned I : Objects)
    if (LastUseful[I] && (!At || LastUseful[I] >= At->First))
      Found.set(I);
  return Found;
}

ObjectSet Activity::active(const ObjectSet &Objects, const Op *At,
                           unsigned As) const {
  ObjectSet Found;
  if (As & AsReals)
    Found = Reals.useful(Reals.varied(Objects, At), At);
  if (As & AsIntegers)
    Found |= Integers.useful(Integers.varied(Objects, At), At);
  return Found;
}

/// Whether it is the host that makes \p O's writes, or else its reads.
static bool isByHost(const Op &O, bool Writes) {
  return O.is(Opcode::Copy) ? !isDeviceEnd(O, Writes ? 0 : O.SourceIndex)
                            : !handsToDevice(O);
}

void Activity::vary(Spans &Of, const ObjectSet &Objects, const Op &At) {
  unsigned From = momentOf(At).First;
  bool ByHost = isByHost(At, /*Writes=*/true);
  RestsOnMerging |= ByHost && Objects.intersects(Merged.ForHost);
  for (unsigned I : Merged.around(Objects, ByHost))
    if (From < Of.FirstVaried[I]) {
      Of.FirstVaried[I] = From;
      Changed = true;
    }
}

void Activity::use(Spans &Of, const ObjectSet &Objects, const Op &At) {
  unsigned Until = momentOf(At).Last;
  for (unsigned I : Merged.around(Objects, isByHost(At, /*Writes=*/false)))
    if (Until > Of.LastUseful[I]) {
      Of.LastUseful[I] = Until;
      Changed = true;
    }
}

/// One that the calculus cannot see is followed too, and then refused.
static bool isReal(const Type *Ty) { return Ty->isReal() || Ty->HidesReal; }

static bool isNumber(const Value *V) {
  return !V->isLiteral() &&
         (isReal(V->Ty) || (V->Ty->isInt() && !V->Ty->IsEnum));
}

void Activity::vary(Value *V) {
  if (isNumber(V))
    Changed |= Varied.insert(V).second;
}

void Activity::use(Value *V) {
  if (isNumber(V))
    Changed |= Useful.insert(V).second;
}

void Activity::link(Value *From, Value *To) {
  if (isReal(From->Ty) && !isReal(To->Ty))
    return;
  if (isVaried(From))
    vary(To);
  if (Useful.contains(To))
    use(From);
}

/// The operands of a call or a launch that a derivative may enter by.
static ArrayRef<Value *> argumentsOf(const Op &O) {
  return O.operands().drop_front(O.is(Opcode::Launch) ? LaunchArguments : 0);
}

ObjectSet Activity::globalsInReach(const Op &O, bool WrittenOnly) const {
  bool Reaches = O.is(Opcode::Call) && O.Target->MayUseAnyGlobal &&
                 O.Effects >= (WrittenOnly ? Effect::Writes : Effect::Reads);
  return Reaches ? Globals : ObjectSet();
}

bool Activity::isGivenVaried(const Op &O, const ObjectSet &Read) const {
  // With no rule it may send a derivative, but none can be sent to it.
  return (O.Target->Communicates && (O.Target->Custom || O.Target->body())) ||
         llvm::any_of(argumentsOf(O), [&](Value *V) { return isVaried(V); }) ||
         !varied(Read, &O).empty() ||
         !Integers.varied(Pointers.accessedBy(O, false, AsIntegers), &O)
              .empty();
}

bool Activity::givesUseful(const Op &O) const {
  ObjectSet Written = Pointers.touchedBy(O, true, true);
  // What is put away elsewhere is an error only once something takes it out.
  Written.reset(PointsTo::Elsewhere);
  return O.Target->Communicates || Pointers.footprint(O).HasHook ||
         llvm::any_of(
             O.Results,
             [&](Value *V) { return isReal(V->Ty) && Useful.contains(V); }) ||
         !useful(Written, &O).empty();
}

/// Whether the integers that \p O gives may be varied. Those that the system's
/// unseen functions give are counts and codes.
bool Activity::passesIntegersOn(const Op &O) const {
  const Footprint *Body = O.Target->Touches;
  if (O.Target->Custom ? O.Target->Custom->IsBrief
                       : !Body && O.Target->IsSystem)
    return false;
  return !Integers.varied(Pointers.accessedBy(O, false, AsIntegers), &O)
              .empty() ||
         ((O.is(Opcode::Call) || (Body && Body->StoresArguments)) &&
          llvm::any_of(argumentsOf(O), [&](Value *V) {
            return V->Ty->isInt() && isVaried(V);
          }));
}

bool Activity::givesUsefulIntegers(const Op &O) const {
  return llvm::any_of(
             O.Results,
             [&](Value *V) { return V->Ty->isInt() && isUseful(V); }) ||
         !Integers.useful(Pointers.accessedBy(O, true, AsIntegers), &O).empty();
}

bool Activity::hasVariedInput(const Op &O) const {
  return isGivenVaried(O, Pointers.touchedBy(O, false, true) |
                              globalsInReach(O, false));
}

bool Activity::hasUsefulOutput(const Op &O) const {
  return givesUseful(O) || !useful(globalsInReach(O, true), &O).empty();
}

bool Activity::restsOnGlobals(const Op &O) const {
  ObjectSet Read = Pointers.touchedBy(O, false, true);
  Read.reset(PointsTo::Elsewhere);
  return hasAdjoint(O) && !globalsInReach(O, false).empty() &&
         !(isGivenVaried(O, Read) && givesUseful(O));
}

static bool stopsDerivatives(const Op &O) {
  return O.Target->IsSink || O.Target->IsNonDifferentiable;
}

/// What a Copy or a Fill moves, or a load or a store of a number accesses.
static unsigned numbersOf(const Op &O) {
  if (O.is(Opcode::Copy, Opcode::Fill)) {
    unsigned As = contentsMovedBy(O);
    // An untyped end may be anything.
    bool IsOpen = !tracedElementType(O.operand(0)) ||
                  !tracedElementType(O.operand(O.SourceIndex));
    return IsOpen ? As | AsReals : As;
  }
  const Type *Ty = O.operand(0)->Ty->Element;
  if (Ty->isInt() && !Ty->isRaw())
    return AsIntegers;
  return isReal(Ty) ? AsReals : 0U;
}

void Activity::visitCall(Op &O) {
  if (stopsDerivatives(O))
    return;
  bool HasVaried = hasVariedInput(O), HasIntegers = passesIntegersOn(O);
  if (HasVaried)
    vary(Reals, Pointers.touchedBy(O, true, true) | globalsInReach(O, true), O);
  if (HasIntegers)
    vary(Integers, Pointers.accessedBy(O, true, AsIntegers), O);
  for (Value *V : O.Results)
    if (isReal(V->Ty) ? HasVaried : HasIntegers)
      vary(V);

  bool HasUseful = hasUsefulOutput(O);
  if (HasUseful)
    use(Reals, Pointers.touchedBy(O, false, true) | globalsInReach(O, false),
        O);
  if (!HasUseful && !(HasIntegers && givesUsefulIntegers(O)))
    return;
  use(Integers, Pointers.accessedBy(O, false, AsIntegers), O);
  for (Value *V : argumentsOf(O))
    if (HasUseful || V->Ty->isInt())
      use(V);
}

void Activity::visit(Op &O) {
  switch (O.Code) {
  case Opcode::Sub:
  case Opcode::Add:
  case Opcode::Mul:
  case Opcode::Div:
  case Opcode::Neg:
  case Opcode::Select:
  case Opcode::Cast:
  case Opcode::Math:
    for (Value *V : O.operands())
      link(V, O.result());
    return;
  case Opcode::Bitcast:
    if (O.operand(0)->Ty->HidesReal || O.result()->Ty->HidesReal)
      link(O.operand(0), O.result());
    return;
  case Opcode::Shuffle:
    return link(O.operand(1), O.result());
  case Opcode::Atomic:
  case Opcode::Load:
  case Opcode::Store:
  case Opcode::Update: {
    if (!numbersOf(O))
      return;
    Spans &Of = numbersOf(O) == AsReals ? Reals : Integers;
    const ObjectSet &Objects = Pointers.of(O.operand(0));
    for (Value *V : O.Results) {
      if (!Of.varied(Objects, &O).empty())
        vary(V);
      if (Useful.contains(V))
        use(Of, Objects, O);
    }
    for (Value *V : O.operands().drop_front()) {
      if (isVaried(V))
        vary(Of, Objects, O);
      if (!Of.useful(Objects, &O).empty())
        use(V);
    }
    return;
  }
  case Opcode::Copy:
    for (Spans *Of : {&Reals, &Integers}) {
      if (!(numbersOf(O) & (Of == &Reals ? AsReals : AsIntegers)))
        continue;
      const ObjectSet &To = Pointers.of(O.operand(0));
      const ObjectSet &From = Pointers.of(O.operand(O.SourceIndex));
      if (!Of->varied(From, &O).empty())
        vary(*Of, To, O);
      if (!Of->useful(To, &O).empty())
        use(*Of, From, O);
    }
    return;
  case Opcode::Call:
  case Opcode::Launch:
    return visitCall(O);
  default:
    return forEachTransfer(O, [&](Value *From, Value *To) { link(From, To); });
  }
}

bool Activity::hasAdjoint(const Op &O) const {
  switch (O.Code) {
  case Opcode::Update:
    if (!isActive(O.operand(1)))
      return false;
    [[fallthrough]];
  case Opcode::Store:
  case Opcode::Atomic:
  case Opcode::Copy:
  case Opcode::Fill:
    return !active(Pointers.of(O.operand(0)), &O, numbersOf(O)).empty();
  case Opcode::Call:
  case Opcode::Launch:
    return !stopsDerivatives(O) &&
           ((hasVariedInput(O) && hasUsefulOutput(O)) ||
            (passesIntegersOn(O) && givesUsefulIntegers(O)));
  default:
    return llvm::any_of(O.Results, [&](Value *V) { return isActive(V); }) ||
           llvm::any_of(O.Args, [&](Value *V) { return isActive(V); });
  }
}

static ObjectSet findGlobals(const PointsTo &Pointers) {
  ObjectSet Found;
  for (auto [I, Each] : llvm::enumerate(Pointers.Objects)) {
    if (Each.TheKind != Object::Static || Each.Sym->Where == Space::Shared ||
        !(Each.Sym->Ty->reachesReals() || Each.isShared()))
      continue;
    if (!Each.Sym->IsConst)
      Found.set(I);
    Found |= Pointers.closure(Each.Contents);
  }
  return Found;
}

/// Walks back from each operation with an adjoint to where its pointers were.
void Activity::findHiding(ArrayRef<Op *> Order) {
  llvm::DenseSet<const Value *> Followed;
  ObjectSet Holding;
  auto Follow = [&](Value *V) {
    if (V->Ty->isPointer() && !V->isLiteral())
      Changed |= Followed.insert(V).second;
  };
  for (Op *O : Order)
    if (O->Regions.empty() && hasAdjoint(*O))
      for (Value *V : O->operands())
        if (!active(Pointers.of(V), O).empty() &&
            (!O->is(Opcode::Call, Opcode::Launch) || mayReachReals(V) ||
             (V->Ty->Element->isRaw() && O->is(Opcode::Launch)) ||
             !active(Pointers.of(V), O, AsIntegers).empty()))
          Follow(V);
  while (std::exchange(Changed, false))
    for (Op *O : llvm::reverse(Order)) {
      forEachTransfer(*O, [&](Value *From, Value *To) {
        if (Followed.contains(To))
          Follow(From);
      });
      if (O->is(Opcode::Store) && O->operand(1)->Ty->isPointer() &&
          Pointers.of(O->operand(0))
              .intersects(slotAt(O->operand(0)) == Slot::Others ? Hiding
                                                                : Holding))
        llvm::for_each(O->operands(), Follow);
      if (!O->Regions.empty() || O->Results.size() != 1 ||
          !Followed.contains(O->result()))
        continue;
      llvm::for_each(O->operands(), Follow);
      if (!O->is(Opcode::Load))
        continue;
      Changed |= Holding |= Pointers.of(O->operand(0));
      if (slotAt(O->operand(0)) != Slot::Reals)
        Changed |= Hiding |= Pointers.of(O->operand(0));
    }
}

Activity::Activity(Function &F, const PointsTo &Pointers,
                   ArrayRef<bool> Requested, Merging Merged)
    : Merged(std::move(Merged)), Pointers(Pointers), Requested(Requested),
      Globals(findGlobals(Pointers)),
      Reals{std::vector(Pointers.Objects.size(), Never),
            std::vector(Pointers.Objects.size(), 0U)},
      Integers(Reals) {
  F.number();
  for (Value *Param : F.Params)
    if (Requested[Param->Index])
      vary(Param);
  for (auto [I, Each] : llvm::enumerate(Pointers.Objects)) {
    if (!isRequested(Each))
      continue;
    Reals.FirstVaried[I] = 0;
    Reals.LastUseful[I] = Never;
    // The counts and tags beside reals are not meant to be requested.
    if (mayReachReals(Each.Root))
      continue;
    Integers.FirstVaried[I] = 0;
    Integers.LastUseful[I] = Never;
  }
  for (Value *V : F.Body->yield().operands())
    use(V);

  // One direction suits each of the two properties.
  SmallVector<Op *> Order = collect(*F.Body, [](Op &) { return true; });
  do {
    for (Op *O : Order)
      visit(*O);
    for (Op *O : llvm::reverse(Order))
      visit(*O);
  } while (std::exchange(Changed, false));
  findHiding(Order);
}
