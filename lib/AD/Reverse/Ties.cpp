//===- Ties.cpp - Comparisons that are a maximum or a minimum -------------===//
//
// A smooth formula may be built from kinks that cancel, as a softmax's shift
// does. At a tie they cancel only if all are treated alike. So `a > b ? a : b`
// shares its adjoint as `fmax` does, however it is spelled. But if a comparison
// of the same values decides anything else, that can only take one side, and
// then the choice takes it too.
//
//===----------------------------------------------------------------------===//

#include "AD/Reverse/Ties.h"

#include "AD/Reverse/Butterflies.h"
#include "AD/Rules/MathRules.h"
#include "Normalize/Passes.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringSwitch.h"

using namespace cuclad;

/// Bounds on the operations in an arm, and on those that a value is followed
/// through.
static constexpr size_t MaxArm = 12, MaxFollowed = 64;

namespace {

/// Two values that may tie, in one form for `a > b`, `a - b > 0` and `-b > -a`.
struct Pair {
  Value *A, *B;

  Pair(Context &Ctx, Value *A, Value *B);
  std::pair<Value *, Value *> key() const { return std::minmax(A, B); }
};

/// `Greater > Lesser`, or `>=` if it is not strict.
struct Comparison {
  Value *Greater, *Lesser;
  bool IsStrict;
};

class Finder {
public:
  explicit Finder(Function &F) : F(F), Ctx(*F.Ctx) {}
  Ties run();

private:
  /// All that the comparisons of one Pair decide.
  struct Decisions {
    SmallVector<Op *> Choices, Others;
  };

  Value *atTie(Value *V, const Pair &Tied) const;
  bool agreeAtTie(Value *P, Value *Q, const Pair &Tied,
                  unsigned Depth = 0) const;
  Value *choiceIn(Value *Test, Value *Then, Value *Else,
                  Ties::Equalities *Provided = nullptr) const;
  void chooseValue(Op &Load);
  void flattenLogic(Op &If);
  void flatten(Op &If);
  void flattenStore(Op &If, Op *Then, Op *Else);
  void classify(Value *Compared, Value *Test, Decisions &Into);
  Value *sideFor(Op &Kink, const Pair &Tied);
  void takeSides(Ties &Found);

  Function &F;
  Context &Ctx;
  llvm::MapVector<std::pair<Value *, Value *>, Decisions> ByPair;
  /// Branches that only spare a store of what memory holds already.
  llvm::SetVector<Op *> Guards;
  bool Changed = false;
};

} // namespace

/// \p V before it was widened; a constant as a double.
static Value *plain(Context &Ctx, Value *V) {
  while (V->from(Opcode::Cast) && V->Def->operand(0)->Ty->isReal() &&
         V->Def->operand(0)->Ty->Size < V->Ty->Size)
    V = V->Def->operand(0);
  if (V->equals(0))
    return Ctx.constant(Ctx.Double, 0);
  if (!V->isConstant())
    return V;
  return Ctx.real(Ctx.Double, V->Ty->isReal() ? V->Real : V->Int);
}

Pair::Pair(Context &Ctx, Value *First, Value *Second)
    : A(plain(Ctx, First)), B(plain(Ctx, Second)) {
  if (Op *Neg = A->from(Opcode::Neg); Neg && B->equals(0))
    *this = Pair(Ctx, B, Neg->operand(0));
  else if (Op *Neg = B->from(Opcode::Neg); Neg && A->equals(0))
    *this = Pair(Ctx, Neg->operand(0), A);
  else if (Op *Sub = A->from(Opcode::Sub); Sub && B->equals(0))
    *this = Pair(Ctx, Sub->operand(0), Sub->operand(1));
  else if (Op *Sub = B->from(Opcode::Sub); Sub && A->equals(0))
    *this = Pair(Ctx, Sub->operand(1), Sub->operand(0));
}

static std::optional<Comparison> comparisonOf(Value *Test) {
  Op *O = Test->producer();
  if (!O || O->operands().size() != 2 || !O->operand(0)->Ty->isReal())
    return std::nullopt;
  Value *L = O->operand(0), *R = O->operand(1);
  switch (!O->is(Opcode::Math) ? O->Code
                               : llvm::StringSwitch<Opcode>(O->FunctionName)
                                     .Case("__hgt", Opcode::Gt)
                                     .Case("__hge", Opcode::Ge)
                                     .Case("__hlt", Opcode::Lt)
                                     .Case("__hle", Opcode::Le)
                                     .Default(Opcode::Math)) {
  case Opcode::Gt:
    return Comparison{L, R, true};
  case Opcode::Ge:
    return Comparison{L, R, false};
  case Opcode::Lt:
    return Comparison{R, L, true};
  case Opcode::Le:
    return Comparison{R, L, false};
  default:
    return std::nullopt;
  }
}

static Value *withoutNot(Value *Test) {
  return Test->from(Opcode::Not) ? Test->Def->operand(0) : Test;
}

/// What \p V comes to where the two are equal, if that is one of them or zero.
Value *Finder::atTie(Value *V, const Pair &Tied) const {
  V = plain(Ctx, V);
  if (V == Tied.A || V == Tied.B)
    return Tied.A->isConstant() ? Tied.A : Tied.B;
  Value *Zero = Ctx.constant(Ctx.Double, 0);
  if (Op *Cast = V->from(Opcode::Cast); Cast &&
                                        Cast->operand(0)->Ty->isReal() &&
                                        atTie(Cast->operand(0), Tied) == Zero)
    return Zero;
  return Pair(Ctx, V, Zero).key() == Tied.key() ? Zero : V;
}

/// A clamp is a choice between a bound and another choice.
bool Finder::agreeAtTie(Value *P, Value *Q, const Pair &Tied,
                        unsigned Depth) const {
  if (atTie(P, Tied) == atTie(Q, Tied))
    return true;
  for (auto [One, Other] : {std::pair(P, Q), std::pair(Q, P)})
    if (Op *Inner = plain(Ctx, One)->from(Opcode::Select);
        Inner && Depth < 2 &&
        llvm::any_of(
            Inner->operands().drop_front(),
            [&, Other = Other](Value *Arm) {
              return agreeAtTie(Arm, Other, Tied, Depth + 1);
            }))
      return true;
  return false;
}

/// The comparison in \p Test at whose tie the arms agree, or null. In
/// `a > b || isnan(a)` it decides only if the rest is as \p Provided says.
Value *Finder::choiceIn(Value *Test, Value *Then, Value *Else,
                        Ties::Equalities *Provided) const {
  Test = withoutNot(Test);
  if (std::optional<Comparison> Compared = comparisonOf(Test))
    return Then->Ty->isReal() &&
                   agreeAtTie(Then, Else,
                              Pair(Ctx, Compared->Greater, Compared->Lesser))
               ? Test
               : nullptr;
  Op *Logic = Test->producer();
  if (!Logic || !Logic->is(Opcode::And, Opcode::Or))
    return nullptr;
  for (unsigned I : {0, 1})
    if (Value *Part = Logic->operand(I); Part->Users.size() == 1)
      if (Value *Found = choiceIn(Part, Then, Else, Provided)) {
        if (Provided)
          Provided->emplace_back(Logic->operand(1 - I),
                                 Ctx.boolean(Logic->is(Opcode::And)));
        return Found;
      }
  return nullptr;
}

/// A store to one local variable leaves the others, and arguments, alone.
static bool mayWrite(const Op &O, Value *Address) {
  if (!O.is(Opcode::Store))
    return O.Effects >= Effect::Writes;
  Value *Written = baseOf(O.operand(0)), *Base = baseOf(Address);
  return Written == Base || !Written->from(Opcode::Var) ||
         (Base->Def && !Base->from(Opcode::Var) && !Base->from(Opcode::Global));
}

/// Whether \p V was read from \p Address, which still holds it at \p At.
static bool holds(Value *Address, Value *V, Op &At) {
  if (Address->Ty->PointsToVolatile || V->Ty != Address->Ty->Element)
    return false;
  Address = stripPointerCasts(Address);
  if (Op *Places = Address->from(Opcode::Select),
      *Values = V->from(Opcode::Select);
      Places && Values)
    return Places->operand(0) == Values->operand(0) &&
           holds(Places->operand(1), Values->operand(1), At) &&
           holds(Places->operand(2), Values->operand(2), At);
  Op *Load = V->from(Opcode::Load);
  return Load && Load->Parent == At.Parent &&
         stripPointerCasts(Load->operand(0)) == Address &&
         std::none_of(Load->getIterator(), At.getIterator(), [&](Op &O) {
           return anyOp(O, [&](Op &Any) { return mayWrite(Any, Address); });
         });
}

/// The one of the values that \p Test compares which \p Address holds.
static Value *comparedAt(Value *Address, Value *Test, Op &At) {
  if (!comparisonOf(withoutNot(Test)))
    return nullptr;
  for (Value *V : withoutNot(Test)->Def->operands()) {
    while (V->from(Opcode::Cast))
      V = V->Def->operand(0);
    if (holds(Address, V, At))
      return V;
  }
  return nullptr;
}

///   *(*p < *q ? q : p)   =>   *p < *q ? *q : *p,   which is std::max.
void Finder::chooseValue(Op &Load) {
  Op *Choice = stripPointerCasts(Load.operand(0))->from(Opcode::Select);
  if (!Choice)
    return;
  Value *Test = Choice->operand(0);
  Value *Then = comparedAt(Choice->operand(1), Test, Load),
        *Else = comparedAt(Choice->operand(2), Test, Load);
  if (!Then || !Else || Then->Ty != Load.result()->Ty)
    return;
  Load.result()->replaceWith(Builder(Ctx, Load).select(Test, Then, Else));
  Load.erase();
  Changed = true;
}

static bool isSameAddress(Value *P, Value *Q) {
  return P == Q ||
         (P->producer() && Q->producer() && isSpeculatable(*P->Def) &&
          P->Ty == Q->Ty && P->Def->computesSame(*Q->Def) &&
          llvm::equal(P->Def->operands(), Q->Def->operands(), isSameAddress));
}

///   if (a > *p) *p = a;   =>   if (a >= *p) *p = a > *p ? a : *p;
void Finder::flattenStore(Op &If, Op *Then, Op *Else) {
  Value *Test = If.operand(0);
  Op &Store = Then ? *Then : *Else;
  Value *Old = Then && Else ? nullptr : comparedAt(Store.operand(0), Test, If);
  Value *IfSo = Then ? Then->operand(1) : Old,
        *IfNot = Else ? Else->operand(1) : Old;
  if (!IfSo || !IfNot || !choiceIn(Test, IfSo, IfNot) ||
      (!Old && !isSameAddress(Then->operand(0), Else->operand(0))))
    return;
  for (Region *Arm : If.Regions)
    splice(*Arm, If);
  Builder B(Ctx, If);
  Store.setOperand(1, B.select(Test, IfSo, IfNot));
  Changed = true;
  if (!Old) {
    Else->erase();
    Store.moveBefore(If);
    return If.erase();
  }
  Comparison Compared = *comparisonOf(withoutNot(Test));
  Value *Tie = B.binary(
      Opcode::Eq, B.cast(Compared.Greater, Ctx.widened(Compared.Greater->Ty)),
      B.cast(Compared.Lesser, Ctx.widened(Compared.Lesser->Ty)));
  If.setOperand(
      0, B.binary(Opcode::Or, Then ? Test : B.unary(Opcode::Not, Test), Tie));
  Guards.insert(If.operand(0)->Def);
  Store.moveBefore(If.Regions[0]->yield());
}

/// Undoes the short circuit of `isnan(a) || a > b`.
void Finder::flattenLogic(Op &If) {
  auto IsTest = [](Op &O) {
    return O.is(Opcode::Yield) ||
           (isSpeculatable(O) && O.result()->Ty->isBool());
  };
  Value *Then = If.Regions[0]->yield().operand(0),
        *Else = If.Regions[1]->yield().operand(0);
  if (llvm::none_of(std::array{If.operand(0), Then, Else}, comparisonOf) ||
      anyOp(*If.Regions[0], std::not_fn(IsTest)) ||
      anyOp(*If.Regions[1], std::not_fn(IsTest)))
    return;
  for (Region *Arm : If.Regions)
    splice(*Arm, If);
  If.result()->replaceWith(Builder(Ctx, If).select(If.operand(0), Then, Else));
  If.erase();
}

/// Runs both arms of \p If, if it only makes such choices.
void Finder::flatten(Op &If) {
  Value *Test = If.operand(0);
  Op *Stores[2] = {};
  for (auto [Arm, Store] : llvm::zip(If.Regions, Stores)) {
    size_t Size = 0;
    for (Op &O : llvm::drop_end(Arm->Ops))
      if (O.is(Opcode::Store) && !Store)
        Store = &O;
      else if (++Size > MaxArm || !isSpeculatable(O))
        return;
  }
  if (Stores[0] || Stores[1])
    return If.Results.empty() ? flattenStore(If, Stores[0], Stores[1]) : void();
  auto Yielded = [&](int Arm, Value *V) {
    return If.Regions[Arm]->yield().operand(V->Index);
  };
  if (If.Results.empty() || !llvm::all_of(If.Results, [&](Value *V) {
        return choiceIn(Test, Yielded(0, V), Yielded(1, V));
      }))
    return;
  for (Region *Arm : If.Regions)
    splice(*Arm, If);
  for (Value *V : If.Results)
    V->replaceWith(Builder(Ctx, If).select(Test, Yielded(0, V), Yielded(1, V)));
  If.erase();
  Changed = true;
}

/// Sorts the users of \p Test, which is \p Compared or logic on it.
void Finder::classify(Value *Compared, Value *Test, Decisions &Into) {
  for (Op *User : Test->Users) {
    if (Guards.contains(User))
      continue;
    if (User->is(Opcode::Not) ||
        (User->is(Opcode::And, Opcode::Or) && Test->Users.size() == 1))
      classify(Compared, User->result(), Into);
    else if (User->is(Opcode::Select) && User->operand(0) == Test &&
             choiceIn(Test, User->operand(1), User->operand(2)) == Compared)
      Into.Choices.push_back(User);
    else
      Into.Others.push_back(User);
  }
}

/// The results of \p O, and what arithmetic makes of them.
static llvm::SetVector<Value *> reachOf(Op &O) {
  llvm::SetVector<Value *> Reached(O.Results.begin(), O.Results.end());
  for (size_t I = 0; I < Reached.size() && I < MaxFollowed; ++I)
    for (Op *User : Reached[I]->Users)
      if (isSpeculatable(*User))
        Reached.insert(User->result());
  return Reached;
}

/// Whether \p Kink is used in \p Decision or, if \p OrLater, in one formula
/// with its result.
static bool belongsWith(Op &Kink, Op &Decision, bool OrLater) {
  llvm::SetVector<Value *> Later = reachOf(Decision);
  return llvm::any_of(reachOf(Kink), [&](Value *V) {
    return (OrLater && Later.contains(V)) ||
           llvm::any_of(V->Users, [&](Op *User) {
             return User == &Decision || User->isInside(Decision);
           });
  });
}

/// `x >= 0 ? 1 : -1`, or a step.
static bool isSign(const Op &O) {
  return O.is(Opcode::Select) && O.operand(1)->isConstant() &&
         O.operand(2)->isConstant();
}

/// Which of \p Tied the decision that \p Kink belongs with takes for the
/// greater at a tie, or null.
Value *Finder::sideFor(Op &Kink, const Pair &Tied) {
  const Decisions &Decided = ByPair[Tied.key()];
  // A maximum is no part of the formula of another, or of that one's index.
  auto MayMeet = [&](Op *Decision) {
    return Kink.operands().size() == 1 ||
           (!llvm::is_contained(Decided.Choices, Decision) &&
            (isSign(*Decision) || llvm::all_of(Decision->Results, [](Value *V) {
               return V->Ty->isReal();
             })));
  };
  if (!Decided.Others.empty())
    for (Op *Decision :
         llvm::concat<Op *const>(Decided.Others, Decided.Choices))
      if (std::optional<Comparison> Compared =
              comparisonOf(withoutNot(Decision->operand(0)));
          Compared && belongsWith(Kink, *Decision, MayMeet(Decision))) {
        Pair Own(Ctx, Compared->Greater, Compared->Lesser);
        if (Own.key() == Tied.key())
          return Compared->IsStrict ? Own.B : Own.A;
      }
  // copysign(f(fabs(x)), x) takes zero for positive.
  for (Value *V : reachOf(Kink))
    if (Op *Call = V->from(Opcode::Math);
        Call && StringRef(Call->FunctionName).contains("copysign"))
      if (Pair Own(Ctx, Call->operand(1), Ctx.constant(Ctx.Double, 0));
          Own.key() == Tied.key())
        return Own.A;
  return nullptr;
}

///   e = exp(-fabs(x));  x >= 0 ? 1 / (1 + e) : e / (1 + e)
///
/// An arm's formula holds on its own side of the tie, and so must all that goes
/// with it. If one call takes a side, all those of the same values do.
void Finder::takeSides(Ties &Found) {
  SmallVector<std::pair<Op *, Pair>> Kinks;
  DenseMap<std::pair<Value *, Value *>, Value *> Greater;
  for (Op *Call : collect(*F.Body, hasKinkAtTie)) {
    Pair Tied(Ctx, Call->operand(0),
              Call->operands().size() > 1 ? Call->operand(1)
                                          : Ctx.constant(Ctx.Double, 0));
    Kinks.emplace_back(Call, Tied);
    if (Value *&Side = Greater[Tied.key()]; !Side)
      Side = sideFor(*Call, Tied);
  }
  for (auto &[Call, Tied] : Kinks)
    if (Value *Side = Greater[Tied.key()])
      Found.Sided[Call] = Side == Tied.A;
}

Ties Finder::run() {
  breakTiesAlike(F);
  for (Op *Load : collect(*F.Body, Opcode::Load))
    chooseValue(*Load);
  for (Op *If : collect(*F.Body, Opcode::If))
    if (If->Results.size() == 1 && If->result()->Ty->isBool())
      flattenLogic(*If);
  // Inner ones first, which lets a clamp's outer one follow.
  SmallVector<Op *> Branches = collect(*F.Body, Opcode::If);
  for (Op *If : llvm::reverse(Branches))
    flatten(*If);
  if (Changed)
    removeDeadCode(F);
  walk(*F.Body, [&](Op &O) {
    for (Value *Test : O.Results)
      if (std::optional<Comparison> Compared = comparisonOf(Test))
        classify(Test, Test,
                 ByPair[Pair(Ctx, Compared->Greater, Compared->Lesser).key()]);
  });

  Ties Found;
  for (auto &[Key, Decided] : ByPair) {
    if (!Decided.Others.empty())
      continue;
    for (Op *Choice : Decided.Choices) {
      Ties::Equalities &Equal = Found.Shared[Choice];
      Comparison Compared = *comparisonOf(choiceIn(
          Choice->operand(0), Choice->operand(1), Choice->operand(2), &Equal));
      Pair Tied(Ctx, Compared.Greater, Compared.Lesser);
      Equal.emplace_back(Compared.Greater, Compared.Lesser);
      // Only a run can tell what the inner choice of a clamp gave.
      if (atTie(Choice->operand(1), Tied) != atTie(Choice->operand(2), Tied))
        Equal.emplace_back(Choice->operand(1), Choice->operand(2));
    }
  }
  takeSides(Found);
  return Found;
}

Ties cuclad::findTies(Function &F) { return Finder(F).run(); }
