//===- Summaries.cpp - A function's footprint, from its body --------------===//

#include "Analysis/Summaries.h"

#include "Analysis/PointsTo.h"
#include "IR/Errors.h"

using namespace cuclad;

/// Nothing for what ends with the call.
static std::optional<Place> placeOf(const Object &O) {
  switch (O.TheKind) {
  case Object::Local:
    return std::nullopt;
  case Object::Heap:
  case Object::Foreign:
    return Place{Place::New};
  default:
    return O.Sym ? Place{Place::Global, 0, O.Sym, O.Via}
                 : Place{Place::Operand, O.Root->Index, nullptr, O.Via};
  }
}

/// Whether \p Pointer, or a base class of it, is cast or indexed.
static bool strays(Value *Pointer) {
  return llvm::any_of(Pointer->Users, [&](Op *User) {
    if (User->is(Opcode::Cast))
      return User->result()->Ty->Element != Pointer->Ty->Element ||
             strays(User->result());
    if (User->is(Opcode::Member))
      return Pointer->Ty->Element->Fields[User->FieldIndex].IsBase &&
             strays(User->result());
    if (!User->is(Opcode::Call))
      return User->is(Opcode::Offset);
    return llvm::any_of(llvm::zip(User->operands(), User->Target->Parameters),
                        [&](const auto &Each) {
                          return std::get<0>(Each) == Pointer &&
                                 std::get<1>(Each).Strays;
                        });
  });
}

static bool storesArguments(Function &F) {
  llvm::SetVector<Value *> Derived;
  auto Add = [&](Value *V) {
    if (V->Ty->isInt())
      Derived.insert(V);
  };
  llvm::for_each(F.Params, Add);
  for (Op *Load : collect(*F.Body, Opcode::Load))
    if (Value *Base = baseOf(Load->operand(0));
        Base->TheKind == Value::Param &&
        F.Passings[Base->Index] != Passing::Scalar)
      Add(Load->result());
  for (size_t I = 0; I < Derived.size(); ++I)
    for (Op *User : Derived[I]->Users) {
      const Footprint *Inner = User->Target ? User->Target->Touches : nullptr;
      if (User->is(Opcode::Store, Opcode::Update, Opcode::Atomic) ||
          (Inner && Inner->StoresArguments))
        return true;
      if (User->is(Opcode::Add, Opcode::Sub, Opcode::Mul, Opcode::Div,
                   Opcode::Neg, Opcode::Select, Opcode::Cast, Opcode::Math,
                   Opcode::Shuffle, Opcode::Call))
        llvm::for_each(User->Results, Add);
      forEachTransfer(*User, [&](Value *From, Value *To) {
        if (Derived.contains(From))
          Add(To);
      });
    }
  return false;
}

bool cuclad::summarizeBody(Callee &Target, Function &Body, Footprint &Into) {
  size_t Before = Into.weight();
  PointsTo Pointers(Body);
  auto ForEachPlace = [&](const ObjectSet &Objects, auto Visit) {
    for (unsigned I : Objects)
      if (std::optional<Place> Where = placeOf(Pointers.Objects[I]))
        Visit(*Where);
  };

  ObjectSet Lasting;
  for (Value *V : Body.Body->yield().operands())
    Lasting |= Pointers.of(V);
  ForEachPlace(Lasting, [&](Place P) { Into.Places[P].IsReturned = true; });
  for (auto [I, Each] : llvm::enumerate(Pointers.Objects))
    if (Each.isShared() || (!Each.isOwn() && Each.TheKind != Object::Foreign))
      Lasting.set(I);
  Lasting = Pointers.closure(Lasting);

  walk(*Body.Body, [&](Op &O) {
    Pointers.forEachAccess(O, [&](const ObjectSet &Objects, const Usage &Used) {
      ForEachPlace(Objects & Lasting,
                   [&](Place P) { Into.Places[P].add(Used); });
    });
    Pointers.forEachStore(
        O, [&](const ObjectSet &Holders, Slot In, const ObjectSet &Targets) {
          ForEachPlace(Holders & Lasting, [&](Place Holder) {
            ForEachPlace(Targets, [&](Place P) { Into.store(Holder, In, P); });
          });
        });
    Into.IsPartial |= O.is(Opcode::Unsupported);
    Into.HasGaps |= O.is(Opcode::Unsupported) && O.Error != ErrorId::Variadic;
    Into.Launches |= O.is(Opcode::Launch);
    if (O.is(Opcode::Call)) {
      Into.Launches |= Pointers.footprint(O).Launches;
      Into.CallsByPointer |= Pointers.footprint(O).CallsByPointer;
      Into.HasHook |= Pointers.footprint(O).HasHook;
    } else if (O.is(Opcode::Launch, Opcode::FunctionRef) && O.Target->Touches &&
               O.Target != &Target) {
      Into.addGlobals(*O.Target->Touches, [&](const Symbol *Sym) {
        return O.is(Opcode::FunctionRef) ? !Sym->isShared() : Sym->isOnDevice();
      });
    }
  });
  Into.StoresArguments = Into.StoresArguments || storesArguments(Body);

  bool Changed = Into.weight() != Before;
  for (auto [V, Param] : llvm::zip(Body.Params, Target.Parameters))
    if (V->Ty->isPointer() && !Param.Strays && strays(V))
      Changed = Param.Strays = true;
  return Changed;
}
