//===- Pipeline.cpp - The order of the passes -----------------------------===//

#include "Driver/Pipeline.h"

#include "Driver/JobText.h"
#include "IR/Module.h"
#include "IR/Verifier.h"

#include "llvm/Support/raw_ostream.h"

using namespace cuclad;

void cuclad::runStage(Job &Run, Stage Which) {
  const Optimizations &Allowed = Run.Request.Allowed;
  const bool OnDevice = Run.Request.side() == Side::Device,
             IsKernel = Run.Request.isKernel(), IsFast = Run.Request.IsFast;
  auto RunIf = [&](bool Applies, Pass Each) { return Applies && Run(Each); };

  switch (Which) {
  case Stage::Prepare:
    // Each round may show new pointers, and so new calls that matter.
    for (bool Changed = true; Changed;) {
      Run(Pass::RepairScopes);
      RunIf(!Run.Bound.empty(), Pass::BindSymbols);
      Run(Pass::ResolveSide);
      Run(Pass::Normalize);
      if (Run(Pass::FoldClassTests))
        continue;
      if (Run(Pass::DropNeedlessGuards))
        Run(Pass::Normalize);
      RunIf(!OnDevice, Pass::PassSymbolsToLaunches);
      Changed = Run(Pass::ExpandCopies);
      Changed |= Run(Pass::RetypeMovedReals);
      Changed |= Run(Pass::Inline);
      Changed = Changed || Run(Pass::ResolveIndirectCalls) ||
                Run(Pass::DispatchIndirectCalls) ||
                RunIf(!OnDevice, Pass::RetypeLaunches);
    }
    RunIf(OnDevice, Pass::RefuseVirtualTables);
    Run(Pass::RefuseDeepNesting);
    Run(Pass::PurifyLoopTests);
    Run(Pass::HoistInvariants);
    RunIf(IsKernel ||
              anyOp(*Run.Current->Body, [](Op &O) { return O.IsParallel; }),
          Pass::SignCounters);
    RunIf(IsKernel && Allowed.Runs, Pass::UnrollComponentLoops);
    // Before the barriers, whose loops must be seen to have uniform bounds.
    Run(Pass::HoistInvariants);
    RunIf(IsKernel, Pass::OrderThreads);
    Run(Pass::FormUpdates);
    RunIf(IsKernel, Pass::ConvergeBarriers);
    break;

  case Stage::Differentiate:
    RunIf(IsFast && Allowed.Fusion, Pass::HoistBounds);
    RunIf(OnDevice && Allowed.Unrolling, Pass::UnrollArrayLoops);
    RunIf(OnDevice && Allowed.LateStores, Pass::HoldCells);
    Run(Pass::Reverse);
    // Only now is it known which of the forward sweep's values are needed.
    Run(Pass::Normalize);
    Run(Pass::CheckGradient);
    break;

  case Stage::Optimize:
    RunIf(IsFast && Allowed.Fusion, Pass::FuseSweeps);
    RunIf(IsFast && Allowed.Unrolling, Pass::UnrollGridSums);
    RunIf(IsFast && Allowed.Unrolling, Pass::BatchLoads);
    RunIf(IsFast && Allowed.Unrolling, Pass::ReloadConstants);
    RunIf(IsKernel && Allowed.Lockstep, Pass::SinkIntoBranches);
    RunIf(IsFast && Allowed.Sums, Pass::TestSumsAfterLoops);

    // Each strategy takes the sums that it can serve, so the best come first.
    if (IsKernel) {
      RunIf(Allowed.Tiles, Pass::SumOverTiles);
      Run(Pass::DemoteGridSums);
      RunIf(Allowed.Runs, Pass::DeferSums);
      RunIf(Allowed.Runs, Pass::MergeRepeats);
      RunIf(Allowed.LaneGroups, Pass::SumInLaneGroups);
      Run(Pass::SumInTables);
      RunIf(Allowed.OuterProducts, Pass::SumOuterProducts);
      RunIf(Allowed.Lockstep, Pass::SumAcrossLanes);
      RunIf(Allowed.Runs, Pass::MergeNeighbours);
      Run(Pass::SumOverGrid);
      Run(Pass::SumOverWarps);
      Run(Pass::SettleSums);
    } else if (OnDevice && Allowed.Lockstep && Allowed.Runs) {
      Run(Pass::MergeRepeats);
      Run(Pass::SumAcrossLanes);
    }
    Run(Pass::LowerTakes);
    Run(Pass::LowerSums);
    Run(Pass::Normalize);

    RunIf(!OnDevice && Allowed.Reductions, Pass::PostponeSums);
    Run(Pass::HoistPushes);
    Run(Pass::RemarkOnSaves);
    Run(Pass::DropFutilePragmas);
    RunIf(IsFast, Pass::MarkShortLoops);
    // Late, so that the other passes see plain products. But a second try of
    // some should need no care for idle lanes.
    Run(Pass::LowerProducts);
    RunIf(OnDevice, Pass::KeepLanesInStep);
    RunIf(IsFast && Allowed.Recomputing, Pass::RecomputeValues);
    RunIf(OnDevice, Pass::ExpectDivergence);
    break;

  case Stage::Lower:
    Run(Pass::LowerToRuntime);
    RunIf(!OnDevice, Pass::Outline);
    return;
  }
  if (Run.Result.Gradient)
    verify(*Run.Current, "a stage");
}

void Pipeline::watch(Job &Run) {
  Run.Observer = [this](Job &Done, Pass Which) {
    if (!llvm::is_contained(Dumped, Which))
      return;
    Module M(*Done.Current->Ctx);
    std::string Text = printJobs(M, &Done, &Reports);
    llvm::outs() << ModuleSeparator << " after " << nameOf(Which)
                 << (Text == LastDump ? ": no change\n" : "\n" + Text + "\n");
    LastDump = std::move(Text);
  };
}

void Pipeline::prepare(Function &Wrapper, const ReverseRequest &Request,
                       const BoundSymbols &Bound) {
  Job Run(Wrapper, Request, Calls, Reports);
  Run.Bound = Bound;
  watch(Run);
  Run(Pass::InlineRoot);
  runStage(Run, Stage::Prepare);
}

Forwarded Pipeline::addTangents(Function &Primal,
                                const ReverseRequest &Request) {
  Job Run(Primal, Request, Calls, Reports);
  watch(Run);
  Run(Pass::AddTangents);
  return std::move(Run.Tangents);
}

Reversed Pipeline::differentiate(Function &Primal,
                                 const ReverseRequest &Request,
                                 Reporter &Remarks) {
  Job Run(Primal, Request, Calls, Remarks);
  watch(Run);
  runStage(Run, Stage::Differentiate);
  runStage(Run, Stage::Optimize);
  return std::move(Run.Result);
}

void Pipeline::lower(Function &F, Side Where, unsigned PartSize) {
  Job Run(F,
          {Where == Side::Host ? ReverseRequest::HostFunction
                               : ReverseRequest::DeviceFunction,
           {}},
          Calls, Reports);
  Run.PartSize = PartSize;
  watch(Run);
  runStage(Run, Stage::Lower);
}
