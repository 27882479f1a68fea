//===- Rescaling.cpp - Running maxima, and the sums that they rescale -----===//
//
//   for t: m' = max(m, x);  s = s * exp(m - m') + exp(x - m') * v;  m = m'
//
// Both are recurrences, but have the derivatives of plain sums. The factors
// telescope, so with M for the last m:
//
//   dm = sum of share * dx,  where only the greatest x have a share
//   ds = sum of d(exp(x - M) * v) with M held fixed,  less s * dm
//
// The loop gains those sums, and its results take their derivatives from them.
// Only the reverse sweep computes their terms, and it knows M.
//
//===----------------------------------------------------------------------===//

#include "AD/Reverse/Plan.h"
#include "Analysis/Chain.h"
#include "Analysis/Induction.h"

#include "llvm/Support/MathExtras.h"

using namespace cuclad;

namespace {

/// A second variable that goes through the same branches and loops as a first.
class Twin {
public:
  using Maker = std::function<Value *(Builder &, Value *)>;
  /// \p Make gives the twin of a value that is no choice between others.
  Twin(Context &Ctx, const Type *Ty, std::string Name, Maker Make)
      : Ctx(Ctx), Ty(Ty), Name(std::move(Name)), Make(std::move(Make)) {}

  Value *of(Value *V);
  /// Starts as zero where \p First enters its loop. Returns the result.
  Value *follow(const Chain &First) {
    Model = &First;
    return follow(First.Arg, Ctx.constant(Ty, 0));
  }

private:
  Value *follow(Value *Arg, Value *Initial);

  Context &Ctx;
  const Type *Ty;
  std::string Name;
  Maker Make;
  const Chain *Model = nullptr;
  ValueMap Known;
};

/// `exp(Scale * (High - Low))`, where a null Scale is one.
struct Exponential {
  Op *Call;
  Value *High, *Low, *Scale;

  bool isLike(const Exponential &Other) const {
    return Scale == Other.Scale &&
           callsMath(*Call, "exp") == callsMath(*Other.Call, "exp");
  }
};

/// A sum that a running maximum rescales.
struct Rescaled {
  Chain Sum;
  /// One of its factors.
  std::optional<Exponential> Fade = std::nullopt;
  /// For each value of the sum, the maximum that it is scaled by.
  ValueMap Frames = ValueMap();
};

class Rewriter {
public:
  Rewriter(Context &Ctx, const Activity &Active, const Ties &Tied, Op &Loop,
           ValueMap &StandIns)
      : Ctx(Ctx), Active(Active), Tied(Tied), Loop(Loop), StandIns(StandIns),
        B(Ctx, Loop) {}
  bool run();

private:
  Value *frameOf(Value *V, Rescaled &S, const Chain &Top) const;
  bool isRescaledBy(Rescaled &S, const Chain &Top) const;
  bool hasFactor(Value *V, Value *Frame, const Exponential &Fade,
                 bool IsTerm) const;
  bool findFactor(Value *V, Value *Frame, const Exponential &Fade,
                  bool IsTerm) const;
  Value *foresee(Value *Result);
  Value *derive(Value *Result, Builder &After,
                llvm::function_ref<Value *(Value *)> Slope);
  Value *sumShares(const Chain &Top, Builder &After);
  Value *rescale(Value *V, Value *Frame, const Exponential &Fade, Value *Last);
  void sumTerms(const Rescaled &S, const Chain &Top, Value *Last, Value *Shares,
                Builder &After);

  Context &Ctx;
  const Activity &Active;
  const Ties &Tied;
  Op &Loop;
  ValueMap &StandIns;
  Builder B;
  mutable std::map<std::tuple<Value *, Value *, Op *, bool>, bool> Factors;
  std::map<std::pair<Value *, Op *>, Twin> Terms;
};

} // namespace

Value *Twin::follow(Value *Arg, Value *Initial) {
  Op &Loop = *Arg->Def;
  Value *Own = Known[Arg] = Builder(Ctx, Loop).carry(Loop, Initial, Name);
  Known[Loop.Results[Arg->Index]] = Loop.Results[Own->Index];
  Value *Next = of(Loop.body().yield().operand(Arg->Index));
  Loop.body().yield().setOperand(Own->Index, Next);
  return Loop.Results[Own->Index];
}

Value *Twin::of(Value *V) {
  if (Value *Made = Known.lookup(V))
    return Made;
  if (V->isLiteral())
    return Ctx.constant(Ty, 0);
  Op &O = *V->Def;
  SmallVector<Value *, 2> Choices = choicesOf(V);
  Builder After = Builder(Ctx, O).after(O);
  Value *Made = nullptr;
  if (Choices.empty() || (Model && Model->Steps.contains(V))) {
    Made = Make(After, V);
  } else if (O.is(Opcode::Loop)) {
    follow(O.Args[V->Index], of(Choices[0]));
    return Known[V];
  } else {
    Value *Then = of(Choices[0]), *Else = of(Choices[1]);
    Made = O.is(Opcode::If) ? After.merge(O, Then, Else)
                            : After.select(O.operand(0), Then, Else);
  }
  return Known[V] = Made;
}

static std::optional<Exponential> asExponential(Value *V) {
  Op *Call = V->producer();
  if (!Call || !(callsMath(*Call, "exp") || callsMath(*Call, "exp2")))
    return std::nullopt;
  Value *Power = Call->operand(0), *Scale = nullptr;
  if (Op *Product = Power->from(Opcode::Mul)) {
    bool IsFirst = Product->operand(0)->from(Opcode::Sub);
    Power = Product->operand(!IsFirst);
    Scale = Product->operand(IsFirst);
  }
  Op *Gap = Power->from(Opcode::Sub);
  if (!Gap || Power->Ty != V->Ty)
    return std::nullopt;
  return Exponential{Call, Gap->operand(0), Gap->operand(1), Scale};
}

/// Like \p Model, of another difference.
static Value *exponential(Builder &B, const Exponential &Model, Value *High,
                          Value *Low) {
  Value *Power = B.binary(Opcode::Sub, High, Low);
  if (Model.Scale)
    Power = B.binary(Opcode::Mul, Power, Model.Scale);
  return B.cloneShell(*Model.Call, Power).result();
}

static bool addsOrScales(const Op &O, unsigned Slot) {
  return O.is(Opcode::Mul) || callsMath(O, "fma") ||
         (addsTo(O, Slot) && !O.is(Opcode::Cast));
}

/// What \p Step multiplies its operand \p Slot by, or null.
static Value *factorOf(const Op &Step, unsigned Slot) {
  return addsTo(Step, Slot) ? nullptr : Step.operand(!Slot);
}

/// Whether \p V is a multiple of `exp(x - Frame)`, or a sum of such. Control
/// flow may choose a whole term only: a factor is needed again in the reverse
/// sweep, which must then be able to compute it.
bool Rewriter::hasFactor(Value *V, Value *Frame, const Exponential &Fade,
                         bool IsTerm) const {
  auto [Known, IsNew] = Factors.try_emplace({V, Frame, Fade.Call, IsTerm});
  if (IsNew)
    Known->second = findFactor(V, Frame, Fade, IsTerm);
  return Known->second;
}

bool Rewriter::findFactor(Value *V, Value *Frame, const Exponential &Fade,
                          bool IsTerm) const {
  if (V->equals(0))
    return true;
  if (!isDefinedInside(V, Loop) || V->Def == &Loop || V->Ty != Frame->Ty)
    return false;
  if (std::optional<Exponential> Own = asExponential(V))
    return Own->Low == Frame && Own->isLike(Fade);
  Op &O = *V->Def;
  auto InTerm = [&](Value *Each) {
    return hasFactor(Each, Frame, Fade, IsTerm);
  };
  auto InFactor = [&](Value *Each) {
    return hasFactor(Each, Frame, Fade, false);
  };
  if (O.is(Opcode::Add, Opcode::Sub, Opcode::Neg))
    return llvm::all_of(O.operands(), InTerm);
  if (O.is(Opcode::Mul))
    return llvm::any_of(O.operands(), InFactor);
  if (O.is(Opcode::Div))
    return InFactor(O.operand(0));
  if (O.is(Opcode::Select) || (O.is(Opcode::If) && IsTerm))
    return llvm::all_of(choicesOf(V), InTerm);
  if (!O.is(Opcode::Loop) || !IsTerm || isDefinedInside(Frame, O) ||
      !V->producer())
    return false;
  std::optional<Chain> Part = chainOf(O.Args[V->Index], addsTo);
  return Part && InTerm(O.operand(V->Index)) &&
         llvm::all_of(Part->Values, [&](Value *Each) {
           Op &Step = *Each->Def;
           return !choicesOf(Each).empty() ||
                  (Step.is(Opcode::Add, Opcode::Sub) &&
                   InTerm(Step.operand(!Part->slotIn(Step))));
         });
}

/// The value of \p Top that \p V is scaled by, if it has one. The frames of
/// choices are guesses, which isRescaledBy() confirms.
Value *Rewriter::frameOf(Value *V, Rescaled &S, const Chain &Top) const {
  if (auto Known = S.Frames.find(V); Known != S.Frames.end())
    return Known->second;
  Op &O = *V->Def;
  SmallVector<Value *, 2> Choices = choicesOf(V);
  Value *Frame = nullptr;
  if (Choices.empty()) {
    unsigned Slot = S.Sum.slotIn(O);
    Frame = frameOf(O.operand(Slot), S, Top);
    if (Value *Factor = factorOf(O, Slot)) {
      std::optional<Exponential> Fade = asExponential(Factor);
      bool Telescopes = Fade && Fade->High == Frame &&
                        Top.contains(Fade->Low) &&
                        Fade->isLike(S.Fade.value_or(*Fade));
      Frame = Telescopes ? Fade->Low : nullptr;
      if (Telescopes)
        S.Fade = Fade;
    }
  } else {
    Frame = frameOf(Choices[0], S, Top);
    for (Value *Each : V->producer() ? ArrayRef(O.Results) : ArrayRef(O.Args))
      if (Top.contains(Each) && choicesOf(Each)[0] == Frame)
        return S.Frames[V] = Each;
  }
  return S.Frames[V] = Frame;
}

bool Rewriter::isRescaledBy(Rescaled &S, const Chain &Top) const {
  S.Fade.reset();
  S.Frames.clear();
  S.Frames[S.Sum.Arg] = Top.Arg;
  if (S.Sum.Arg->Ty != Top.Arg->Ty ||
      !llvm::all_of(S.Sum.Values,
                    [&](Value *V) { return frameOf(V, S, Top); }) ||
      !S.Fade)
    return false;
  if (Value *Scale = S.Fade->Scale;
      Scale && (isDefinedInside(Scale, Loop) || Active.isVaried(Scale) ||
                StandIns.contains(Scale)))
    return false;
  return llvm::all_of(S.Sum.Values, [&](Value *V) {
    Op &O = *V->Def;
    Value *Frame = S.Frames[V];
    if (SmallVector<Value *, 2> Choices = choicesOf(V); !Choices.empty()) {
      SmallVector<Value *, 2> Wanted = {Frame, Frame};
      if (Frame->Def == &O)
        Wanted = choicesOf(Frame);
      return (V == S.Sum.Arg || S.Frames[Choices[0]] == Wanted[0]) &&
             S.Frames[Choices[1]] == Wanted[1];
    }
    unsigned Slot = S.Sum.slotIn(O);
    auto Has = [&](unsigned I, bool IsTerm) {
      return hasFactor(O.operand(I), Frame, *S.Fade, IsTerm);
    };
    if (O.is(Opcode::Math))
      return Slot == 2 ? Has(0, false) || Has(1, false) : Has(2, true);
    return O.is(Opcode::Mul) || Has(!Slot, true);
  });
}

/// Stands for a result of the loop, inside it.
Value *Rewriter::foresee(Value *Result) {
  Value *Early =
      B.create(Opcode::Detach, Ctx.undefined(Result->Ty), Result->Ty).result();
  StandIns[Early] = Result;
  return Early;
}

/// Gives \p Result the derivative of what \p Slope makes, given its value.
Value *Rewriter::derive(Value *Result, Builder &After,
                        llvm::function_ref<Value *(Value *)> Slope) {
  SmallVector<Op *> Users = llvm::to_vector(Result->Users);
  Value *Fixed = After.unary(Opcode::Detach, Result), *Sum = Slope(Fixed);
  Value *Both = After.create(Opcode::Add, {Fixed, Sum}, Result->Ty).result();
  StandIns[Both] = Result;
  for (Op *User : Users)
    for (auto [I, V] : llvm::enumerate(User->operands()))
      if (V == Result)
        User->setOperand(I, Both);
  return Sum;
}

/// The step that first reached the maximum is known by its number, as a value
/// that is computed again may round otherwise. Each tie after it takes half of
/// what those before it have.
Value *Rewriter::sumShares(const Chain &Top, Builder &After) {
  const Type *Ty = Top.Arg->Ty;
  Value *Zero = Ctx.constant(Ctx.Int, 0), *One = Ctx.constant(Ctx.Int, 1);
  auto Old = [&](Value *V) { return V->Def->operand(Top.slotIn(*V->Def)); };
  auto New = [&](Value *V) {
    ArrayRef<Value *> Both = V->Def->operands().take_back(2);
    return Both[Both[0] == Old(V)];
  };
  auto Rises = [&](Builder &At, Value *V) {
    return At.binary(Opcode::Ne, V, Old(V));
  };
  auto Halved = [&](Builder &At, Value *Times) {
    return At.math(Ty == Ctx.Float ? "ldexpf" : "ldexp",
                   {Ctx.constant(Ty, 1), At.unary(Opcode::Neg, Times)}, Ty);
  };
  // A twin's operations go just after the step, so the last made come first.
  auto Behind = [&](Builder &At, Value *Made) { return At.after(*Made->Def); };

  Twin Steps(Ctx, Ctx.Int, "_steps", [&](Builder &At, Value *V) {
    return At.binary(Opcode::Add, Steps.of(Old(V)), One);
  });
  Steps.follow(Top);
  Twin Ties(Ctx, Ctx.Int, "_ties", [&](Builder &At, Value *V) {
    Value *Before = Ties.of(Old(V));
    At = Behind(At, Steps.of(V));
    Value *Equals = At.cast(At.binary(Opcode::Eq, New(V), Old(V)), Ctx.Int);
    return At.select(Rises(At, V), Zero,
                     At.binary(Opcode::Add, Before, Equals));
  });
  Value *AllTies = Ties.follow(Top);
  Twin Risen(Ctx, Ctx.Int, "_risen", [&](Builder &At, Value *V) {
    Value *Before = Risen.of(Old(V));
    At = Behind(At, Steps.of(V));
    return At.select(Rises(At, V), Steps.of(V), Before);
  });
  Value *LastRise = Risen.follow(Top);

  Value *Winner = foresee(LastRise), *Count = foresee(AllTies);
  Twin Shares(Ctx, Ty, Top.Arg->Name, [&](Builder &At, Value *V) {
    Value *Before = Shares.of(Old(V)), *Step = Steps.of(V);
    At = Behind(At, Ties.of(V));
    Value *Wins = At.binary(Opcode::Eq, Step, Winner),
          *ToCome = At.binary(Opcode::Sub, Count, Ties.of(V));
    Value *Equals =
        At.binary(Opcode::And,
                  At.binary(Opcode::And, At.binary(Opcode::Eq, New(V), Old(V)),
                            At.binary(Opcode::Gt, Step, Winner)),
                  At.binary(Opcode::Ge, ToCome, Zero));
    Op &If = At.createIf(At.binary(Opcode::Or, Wins, Equals));
    Builder In = At.atEnd(*If.Regions[0]);
    Value *Share =
        Halved(In, In.select(Wins, Count, In.binary(Opcode::Add, ToCome, One)));
    return At.merge(
        If,
        In.binary(Opcode::Add, Before, In.binary(Opcode::Mul, Share, New(V))),
        Before);
  });
  Value *Sum = Shares.follow(Top);
  return derive(Loop.Results[Top.Arg->Index], After, [&](Value *) {
    Value *Share = After.select(After.binary(Opcode::Eq, LastRise, Zero),
                                Halved(After, AllTies), Ctx.constant(Ty, 0));
    return After.binary(
        Opcode::Add, Sum,
        After.binary(Opcode::Mul, Share, Loop.operand(Top.Arg->Index)));
  });
}

/// \p V, with \p Last in the place of \p Frame.
Value *Rewriter::rescale(Value *V, Value *Frame, const Exponential &Fade,
                         Value *Last) {
  auto Make = [this, Frame, Fade, Last](Builder &At, Value *Part) {
    if (std::optional<Exponential> Own = asExponential(Part))
      return exponential(At, *Own, Own->High, Last);
    Op &O = *Part->Def;
    SmallVector<Value *> Operands(O.operands());
    bool IsProduct = O.is(Opcode::Mul, Opcode::Div);
    for (Value *&Each : Operands)
      if (!IsProduct || hasFactor(Each, Frame, Fade, false)) {
        Each = rescale(Each, Frame, Fade, Last);
        if (IsProduct)
          break;
      }
    return At.cloneShell(O, Operands).result();
  };
  return Terms.try_emplace({Frame, Fade.Call}, Ctx, V->Ty, "", Make)
      .first->second.of(V);
}

void Rewriter::sumTerms(const Rescaled &S, const Chain &Top, Value *Last,
                        Value *Shares, Builder &After) {
  const Type *Ty = Top.Arg->Ty;
  auto Term = [&](Value *V, Value *Frame) {
    return rescale(V, Frame, *S.Fade, Last);
  };
  Twin Sum(Ctx, Ty, S.Sum.Arg->Name, [&](Builder &At, Value *V) {
    Op &O = *V->Def;
    unsigned Slot = S.Sum.slotIn(O);
    Value *Before = Sum.of(O.operand(Slot)), *Frame = S.Frames.lookup(V);
    if (O.is(Opcode::Mul))
      return Before;
    if (Slot != 2)
      return At.binary(O.is(Opcode::Sub) ? Opcode::Sub : Opcode::Add, Before,
                       Term(O.operand(O.is(Opcode::Math) ? 2 : !Slot), Frame));
    bool InFirst = hasFactor(O.operand(0), Frame, *S.Fade, false);
    return At.binary(Opcode::Add, Before,
                     At.binary(Opcode::Mul, Term(O.operand(!InFirst), Frame),
                               O.operand(InFirst)));
  });
  Value *Total = Sum.follow(S.Sum);

  auto Fixed = [&](Value *V) { return After.unary(Opcode::Detach, V); };
  // How `Scaled * exp(m)` changes with m.
  auto Growth = [&](Value *Scaled, Value *M) {
    if (S.Fade->Scale)
      Scaled = After.binary(Opcode::Mul, Scaled, S.Fade->Scale);
    if (callsMath(*S.Fade->Call, "exp2"))
      Scaled =
          After.binary(Opcode::Mul, Scaled, Ctx.real(Ty, llvm::numbers::ln2));
    return After.binary(Opcode::Mul, Scaled, M);
  };
  derive(Loop.Results[S.Sum.Arg->Index], After, [&](Value *Final) {
    Value *Slope = After.binary(Opcode::Sub, Total, Growth(Final, Shares));
    Value *Start = Loop.operand(S.Sum.Arg->Index),
          *Floor = Loop.operand(Top.Arg->Index);
    if (Start->equals(0))
      return Slope;
    // Both may be infinite, if there was no trip.
    Value *From = Fixed(Floor), *To = Fixed(Loop.Results[Top.Arg->Index]);
    Value *Faded =
        After.select(After.binary(Opcode::Eq, From, To), Ctx.constant(Ty, 1),
                     exponential(After, *S.Fade, From, To));
    Value *Carried =
        After.binary(Opcode::Add, Start, Growth(Fixed(Start), Floor));
    return After.binary(Opcode::Add, Slope,
                        After.binary(Opcode::Mul, Faded, Carried));
  });
}

/// Whether \p O gives the greater, or else the lesser, of its last two
/// operands, and shares a tie.
static bool isExtreme(const Op &O, bool Greater, const Ties &Tied) {
  if (O.is(Opcode::Select)) {
    Op *Test = O.operand(0)->producer();
    ArrayRef<Value *> Arms = O.operands().drop_front();
    if (!Tied.Shared.contains(&O) || !Test ||
        !Test->is(Opcode::Lt, Opcode::Le, Opcode::Gt, Opcode::Ge))
      return false;
    bool InOrder = Test->is(Opcode::Gt, Opcode::Ge) == Greater;
    return Test->operand(0) == Arms[!InOrder] &&
           Test->operand(1) == Arms[InOrder];
  }
  return (callsMath(O, Greater ? "max" : "min") ||
          callsMath(O, Greater ? "fmax" : "fmin")) &&
         O.result()->Ty->isReal() && O.operand(0)->Ty == O.result()->Ty &&
         O.operand(1)->Ty == O.result()->Ty && !Tied.Sided.contains(&O);
}

bool Rewriter::run() {
  std::vector<Chain> Tops;
  std::vector<Rescaled> Sums;
  for (Value *Arg : Loop.Args) {
    if (!Active.isActive(Arg) || (Arg->Ty->isReal() && chainOf(Arg, addsTo)))
      continue;
    if (!Arg->Ty->isReal())
      return false;
    std::optional<Chain> Top;
    for (bool Greater : {true, false})
      if (!Top)
        Top = chainOf(Arg, [&](const Op &O, unsigned) {
          return isExtreme(O, Greater, Tied);
        });
    if (Top)
      Tops.push_back(std::move(*Top));
    else if (std::optional<Chain> Sum = chainOf(Arg, addsOrScales))
      Sums.push_back({std::move(*Sum)});
    else
      return false;
  }
  // While one recurrence stays, its checkpoints may as well serve all.
  SmallVector<const Chain *> Scalers;
  for (Rescaled &S : Sums) {
    auto Top = llvm::find_if(
        Tops, [&](const Chain &Each) { return isRescaledBy(S, Each); });
    if (Top == Tops.end())
      return false;
    Scalers.push_back(&*Top);
  }

  Builder After = B.after(Loop);
  for (const Chain &Top : Tops) {
    Value *Shares = sumShares(Top, After),
          *Last = foresee(Loop.Results[Top.Arg->Index]);
    for (auto [S, Scaler] : llvm::zip(Sums, Scalers))
      if (Scaler == &Top)
        sumTerms(S, Top, Last, Shares, After);
  }
  return !Tops.empty();
}

/// Whether \p Loop, with those inside it, may have too many trips to save each.
static bool isLong(Context &Ctx, Op &Loop) {
  constexpr uint64_t MaxShortTrips = 32;
  return anyOp(Loop, [&](Op &O) {
    return O.is(Opcode::Loop) &&
           maxTripCountOf(Ctx, O).value_or(UINT64_MAX) > MaxShortTrips;
  });
}

ValueMap cuclad::straightenRecurrences(Function &F, const Ties &Tied,
                                       const ReverseRequest &Request,
                                       Reporter &Reports) {
  ValueMap StandIns;
  if (Request.side() == Side::Host || !Request.Allowed.Rescaling ||
      anyOp(*F.Body, [](Op &O) { return O.is(Opcode::Recursion); }) ||
      !anyOp(*F.Body, [&](Op &O) {
        return isExtreme(O, true, Tied) || isExtreme(O, false, Tied);
      }))
    return StandIns;
  PointsTo Pointers(F);
  Activity Active = activityFor(F, Pointers, Request);
  Op *Done = nullptr;
  for (Op *Loop : collect(*F.Body, Opcode::Loop))
    if (!(Done && Loop->isInside(*Done)) && isLong(*F.Ctx, *Loop) &&
        Rewriter(*F.Ctx, Active, Tied, *Loop, StandIns).run()) {
      Done = Loop;
      Reports.remark(Loop->Where, false,
                     "this loop's running maximum, and what it rescales, are "
                     "differentiated as plain sums");
    }
  return StandIns;
}
