//===- PointsTo.cpp - Which objects a pointer may lead to -----------------===//

#include "Analysis/PointsTo.h"
#include "IR/Runtime.h"

using namespace cuclad;

static constexpr Slot TypedSlots[] = {Slot::Reals, Slot::Others};

std::string Object::name() const {
  if (Sym)
    return Sym->Name;
  return Root ? Root->Name : "";
}

bool Object::mayBeOnDevice() const {
  if (TheKind == Heap)
    return isCudaCall(*Root->Def);
  return TheKind != Local && (TheKind != Static || Sym->Where != Space::Host);
}

static const void *originOf(const Object &O) {
  return O.Sym ? static_cast<const void *>(O.Sym) : O.Root;
}

/// Whether a footprint describes \p O.
static bool isCallLike(const Op &O) {
  return O.is(Opcode::Call, Opcode::Launch, Opcode::Unsupported) ||
         (O.isBlackBox() && O.Effects >= Effect::Reads);
}

unsigned PointsTo::objectOf(const void *Key, Object Made, unsigned Number) {
  auto [It, IsNew] = Known.try_emplace({Key, Number}, Objects.size());
  if (IsNew)
    Objects.push_back(std::move(Made));
  return It->second;
}

const ObjectSet &PointsTo::of(const Value *Pointer) const {
  static const ObjectSet Nothing;
  auto It = Sets.find(Pointer);
  return It == Sets.end() ? Nothing : It->second;
}

bool PointsTo::any(const ObjectSet &Set,
                   llvm::function_ref<bool(const Object &)> Test) const {
  for (unsigned I : Set)
    if (Test(Objects[I]))
      return true;
  return false;
}

ObjectSet PointsTo::contentsOf(const ObjectSet &Holders, Slot In) const {
  ObjectSet Found;
  for (unsigned I : Holders)
    Found |= In == Slot::Untyped ? Objects[I].Contents
                                 : Objects[I].InSlots[unsigned(In)];
  return Found;
}

ObjectSet PointsTo::closure(ObjectSet Start) const {
  for (bool Grew = true; Grew;)
    Grew = Start |= contentsOf(Start, Slot::Untyped);
  return Start;
}

/// Whether it leads to an object with virtual functions, as a task is.
static bool leadsToMethods(const Type *Ty, unsigned Pointers) {
  return Ty->contains([&](const Type &T) {
    return T.IsVirtualTable || (T.isPointer() && Pointers &&
                                leadsToMethods(T.Element, Pointers - 1));
  });
}

const Footprint &PointsTo::footprint(const Op &O) const {
  auto [It, IsNew] = Footprints.try_emplace(&O);
  if (!IsNew)
    return It->second;
  It->second = footprintOf(O);
  // A function that takes a callback may run any whose address is taken here.
  if (O.is(Opcode::Call) && !O.Target->IsSink && !Callbacks.empty() &&
      llvm::any_of(O.operands(), [&](Value *V) {
        Op *Cast = V->from(Opcode::Cast);
        return (Cast ? Cast->operand(0) : V)->from(Opcode::FunctionRef) ||
               (!O.Target->Touches && leadsToMethods(V->Ty, 2));
      }))
    for (const Callee *Each : Callbacks)
      It->second.addGlobals(*Each->Touches, [&](const Symbol *Sym) {
        // CUDA's own functions only ask about a kernel.
        return Sym->Where == Space::Host ||
               (Sym->isOnDevice() && !O.Target->IsSystem);
      });
  return It->second;
}

/// A call's new strings and indices are kept apart from its new reals.
ObjectSet PointsTo::newMemory(const Op &Call, Slot In) const {
  ObjectSet Found;
  for (Slot Each : TypedSlots)
    if (auto It = Known.find({&Call, unsigned(Each)});
        It != Known.end() && mayBeSame(In, Each))
      Found.set(It->second);
  return Found;
}

ObjectSet PointsTo::objectsAt(const Op &O, const Place &Where) const {
  ObjectSet Found;
  if (Where.Root == Place::New)
    return newMemory(O, Slot::Untyped);
  if (Where.Root == Place::Operand)
    Found = of(O.operand(Where.Index));
  else if (auto It = Known.find({Where.Sym, 0}); It != Known.end())
    Found.set(It->second);
  return Where.Via ? contentsOf(closure(Found), *Where.Via) : Found;
}

void PointsTo::forEachAccess(
    const Op &O,
    llvm::function_ref<void(const ObjectSet &, const Usage &)> Visit) const {
  switch (O.Code) {
  case Opcode::Load:
    return Visit(of(O.operand(0)), {contentsAt(O.operand(0))});
  case Opcode::Store:
    return Visit(of(O.operand(0)), {0, contentsAt(O.operand(0))});
  case Opcode::Update:
  case Opcode::Atomic:
    return Visit(of(O.operand(0)),
                 {contentsAt(O.operand(0)), contentsAt(O.operand(0))});
  case Opcode::Copy:
    Visit(of(O.operand(O.SourceIndex)), {contentsMovedBy(O)});
    [[fallthrough]];
  case Opcode::Fill:
    return Visit(of(O.operand(0)), {0, contentsMovedBy(O)});
  case Opcode::Free:
    for (Value *V : O.operands())
      Visit(of(V), {0, 0, /*Frees=*/true});
    return;
  case Opcode::Cast:
  case Opcode::Bitcast:
    if (O.operand(0)->Ty->isPointer() && O.result()->Ty->isInt() &&
        llvm::any_of(O.result()->Users, [](Op *User) {
          return User->Results.size() != 1 || !User->result()->Ty->isBool();
        }))
      Visit(of(O.operand(0)), {0, 0, false, /*IsExposed=*/true});
    return;
  default:
    break;
  }
  if (!isCallLike(O))
    return;
  for (const auto &[Where, Used] : footprint(O).Places)
    Visit(objectsAt(O, Where), Used);
  if (!footprint(O).Launches)
    return;
  ObjectSet Variables;
  for (auto [I, Each] : llvm::enumerate(Objects))
    if (Each.TheKind == Object::Static && Each.Sym->isOnDevice() &&
        Each.Sym->Ty->reachesReals())
      Variables.set(I);
  Visit(closure(Variables), {AsReals});
}

ObjectSet PointsTo::accessedBy(const Op &O, bool WrittenOnly,
                               unsigned As) const {
  ObjectSet Found;
  forEachAccess(O, [&](const ObjectSet &Accessed, const Usage &Used) {
    if ((Used.Written | (WrittenOnly ? 0 : Used.Read)) & As ||
        (Used.Frees && As == AsAnything))
      Found |= Accessed;
  });
  if (O.is(Opcode::Call) && O.Target->CallsUnknown && As & AsReals &&
      O.Effects >= (WrittenOnly ? Effect::Writes : Effect::Reads))
    Found.set(Elsewhere);
  return Found;
}

/// Whether the types of a Copy say that it moves pointers, or say nothing.
static bool movesPointers(const Op &Copy) {
  const Type *Element = tracedElementType(Copy.operand(0));
  if (!Element)
    Element = tracedElementType(Copy.operand(Copy.SourceIndex));
  return !Element || Element->holdsPointers();
}

void PointsTo::forEachStore(
    const Op &O,
    llvm::function_ref<void(const ObjectSet &, Slot, const ObjectSet &)> Visit)
    const {
  auto CopyFrom = [&](Value *Source) {
    for (Slot In : TypedSlots)
      if (ObjectSet Moved = contentsOf(of(Source), In); !Moved.empty())
        Visit(of(O.operand(0)), In, Moved);
  };
  if (O.is(Opcode::Store) && O.operand(1)->Ty->isPointer())
    return Visit(of(O.operand(0)), slotAt(O.operand(0)), of(O.operand(1)));
  // Pointers may be copied as bytes.
  if (Op *Load =
          O.is(Opcode::Store) ? O.operand(1)->from(Opcode::Load) : nullptr;
      Load && Load->result()->Ty->isRaw())
    return CopyFrom(Load->operand(0));
  if (O.is(Opcode::Copy) && movesPointers(O))
    return CopyFrom(O.operand(O.SourceIndex));
  if (isCallLike(O))
    for (const auto &[Where, Used] : footprint(O).Places)
      for (const auto &[In, Target] : Used.Stored)
        Visit(objectsAt(O, Where), In,
              Target.Root == Place::New ? newMemory(O, In)
                                        : objectsAt(O, Target));
}

void PointsTo::flow(const ObjectSet &From, ObjectSet &To) {
  Changed |= To |= From;
}

void PointsTo::flow(Value *From, Value *To) {
  if (To->Ty->isPointer())
    flow(of(From), Sets[To]);
}

void PointsTo::store(const ObjectSet &Holders, Slot In,
                     const ObjectSet &Pointers) {
  for (unsigned I : Holders) {
    flow(Pointers, Objects[I].Contents);
    for (Slot Each : TypedSlots)
      if (mayBeSame(In, Each))
        flow(Pointers, Objects[I].InSlots[unsigned(Each)]);
  }
}

/// The type that memory from outside was declared with, if any.
static const Type *declaredType(const Object &O) {
  if (O.TheKind == Object::Static)
    return O.Sym->Ty->innermost();
  return O.TheKind == Object::Argument ? O.Root->Ty->Element->innermost()
                                       : nullptr;
}

/// A pointer is read from \p Holder, where it may have been before the call.
void PointsTo::open(unsigned Holder, Slot In) {
  const Object &Own = Objects[Holder];
  const Type *Declared = declaredType(Own);
  if (Own.isOwn() || (Declared && (Declared->isReal() ||
                                   (Declared->isInt() && !Declared->isRaw()))))
    return;
  ObjectSet Holders;
  Holders.set(Holder);
  for (Slot Each : TypedSlots) {
    if (!mayBeSame(In, Each))
      continue;
    auto Behind = [&](Slot Via) {
      return objectOf(originOf(Own), {Object::Indirect, Own.Root, Own.Sym, Via},
                      1 + unsigned(Via));
    };
    ObjectSet Inner;
    Inner.set(Own.TheKind == Object::Foreign ? Holder : Behind(Each));
    if (Mixed.contains(originOf(Own)))
      Inner.set(Behind(Slot::Reals));
    store(Holders, Each, Inner);
  }
}

/// Makes the objects that \p Where stands for.
void PointsTo::open(const Op &O, const Place &Where) {
  if (Where.Root == Place::New)
    for (Slot Each : TypedSlots)
      Objects[objectOf(&O, {Object::Foreign}, unsigned(Each))].IsNew =
          O.Target && !O.Target->CallsUnknown;
  if (Where.Sym)
    objectOf(Where.Sym, {Object::Static, nullptr, Where.Sym});
  if (!Where.Via)
    return;
  ObjectSet Roots = objectsAt(O, {Where.Root, Where.Index, Where.Sym});
  for (unsigned I : closure(Roots))
    if (const Type *Declared = declaredType(Objects[I]);
        Roots.test(I) || Objects[I].TheKind == Object::Indirect ||
        (Declared && (Declared->holdsPointers() || Declared->HasRealHeirs ||
                      Declared->isVoid())))
      open(I, *Where.Via);
}

void PointsTo::visitCall(Op &O) {
  ObjectSet Reached;
  for (const auto &[Where, Used] : footprint(O).Places) {
    open(O, Where);
    if (Where.Root != Place::New)
      Reached |= objectsAt(O, Where);
    if (Used.IsReturned && !O.Results.empty() && O.result()->Ty->isPointer())
      flow(Where.Root == Place::New ? newMemory(O, slotFor(O.result()->Ty))
                                    : objectsAt(O, Where),
           Sets[O.result()]);
  }
  if (!O.is(Opcode::Call) || O.Target->IsSink)
    return;
  if (O.Target->Custom)
    Lent |= Reached;
  else
    for (unsigned I : Reached)
      Objects[I].Escapes = true;
}

void PointsTo::visit(Op &O) {
  auto Name = [&](Value *V, const void *Key, Object Made) {
    Changed |= Sets[V].test_and_set(objectOf(Key, std::move(Made)));
  };
  switch (O.Code) {
  case Opcode::Var:
    return Name(O.result(), O.result(), {Object::Local, O.result()});
  case Opcode::Global:
    return Name(O.result(), O.Sym, {Object::Static, nullptr, O.Sym});
  case Opcode::Alloc:
  case Opcode::ShadowOf:
    return Name(O.Results[O.PointerIndex], O.Results[O.PointerIndex],
                {Object::Heap, O.Results[O.PointerIndex]});
  case Opcode::Cast:
  case Opcode::Bitcast:
    if (O.result()->Ty->isInt())
      break;
    if (O.result()->Ty->isPointer() && !O.operand(0)->Ty->isPointer() &&
        !O.operand(0)->isConstant()) {
      // An integer may also be an address from before the call.
      Object Anywhere{Object::Foreign};
      Anywhere.IsFromInteger = true;
      if (O.operand(0)->Ty->isInt())
        Name(O.result(), &Exposed, Anywhere);
      return flow(Exposed, Sets[O.result()]);
    }
    [[fallthrough]];
  case Opcode::Offset:
  case Opcode::Member:
  case Opcode::Decay:
  case Opcode::Select:
  case Opcode::Shuffle:
    for (Value *V : O.operands())
      flow(V, O.result());
    return;
  case Opcode::Load:
    if (O.result()->Ty->isPointer()) {
      Slot In = slotAt(O.operand(0));
      for (unsigned I : of(O.operand(0)))
        open(I, In);
      return flow(contentsOf(of(O.operand(0)), In), Sets[O.result()]);
    }
    break;
  case Opcode::Copy:
    // Text holds no pointers, and numbers in device memory rarely do.
    if (Value *From = O.operand(O.SourceIndex);
        movesPointers(O) &&
        (tracedElementType(From) ||
         (stripPointerCasts(From)->Ty->Element->isVoid() && !isCudaCall(O))))
      for (unsigned I : of(From))
        open(I, Slot::Untyped);
    break;
  case Opcode::Yield:
  case Opcode::If:
  case Opcode::Loop:
  case Opcode::Recursion:
  case Opcode::Recurse:
    return forEachTransfer(O, [&](Value *From, Value *To) { flow(From, To); });
  case Opcode::Guard:
    for (unsigned I : of(O.operand(1)))
      Objects[I].Escapes = true;
    return;
  case Opcode::Pop:
    return flow(O.PushedBy->operand(1), O.result());
  case Opcode::Runtime:
    // Two such tangents meet wherever their buffers do.
    if (O.is(RuntimeCall::TangentOf))
      return Name(O.result(), O.operand(1), {Object::Foreign});
    [[fallthrough]];
  default:
    if (isCallLike(O))
      visitCall(O);
  }

  forEachAccess(O, [&](const ObjectSet &Accessed, const Usage &Used) {
    if (Used.IsExposed)
      flow(Accessed, Exposed);
    if ((Used.Read | Used.Written) & AsReals)
      for (unsigned I : Accessed)
        if (Objects[I].Via == Slot::Others)
          Changed |= Mixed.insert(originOf(Objects[I])).second;
  });
  forEachStore(
      O, [&](const ObjectSet &Holders, Slot In, const ObjectSet &Pointers) {
        store(Holders, In, Pointers);
      });
}

PointsTo::PointsTo(Function &F) {
  open(objectOf(nullptr, {Object::Foreign}), Slot::Untyped);
  for (Op *Named : collect(*F.Body, Opcode::FunctionRef))
    if (Named->Target->Touches)
      Callbacks.push_back(Named->Target);
  for (Value *Param : F.Params)
    if (Param->Ty->isPointer())
      Sets[Param].set(objectOf(Param, {Object::Argument, Param}));
  do
    walk(*F.Body, [&](Op &O) { visit(O); });
  while (std::exchange(Changed, false));

  ObjectSet Outside;
  for (auto [I, Each] : llvm::enumerate(Objects))
    if (!Each.isOwn() || Each.Escapes)
      Outside.set(I);
  for (unsigned I : closure(Outside))
    Objects[I].IsGivenAway = true;
  for (unsigned I : closure(Outside | Lent))
    Objects[I].Escapes = true;
}
