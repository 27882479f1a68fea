//===- Job.cpp - A function on its way through the passes -----------------===//

#include "Driver/Job.h"

#include "Analysis/CallChoice.h"
#include "IR/Verifier.h"
#include "Normalize/MovedReals.h"
#include "Normalize/Passes.h"
#include "Normalize/VirtualCalls.h"
#include "Optimize/Accumulation.h"
#include "Optimize/Passes.h"
#include "Optimize/Products.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/TimeProfiler.h"

using namespace cuclad;

static std::string toOption(StringRef Name) {
  std::string Words = llvm::convertToSnakeFromCamelCase(Name);
  std::replace(Words.begin(), Words.end(), '_', '-');
  return Words;
}

ArrayRef<StringRef> cuclad::passNames() {
  static const std::string Owned[] = {
#define PASS(Name, ...) toOption(#Name),
#include "Driver/Passes.def"
  };
  static const SmallVector<StringRef> Names(std::begin(Owned), std::end(Owned));
  return Names;
}

std::optional<Pass> cuclad::passNamed(StringRef Name) {
  const StringRef *Found = llvm::find(passNames(), Name);
  if (Found == passNames().end())
    return std::nullopt;
  return static_cast<Pass>(Found - passNames().begin());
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
    return Choice.matters(Call) || mayMoveRealsAsBits(Call, Active) ||
           mustConstructInline(Call, F, Request.side());
  };
  if (Calls.run(F, Request.side(), Matters))
    return true;
  SmallVector<Op *> Virtual = dispatchVirtualCalls(F, Dispatches, Matters);
  Dispatches += !Virtual.empty();
  return !Virtual.empty() && Calls.run(F, Request.side(), [&](Op &Call) {
    return llvm::is_contained(Virtual, &Call);
  });
}

static bool dispatchActiveCalls(Function &F, Inliner &Calls,
                                const ReverseRequest &Request,
                                unsigned &Depth) {
  if (!anyOp(*F.Body, [](Op &O) { return O.Target && O.Target->IsIndirect; }))
    return false;
  PointsTo Pointers(F);
  Activity Active = activityFor(F, Pointers, Request);
  CallChoice Choice(F, Pointers, Active, Request.side());
  // An allocator may be any function: its memory is known by its address.
  return dispatchIndirectCalls(F, Calls, Request.side(), Depth, [&](Op &Call) {
    bool GivesPointer = !Call.Results.empty() && Call.result()->Ty->isPointer();
    return GivesPointer ? Active.hasAdjoint(Call) : Choice.matters(Call);
  });
}

static bool retypeActiveLaunches(Function &F, Inliner &Calls,
                                 const ReverseRequest &Request) {
  if (collect(*F.Body, Opcode::Launch).empty())
    return false;
  PointsTo Pointers(F);
  return retypeLaunches(F, Pointers, activityFor(F, Pointers, Request), Calls);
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

static CellOptions cellOptionsFor(const ReverseRequest &Request) {
  return {Request.Requested, Request.isKernel(), Request.IsFast,
          Request.TheKind == ReverseRequest::KernelPullback};
}

Job::Job(Function &F, ReverseRequest Request, Inliner &Calls, Reporter &Reports)
    : Current(&F), Request(std::move(Request)), Calls(Calls), Reports(Reports),
      ReportSum([&Reports](const Op &O, bool Missed, StringRef How) {
        Reports.remark(O.Where, Missed, "this read's adjoint is " + How.str());
      }) {
  Result.Gradient = Current;
}

Job::~Job() = default;

Accumulator &Job::sums() {
  if (!Sums || &Sums->F != Current)
    Sums = std::make_unique<Accumulator>(
        Accumulator{*Current, Request.Allowed, Request.side() == Side::Device,
                    Request.isKernel(), Request.IsFast, ReportSum});
  return *Sums;
}

void Job::becomeTangent() {
  Tangents = addTangents(*Current, Request, Reports);
  Result.Problems = Tangents.Problems;
}

void Job::becomeGradient() {
  Result = reverse(*Current, Request, Reports);
  if (Result.Gradient)
    repairScopes(*(Current = Result.Gradient));
}

/// A pass that does not say is taken to have changed something.
template <class Call> static bool changes(Call Run) {
  if constexpr (std::is_void_v<decltype(Run())>) {
    Run();
    return true;
  } else {
    return Run();
  }
}

bool Job::apply(Pass Which, Function &F) {
  const Side Where = Request.side();
  auto Remark = [&](const Op &O, StringRef What) {
    Reports.remark(O.Where, /*Missed=*/false, What);
  };
  switch (Which) {
#define PASS(Name, ...)                                                        \
  case Pass::Name:                                                             \
    return changes([&] { return __VA_ARGS__; });
#include "Driver/Passes.def"
  }
  llvm_unreachable("every pass has a case");
}

bool Job::operator()(Pass Which) {
  if (!Result.Gradient)
    return false;
  const llvm::TimeTraceScope Timed(("cuclad: " + nameOf(Which)).str(),
                                   Current->Name);
  const bool Changed = apply(Which, *Current);
  if (!Result.Problems.empty()) {
    Result.Gradient = nullptr;
    return false;
  }
  // Few passes are far from a Normalize, and to verify all would take long.
  if (Which == Pass::Normalize)
    verify(*Current, nameOf(Which));
  else if (Changed)
    Current->number();
  if (Observer)
    Observer(*this, Which);
  return Changed;
}
