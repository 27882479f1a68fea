//===- Pipeline.cpp - The order of the passes -----------------------------===//

#include "Driver/Pipeline.h"

#include "Analysis/CallChoice.h"
#include "IR/Errors.h"
#include "Normalize/Passes.h"
#include "Normalize/VirtualCalls.h"
#include "Optimize/Accumulation.h"
#include "Optimize/Passes.h"
#include "Optimize/Products.h"

using namespace cuclad;

static void callFromWrapper(Builder &B, Callee &Target,
                            ArrayRef<Value *> Arguments) {
  Region &Body = *Target.body()->Body;
  ArrayRef<Value *> Returned = Body.yield().operands();
  Op &Call = B.create(Opcode::Call, Arguments,
                      Returned.empty() ? nullptr : Returned[0]->Ty);
  Call.Target = &Target;
  for (Value *V : Call.Results)
    B.Before->addOperand(V);
}

Function &cuclad::wrapFunction(Context &Ctx, Callee &Target, Location Where) {
  Function &F = Ctx.newFunction(Target.Name, Where);
  Builder B(Ctx, F.Body->yield());
  SmallVector<Value *> Arguments;
  for (const Parameter &P : Target.Parameters) {
    Value *V = F.addParam(P);
    // The caller will destroy its own object, so that one must be used.
    if (P.How == Passing::Copy && !P.Ty->Element->HasDestructor)
      B.copyObject(Arguments.emplace_back(B.var(P.Ty->Element, P.Name)), V);
    else
      Arguments.push_back(V);
  }
  callFromWrapper(B, Target, Arguments);
  return F;
}

/// `p_x` for the scalar at `&p.x`.
static std::string nameOfScalar(Value *Address) {
  Op *Step = Address->producer();
  if (!Step->isAddressStep())
    return Address->Name;
  std::string Name = nameOfScalar(Step->operand(0));
  if (Step->is(Opcode::Member))
    return nameOfField(Name,
                       Step->operand(0)->Ty->Element->Fields[Step->FieldIndex]);
  return Step->is(Opcode::Offset)
             ? Name + "_" + std::to_string(Step->operand(1)->Int)
             : Name;
}

Function &cuclad::wrapKernel(Context &Ctx, Callee &Target, Location Where) {
  Function &F = Ctx.newFunction(Target.Name, Where);
  Builder B(Ctx, F.Body->yield());
  SmallVector<Value *> Arguments;
  for (const Parameter &P : Target.Parameters) {
    if (P.How != Passing::Copy) {
      Arguments.push_back(F.addParam(P));
      continue;
    }
    B.forEachScalar(
        Arguments.emplace_back(B.var(P.Ty->Element, P.Name)),
        [&](ArrayRef<Value *> At) {
          B.store(At[0], F.addParam({nameOfScalar(At[0]), At[0]->Ty->Element}));
        });
  }
  callFromWrapper(B, Target, Arguments);
  return F;
}

/// Inlines one level of calls. Returns whether there were any. Virtual ones
/// wait until there are no others, as more is then known of their objects.
static bool inlineActiveCalls(Function &F, Inliner &Calls,
                              const ReverseRequest &Request,
                              unsigned &Dispatches) {
  for (Op *Call : collect(*F.Body, Opcode::Call)) {
    Calls.summarize(*Call->Target);
    Call->Effects = Call->Target->Effects;
  }
  for (Op *Named : collect(*F.Body, Opcode::FunctionRef))
    Calls.summarize(*Named->Target);
  PointsTo Pointers(F);
  Activity Active = activityFor(F, Pointers, Request);
  CallChoice Choice(F, Pointers, Active, Request.side());
  auto Matters = [&](Op &Call) {
    return Choice.matters(Call) || mustConstructInline(Call, F, Request.side());
  };
  if (Calls.run(F, Request.side(), Matters))
    return true;
  SmallVector<Op *> Virtual = dispatchVirtualCalls(F, Dispatches, Matters);
  Dispatches += !Virtual.empty();
  return !Virtual.empty() && Calls.run(F, Request.side(), [&](Op &Call) {
    return llvm::is_contained(Virtual, &Call);
  });
}

/// A value may pass through every level, so the cost grows with their square.
static void refuseDeepNesting(Context &Ctx, Region &R, unsigned Depth = 0) {
  constexpr unsigned MaxNesting = 1000;
  if (Depth > MaxNesting) {
    Builder(Ctx, *R.Owner)
        .unsupported(ErrorId::CodeSize,
                     "branches and loops nested more than " +
                         std::to_string(MaxNesting) + " deep",
                     "use a 'switch' or a table in place of a long 'else if'")
        .HidesOtherErrors = true;
    return;
  }
  for (Op &O : R.Ops)
    for (Region *Inner : O.Regions)
      refuseDeepNesting(Ctx, *Inner, Depth + 1);
}

static void run(StringRef Name, void (&Pass)(Function &), Function &F) {
  Pass(F);
  verify(F, Name);
}

void cuclad::preparePrimal(Function &F, Inliner &Calls,
                           const ReverseRequest &Request,
                           const BoundSymbols &Bound) {
  Calls.inlineRoot(F);
  unsigned Dispatches = 0;
  // Each round may show new pointers, and so new calls that matter.
  for (bool Changed = true; Changed;) {
    run("inlining", repairScopes, F);
    bindSymbols(F, Bound);
    for (Op *Test : collect(*F.Body, Opcode::OnDevice))
      Test->result()->replaceWith(
          F.Ctx->boolean(Request.side() == Side::Device));
    run("normalising", normalize, F);
    if (foldClassTests(F))
      continue;
    dropNeedlessGuards(F, Calls, Request.side());
    run("dropping guards", normalize, F);
    if (Request.side() == Side::Host)
      passSymbolsToLaunches(F, Calls);
    Changed = expandCopies(F, Request.side());
    Changed |= inlineActiveCalls(F, Calls, Request, Dispatches);
    Changed = Changed || resolveIndirectCalls(F);
  }
  if (Request.side() == Side::Device)
    refuseVirtualTables(F);
  refuseDeepNesting(*F.Ctx, *F.Body);

  run("purifying loop tests", purifyLoopTests, F);
  run("hoisting invariants", hoistInvariants, F);
  if (Request.isKernel())
    run("signing counters", signCounters, F);
  if (Request.isKernel() && Request.Allowed.Runs)
    run("unrolling", unrollComponentLoops, F);
  // Before the barriers, whose loops must be seen to have uniform bounds.
  run("hoisting invariants", hoistInvariants, F);
  run("forming updates", formUpdates, F);
  if (Request.isKernel())
    run("converging barriers", convergeBarriers, F);
}

/// Tells the user of the values that the forward sweep turned out to save.
static void remarkOnSaves(Function &F, Side Where, Reporter &Reports) {
  walk(*F.Body, [&](Op &O) {
    if (!O.is(Opcode::Push) &&
        !(O.is(Opcode::Store) && baseOf(O.operand(0))->Def &&
          baseOf(O.operand(0))->Def->HoldsSaves))
      return;
    const std::string &Name = O.operand(1)->Name;
    Reports.remark(
        O.Where, O.is(Opcode::Push) && Where == Side::Device,
        (Name.empty() || Name[0] == '_' ? "this value" : "'" + Name + "'") +
            " is saved for the reverse sweep, " +
            (O.is(Opcode::Push) ? "on the tape" : "in a local array"));
  });
}

/// Each strategy takes the sums that it can serve, so the best come first.
static void lowerAccumulation(Accumulator &A) {
  if (A.IsKernel) {
    if (A.Allowed.Tiles)
      sumOverTiles(A);
    demoteGridSums(A);
    if (A.Allowed.Runs) {
      deferSums(A);
      mergeRepeats(A);
    }
    if (A.Allowed.OuterProducts)
      sumOuterProducts(A);
    if (A.Allowed.Lockstep)
      sumAcrossLanes(A);
    if (A.Allowed.Runs)
      mergeNeighbours(A);
    sumOverGrid(A);
    sumInTables(A);
    sumOverWarps(A);
    settleSums(A);
  } else if (A.OnDevice && A.Allowed.Lockstep && A.Allowed.Runs) {
    mergeRepeats(A);
    sumAcrossLanes(A);
  }
  lowerTakes(A);
  lowerSums(A);
  keepLanesInStep(A);
}

Reversed cuclad::differentiate(Function &Primal, const ReverseRequest &Request,
                               Reporter &Reports) {
  auto Remark = [&](const Op &O, StringRef What) {
    Reports.remark(O.Where, false, What.str());
  };
  if (Request.side() == Side::Device && Request.Allowed.Unrolling) {
    unrollArrayLoops(Primal, Remark);
    verify(Primal, "unrolling for arrays");
  }
  if (Request.side() == Side::Device && Request.Allowed.LateStores) {
    holdCells(Primal,
              {Request.Requested, Request.isKernel(), Request.IsFast,
               Request.TheKind == ReverseRequest::KernelPullback},
              Remark);
    verify(Primal, "holding cells");
  }
  Reversed Result = reverse(Primal, Request, Reports);
  if (!Result.Gradient)
    return Result;
  Function &F = *Result.Gradient;
  run("reversing", repairScopes, F);
  // Only now is it known which of the forward sweep's values are needed.
  run("normalising the gradient", normalize, F);
  checkGradient(Request, Result);

  auto Report = [&](const Op &O, bool Missed, StringRef How) {
    Reports.remark(O.Where, Missed, "this read's adjoint is " + How.str());
  };
  Accumulator Sums{F,
                   Request.Allowed,
                   Request.side() == Side::Device,
                   Request.isKernel(),
                   Request.IsFast,
                   Report};
  if (Request.IsFast && Request.Allowed.Fusion)
    fuseSweeps(Sums);
  if (Request.IsFast && Request.Allowed.Unrolling) {
    batchLoads(Sums, Remark);
    reloadConstants(Sums, Remark);
  }
  if (Request.isKernel() && Request.Allowed.Lockstep)
    sinkIntoBranches(Sums, Remark);
  if (Request.IsFast && Request.Allowed.Sums)
    testSumsAfterLoops(Sums);
  lowerAccumulation(Sums);
  run("lowering accumulation", normalize, F);
  run("hoisting pushes", hoistPushes, F);
  remarkOnSaves(F, Request.side(), Reports);
  dropFutilePragmas(F);
  if (Request.IsFast)
    markShortLoops(F);
  // Last, so that the other passes see plain products.
  lowerProducts(F, Request.isKernel() && Request.IsFast);
  verify(F, "lowering products");
  if (Request.side() == Side::Device)
    expectDivergence(F);
  if (!Result.Problems.empty())
    Result.Gradient = nullptr;
  return Result;
}
