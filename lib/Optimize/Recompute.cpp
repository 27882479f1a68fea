//===- Recompute.cpp - Values that are cheaper to compute than to hold ----===//
//
// A long kernel without loops hands hundreds of values from its forward sweep
// to its reverse, and most would be spilled. Many are sums and differences of
// its inputs, so they are made again where they are needed. So is all that only
// a second try of some products (see Products.cpp) would hold on to.
//
// The inputs are read again, through addresses that the device's compiler does
// not recognise. It would otherwise hold the first values after all.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Pressure.h"
#include "Analysis/Uniformity.h"
#include "IR/Runtime.h"
#include "Optimize/Accumulation.h"

using namespace cuclad;

/// A thread has 255 registers.
static constexpr uint64_t MaxWords = 240;
/// How many operations a value may wait for its next use, and may take to make.
static constexpr unsigned MaxWait = 300, MaxCost = 32;

static bool isSecondTry(Op &O) {
  Op *Test = O.is(Opcode::If) ? O.operand(0)->producer() : nullptr;
  return Test && Test->is(RuntimeCall::AnyNaN);
}

/// A copy may be rounded otherwise, which a comparison would notice.
static bool mayTakeCopies(const Op &O) {
  return O.is(Opcode::Add, Opcode::Sub, Opcode::Mul, Opcode::Div, Opcode::Neg,
              Opcode::Store) ||
         O.is(RuntimeCall::Times, RuntimeCall::TimesAgain, RuntimeCall::Over);
}

namespace {

class Recomputer {
public:
  explicit Recomputer(Accumulator &A);
  void visit(Region &R);

  Op *First = nullptr;

private:
  bool canReload(Op &Load, const Op &At) const;
  unsigned costOf(Value *V, const Op &At, unsigned Budget) const;
  Value *reload(Op &Load, Builder &B, unsigned Round);
  Value *near(Value *V, Op &At);
  void detach(Op &If);

  Context &Ctx;
  Uniformity Uniform;
  /// For each buffer, the operations that may write it.
  DenseMap<Value *, SmallVector<Op *>> Writes;
  struct Copy {
    Value *Latest;
    unsigned UsedAt, Round;
  };
  DenseMap<Value *, Copy> Copies;
};

} // namespace

Recomputer::Recomputer(Accumulator &A) : Ctx(*A.F.Ctx), Uniform(A.F) {
  walk(*A.F.Body, [&](Op &O) {
    if (O.Effects < Effect::Writes)
      return;
    // A null key stands for any buffer.
    if (O.is(Opcode::Call, Opcode::Verbatim, Opcode::Barrier, Opcode::Fence,
             Opcode::WarpBarrier))
      Writes[nullptr].push_back(&O);
    for (Value *V : O.operands())
      if (V->Ty->isPointer()) {
        Value *Root = rootOf(V);
        // A parameter may point to a device variable.
        bool IsNamed = Root && Root->from(Opcode::Global) && !isInShared(Root);
        Writes[IsNamed ? nullptr : Root].push_back(&O);
      }
  });
}

bool Recomputer::canReload(Op &Load, const Op &At) const {
  Value *Address = Load.operand(0), *Root = baseOf(Address);
  return Root->TheKind == Value::Param && !Address->Ty->PointsToVolatile &&
         llvm::none_of(std::array<Value *, 2>{Root, nullptr}, [&](Value *Key) {
           auto Found = Writes.find(Key);
           return Found != Writes.end() &&
                  llvm::any_of(Found->second, [&](Op *O) {
                    return O->First > Load.First && O->First < At.First;
                  });
         });
}

/// The operations in \p V, if it is a sum of inputs with factors that all
/// threads share. Else more than \p Budget.
unsigned Recomputer::costOf(Value *V, const Op &At, unsigned Budget) const {
  auto IsFixed = [&](Value *Each) {
    return Uniform.of(Each) != Uniformity::Thread;
  };
  if (IsFixed(V))
    return 0;
  Op *O = V->producer();
  if (O && O->is(Opcode::Load) && canReload(*O, At))
    return 1;
  if (!O || !Budget ||
      !(O->is(Opcode::Add, Opcode::Sub, Opcode::Neg) ||
        (O->is(Opcode::Mul) && llvm::any_of(O->operands(), IsFixed))))
    return Budget + 1;
  unsigned Cost = 1;
  for (Value *Each : O->operands())
    if (Cost <= Budget)
      Cost += costOf(Each, At, Budget - Cost);
  return Cost;
}

/// Each \p Round has a disguise of its own.
Value *Recomputer::reload(Op &Load, Builder &B, unsigned Round) {
  Value *Zero = B.runtime(RuntimeCall::HiddenZero, {}, Ctx.Int).result();
  Value *Disguised =
      B.offset(baseOf(Load.operand(0)),
               B.binary(Opcode::Mul, Zero, Ctx.constant(Ctx.Int, Round)));
  First = First ? First : &Load;
  return B.cloneShell(Load, rebase(B, Load.operand(0), Disguised)).result();
}

/// \p V, or a copy of it that has not waited long by \p At.
Value *Recomputer::near(Value *V, Op &At) {
  if (!V->producer() || !V->Ty->isReal() || Uniform.of(V) != Uniformity::Thread)
    return V;
  Copy Own = Copies.try_emplace(V, Copy{V, V->Def->Last, 0}).first->second;
  if (!isVisibleIn(Own.Latest, At.Parent))
    Own.Latest = V;
  if (At.First > Own.UsedAt + MaxWait && costOf(V, At, MaxCost) <= MaxCost) {
    Builder B(Ctx, At);
    if (V->from(Opcode::Load)) {
      Own.Latest = reload(*V->Def, B, ++Own.Round);
    } else {
      SmallVector<Value *> Operands;
      for (Value *Each : V->Def->operands())
        Operands.push_back(near(Each, At));
      Own.Latest = B.cloneShell(*V->Def, Operands).result();
    }
  }
  Own.UsedAt = At.First;
  return (Copies[V] = Own).Latest;
}

/// Has a second try compute its own operands, but for those that are needed
/// after it anyway.
void Recomputer::detach(Op &If) {
  constexpr unsigned ColdRound = 1000;
  Op *At = nullptr;
  Cloner Copier;
  Copier.Outside = [&](Value *V) {
    Op *O = V->producer();
    if (!O || !V->Ty->isReal() || O->isInside(If) ||
        llvm::any_of(V->Users, [&](Op *User) { return User->First > If.Last; }))
      return V;
    Builder B(Ctx, *At);
    if (O->is(Opcode::Load) && canReload(*O, If))
      return Copier.Values[V] = reload(*O, B, ColdRound + If.First);
    return isSpeculatable(*O) ? Copier.clone(*O, B).result() : V;
  };
  for (Op *O : collect(*If.Regions[0], [](Op &) { return true; })) {
    if (O->Parent == If.Regions[0])
      At = O;
    if (mayTakeCopies(*O))
      for (auto [I, V] : llvm::enumerate(O->operands()))
        O->setOperand(I, Copier.map(V));
  }
}

void Recomputer::visit(Region &R) {
  for (Op &O : R.Ops) {
    if (O.repeats())
      continue;
    if (mayTakeCopies(O))
      for (auto [I, V] : llvm::enumerate(O.operands()))
        O.setOperand(I, near(V, O));
    if (isSecondTry(O))
      detach(O);
    else
      for (Region *Inner : O.Regions)
        visit(*Inner);
  }
}

void cuclad::recomputeValues(Accumulator &A, Remarker Report) {
  if (guessRealsOutsideLoops(A.F) <= MaxWords)
    return;
  Recomputer Values(A);
  Values.visit(*A.F.Body);
  if (Values.First)
    Report(*Values.First, "what follows from these inputs is computed again, "
                          "as it would not fit in registers");
  removeDeadCode(A.F);
}
