//===- Neighbours.cpp - Sums into adjacent words --------------------------===//
//
// Atomics cost by the sector, so a warp whose threads each add to a short run
// somewhere does better to take the runs in turn, a word to a lane. Where the
// runs overlap, as in a stencil, the lanes sum their terms for each word first.
//
//===----------------------------------------------------------------------===//

#include "Analysis/LinearForm.h"
#include "Analysis/Uniformity.h"
#include "IR/Runtime.h"
#include "Optimize/Accumulation.h"

#include "llvm/ADT/MapVector.h"

using namespace cuclad;

static constexpr size_t MaxRun = 8, MinRunInTile = 5;

/// Calls \p Repeat with a sum into the same word as an earlier one.
static std::vector<Cluster>
cluster(Function &F, llvm::function_ref<bool(Op &)> Test,
        llvm::function_ref<void(Op &, Op &)> Repeat) {
  std::vector<Cluster> Clusters;
  std::map<
      std::tuple<Region *, const Type *, Sharing, std::map<Value *, int64_t>>,
      size_t>
      Known;
  for (Op *Sum : collect(*F.Body, Opcode::Accumulate)) {
    if (!Test(*Sum) || baseOf(Sum->operand(0))->from(Opcode::Var))
      continue;
    LinearForm Form(Sum->operand(0));
    auto [At, IsNew] = Known.try_emplace(
        {Sum->Parent, Sum->operand(0)->Ty, Sum->SharedWith, Form.Terms},
        Clusters.size());
    if (IsNew)
      Clusters.emplace_back();
    if (Op *Earlier = std::exchange(Clusters[At->second][Form.Constant], Sum))
      Repeat(*Earlier, *Sum);
  }
  return Clusters;
}

void cuclad::mergeRepeats(Accumulator &A) {
  cluster(
      A.F,
      [](Op &Sum) {
        return !accumulates(Sum, Sharing::Table) &&
               !accumulates(Sum, Sharing::Grid);
      },
      [&](Op &Earlier, Op &Sum) {
        if (!A.canSink(Earlier, Sum))
          return;
        Sum.setOperand(
            1, Builder(*A.F.Ctx, Sum)
                   .binary(Opcode::Add, Earlier.operand(1), Sum.operand(1)));
        Earlier.erase();
      });
}

std::vector<Cluster> cuclad::findClusters(Accumulator &A,
                                          llvm::function_ref<bool(Op &)> Test) {
  A.F.number();
  return cluster(A.F, Test, [](Op &, Op &) {});
}

std::vector<SmallVector<Op *>>
cuclad::findRuns(Accumulator &A, llvm::function_ref<bool(Op &)> Test) {
  std::vector<SmallVector<Op *>> Runs;
  for (const Cluster &Each : findClusters(A, Test)) {
    std::optional<int64_t> Next;
    for (auto [Distance, Sum] : Each) {
      if (Distance != Next)
        Runs.emplace_back();
      Runs.back().push_back(Sum);
      Next = Distance + int64_t(Sum->operand(0)->Ty->Element->Size);
    }
  }
  return Runs;
}

bool cuclad::isScattered(Op &Sum, const Uniformity &Uniform) {
  auto Size = int64_t(Sum.operand(0)->Ty->Element->Size);
  return llvm::all_of(LinearForm(Sum.operand(0)).Terms, [&](const auto &Term) {
    Value *V = Term.first;
    return Uniform.of(V) != Uniformity::Thread ||
           std::abs(Term.second) > Size || V->Ty->isPointer() ||
           V->from(Opcode::Load) || V->from(Opcode::Mul) ||
           (V->from(Opcode::Cast) && V->Def->operand(0)->Ty->isReal());
  });
}

Op *Accumulator::lastOf(ArrayRef<Op *> Run) const {
  Op *Last =
      *llvm::max_element(Run, [](Op *L, Op *R) { return L->First < R->First; });
  return llvm::all_of(Run, [&](Op *O) { return canSink(*O, *Last); }) ? Last
                                                                      : nullptr;
}

void Accumulator::replaceRun(ArrayRef<Op *> Run, Op &Call,
                             StringRef How) const {
  for (Op *O : Run) {
    Report(*O, false, How);
    Call.addOperand(O->operand(1));
    O->erase();
  }
}

static void addRun(Accumulator &A, ArrayRef<Op *> Run, bool IsScattered) {
  Op *Last = A.lastOf(Run);
  if (!Last)
    return;
  Op &Call =
      Builder(*A.F.Ctx, *Last)
          .runtime(IsScattered ? RuntimeCall::RunAdd : RuntimeCall::StencilAdd,
                   Run[0]->operand(0));
  A.replaceRun(Run, Call,
               IsScattered
                   ? "an atomic on a run of words, which the warp takes in turn"
                   : "passed to the neighbouring lane, which makes one atomic "
                     "for both");
}

void cuclad::mergeNeighbours(Accumulator &A) {
  Uniformity Uniform(A.F);
  const auto Takes = collect(*A.F.Body, Opcode::Take);
  // Another lane's addition is not ordered with this thread's zeroing.
  auto MayBeZeroed = [&](Value *Address) {
    return llvm::any_of(Takes, [&](Op *O) { return A.mayTouch(*O, Address); });
  };
  for (ArrayRef<Op *> Run :
       findRuns(A, [](Op &O) { return accumulates(O, Sharing::Anyone); })) {
    Value *Address = Run[0]->operand(0), *Root = rootOf(Address);
    if (!Root)
      continue;
    bool IsScattered = isScattered(*Run[0], Uniform);
    // In a tile it takes two atomics and some shuffles to spare a few atomics.
    if (isInShared(Root) ? IsScattered || Run.size() < MinRunInTile
                         : Root->Def || MayBeZeroed(Address))
      continue;
    for (; Run.size() > 1; Run = Run.drop_front(std::min(Run.size(), MaxRun)))
      addRun(A, Run.take_front(MaxRun), IsScattered);
  }
}
