//===- Variables.cpp - SSA values as C++ variables ------------------------===//

#include "Emit/Variables.h"

#include "llvm/ADT/StringExtras.h"

using namespace cuclad;

/// How many variables of one name are tried before another is declared.
static constexpr size_t MaxCandidates = 4;

void Variables::reserve(StringRef Text) {
  auto IsPart = [](char C) { return llvm::isAlnum(C) || C == '_' || C < 0; };
  for (size_t I = 0; I < Text.size();) {
    if (Text[I] == '"') {
      for (++I; I < Text.size() && Text[I] != '"'; ++I)
        I += Text[I] == '\\';
      ++I;
      continue;
    }
    StringRef Word = Text.drop_front(I).take_while(IsPart);
    StringRef Before = Text.take_front(I);
    if (!Word.empty() && !Before.ends_with(".") && !Before.ends_with("::"))
      Used.insert(Word);
    I += std::max<size_t>(Word.size(), 1);
  }
}

Variables::Variables(Function &F, const Placement &Places) : Places(Places) {
  reserve("clad threadIdx blockIdx blockDim gridDim");
  // A field's name is joined to its object's, which may make a keyword.
  reserve("char8_t char16_t char32_t co_await co_return co_yield dynamic_cast "
          "reinterpret_cast thread_local wchar_t");
  llvm::SetVector<const Type *> Types;
  for (Value *Param : F.Params)
    Types.insert(Param->Ty);
  walk(*F.Body, [&](Op &O) {
    if (O.is(Opcode::Call))
      reserve(O.Target->pattern());
    else if (O.is(Opcode::Global) && !O.Sym->isShared())
      reserve(O.Sym->Name);
    else
      reserve(O.Pattern.empty() ? O.FunctionName : O.Pattern);
    for (Value *V : llvm::concat<Value *const>(O.operands(), O.Results))
      Types.insert(V->Ty);
  });
  for (const Type *Ty : Types) {
    reserve(Ty->spell());
    for (const auto &[Number, Name] : Ty->Enumerators)
      reserve(Name);
  }
}

Variables::Block::Block(Variables &All, bool IsFrame)
    : All(All), IsFrame(IsFrame), Undone(All.Undo.size()) {
  All.Frame += IsFrame;
}

Variables::Block::~Block() {
  All.Frame -= IsFrame;
  for (; All.Undo.size() > Undone; All.Undo.pop_back())
    All.Undo.back()();
}

std::string Variables::newName(StringRef Hint) {
  bool IsTemporary = Hint.empty() || Hint == "_d_";
  std::string Stem = IsTemporary ? "_t" : Hint.str(), Name = Stem;
  if (llvm::isDigit(Stem.back()))
    Stem += "_";
  unsigned &Next = NextSuffix[Stem];
  unsigned Before = Next;
  if (IsTemporary || Used.contains(Name))
    do
      Name = Stem + std::to_string(++Next);
    while (Used.contains(Name));
  Used.insert(Name);
  Undo.emplace_back([this, Name, Stem, Before] {
    Used.erase(Name);
    NextSuffix[Stem] = Before;
  });
  return Name;
}

Variable &Variables::create(StringRef Hint, const Type *Ty, bool IsReusable) {
  Variable &New = Storage.emplace_back();
  New.Name = newName(Hint);
  New.Ty = Ty;
  New.Frame = Frame;
  if (IsReusable && !Hint.empty()) {
    SmallVector<Variable *, 2> *Namesakes = &ByHint[Hint];
    Namesakes->push_back(&New);
    Undo.emplace_back([Namesakes] { Namesakes->pop_back(); });
  }
  return New;
}

/// The result or Arg that \p V is only made for, if any.
static const Value *destinationOf(const Value *V) {
  if (V->Users.size() != 1 || !V->Users[0]->is(Opcode::Yield))
    return nullptr;
  Op &Yield = *V->Users[0], *Owner = Yield.parentOp();
  size_t Slot = llvm::find(Yield.operands(), V) - Yield.operands().begin();
  if (Owner && Owner->is(Opcode::If))
    return Owner->Results[Slot];
  return Owner && Owner->is(Opcode::Loop) && Yield.Parent == &Owner->body()
             ? Owner->Args[Slot]
             : nullptr;
}

Variable &Variables::choose(const Value *V, unsigned Position, Region *R,
                            ArrayRef<Variable *> Taken) {
  // A loop's test must leave the loop's own variables as they are.
  for (Region *Outer = R; Outer->Owner; Outer = Outer->parent())
    if (Outer->Owner->is(Opcode::Loop) && Outer != &Outer->Owner->body())
      return create(V->Name, V->Ty);

  SmallVector<Variable *> Candidates;
  if (Variable *Final = of(destinationOf(V)))
    Candidates.push_back(Final);
  if (V->TheKind == Value::Arg)
    if (Value *Initial = V->Def->operand(V->Index);
        Initial->Def && Initial->Name == V->Name && of(Initial))
      Candidates.push_back(of(Initial));
  ArrayRef<Variable *> Namesakes = ByHint[V->Name];
  llvm::append_range(Candidates, Namesakes.take_front(1));
  llvm::append_range(Candidates,
                     llvm::reverse(Namesakes.take_back(MaxCandidates)));
  for (Variable *Each : Candidates)
    if (Each->Ty == V->Ty && Each->Frame == Frame &&
        !llvm::is_contained(Taken, Each) &&
        !(Each->Holds && Places.isLive(Each->Holds, Position, R)))
      return *Each;
  return create(V->Name, V->Ty);
}

void Variables::assign(const Value *V, Variable &To) {
  Assigned[V] = &To;
  Undo.emplace_back([&To, Before = To.Holds] { To.Holds = Before; });
  To.Holds = V;
}
