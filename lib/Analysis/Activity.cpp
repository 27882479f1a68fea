//===- Activity.cpp - Where derivatives flow ------------------------------===//

#include "Analysis/Activity.h"

using namespace cuclad;

static constexpr unsigned Never = ~0U;

/// The outermost loop around \p O, or \p O itself.
static const Op &momentOf(const Op &O) {
  const Op *Moment = &O;
  for (const Op *Outer = O.parentOp(); Outer; Outer = Outer->parentOp())
    if (Outer->repeats())
      Moment = Outer;
  return *Moment;
}

bool Activity::isRequested(const Object &O) const {
  return O.Root && O.Root->TheKind == Value::Param && Requested[O.Root->Index];
}

/// Integers carry derivatives only where nothing else lives: the counts and
/// tags in a record of reals are not meant to.
bool Activity::carries(const Type *Ty, const Object &In) const {
  if (Ty->isInt() &&
      (In.TheKind == Object::Local || In.TheKind == Object::Argument))
    return In.Root->Ty->Element->innermost() == Ty && !Ty->isRaw();
  return Ty->isReal();
}

ObjectSet Activity::carriers(const Op &Access) const {
  ObjectSet Found;
  for (unsigned I : Pointers.of(Access.operand(0)))
    if (carries(Access.operand(0)->Ty->Element, Pointers.Objects[I]))
      Found.set(I);
  return Found;
}

ObjectSet Activity::varied(const ObjectSet &Objects, const Op *At) const {
  ObjectSet Found;
  for (unsigned I : Objects)
    if (FirstVaried[I] != Never && (!At || FirstVaried[I] <= At->First))
      Found.set(I);
  return Found;
}

ObjectSet Activity::useful(const ObjectSet &Objects, const Op *At) const {
  ObjectSet Found;
  for (unsigned I : Objects)
    if (LastUseful[I] && (!At || LastUseful[I] >= At->First))
      Found.set(I);
  return Found;
}

ObjectSet Activity::active(const ObjectSet &Objects, const Op *At) const {
  return useful(varied(Objects, At), At);
}

void Activity::vary(const ObjectSet &Objects, const Op &At) {
  unsigned From = momentOf(At).First;
  for (unsigned I : Objects)
    if (From < FirstVaried[I]) {
      FirstVaried[I] = From;
      Changed = true;
    }
}

void Activity::use(const ObjectSet &Objects, const Op &At) {
  unsigned Until = momentOf(At).Last;
  for (unsigned I : Objects)
    if (Until > LastUseful[I]) {
      LastUseful[I] = Until;
      Changed = true;
    }
}

static bool isNumber(const Value *V) {
  return !V->isLiteral() &&
         (V->Ty->isReal() || (V->Ty->isInt() && !V->Ty->IsEnum));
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
  if (From->Ty->isReal() && !To->Ty->isReal())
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
         !varied(Read, &O).empty();
}

bool Activity::givesUseful(const Op &O) const {
  ObjectSet Written = Pointers.touchedBy(O, true, true);
  // What is put away elsewhere is an error only once something takes it out.
  Written.reset(PointsTo::Elsewhere);
  return O.Target->Communicates ||
         llvm::any_of(
             O.Results,
             [&](Value *V) { return V->Ty->isReal() && Useful.contains(V); }) ||
         !useful(Written, &O).empty();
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

static bool copiesReals(const Op &O) {
  const Type *Element = tracedElementType(O.operand(0));
  const Type *Source =
      O.is(Opcode::Copy) ? tracedElementType(O.operand(O.Imm)) : Element;
  return !Element || !Source || Element->holdsReals() || Source->holdsReals();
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
  case Opcode::Shuffle:
    return link(O.operand(1), O.result());
  case Opcode::Atomic:
  case Opcode::Load:
  case Opcode::Store:
  case Opcode::Update: {
    ObjectSet Objects = carriers(O);
    for (Value *V : O.Results) {
      if (!varied(Objects, &O).empty())
        vary(V);
      if (Useful.contains(V))
        use(Objects, O);
    }
    for (Value *V : O.operands().drop_front()) {
      if (isVaried(V))
        vary(Objects, O);
      if (!useful(Objects, &O).empty())
        use(V);
    }
    return;
  }
  case Opcode::Copy: {
    const ObjectSet &To = Pointers.of(O.operand(0));
    const ObjectSet &From = Pointers.of(O.operand(O.Imm));
    if (copiesReals(O) && !varied(From, &O).empty())
      vary(To, O);
    if (copiesReals(O) && !useful(To, &O).empty())
      use(From, O);
    return;
  }
  case Opcode::Call:
  case Opcode::Launch:
    if (stopsDerivatives(O))
      return;
    if (hasVariedInput(O)) {
      vary(Pointers.touchedBy(O, true, true) | globalsInReach(O, true), O);
      for (Value *V : O.Results)
        if (V->Ty->isReal())
          vary(V);
    }
    if (hasUsefulOutput(O)) {
      use(Pointers.touchedBy(O, false, true) | globalsInReach(O, false), O);
      for (Value *V : argumentsOf(O))
        use(V);
    }
    return;
  default:
    return forEachTransfer(O, [&](Value *From, Value *To) { link(From, To); });
  }
}

bool Activity::hasAdjoint(const Op &O) const {
  switch (O.Code) {
  case Opcode::Store:
    return !active(carriers(O), &O).empty();
  case Opcode::Update:
    return isActive(O.operand(1)) && !active(carriers(O), &O).empty();
  case Opcode::Atomic:
    return !active(carriers(O), &O).empty();
  case Opcode::Copy:
  case Opcode::Fill:
    return copiesReals(O) && !active(Pointers.of(O.operand(0)), &O).empty();
  case Opcode::Call:
  case Opcode::Launch:
    return !stopsDerivatives(O) && hasVariedInput(O) && hasUsefulOutput(O);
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

Activity::Activity(Function &F, const PointsTo &Pointers,
                   ArrayRef<bool> Requested)
    : Pointers(Pointers), Requested(Requested), Globals(findGlobals(Pointers)),
      FirstVaried(Pointers.Objects.size(), Never),
      LastUseful(Pointers.Objects.size(), 0) {
  F.number();
  for (Value *Param : F.Params)
    if (Requested[Param->Index])
      vary(Param);
  for (auto [I, Each] : llvm::enumerate(Pointers.Objects))
    if (isRequested(Each)) {
      FirstVaried[I] = 0;
      LastUseful[I] = Never;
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
}
