//===- PointsTo.cpp - Which objects a pointer may lead to -----------------===//

#include "Analysis/PointsTo.h"

#include "IR/Rule.h"

using namespace cuclad;

std::string Object::name() const {
  if (Sym)
    return Sym->Name;
  return Root ? Root->Name : "";
}

const Type *cuclad::tracedElementType(Value *Pointer) {
  for (;; Pointer = Pointer->Def->operand(0)) {
    if (!Pointer->Ty->isPointer())
      return nullptr;
    if (const Type *Element = Pointer->Ty->Element->innermost();
        !Element->isRaw())
      return Element;
    if (!Pointer->producer() || !Pointer->Def->isAddressStep() ||
        Pointer->Def->is(Opcode::Member))
      return nullptr;
  }
}

/// A class may keep anything in an array of bytes, unless it is a string.
static bool hasRawStorage(const Type &T) {
  if (T.isArray())
    return T.Element->isRaw() ? T.Size >= sizeof(float)
                              : hasRawStorage(*T.Element);
  return llvm::any_of(T.Fields,
                      [](const Field &F) { return hasRawStorage(*F.Ty); }) &&
         !StringRef(T.describe()).starts_with("std::basic_string<");
}

bool cuclad::mayReachReals(Value *Pointer) {
  // A base class may cast itself down, as one does that knows its derived
  // class.
  if (Op *Step = stripPointerCasts(Pointer)->from(Opcode::Member);
      Step && Step->result()->Ty->Element->isRecord() &&
      Step->operand(0)->Ty->Element->Fields[Step->Imm].IsBase &&
      mayReachReals(Step->operand(0)))
    return true;
  const Type *Element = tracedElementType(Pointer);
  if (Element)
    return Element->reachesReals() || Element->HasRealHeirs ||
           hasRawStorage(*Element);
  return Pointer->Ty->isPointer() &&
         (Pointer->Ty->Element->isVoid() ||
          stripPointerCasts(Pointer)->Ty->Element->isVoid());
}

unsigned PointsTo::add(Object::Kind Kind, Value *Root, const Symbol *Sym) {
  unsigned Index = Objects.size();
  Objects.push_back({Kind, Root, Sym, {}});
  if (Kind == Object::Indirect || Kind == Object::Foreign)
    Objects[Index].Contents.set(Index);
  bool MayHoldPointers =
      (Kind == Object::Argument && Root->Ty->Element->holdsPointers()) ||
      (Kind == Object::Static && !Sym->isShared() && Sym->Ty->holdsPointers());
  if (MayHoldPointers) {
    unsigned Inner = add(Object::Indirect, Root, Sym);
    Objects[Index].Contents.set(Inner);
  }
  return Index;
}

unsigned PointsTo::objectOf(const Symbol *Sym) {
  if (!Known.contains(Sym))
    Known[Sym] = add(Object::Static, nullptr, Sym);
  return Known[Sym];
}

unsigned PointsTo::objectOf(Value *Root, Object::Kind Kind) {
  if (!Known.contains(Root))
    Known[Root] = add(Kind, Root);
  return Known[Root];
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

ObjectSet PointsTo::contentsOf(const ObjectSet &Holders) const {
  ObjectSet Found;
  for (unsigned I : Holders)
    Found |= Objects[I].Contents;
  return Found;
}

ObjectSet PointsTo::closure(ObjectSet Start) const {
  for (bool Grew = true; Grew;)
    Grew = Start |= contentsOf(Start);
  return Start;
}

ObjectSet PointsTo::touchedBy(const Op &O, bool WrittenOnly,
                              bool RealsOnly) const {
  ObjectSet Found;
  if (O.Effects < (WrittenOnly ? Effect::Writes : Effect::Reads))
    return Found;
  for (Value *V : O.operands()) {
    if (!V->Ty->isPointer())
      continue;
    // A kernel may take `char *` for pitched memory.
    bool IsBytes = O.is(Opcode::Launch) && V->Ty->Element->isRaw();
    if (RealsOnly && !mayReachReals(V) && !IsBytes)
      continue;
    if (!WrittenOnly || !V->Ty->PointsToConst)
      Found |= of(V);
    // A standard container passes its constness on to its elements.
    if (WrittenOnly && V->Ty->PointsToConst && O.is(Opcode::Call) &&
        V->Ty->Element->HasDestructor &&
        StringRef(V->Ty->Element->describe()).starts_with("std::vector<"))
      continue;
    if (V->Ty->Element->isVoid() || V->Ty->Element->holdsPointers())
      Found |= closure(contentsOf(of(V)));
  }
  if (!O.is(Opcode::Call))
    return Found;
  for (const Symbol *Sym : O.Target->Globals) {
    if (!Known.contains(Sym) || (RealsOnly && !Sym->Ty->reachesReals()))
      continue;
    if (!WrittenOnly || O.Target->WrittenGlobals.contains(Sym))
      Found.set(Known.lookup(Sym));
    Found |= closure(Objects[Known.lookup(Sym)].Contents);
  }
  if (O.Target->CallsUnknown)
    Found.set(Elsewhere);
  return Found;
}

void PointsTo::flow(const ObjectSet &From, ObjectSet &To) {
  Changed |= To |= From;
}

void PointsTo::flow(Value *From, Value *To) {
  if (To->Ty->isPointer())
    flow(of(From), Sets[To]);
}

void PointsTo::store(const ObjectSet &Holders, const ObjectSet &Pointers) {
  if (!Pointers.empty())
    for (unsigned I : Holders)
      flow(Pointers, Objects[I].Contents);
}

/// A call may return, or store, any pointer that it can reach, or a new one.
void PointsTo::visitCall(Op &O) {
  for (const Symbol *Sym : O.Target->Globals)
    objectOf(Sym);
  if (O.Target->IsSink)
    return;
  ObjectSet Reached = touchedBy(O, false, false);
  Reached.reset(Elsewhere);
  for (Value *V : O.operands())
    Reached |= of(V);
  if (O.Target->Custom)
    Lent |= Reached;
  else
    for (unsigned I : Reached)
      Objects[I].Escapes = true;
  auto AddFresh = [&] {
    if (!Known.contains(&O))
      Known[&O] = add(Object::Foreign, nullptr);
    Reached.set(Known[&O]);
  };
  for (Value *V : O.Results)
    if (V->Ty->isPointer()) {
      AddFresh();
      flow(Reached, Sets[V]);
    }
  if (O.Effects < Effect::Writes)
    return;
  for (auto [I, V] : llvm::enumerate(O.operands())) {
    if (!V->Ty->isPointer() || V->Ty->PointsToConst ||
        !V->Ty->Element->holdsPointers() || keepsPointers(O, I))
      continue;
    if (mayReachReals(V)) {
      AddFresh();
      store(of(V), Reached);
      continue;
    }
    // A container of integers or a string does not keep the reals beside it.
    if (!Known.contains(&O.Results))
      NoReals.set(Known[&O.Results] = add(Object::Foreign, nullptr));
    ObjectSet Fresh;
    Fresh.set(Known[&O.Results]);
    store(of(V), Fresh);
  }
  for (const Symbol *Sym : O.Target->WrittenGlobals)
    if (Sym->Ty->holdsPointers() && Sym->Ty->reachesReals())
      flow(Reached, Objects[objectOf(Sym)].Contents);
}

void PointsTo::visit(Op &O) {
  auto Name = [&](Value *V, unsigned Index) {
    Changed |= Sets[V].test_and_set(Index);
  };
  switch (O.Code) {
  case Opcode::Var:
    return Name(O.result(), objectOf(O.result(), Object::Local));
  case Opcode::Global:
    return Name(O.result(), objectOf(O.Sym));
  case Opcode::Alloc:
    return Name(O.Results[O.Imm], objectOf(O.Results[O.Imm], Object::Heap));
  case Opcode::Cast:
  case Opcode::Bitcast:
    if (O.result()->Ty->isInt())
      return flow(of(O.operand(0)), Exposed);
    if (O.result()->Ty->isPointer() && !O.operand(0)->Ty->isPointer() &&
        !O.operand(0)->isConstant())
      return flow(Exposed, Sets[O.result()]);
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
    if (const Type *Ty = O.result()->Ty; Ty->isPointer())
      flow(contentsOf(of(O.operand(0))) -
               (Ty->Element->holdsReals() ? NoReals : ObjectSet()),
           Sets[O.result()]);
    return;
  case Opcode::Store:
    if (O.operand(1)->Ty->reachesReals())
      Changed |= NoReals.intersectWithComplement(of(O.operand(1)));
    // Pointers may be copied as bytes.
    if (Op *Load = O.operand(1)->from(Opcode::Load);
        Load && Load->result()->Ty->isRaw())
      store(of(O.operand(0)), contentsOf(of(Load->operand(0))));
    return store(of(O.operand(0)), of(O.operand(1)));
  case Opcode::Copy:
    if (const Type *Element = tracedElementType(O.operand(0));
        !Element || Element->holdsPointers())
      store(of(O.operand(0)), contentsOf(of(O.operand(O.Imm))));
    return;
  case Opcode::Yield:
  case Opcode::If:
  case Opcode::Loop:
  case Opcode::Recursion:
  case Opcode::Recurse:
    return forEachTransfer(O, [&](Value *From, Value *To) { flow(From, To); });
  case Opcode::Call:
    return visitCall(O);
  case Opcode::Guard:
    for (unsigned I : of(O.operand(1)))
      Objects[I].Escapes = true;
    return;
  case Opcode::Pop:
    return flow(O.Label->operand(1), O.result());
  default:
    return;
  }
}

PointsTo::PointsTo(Function &F) {
  add(Object::Foreign, nullptr);
  for (Value *Param : F.Params)
    if (Param->Ty->isPointer())
      Sets[Param].set(objectOf(Param, Object::Argument));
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
