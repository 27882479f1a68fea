//===- Statements.cpp - Regions as C++ statements -------------------------===//

#include "Emit/Emit.h"
#include "Emit/Expressions.h"
#include "Emit/Lines.h"

#include "llvm/ADT/StringExtras.h"

using namespace cuclad;

namespace {

class Printer {
public:
  explicit Printer(Function &F)
      : F(F), Places(F), Named(F, Places), Spell(Places, Named) {}
  std::string run(const std::string &Heading, bool Restricts);

private:
  using Copy = std::pair<Variable *, Value *>;

  void declareShared(Lines &Out);
  void statements(Region &R, Lines &Out);
  void statement(Op &O, Lines &Out);
  void object(Op &Var, Lines &Out);
  void store(Op &O, Lines &Out);
  std::string target(Variable &To);
  std::string assignment(Variable &To, Value *V, Op *Source);
  bool reads(Value *V, const Variable *Var) const;
  void copyAtOnce(SmallVector<Copy> Copies, Lines &Out);
  SmallVector<Variable *> chooseAll(ArrayRef<Value *> Values, unsigned Position,
                                    Region *R);
  void branch(Op &If, Lines &Out);
  void loop(Op &Loop, Lines &Out);
  void part(Op &O, Lines &Out);
  void recursion(Op &O, Lines &Out);
  void reenter(Op &O, const std::string &Lambda, Lines &Out);

  Function &F;
  Placement Places;
  Variables Named;
  Expressions Spell;
  /// For each Recursion, its lambda's name for itself, and the result's type.
  DenseMap<Op *, std::pair<std::string, std::string>> Lambdas;
};

} // namespace

std::string cuclad::spellParameter(const Parameter &P) {
  if (P.How == Passing::Scalar)
    return P.Ty->spell(P.Name);
  const char *Sign = P.How == Passing::Copy              ? ""
                     : P.How == Passing::RValueReference ? "&&"
                                                         : "&";
  return P.Ty->Element->spell(Sign + P.Name, P.Ty->PointsToConst,
                              P.Ty->PointsToVolatile);
}

/// The left side of an assignment, which declares \p To the first time.
std::string Printer::target(Variable &To) {
  return std::exchange(To.IsDeclared, true) ? To.Name : To.Ty->spell(To.Name);
}

std::string Printer::assignment(Variable &To, Value *V, Op *Source) {
  return Spell.assignment(target(To), V, Source, [&](Value *Operand) {
    return Named.of(Operand) == &To;
  });
}

bool Printer::reads(Value *V, const Variable *Var) const {
  if (!Places.isInline(V))
    return Named.of(V) == Var;
  auto Reads = [&](Value *Operand) { return reads(Operand, Var); };
  return llvm::any_of(V->Def->operands(), Reads) ||
         llvm::any_of(V->Def->Regions,
                      [&](Region *R) { return Reads(R->yield().operand(0)); });
}

/// Assigns so that every value sees the variables as they were before.
void Printer::copyAtOnce(SmallVector<Copy> Copies, Lines &Out) {
  llvm::erase_if(Copies, [&](const Copy &C) {
    return Named.of(C.second) == C.first ||
           (C.second->isUndefined() && C.first->IsDeclared);
  });
  SmallVector<std::string> Delayed;
  while (!Copies.empty()) {
    auto *Next = llvm::find_if(Copies, [&](const Copy &C) {
      return !C.first->IsDeclared ||
             llvm::none_of(Copies, [&](const Copy &Other) {
               return &Other != &C && reads(Other.second, C.first);
             });
    });
    if (Next == Copies.end()) {
      Next = Copies.begin();
      Variable &Spare = Named.create("", Next->first->Ty);
      Delayed.push_back(Next->first->Name + " = " + Spare.Name + ";");
      Next->first = &Spare;
    }
    Value *V = Next->second;
    Out.add(assignment(*Next->first, V, Places.isInline(V) ? V->Def : nullptr) +
            ";");
    Copies.erase(Next);
  }
  for (std::string &Each : Delayed)
    Out.add(std::move(Each));
}

SmallVector<Variable *> Printer::chooseAll(ArrayRef<Value *> Values,
                                           unsigned Position, Region *R) {
  SmallVector<Variable *> Chosen;
  for (Value *V : Values)
    Chosen.push_back(&Named.choose(V, Position, R, Chosen));
  return Chosen;
}

void Printer::branch(Op &If, Lines &Out) {
  SmallVector<Variable *> Results = chooseAll(If.Results, If.Last, If.Parent);
  // A new variable starts with what a branch without statements would give it.
  int Idle = Places.hasStatements(*If.Regions[1]) ? 0 : 1;
  SmallVector<bool> IsPreset;
  for (auto [I, To] : llvm::enumerate(Results)) {
    Value *Default = If.Regions[Idle]->yield().operand(I);
    IsPreset.push_back(!To->IsDeclared && !Places.isInline(Default) &&
                       !isDefinedInside(Default, If));
    bool MayStayUnset = llvm::any_of(If.Regions, [I = I](Region *R) {
      return R->yield().operand(I)->isUndefined();
    });
    if (IsPreset.back())
      Out.add(assignment(*To, Default, nullptr) + ";");
    else if (!To->IsDeclared)
      Out.add(target(*To) + (MayStayUnset ? " = {};" : ";"));
    Named.announce(If.Results[I], *To);
  }

  Lines Arms[2];
  for (int I : {0, 1}) {
    Variables::Block Inside(Named);
    Region &R = *If.Regions[I];
    statements(R, Arms[I]);
    SmallVector<Copy> Copies;
    for (auto [To, V, Preset] :
         llvm::zip(Results, R.yield().operands(), IsPreset))
      if (!Preset || I != Idle || Places.hasStatements(R))
        Copies.emplace_back(To, V);
    copyAtOnce(Copies, Arms[I]);
  }
  bool Holds = !Arms[0].empty();
  Out.add("if (" + Spell.condition(If.operand(0), Holds).Text + ") {");
  Out.addIndented(Arms[Holds ? 0 : 1]);
  if (Holds && Arms[1].isOneIf()) {
    Out.addAfter("} else ", Arms[1]);
  } else {
    if (Holds && !Arms[1].empty()) {
      Out.add("} else {");
      Out.addIndented(Arms[1]);
    }
    Out.add("}");
  }
  for (auto [V, To] : llvm::zip(If.Results, Results))
    Named.assign(V, *To);
}

/// All that an OpenMP loop carries but its counter are sums.
static std::string spellReduction(ArrayRef<Variable *> Carried,
                                  unsigned Counter) {
  SmallVector<StringRef> Sums;
  for (auto [I, Each] : llvm::enumerate(Carried))
    if (I != Counter)
      Sums.push_back(Each->Name);
  return Sums.empty() ? "" : " reduction(+ : " + llvm::join(Sums, ", ") + ")";
}

void Printer::loop(Op &Loop, Lines &Out) {
  Region &Head = *Loop.Regions[0], &Body = Loop.body();
  Value *Counter = nullptr;
  if (!Places.hasStatements(Head))
    for (auto [Arg, Next] : llvm::zip(Loop.Args, Body.yield().operands()))
      if (!Counter &&
          (Loop.Pattern.empty() ||
           Arg == Head.yield().operand(0)->Def->operand(0)) &&
          Next->producer() && isCounterStep(*Next->Def) &&
          (!Next->from(Opcode::Cast) || Places.isInline(Next->Def->operand(0))))
        Counter = Arg;
  bool IsLocal = Counter && Loop.Results[Counter->Index]->Users.empty();

  SmallVector<Variable *> Carried;
  SmallVector<Copy> Copies;
  for (auto [Arg, Initial] : llvm::zip(Loop.Args, Loop.operands())) {
    Carried.push_back(
        IsLocal && Arg == Counter
            ? nullptr
            : &Named.choose(Arg, Loop.First, Loop.Parent, Carried));
    if (Carried.back())
      Copies.emplace_back(Carried.back(), Initial);
  }
  // The counter's first value is read after these copies.
  if (IsLocal && llvm::any_of(Copies, [&](const Copy &C) {
        return Named.of(C.second) != C.first &&
               reads(Loop.operand(Counter->Index), C.first);
      })) {
    IsLocal = false;
    Carried[Counter->Index] = &Named.create(Counter->Name, Counter->Ty);
    Copies.emplace_back(Carried[Counter->Index], Loop.operand(Counter->Index));
  }
  copyAtOnce(Copies, Out);

  {
    // Threads that share the loop must not share its variables.
    bool IsShared = IsLocal && !Loop.Pattern.empty() && !Counter->Ty->isReal();
    Variables::Block Inside(Named, /*IsFrame=*/IsShared);
    std::string Start;
    if (IsLocal) {
      Variable &Own = *(Carried[Counter->Index] =
                            &Named.create(Counter->Name, Counter->Ty));
      Start = assignment(Own, Loop.operand(Counter->Index), nullptr);
    }
    for (auto [Arg, To] : llvm::zip(Loop.Args, Carried))
      Named.assign(Arg, *To);
    Lines Trip;
    statements(Head, Trip);
    Value *Test = Head.yield().operand(0);
    if (IsShared)
      Out.add(Loop.Pattern + spellReduction(Carried, Counter->Index));
    else if (Loop.Unrolling)
      Out.add(Loop.Unrolling == UnrollFully
                  ? "#pragma unroll"
                  : "#pragma unroll " + std::to_string(Loop.Unrolling));
    if (Counter) {
      Value *Next = Body.yield().operand(Counter->Index);
      Out.add("for (" + Start + "; " + Spell.condition(Test).Text + "; " +
              assignment(*Carried[Counter->Index], Next, Next->Def) + ") {");
    } else if (Trip.empty()) {
      Out.add("while (" + Spell.condition(Test).Text + ") {");
    } else {
      Out.add("while (true) {");
      Trip.add("if (" + Spell.condition(Test, false).Text + ") break;");
    }
    statements(Body, Trip);
    Copies.clear();
    for (auto [Arg, To, Next] :
         llvm::zip(Loop.Args, Carried, Body.yield().operands()))
      if (Arg != Counter)
        Copies.emplace_back(To, Next);
    copyAtOnce(Copies, Trip);
    Out.addIndented(Trip);
    Out.add("}");
  }
  for (auto [V, To] : llvm::zip(Loop.Results, Carried))
    if (!V->Users.empty())
      Named.assign(V, *To);
}

void Printer::part(Op &O, Lines &Out) {
  SmallVector<Copy> Copies;
  for (auto [V, Source] : llvm::zip(O.Results, O.body().yield().operands())) {
    Copies.emplace_back(&Named.create(V->Name, V->Ty), Source);
    Out.add(target(*Copies.back().first) + ";");
  }
  {
    Variables::Block Inside(Named, /*IsFrame=*/true);
    Lines Body;
    statements(O.body(), Body);
    for (auto [To, Source] : Copies)
      copyAtOnce({{To, Source}}, Body);
    Out.add("[&]() __attribute__((noinline)) {");
    Out.addIndented(Body);
    Out.add("}();");
  }
  for (auto [V, Each] : llvm::zip(O.Results, Copies))
    Named.assign(V, *Each.first);
}

void Printer::reenter(Op &O, const std::string &Lambda, Lines &Out) {
  std::string Call = Lambda + "(" + Lambda;
  for (Value *V : O.operands())
    Call += ", " + Spell.assigned(V).Text;
  Call += ");";
  if (O.Results.empty())
    return Out.add(Call);
  std::string Whole;
  if (O.Results.size() > 1) {
    Whole = Named.newName("");
    Out.add(Lambdas[O.is(Opcode::Recurse) ? O.Reenters : &O].second + " " +
            Whole + " = " + Call);
  }
  for (auto [V, To] :
       llvm::zip(O.Results, chooseAll(O.Results, O.Last, O.Parent))) {
    Out.add(
        target(*To) + " = " +
        (Whole.empty() ? Call : Whole + "._" + std::to_string(V->Index) + ";"));
    Named.assign(V, *To);
  }
}

/// A lambda that is handed itself.
void Printer::recursion(Op &O, Lines &Out) {
  std::string Hint = O.Target->Name + (O.IsPullback ? "_pullback" : "");
  if (!llvm::all_of(Hint, [](char C) { return llvm::isAlnum(C) || C == '_'; }))
    Hint = "_recursion";
  std::string Name = Named.newName(Hint);
  std::string Returned = O.Results.empty() ? "void" : O.result()->Ty->spell();
  if (O.Results.size() > 1) {
    Returned = Named.newName(Name + "_result");
    std::string Fields;
    for (Value *V : O.Results)
      Fields += V->Ty->spell("_" + std::to_string(V->Index)) + "; ";
    Out.add("struct " + Returned + " { " + Fields + "};");
  }
  {
    Variables::Block Inside(Named, /*IsFrame=*/true);
    Lambdas[&O] = {Named.newName("_again"), Returned};
    std::string Parameters = "auto &" + Lambdas[&O].first;
    for (Value *Arg : O.Args) {
      Variable &To = Named.create(Arg->Name, Arg->Ty);
      Parameters += ", " + target(To);
      Named.assign(Arg, To);
    }
    Out.add("auto " + Name + " = [&](" + Parameters + ") -> " + Returned +
            " {");
    Lines Body;
    statements(O.body(), Body);
    SmallVector<std::string> Results;
    for (Value *V : O.body().yield().operands())
      Results.push_back(Spell.value(V).Text);
    if (!Results.empty())
      Body.add(Results.size() == 1
                   ? "return " + Results[0] + ";"
                   : "return {" + llvm::join(Results, ", ") + "};");
    Out.addIndented(Body);
    Out.add("};");
  }
  reenter(O, Name, Out);
}

static std::string spellAlignment(uint64_t Bytes) {
  return Bytes ? "alignas(" + std::to_string(Bytes) + ") " : "";
}

void Printer::object(Op &Var, Lines &Out) {
  const Type *Ty = Var.result()->Ty->Element;
  std::string Name = Named.newName(Var.result()->Name);
  (Ty->IsPlain ? Spell.Objects : Spell.Stored)[Var.result()] = Name;
  Out.add(spellAlignment(Var.Alignment) +
          (Ty->IsPlain ? Ty->spell(Name)
                       : "clad::Storage<" + Ty->spell() + "> " + Name) +
          Spell.expand(Var.Pattern, Var) + (Var.IsZeroed ? " = {};" : ";"));
}

void Printer::store(Op &O, Lines &Out) {
  Value *Address = O.operand(0), *V = O.operand(1);
  std::string Target = Spell.object(Address).Text;
  if (!O.Pattern.empty())
    Out.add(O.Pattern);
  if (O.is(Opcode::Update))
    return Out.add(Spell.increment(Target, V) + ";");
  Out.add(Spell.assignment(Target, V, Places.isInline(V) ? V->Def : nullptr,
                           [&](Value *Old) {
                             return Places.isInline(Old) &&
                                    Old->from(Opcode::Load) &&
                                    Old->Def->operand(0) == Address &&
                                    !Address->Ty->PointsToVolatile;
                           }) +
          ";");
}

void Printer::statement(Op &O, Lines &Out) {
  if (O.is(Opcode::If) && !Places.isTernary(O))
    return branch(O, Out);
  switch (O.Code) {
  case Opcode::Loop:
    return loop(O, Out);
  case Opcode::Outlined:
    return part(O, Out);
  case Opcode::Recursion:
    return recursion(O, Out);
  case Opcode::Recurse:
    return reenter(O, Lambdas[O.Reenters].first, Out);
  case Opcode::Var:
    return object(O, Out);
  case Opcode::Store:
  case Opcode::Update:
    return store(O, Out);
  case Opcode::Comment:
    if (!Out.empty())
      Out.add("");
    return Out.add("// " + O.Message);
  default:
    break;
  }
  // Results but the first come back through their addresses.
  for (Value *V : ArrayRef(O.Results).drop_front(!O.Results.empty())) {
    Variable &To = Named.create(V->Name, V->Ty);
    Out.add(target(To) + (V->Ty->isPointer() ? " = nullptr;" : " = 0;"));
    Named.assign(V, To);
  }
  // On its own, `dim3(n)` would declare n.
  if (O.Results.empty() || O.result()->Users.empty())
    return Out.add((O.Effects == Effect::Pure && !O.Results.empty()
                        ? "(void)" + Spell.compute(O).at(Precedence::Prefix)
                        : Spell.compute(O).Text) +
                   ";");
  SmallVector<Variable *> Taken;
  for (Value *V : ArrayRef(O.Results).drop_front())
    Taken.push_back(Named.of(V));
  Variable &To = Named.choose(O.result(), O.Last, O.Parent, Taken);
  Out.add(assignment(To, O.result(), &O) + ";");
  Named.assign(O.result(), To);
}

void Printer::statements(Region &R, Lines &Out) {
  for (Op &O : llvm::drop_end(R.Ops))
    if (!Places.isInline(O))
      statement(O, Out);
}

void Printer::declareShared(Lines &Out) {
  for (Op *Global : collect(*F.Body, Opcode::Global)) {
    const Symbol *Sym = Global->Sym;
    if (!Sym->isShared() || Spell.SharedNames.contains(Sym))
      continue;
    std::string Declaration =
        Sym->Ty->spell(Spell.SharedNames[Sym] = Named.newName(Sym->Name));
    // Kernels move tiles as vectors, and trust to where the compiler happens to
    // put them. The gradient has more arrays, so they may lie elsewhere.
    bool IsDynamic = Sym->Where == Space::DynamicShared;
    bool MayHoldVectors =
        IsDynamic || (Sym->Ty->isArray() && !Sym->Ty->innermost()->isRecord() &&
                      Sym->Ty->Size % 16 == 0);
    Out.add(spellAlignment(
                std::max<uint64_t>(Sym->Alignment, MayHoldVectors ? 16 : 0)) +
            (IsDynamic ? "extern __shared__ " : "__shared__ ") + Declaration +
            ";");
  }
}

std::string Printer::run(const std::string &Heading, bool Restricts) {
  SmallVector<std::string> Parameters;
  for (auto [V, How] : llvm::zip(F.Params, F.Passings)) {
    bool IsRestricted = Restricts && V->Ty->isPointer();
    Variable &To =
        Named.create(V->Name, V->Ty, How == Passing::Scalar && !IsRestricted);
    To.IsDeclared = true;
    if (How == Passing::Scalar)
      Named.assign(V, To);
    else
      Spell.Objects[V] = To.Name;
    Parameters.push_back(spellParameter(
        {(IsRestricted ? "__restrict__ " : "") + To.Name, V->Ty, How}));
  }
  Lines Out, Body;
  Out.add(Heading + "(" + llvm::join(Parameters, ", ") + ") {");
  declareShared(Body);
  statements(*F.Body, Body);
  for (Value *V : F.Body->yield().operands())
    Body.add("return " + Spell.assigned(V).Text + ";");
  Out.addIndented(Body);
  Out.add("}");
  return Out.str();
}

std::string cuclad::printFunction(Function &F, const std::string &Heading,
                                  bool Restricts) {
  return Printer(F).run(Heading, Restricts);
}
