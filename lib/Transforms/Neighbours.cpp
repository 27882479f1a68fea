//===- Neighbours.cpp - Sums into adjacent words --------------------------===//
//
// Atomics cost by the sector, so a warp whose threads each add to a short run
// somewhere does better to take the runs in turn, a word to a lane. Where the
// runs overlap, as in a stencil, the lanes sum their terms for each word first.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Induction.h"
#include "Analysis/Uniformity.h"
#include "Transforms/Accumulation.h"

#include "llvm/ADT/MapVector.h"

using namespace cuclad;

static constexpr size_t MaxRun = 8;

namespace {

/// An address, in bytes: the sum of some values times their factors.
struct LinearForm {
  std::map<Value *, int64_t> Terms;
  int64_t Constant = 0;

  void add(Value *V, int64_t Factor, unsigned Depth = 0) {
    V = stripIndexCasts(V);
    Op *O =
        Depth < 12 && std::abs(Factor) < (1 << 20) ? V->producer() : nullptr;
    if (V->isConstant() && llvm::isInt<32>(V->Int)) {
      Constant += Factor * V->Int;
    } else if (O && O->isAddressStep()) {
      const Type *Element = O->operand(0)->Ty->Element;
      add(O->operand(0), Factor, Depth + 1);
      if (O->is(Opcode::Offset))
        add(O->operand(1), Factor * int64_t(Element->Size), Depth + 1);
      if (O->is(Opcode::Member))
        Constant += int64_t(Element->Fields[O->Imm].Offset);
    } else if (O && O->is(Opcode::Add, Opcode::Sub) &&
               O->operand(0)->Ty->isInt()) {
      add(O->operand(0), Factor, Depth + 1);
      add(O->operand(1), O->is(Opcode::Sub) ? -Factor : Factor, Depth + 1);
    } else if (O && O->is(Opcode::Mul) &&
               llvm::any_of(O->operands(), isSmall)) {
      bool Left = isSmall(O->operand(0));
      add(O->operand(Left), Factor * O->operand(!Left)->Int, Depth + 1);
    } else {
      Terms[V] += Factor;
    }
  }

  static bool isSmall(Value *V) {
    return V->isConstant() && llvm::isInt<20>(V->Int);
  }
};

/// Sums in one region whose addresses differ by constants.
struct Cluster {
  LinearForm Form;
  /// By distance in bytes.
  std::map<int64_t, Op *> Sums;
};

} // namespace

/// Whether adjacent lanes are unlikely to have adjacent addresses.
static bool isScattered(const LinearForm &Form, int64_t Size,
                        const Uniformity &Uniform) {
  return llvm::all_of(Form.Terms, [&](const auto &Term) {
    Value *V = Term.first;
    return Uniform.of(V) != Uniformity::Thread ||
           std::abs(Term.second) > Size || V->from(Opcode::Load) ||
           (V->from(Opcode::Cast) && V->Def->operand(0)->Ty->isReal());
  });
}

static void addRun(Accumulator &A, ArrayRef<Op *> Run, bool IsScattered) {
  Op *Last =
      *llvm::max_element(Run, [](Op *L, Op *R) { return L->First < R->First; });
  if (Run.size() < 2 ||
      !llvm::all_of(Run, [&](Op *O) { return A.canSink(*O, *Last); }))
    return;
  Op &Call =
      Builder(*A.F.Ctx, *Last)
          .verbatim(IsScattered ? "clad::run_add($0" : "clad::stencil_add($0",
                    Run[0]->operand(0));
  for (Op *O : Run) {
    A.Report(*O, false,
             IsScattered
                 ? "an atomic on a run of words, which the warp takes in turn"
                 : "passed to the neighbouring lane, which makes one atomic "
                   "for both");
    Call.Text += ", $" + std::to_string(Call.operands().size());
    Call.addOperand(O->operand(1));
  }
  Call.Text += ")";
  for (Op *O : Run)
    O->erase();
}

void cuclad::mergeNeighbours(Accumulator &A) {
  std::vector<Cluster> Clusters;
  std::map<
      std::tuple<Region *, const Type *, int64_t, std::map<Value *, int64_t>>,
      size_t>
      Known;
  for (Op *Sum : collect(*A.F.Body, Opcode::Accumulate)) {
    if (accumulates(*Sum, Sharing::Table) || accumulates(*Sum, Sharing::Grid) ||
        baseOf(Sum->operand(0))->from(Opcode::Var))
      continue;
    LinearForm Form;
    Form.add(Sum->operand(0), 1);
    auto [At, IsNew] = Known.try_emplace(
        {Sum->Parent, Sum->operand(0)->Ty, Sum->Imm, Form.Terms},
        Clusters.size());
    if (IsNew)
      Clusters.push_back({Form, {}});
    // Two sums into one word become one.
    Op *&Earlier = Clusters[At->second].Sums[Form.Constant];
    if (Earlier && A.canSink(*Earlier, *Sum)) {
      Sum->setOperand(
          1, Builder(*A.F.Ctx, *Sum)
                 .binary(Opcode::Add, Earlier->operand(1), Sum->operand(1)));
      Earlier->erase();
    }
    Earlier = Sum;
  }

  Uniformity Uniform(A.F);
  A.F.number();
  const auto Takes = collect(*A.F.Body, Opcode::Take);
  for (Cluster &Each : Clusters) {
    Op &First = *Each.Sums.begin()->second;
    auto Size = int64_t(First.operand(0)->Ty->Element->Size);
    if (!accumulates(First, Sharing::Anyone) || baseOf(First.operand(0))->Def)
      continue;
    // Another lane's addition is not ordered with this thread's zeroing.
    if (llvm::any_of(Takes, [&](Op *Take) {
          return A.mayTouch(*Take, First.operand(0));
        }))
      continue;
    bool IsScattered = isScattered(Each.Form, Size, Uniform);
    SmallVector<Op *> Run;
    int64_t Next = 0;
    for (auto [Distance, Sum] : Each.Sums) {
      if (!Run.empty() && (Distance != Next || Run.size() == MaxRun))
        addRun(A, std::exchange(Run, {}), IsScattered);
      Run.push_back(Sum);
      Next = Distance + Size;
    }
    addRun(A, Run, IsScattered);
  }
}
