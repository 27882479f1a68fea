//===- MovedReals.cpp - Reals that are moved as another type --------------===//
//
// Memory is retyped from its stores: one into reals becomes a store of reals,
// and RealMaker follows its value back as far as the loads.
//
//===----------------------------------------------------------------------===//

#include "Normalize/MovedReals.h"

#include "Analysis/Channels.h"
#include "Analysis/Induction.h"
#include "Analysis/LinearForm.h"
#include "Analysis/Views.h"
#include "Normalize/RealBits.h"

#include "llvm/ADT/MapVector.h"

using namespace cuclad;

/// Fails if \p Address has another use than loads and stores.
static bool findAccesses(Value *Address, SmallVector<Op *> &Found) {
  bool IsPrivate = true;
  for (Op *User : Address->Users)
    if (User->isAddressStep())
      IsPrivate &= findAccesses(User->result(), Found);
    else if (User->is(Opcode::Load, Opcode::Store) &&
             User->operand(0) == Address)
      Found.push_back(User);
    else
      IsPrivate = false;
  return IsPrivate;
}

/// The reals that \p Accesses put in a variable of another type, \p Ty.
static const Type *realKeptIn(const Type *Ty, ArrayRef<Op *> Accesses,
                              bool IsLocal) {
  const Type *Word = soleScalar(Ty);
  if (!Word || Word->isRaw() || (!Word->isInt() && !Word->isReal()))
    return nullptr;
  for (Op *O : Accesses) {
    // Shared memory that is merely cast is being carved into arrays.
    const Type *Real = O->operand(0)->Ty->Element;
    if (!IsLocal || !Word->isInt() || !Real->isReal())
      Real = O->is(Opcode::Store) ? realCarriedBy(O->operand(1)) : nullptr;
    if (Real && Real != Word && Real->Size <= 8 && Ty->Size % Real->Size == 0)
      return Real;
  }
  return nullptr;
}

///   int4 staged[2];   =>   alignas(16) float staged[8];
static bool retypeVariable(Function &F, ArrayRef<Op *> Names) {
  Context &Ctx = *F.Ctx;
  const Symbol *Sym = Names[0]->Sym;
  const Type *Ty = Names[0]->result()->Ty->Element;
  SmallVector<Op *> Accesses;
  for (Op *Name : Names)
    if (!findAccesses(Name->result(), Accesses))
      return false;
  const Type *Real = realKeptIn(Ty, Accesses, /*IsLocal=*/!Sym);
  if (!Real || (Sym && anyOp(*F.Body, [&](Op &O) {
                  return O.Target && O.Target->Globals.contains(Sym);
                })))
    return false;
  const Type *Reals = Ctx.arrayOf(Real, Ty->Size / Real->Size);
  uint64_t Unit = Ty->innermost()->Size;
  uint64_t Alignment =
      std::max({Sym ? Sym->Alignment : Names[0]->Alignment,
                std::min<uint64_t>(Unit & -Unit, 16), Real->Size});
  if (Sym) {
    Symbol Retyped = *Sym;
    Retyped.Ty = Reals;
    Retyped.Alignment = Alignment;
    Sym = Ctx.newSymbol(std::move(Retyped));
  }
  for (Op *Name : Names) {
    Builder B(Ctx, *Name);
    Value *New = Sym ? B.global(Sym) : B.var(Reals, Name->result()->Name);
    if (!Sym)
      New->Def->Alignment = Alignment;
    Name->result()->replaceWith(B.cast(New, Name->result()->Ty));
    Name->erase();
  }
  return true;
}

static bool retypeVariables(Function &F) {
  llvm::MapVector<const void *, SmallVector<Op *, 1>> Variables;
  walk(*F.Body, [&](Op &O) {
    if (O.is(Opcode::Var))
      Variables[&O].push_back(&O);
    else if (O.is(Opcode::Global) && O.Sym->Where == Space::Shared)
      Variables[O.Sym].push_back(&O);
  });
  bool Changed = false;
  for (auto &[Key, Names] : Variables)
    Changed |= retypeVariable(F, Names);
  return Changed;
}

/// The reals that \p Store writes as another type.
static std::optional<RealCell> cellWrittenBy(Op &Store) {
  Value *Address = Store.operand(0), *V = Store.operand(1);
  std::optional<RealCell> Cell = realUnder(Address);
  if (!isUntyped(Address))
    return Cell;
  // This holds true integers too, whatever its pointer was cast from. Other
  // code would take reals for such, unless the memory is the function's own.
  const Type *Real = realCarriedBy(V);
  bool IsOwn = baseOf(Address)->from(Opcode::Var) ||
               baseOf(Address)->from(Opcode::Global);
  if (Real && Real != V->Ty && (Cell || IsOwn))
    return cellOf(Address, Real);
  return V->from(Opcode::Load) ? Cell : std::nullopt;
}

/// Whether \p Load reads none of the bytes of a real that are \p Filled.
static bool passesBy(Op &Load, ArrayRef<bool> Filled, const Type *Real) {
  std::optional<RealCell> Cell = cellOf(Load.operand(0), Real);
  uint64_t Size = Load.result()->Ty->Size;
  return Cell && Cell->Skipped + Size <= Filled.size() &&
         !llvm::is_contained(Filled.slice(Cell->Skipped, Size), true);
}

/// Finds the stores from \p First on that write one real between them, and can
/// all wait for the last.
static bool gatherStores(Op &First, RealCell Cell, SmallVector<Op *> &Stores,
                         Bytes &Parts) {
  LinearForm Start(First.operand(0));
  SmallVector<bool> Filled(Cell.Real->Size);
  Parts.resize(Cell.Real->Size);
  for (Op &O : llvm::make_range(First.getIterator(), First.Parent->Ops.end())) {
    if ((O.Effects == Effect::Pure && O.Regions.empty()) ||
        O.is(Opcode::Shuffle) ||
        (O.is(Opcode::Load) && passesBy(O, Filled, Cell.Real)))
      continue;
    if (!O.is(Opcode::Store) || O.operand(1)->Ty != First.operand(1)->Ty)
      return false;
    LinearForm Own(O.operand(0));
    int64_t At = Own.Constant - Start.Constant + Cell.Skipped;
    if (Own.Terms != Start.Terms || At < 0 ||
        At + O.operand(1)->Ty->Size > Parts.size())
      return false;
    for (Byte Part : bytesOf(O.operand(1))) {
      Filled[At] = true;
      Parts[At++] = Part;
    }
    Stores.push_back(&O);
    if (!llvm::is_contained(Filled, false))
      return true;
  }
  return false;
}

///   ((int *)p)[0] = lo; ((int *)p)[1] = hi;   =>   *p = bitcast(hi << 32 | lo)
static bool retypeStore(Context &Ctx, Op &Store) {
  std::optional<RealCell> Cell = cellWrittenBy(Store);
  Value *Address = Store.operand(0), *V = Store.operand(1);
  if (!Cell || Cell->Real->Size > 8 || V->Ty->Size > 8 ||
      (Address->Ty->PointsToVolatile && V->Ty->Size != Cell->Real->Size))
    return false;
  const Type *Real = Cell->Real;
  // Memory that was declared as doubles may be used for floats.
  if (V->Ty->isReal() && !V->isLiteral() && realCarriedBy(V) != Real)
    return false;

  SmallVector<Op *> Stores = {&Store};
  Bytes Parts = bytesOf(V);
  if (V->Ty->Size < Real->Size) {
    Stores.clear();
    if (!gatherStores(Store, *Cell, Stores, Parts))
      return false;
  }
  Builder B(Ctx, *Stores.back());
  for (size_t At = 0; At < Parts.size(); At += Real->Size)
    B.store(addressOfReal(B, Address, int64_t(At) - Cell->Skipped, Real),
            realFromBytes(B, ArrayRef(Parts).slice(At, Real->Size), Real));
  for (Op *Each : Stores)
    Each->erase();
  return true;
}

/// Moves the steps that lead to \p Address in front of \p Loop, if they can go.
static bool hoistAddress(Value *Address, Op &Loop) {
  if (!isDefinedInside(Address, Loop))
    return true;
  Op *Step = Address->producer();
  if (!Step || !Step->isAddressStep() ||
      !llvm::all_of(Step->operands(),
                    [&](Value *V) { return hoistAddress(V, Loop); }))
    return false;
  Step->moveBefore(Loop);
  return true;
}

/// If \p Address is `Start[Counter]` in reals, that start.
static Value *startOfRun(Value *Address, Value *Counter, const Type *&Real) {
  Op *Step = Address->from(Opcode::Offset);
  if (!Step || stripIndexCasts(Step->operand(1)) != Counter)
    return nullptr;
  std::optional<RealCell> Cell = realUnder(Step->operand(0));
  if (!Cell || Cell->Skipped || (Real && Real != Cell->Real) ||
      !hoistAddress(Step->operand(0), *Counter->Def))
    return nullptr;
  Real = Cell->Real;
  return Step->operand(0);
}

///   for (i = 0; i < 8 * n; ++i) bytes(to)[i] = bytes(from)[i];
///     =>   for (i = 0; i < 8 * n / 8; ++i) to[i] = from[i];
static bool retypeCopyLoop(Context &Ctx, Op &Loop) {
  SmallVector<Op *> Moves = collect(Loop.body(), [](Op &O) {
    return O.Effects != Effect::Pure || !O.Regions.empty();
  });
  Op *Test = Loop.Regions[0]->yield().operand(0)->from(Opcode::Lt);
  if (Loop.Args.size() != 1 || Loop.hasUsedResult() || !Test ||
      Moves.size() != 2 || !Moves[0]->is(Opcode::Load) ||
      !Moves[1]->is(Opcode::Store) ||
      Moves[1]->operand(1) != Moves[0]->result())
    return false;
  Value *Counter = Loop.Args[0], *End = Test->operand(1);
  std::optional<Induction> Steps = inductionOf(Counter);
  if (!Steps || !Steps->Start->equals(0) || !Steps->Step->equals(1) ||
      Steps->Descends || stripIndexCasts(Test->operand(0)) != Counter ||
      isDefinedInside(End, Loop))
    return false;
  const Type *Real = nullptr;
  Value *From = startOfRun(Moves[0]->operand(0), Counter, Real);
  Value *To = startOfRun(Moves[1]->operand(0), Counter, Real);
  int64_t Words = From && To ? int64_t(Real->Size / To->Ty->Element->Size) : 0;
  LinearForm Count(End);
  if (Words < 2 || Count.Constant % Words ||
      llvm::any_of(
          Count.Terms, [&](const auto &Term) { return Term.second % Words; }))
    return false;

  Builder B(Ctx, Loop);
  From = addressOfReal(B, From, 0, Real);
  To = addressOfReal(B, To, 0, Real);
  Op &Copy = B.createFor(
      Ctx.constant(End->Ty, 0), Opcode::Lt,
      B.binary(Opcode::Div, End, Ctx.constant(End->Ty, Words)), 1, "i");
  B = B.atStart(Copy.body());
  Value *Moved = B.load(B.offset(From, Copy.Args[0]));
  B.store(B.offset(To, Copy.Args[0]), Moved);
  Loop.erase();
  return true;
}

static bool resolveBitcasts(Function &F) {
  std::map<const Type *, RealMaker> Makers;
  bool Changed = false;
  for (Op *O : collect(*F.Body, Opcode::Bitcast)) {
    const Type *Real = O->result()->Ty;
    if (!Real->isReal() || Real->Size > 8 || !O->hasUsedResult())
      continue;
    RealMaker &Maker = Makers.try_emplace(Real, Real).first->second;
    if (Bytes Parts = bytesOf(O->result());
        Parts[0].Of != O->result() && Maker.finds(Parts)) {
      O->result()->replaceWith(Maker.make(Builder(*F.Ctx, *O), Parts));
      Changed = true;
    }
  }
  return Changed;
}

bool cuclad::retypeMovedReals(Function &F) {
  bool Changed = retypeVariables(F);
  for (Op *Loop : collect(*F.Body, Opcode::Loop))
    Changed |= retypeCopyLoop(*F.Ctx, *Loop);
  for (Op *Store : collect(*F.Body, Opcode::Store))
    Changed |= Store->Parent && retypeStore(*F.Ctx, *Store);
  return resolveBitcasts(F) || Changed;
}

/// Whether \p V is, or leads to, words that stand for reals.
static bool carriesReals(Value *V) {
  if (!V->Ty->isPointer())
    return V->Ty->isInt() && realCarriedBy(V);
  const Type *Word = soleScalar(V->Ty->Element);
  if (!Word || Word->isRaw() || (!Word->isInt() && !Word->isReal()))
    return false;
  for (Op *Step = V->producer(); Step && Step->isAddressStep();
       Step = Step->operand(0)->producer())
    if (const Type *Real = soleReal(Step->operand(0)->Ty->Element);
        Real && Real != Word)
      return true;
  SmallVector<Op *> Accesses;
  if (baseOf(V)->from(Opcode::Var))
    findAccesses(baseOf(V), Accesses);
  return realKeptIn(baseOf(V)->Ty->Element, Accesses, /*IsLocal=*/true);
}

bool cuclad::mayMoveRealsAsBits(Op &Call, const Activity &Active) {
  const Callee &Target = *Call.Target;
  if (!Target.Touches || Target.Touches->IsPartial || Target.Recurses)
    return false;
  // Types do not tell whether reals are among the words that it reads there.
  auto IsUntyped = [](Value *V) { return V->Ty->isPointer() && isUntyped(V); };
  return (Target.Channels & ThroughBits &&
          (Active.hasVariedInput(Call) ||
           llvm::any_of(Call.operands(), IsUntyped))) ||
         readsBits(Call) || llvm::any_of(Call.operands(), carriesReals);
}
