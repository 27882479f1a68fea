//===- Chain.cpp - The values that a loop's variable takes ----------------===//

#include "Analysis/Chain.h"

using namespace cuclad;

bool cuclad::callsMath(const Op &O, StringRef Name) {
  StringRef Called = O.FunctionName;
  Called.consume_front("std::");
  Called.consume_front("__builtin_");
  Called.consume_front("__");
  return O.is(Opcode::Math) && !O.result()->Ty->isNarrow() &&
         Called.consume_front(Name) && (Called.empty() || Called == "f");
}

bool cuclad::addsTo(const Op &O, unsigned Slot) {
  return O.is(Opcode::Add) || (O.is(Opcode::Sub) && Slot == 0) ||
         (O.is(Opcode::Cast) && O.result()->Ty->isReal()) ||
         (callsMath(O, "fma") && Slot == 2);
}

SmallVector<Value *, 2> cuclad::choicesOf(const Value *V) {
  Op *O = V->Def;
  if (O && O->is(Opcode::Select))
    return {O->operand(1), O->operand(2)};
  if (O && O->is(Opcode::If, Opcode::Loop))
    return {O->is(Opcode::If) ? O->Regions[0]->yield().operand(V->Index)
                              : O->operand(V->Index),
            O->body().yield().operand(V->Index)};
  return {};
}

unsigned Chain::slotIn(const Op &Step) const {
  return llvm::find_if(Step.operands(), [&](Value *V) { return contains(V); }) -
         Step.operands().begin();
}

std::optional<Chain>
cuclad::chainOf(Value *Arg,
                llvm::function_ref<bool(const Op &, unsigned)> IsStep) {
  Op &Loop = *Arg->Def;
  Chain Found{Arg, {}, {}, {}, {}};
  Found.Values.insert(Arg);
  for (size_t I = 0; I < Found.Values.size(); ++I) {
    Value *V = Found.Values[I];
    for (Op *User : V->Users) {
      Op &Carrier = User->is(Opcode::Yield) ? *User->parentOp() : *User;
      for (auto [Slot, Operand] : llvm::enumerate(User->operands())) {
        if (Operand != V)
          continue;
        if (&Carrier == &Loop) {
          if (Slot != Arg->Index)
            Found.Copies.push_back(Loop.Args[Slot]);
        } else if (Carrier.is(Opcode::If, Opcode::Loop)) {
          Found.Values.insert(Carrier.Results[Slot]);
          if (Carrier.is(Opcode::Loop))
            Found.Values.insert(Carrier.Args[Slot]);
        } else if (IsStep(*User, Slot)) {
          Found.Values.insert(User->result());
          Found.Steps.insert(User->result());
        } else if (User->is(Opcode::Select)) {
          Found.Values.insert(User->result());
        } else {
          Found.Readers.push_back(User);
        }
      }
    }
  }
  auto IsOwn = [&](Value *V) { return Found.contains(V); };
  bool IsWhole = llvm::all_of(llvm::drop_begin(Found.Values), [&](Value *V) {
    return Found.Steps.contains(V)
               ? llvm::count_if(V->Def->operands(), IsOwn) == 1
               : llvm::all_of(choicesOf(V), IsOwn);
  });
  if (!IsWhole || !IsOwn(Loop.body().yield().operand(Arg->Index)))
    return std::nullopt;
  return Found;
}
