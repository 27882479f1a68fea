//===- OpenMP.cpp - Host loops that threads share -------------------------===//
//
// The iterations of an OpenMP loop are independent, and so are those of its
// reverse, except that several may add to one adjoint. What they save goes
// to a clad::SharedTape. Anything else that the derivative has added may tie
// them together; the loop then runs in one thread.
//
//===----------------------------------------------------------------------===//

#include "Lower/Speller.h"

using namespace cuclad;

/// Whether nothing happens to \p Arg but that terms are added to it, which is
/// what `reduction(+)` needs.
static bool isPlainSum(Value *Arg) {
  Op &Loop = *Arg->Def;
  llvm::SetVector<Value *> Sums;
  Sums.insert(Arg);
  for (size_t I = 0; I < Sums.size(); ++I)
    for (Op *User : Sums[I]->Users) {
      if (!User->is(Opcode::Add, Opcode::Sub, Opcode::Select, Opcode::Yield,
                    Opcode::Loop))
        return false;
      if (!User->is(Opcode::Yield, Opcode::Loop))
        Sums.insert(User->result());
      forEachTransfer(*User, [&](Value *From, Value *To) {
        if (Sums.contains(From) && To != Loop.Results[Arg->Index])
          Sums.insert(To);
      });
    }
  auto IsSum = [&](Value *V) { return Sums.contains(V); };
  return (Arg->Ty->isInt() || Arg->Ty->isReal()) && !Arg->Ty->isNarrow() &&
         llvm::all_of(Sums, [&](Value *V) {
           Op &O = *V->Def;
           if (&O == &Loop)
             return V == Arg && IsSum(Loop.body().yield().operand(Arg->Index));
           if (O.is(Opcode::Add, Opcode::Sub))
             return IsSum(O.operand(0)) ? !IsSum(O.operand(1))
                                        : O.is(Opcode::Add);
           bool FromSums = !O.is(Opcode::Select) ||
                           llvm::all_of(O.operands().drop_front(), IsSum);
           forEachTransfer(O, [&](Value *From, Value *To) {
             FromSums &= To != V || IsSum(From);
           });
           return FromSums;
         });
}

/// The Arg that makes \p Loop one of the form `for (i = a; i < b; i += c)`.
static Value *counterOf(Op &Loop) {
  Op *Test = Loop.Regions[0]->yield().operand(0)->producer();
  if (!Test || !Test->is(Opcode::Lt, Opcode::Le, Opcode::Gt, Opcode::Ge))
    return nullptr;
  Value *Counter = Test->operand(0);
  if (!llvm::is_contained(Loop.Args, Counter) || !Counter->Ty->isInt() ||
      !Loop.Results[Counter->Index]->Users.empty() ||
      llvm::count_if(Counter->Users, [&](Op *User) {
        return Loop.Regions[0]->encloses(User->Parent);
      }) != 1)
    return nullptr;
  Op *Step = Loop.body().yield().operand(Counter->Index)->producer();
  return Step && Step->is(Opcode::Add, Opcode::Sub) &&
                 Step->operand(0) == Counter && Step->operand(1)->isConstant()
             ? Counter
             : nullptr;
}

static bool mustRunAlone(Op &O, bool IsReverse) {
  if (O.is(Opcode::Push, Opcode::Pop))
    return false;
  // A scalar that stays in memory may be one that each thread had a copy of.
  if (O.Effects >= Effect::Writes && llvm::any_of(O.operands(), [](Value *V) {
        return baseOf(V)->from(Opcode::Var) &&
               !baseOf(V)->Ty->Element->isAggregate();
      }))
    return true;
  if (O.is(Opcode::Call))
    return IsReverse && O.Effects > Effect::Reads;
  return O.Effects > Effect::Reads && !O.is(Opcode::Store, Opcode::Update) &&
         !O.is(Opcode::Comment);
}

static bool mayShare(Op &Loop) {
  Value *Counter = counterOf(Loop);
  return Counter &&
         llvm::all_of(
             Loop.Args,
             [&](Value *V) { return V == Counter || isPlainSum(V); }) &&
         !anyOp(Loop, [&](Op &O) { return mustRunAlone(O, Loop.IsAdjoint); });
}

static SmallVector<Op *> parallelLoopsAround(Op &O) {
  SmallVector<Op *> Loops;
  for (Op *Outer = O.parentOp(); Outer; Outer = Outer->parentOp())
    if (Outer->IsParallel)
      Loops.insert(Loops.begin(), Outer);
  return Loops;
}

/// The loop that pops all that \p Loop pushes, and nothing else.
static Op *reverseOf(Function &F, Op &Loop) {
  const size_t Depth = parallelLoopsAround(Loop).size();
  auto IsOwn = [&](Op *Pop) {
    return Loop.body().encloses(Pop->PushedBy->Parent);
  };
  SmallVector<Op *> Pops = collect(*F.Body, Opcode::Pop);
  llvm::erase_if(Pops, std::not_fn(IsOwn));
  if (Pops.empty() || !collect(*Loop.Regions[0], Opcode::Push).empty())
    return nullptr;
  SmallVector<Op *> Around = parallelLoopsAround(*Pops[0]);
  return Depth < Around.size() &&
                 collect(Around[Depth]->body(), Opcode::Pop) == Pops &&
                 collect(Around[Depth]->body(), Opcode::Push).empty()
             ? Around[Depth]
             : nullptr;
}

/// Gives \p Loop the form that OpenMP wants, and its pragmas.
static void share(Context &Ctx, Op &Loop) {
  Value *Counter = counterOf(Loop);
  Op &Exit = Loop.body().yield();
  Op &Step = *Exit.operand(Counter->Index)->Def;
  if (Step.result()->Users.size() > 1)
    Exit.setOperand(Counter->Index,
                    Builder(Ctx, Exit)
                        .create(Step.Code, Step.operands(), Counter->Ty)
                        .result());
  // The bound is computed once.
  for (Op &O : llvm::make_early_inc_range(Loop.Regions[0]->Ops))
    if (!O.is(Opcode::Yield) && O.Effects <= Effect::Reads &&
        O.Regions.empty() && llvm::none_of(O.operands(), [&](Value *V) {
          return isDefinedInside(V, Loop);
        }))
      O.moveBefore(Loop);
  Loop.Pattern = "#pragma omp parallel for";
  if (Loop.IsAdjoint)
    for (Op *Sum : collect(Loop.body(), Opcode::Update))
      Sum->Pattern = "#pragma omp atomic";
}

/// Starts each iteration with the call \p Enter, which takes its number.
static void useLanes(Context &Ctx, Op &Loop, const std::string &Enter,
                     const std::string &End) {
  Value *Counter = counterOf(Loop);
  Op &Step = *Loop.body().yield().operand(Counter->Index)->Def;
  Builder At(Ctx, Loop);
  At.verbatim("_clad_lanes.beginLoop()");
  At.after(Loop).verbatim(End);
  Builder In = At.atStart(Loop.body());
  Value *From = In.cast(Loop.operand(Counter->Index), Ctx.Long),
        *To = In.cast(Counter, Ctx.Long);
  if (Step.is(Opcode::Sub))
    std::swap(From, To);
  In.verbatim(Enter + "($0)",
              {In.binary(Opcode::Div, In.binary(Opcode::Sub, To, From),
                         In.cast(Step.operand(1), Ctx.Long))});
}

bool Speller::isInSharedLoop(const Op &O) {
  const Op *Outer = O.parentOp();
  return Outer && ((Outer->IsParallel && !Outer->Pattern.empty()) ||
                   isInSharedLoop(*Outer));
}

void Speller::shareOut(Op &Loop) {
  if (!Loop.Pattern.empty() || isInSharedLoop(Loop))
    return;
  const bool HasTape =
      anyOp(Loop, [](Op &O) { return O.is(Opcode::Push, Opcode::Pop); });
  Op *Back = HasTape ? reverseOf(F, Loop) : nullptr;
  if (!mayShare(Loop) || (HasTape && !(Back && mayShare(*Back))))
    return Source.remark(Loop.Where, /*Missed=*/true,
                         "this OpenMP loop runs in one thread in the "
                         "derivative, as its iterations share state there");
  share(Ctx, Loop);
  if (!Back)
    return;
  share(Ctx, *Back);
  useLanes(Ctx, Loop, "auto &_clad_lane = _clad_lanes.write",
           "_clad_lanes.endLoop()");
  useLanes(Ctx, *Back, "auto _clad_lane = _clad_lanes.read",
           "_clad_lanes.endReverseLoop()");
  UsesLanes = true;
}
