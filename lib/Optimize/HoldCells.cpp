//===- HoldCells.cpp - Memory that a loop updates in place ----------------===//
//
//   for t: *p += f(*p, q[t])   =>   s = *p;  for t: s += f(s, q[t]);  *p = s
//
// A loop that writes no memory can be run again, and so needs no tape. If q may
// lead to the same memory, its read becomes `&q[t] == p ? s : q[t]`.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Activity.h"
#include "Analysis/Effects.h"
#include "Analysis/LinearForm.h"
#include "IR/Runtime.h"
#include "Optimize/Passes.h"

using namespace cuclad;

static constexpr size_t MaxCells = 32, MaxComparisons = 256;

namespace {

/// Words at fixed distances from each other, which one loop updates.
struct Cells {
  /// By distance.
  std::map<int64_t, SmallVector<Op *>> Accesses;
  /// Reads that may or may not be of one of them.
  SmallVector<Op *> Doubtful;
};

class Holder {
public:
  Holder(Function &F, const CellOptions &Given)
      : Ctx(*F.Ctx), Given(Given), Pointers(F),
        Memory(F, Pointers, Given.Disjoint),
        Active(F, Pointers, Given.Requested) {}
  /// Returns whether it changed \p Loop, which outdates the analyses.
  bool run(Op &Loop);

private:
  std::optional<Cells> cellsAround(Op &Write, Op &Loop) const;
  void hold(Op &Loop, const Cells &Found);
  Value *cannotMeet(Builder &B, Value *Cell, ArrayRef<Op *> Loads) const;

  Context &Ctx;
  const CellOptions &Given;
  PointsTo Pointers;
  Effects Memory;
  Activity Active;
};

} // namespace

/// Whether another thread may see memory change at \p O, or have changed it.
static bool mayCommunicate(Op &O) {
  if (O.is(Opcode::Load, Opcode::Store, Opcode::Update))
    return O.operand(0)->Ty->PointsToVolatile;
  return O.Effects == Effect::Collective ||
         (O.is(Opcode::Atomic) && O.hasUsedResult()) ||
         (O.Effects == Effect::Opaque &&
          !(O.is(Opcode::Call) && O.Target->IsSink));
}

static bool isInvariant(Value *V, Op &Loop, unsigned Depth = 0) {
  return !isDefinedInside(V, Loop) ||
         (Depth < 12 && V->producer() && isSpeculatable(*V->Def) &&
          llvm::all_of(
              V->Def->operands(),
              [&](Value *Each) { return isInvariant(Each, Loop, Depth + 1); }));
}

static void hoist(Value *V, Op &Loop) {
  if (!isDefinedInside(V, Loop))
    return;
  for (Value *Operand : V->Def->operands())
    hoist(Operand, Loop);
  V->Def->moveBefore(Loop);
}

/// Whether the thread has written \p Address just before \p Loop.
static bool isWrittenBefore(Value *Address, Op &Loop) {
  LinearForm Own(Address);
  for (Op *O = &Loop; O && (O == &Loop || !O->repeats()); O = O->parentOp())
    for (auto It = O->getIterator(); It != O->Parent->Ops.begin();) {
      if (anyOp(*--It, mayCommunicate))
        return false;
      if (!It->is(Opcode::Store, Opcode::Update) ||
          It->operand(0)->Ty != Address->Ty)
        continue;
      LinearForm Other(It->operand(0));
      if (Other.Terms == Own.Terms && Other.Constant == Own.Constant)
        return true;
    }
  return false;
}

std::optional<Cells> Holder::cellsAround(Op &Write, Op &Loop) const {
  Value *Address = Write.operand(0);
  const Type *Ty = Address->Ty->Element;
  Effects::Access Own{&Write, Pointers.of(Address), Ty};
  if (!Ty->isReal() || !isInvariant(Address, Loop) || Own.Objects.empty() ||
      Pointers.any(Own.Objects, [](const Object &O) { return O.isOwn(); }))
    return std::nullopt;
  LinearForm Origin(Address);
  Cells Found;
  for (const auto *List : {&Memory.Writes, &Memory.Reads})
    for (const Effects::Access &Each : *List) {
      Op &O = *Each.By;
      if (!O.isInside(Loop) || !Memory.mayAlias(Own, Each))
        continue;
      if (!O.is(Opcode::Load, Opcode::Store, Opcode::Update) || Each.Ty != Ty)
        return std::nullopt;
      LinearForm Form(O.operand(0));
      bool IsNear = Form.Terms == Origin.Terms;
      if (!O.is(Opcode::Load) && !(IsNear && isInvariant(O.operand(0), Loop)))
        return std::nullopt;
      if (!IsNear)
        Found.Doubtful.push_back(&O);
      else if (!O.is(Opcode::Load) || Found.Accesses.count(Form.Constant))
        Found.Accesses[Form.Constant].push_back(&O);
    }

  // No word may be touched that the original leaves alone.
  bool IsRead = !Found.Doubtful.empty();
  for (ArrayRef<Op *> Same : llvm::make_second_range(Found.Accesses)) {
    IsRead |= llvm::any_of(Same, [&](Op *O) {
      return O->is(Opcode::Load) ||
             (O->is(Opcode::Update) && !Given.OmitsResults);
    });
    if (llvm::none_of(Same,
                      [&](Op *O) {
                        return !O->is(Opcode::Load) &&
                               O->Parent == &Loop.body();
                      }) &&
        !isWrittenBefore(Same[0]->operand(0), Loop))
      return std::nullopt;
  }
  if (!IsRead || Found.Accesses.size() > MaxCells ||
      Found.Accesses.size() * Found.Doubtful.size() > MaxComparisons)
    return std::nullopt;
  return Found;
}

/// A device function is mostly given a local array for its results, and tables
/// in global memory. Once it is inlined, this test of that is a constant.
Value *Holder::cannotMeet(Builder &B, Value *Cell, ArrayRef<Op *> Loads) const {
  ObjectSet Read;
  for (Op *Load : Loads)
    Read |= Pointers.of(Load->operand(0));
  if (Read.intersects(Pointers.of(Cell)) ||
      Pointers.any(Read, [](const Object &O) {
        return O.TheKind != Object::Argument && O.TheKind != Object::Static;
      }))
    return nullptr;
  auto IsLocal = [&](Value *Pointer) {
    return B.runtime(RuntimeCall::IsLocal, Pointer, Ctx.Bool).result();
  };
  Value *Apart = IsLocal(Cell);
  for (unsigned I : Read)
    if (Value *Param = Pointers.Objects[I].Root)
      Apart =
          B.binary(Opcode::And, Apart, B.unary(Opcode::Not, IsLocal(Param)));
  return Apart;
}

void Holder::hold(Op &Loop, const Cells &Found) {
  Builder B(Ctx, Loop);
  Cloner Entry;
  for (auto [Arg, V] : llvm::zip(Loop.Args, Loop.operands()))
    Entry.Values[Arg] = V;
  Value *Runs = Entry.cloneInto(*Loop.Regions[0], B)[0];

  struct Held {
    Value *Address, *Var;
    bool IsActive;
  };
  SmallVector<Held> All;
  for (ArrayRef<Op *> Same : llvm::make_second_range(Found.Accesses)) {
    Value *Address = Same[0]->operand(0);
    hoist(Address, Loop);
    Value *Var = B.var(Address->Ty->Element, "_" + baseOf(Address)->Name);
    Value *Exists = isWrittenBefore(Address, Loop) ? Ctx.boolean(true) : Runs;
    B.store(Var, Ctx.constant(Address->Ty->Element, 0));
    Builder Early = B.atEnd(*B.createIf(Exists).Regions[0]);
    Early.store(Var, Early.load(Address));
    Builder Late = B.atEnd(*B.after(Loop).createIf(Exists).Regions[0]);
    Late.store(Address, Late.load(Var));
    All.push_back(
        {Address, Var,
         Active.hasAdjoint(*Same[0]) || Active.hasAdjoint(*Same.back())});
    for (Op *O : Same)
      O->setOperand(0, Var);
  }

  if (Value *Apart = Given.InKernel || Found.Doubtful.empty()
                         ? nullptr
                         : cannotMeet(B, All[0].Address, Found.Doubtful)) {
    Op &If = B.createIf(Apart);
    Builder Then = B.atEnd(*If.Regions[0]);
    Op &Plain = Cloner().clone(Loop, Then);
    Loop.moveBefore(If.Regions[1]->yield());
    for (auto [Quick, Careful] : llvm::zip(Plain.Results, Loop.Results)) {
      Careful->replaceWith(B.merge(If, Quick, Ctx.undefined(Quick->Ty)));
      If.Regions[1]->yield().setOperand(Careful->Index, Careful);
    }
  }
  for (Op *Load : Found.Doubtful) {
    Builder At(Ctx, *Load);
    Value *Address = Load->operand(0), *Seen = At.load(Address);
    for (const Held &Cell : All) {
      Value *Current = At.load(Cell.Var);
      // What had no derivative gains none.
      if (!Cell.IsActive || !Active.isActive(Load->result()))
        Current = At.unary(Opcode::Detach, Current);
      Seen = At.select(
          At.binary(Opcode::Eq, Address, At.cast(Cell.Address, Address->Ty)),
          Current, Seen);
    }
    Load->result()->replaceWith(Seen);
    Load->erase();
  }
}

bool Holder::run(Op &Loop) {
  if (anyOp(Loop, mayCommunicate))
    return false;
  for (const Effects::Access &Write : Memory.Writes)
    if (Write.By->is(Opcode::Store, Opcode::Update) && Write.By->isInside(Loop))
      if (std::optional<Cells> Found = cellsAround(*Write.By, Loop)) {
        hold(Loop, *Found);
        return true;
      }
  return false;
}

void cuclad::holdCells(Function &F, const CellOptions &Given, Remarker Report) {
  // Each change costs a new analysis.
  constexpr unsigned MaxChanges = 16;
  for (unsigned Changes = 0; Changes < MaxChanges; ++Changes) {
    SmallVector<Op *> Loops = collect(*F.Body, Opcode::Loop);
    if (Loops.empty())
      return;
    Holder Finder(F, Given);
    auto *Changed =
        llvm::find_if(Loops, [&](Op *Loop) { return Finder.run(*Loop); });
    if (Changed == Loops.end())
      return;
    Report(
        **Changed,
        "what this loop updates in place is held in registers until it ends");
    normalize(F);
  }
}
