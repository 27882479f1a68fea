//===- Caches.cpp - Work that is skipped if an input repeats --------------===//
//
// A cache has three parts, which may lie in different functions and kernels:
//
//   stale = key(x) != kept;      a test of an input against earlier state,
//   if (stale)                   whose outcome reaches a branch,
//     result = work(x);          that renews state which has a derivative.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Caches.h"

#include "IR/Runtime.h"

using namespace cuclad;

namespace {

/// The operations and the memory that a test's outcome reaches.
struct Outcome {
  llvm::SetVector<Op *> Reached;
  ObjectSet Flags;
  /// A kernel's parameters that are given it.
  llvm::DenseSet<Value *> Given;

  bool reaches(Value *V) const {
    return Reached.contains(V->Def) || Given.contains(V);
  }
};

class Finder {
public:
  /// \p Kept marks a kernel's parameters that lead to state.
  Finder(Function &F, const PointsTo &Pointers, const Activity &Active,
         KernelViewer View, ArrayRef<bool> Kept = {});
  SmallVector<Op *> run();

private:
  bool readsVaried(const Op &O) const;
  void findKeys();
  bool isKey(Value *V);
  bool takesKey(Op &O);
  bool writesVaried(Op &O) const;
  bool readsEarlierKey(Op &O);
  bool looksUpState(Op &Call) const;
  bool isTest(Op &O);
  bool renewsResult(const Op &If) const;
  bool decidesOnResult(Outcome &Of);
  bool decidesInKernel(Op &Launch, Outcome &Of);
  void addTestsIn(Op &Launch, const ObjectSet &Old, SmallVector<Op *> &Found);
  /// Calls \p Visit with the Finder of \p Launch's kernel, for which \p Old is
  /// the state.
  void enter(Op &Launch, const ObjectSet &Old,
             llvm::function_ref<void(Finder &)> Visit);

  Function &F;
  const PointsTo &Pointers;
  const Activity &Active;
  KernelViewer View;
  /// What outlives the call and was not requested.
  ObjectSet State;
  /// What writes to that, in program order.
  SmallVector<std::pair<Op *, ObjectSet>> Writes;
  /// Integers that are made from varied reals: hashes, bits and bins.
  std::optional<llvm::DenseSet<Value *>> Keys;
};

} // namespace

/// The field that \p Address is in, or that it was loaded from.
static const Field *fieldOf(Value *Address) {
  for (Op *Step = Address->producer();
       Step && (Step->isAddressStep() || Step->is(Opcode::Load));
       Step = Step->operand(0)->producer())
    if (Step->is(Opcode::Member))
      return &Step->operand(0)->Ty->Element->Fields[Step->FieldIndex];
  return nullptr;
}

static bool mayShareField(const Op &Read, const Op &Write) {
  if (!Read.is(Opcode::Load) ||
      !Write.is(Opcode::Store, Opcode::Update, Opcode::Copy))
    return true;
  const Field *A = fieldOf(Read.operand(0)), *B = fieldOf(Write.operand(0));
  return !A || !B || A == B;
}

static bool isDifferentiatedCall(const Op &O) {
  return O.is(Opcode::Call, Opcode::Launch) && !O.Target->IsSink &&
         !O.Target->IsNonDifferentiable;
}

Finder::Finder(Function &F, const PointsTo &Pointers, const Activity &Active,
               KernelViewer View, ArrayRef<bool> Kept)
    : F(F), Pointers(Pointers), Active(Active), View(View) {
  for (auto [I, Each] : llvm::enumerate(Pointers.Objects))
    if (I != PointsTo::Elsewhere && !Each.isOwn() && !Each.IsNew &&
        (Kept.empty() ? !Active.isRequested(Each) : Each.isRequested(Kept)))
      State.set(I);
  walk(*F.Body, [&](Op &O) {
    if (ObjectSet Written = Pointers.touchedBy(O, true, false) & State;
        !Written.empty())
      Writes.emplace_back(&O, std::move(Written));
  });
}

/// Whether \p O reads varied reals, though it may take them for something else.
bool Finder::readsVaried(const Op &O) const {
  if (O.is(Opcode::Load))
    return (O.result()->Ty->isRaw() ||
            baseOf(O.operand(0))->Ty->Element->innermost()->isReal()) &&
           !Active.varied(Pointers.of(O.operand(0)), &O).empty();
  return O.is(Opcode::Call) && isDifferentiatedCall(O) &&
         O.Effects < Effect::Opaque &&
         !Active.varied(Pointers.touchedBy(O, false, false), &O).empty();
}

void Finder::findKeys() {
  Keys.emplace();
  ObjectSet Holders;
  bool Grew = true;
  auto Add = [&](Value *V) {
    Grew |= V->Ty->isInt() && Keys->insert(V).second;
  };
  while (std::exchange(Grew, false))
    walk(*F.Body, [&](Op &O) {
      forEachTransfer(O, [&](Value *From, Value *To) {
        if (isKey(From))
          Add(To);
      });
      if (!O.Regions.empty() ||
          !(takesKey(O) ||
            Pointers.accessedBy(O, false, AsIntegers).intersects(Holders)))
        return;
      llvm::for_each(O.Results, Add);
      for (unsigned I : Pointers.accessedBy(O, true, AsIntegers))
        Grew |= Pointers.Objects[I].TheKind == Object::Local &&
                Holders.test_and_set(I);
    });
}

bool Finder::isKey(Value *V) {
  if (!V->Ty->isInt())
    return Active.isVaried(V);
  if (!Keys)
    findKeys();
  return Keys->contains(V);
}

bool Finder::takesKey(Op &O) {
  return readsVaried(O) ||
         llvm::any_of(O.operands(), [&](Value *V) { return isKey(V); });
}

bool Finder::writesVaried(Op &O) const {
  if (O.is(Opcode::Store, Opcode::Update))
    return O.operand(1)->Ty->isReal() && Active.isVaried(O.operand(1));
  if (O.is(Opcode::Copy))
    return !Active.varied(Pointers.of(O.operand(O.SourceIndex)), &O).empty();
  return isDifferentiatedCall(O) && Active.hasVariedInput(O);
}

/// Whether \p O reads state before the function first writes it, and that is
/// with a key.
bool Finder::readsEarlierKey(Op &O) {
  for (unsigned I : Pointers.touchedBy(O, false, false) & State) {
    const auto *First = llvm::find_if(Writes, [&](const auto &Each) {
      return Each.second.test(I) && mayShareField(O, *Each.first);
    });
    if (First != Writes.end() && First->first->First >= O.First &&
        (writesVaried(*First->first) || takesKey(*First->first)))
      return true;
  }
  return false;
}

/// A map from varied reals holds a test, a branch and results all in one.
bool Finder::looksUpState(Op &Call) const {
  if (!Call.is(Opcode::Call) || !Call.Target->IsLookup)
    return false;
  ArrayRef<Value *> Given = Call.operands().drop_front(
      Call.Target->Parameters[0].How == Passing::Result);
  return Pointers.of(Given[0]).intersects(State) &&
         !Active.varied(Pointers.of(Given[1]), &Call).empty();
}

/// Whether \p O tells if its operands are equal, or nearly so.
static bool testsEquality(const Op &O) {
  if (O.is(Opcode::Sub))
    return O.result()->Ty->isReal() &&
           llvm::all_of(O.result()->Users, [](Op *User) {
             return (User->is(Opcode::Math) &&
                     StringRef(User->FunctionName).contains("abs")) ||
                    (User->is(Opcode::Mul) &&
                     User->operand(0) == User->operand(1));
           });
  return O.is(Opcode::Eq, Opcode::Ne);
}

/// Two loads of one address count as one value.
static Value *originOf(Value *V) {
  return V->from(Opcode::Load) ? V->Def->operand(0) : V;
}

/// The operands of `<` or `>`, the lesser first.
static std::pair<Value *, Value *> orderOf(const Op &O) {
  if (!O.is(Opcode::Lt, Opcode::Le, Opcode::Gt, Opcode::Ge))
    return {};
  bool Rises = O.is(Opcode::Lt, Opcode::Le);
  return {originOf(O.operand(!Rises)), originOf(O.operand(Rises))};
}

bool Finder::isTest(Op &O) {
  if (O.is(Opcode::Call))
    return isDifferentiatedCall(O) && Active.hasVariedInput(O) &&
           readsEarlierKey(O);
  std::pair<Value *, Value *> Order = orderOf(O);
  if (!testsEquality(O) && !Order.first)
    return false;
  bool MeetsState = llvm::any_of(std::array{0, 1}, [&](int I) {
    Value *Old = O.operand(I);
    while (Old->from(Opcode::Cast))
      Old = Old->Def->operand(0);
    return Old->from(Opcode::Load) && readsEarlierKey(*Old->Def) &&
           isKey(O.operand(1 - I));
  });
  // One order alone is a bound, such as the best value so far.
  return MeetsState && (!Order.first || anyOp(*F.Body, [&](Op &Other) {
           return orderOf(Other) == std::pair(Order.second, Order.first);
         }));
}

bool Finder::renewsResult(const Op &If) const {
  return llvm::any_of(Writes, [&](const auto &Each) {
    return Each.first->isInside(If) && writesVaried(*Each.first) &&
           !Active.useful(Each.second, nullptr).empty();
  });
}

/// A flag is a `bool`, or an integer that is given one or a constant.
static bool setsFlag(const Op &O) {
  if (!O.is(Opcode::Store, Opcode::Update, Opcode::Atomic))
    return false;
  Value *V = O.operands().back();
  while (V->from(Opcode::Cast))
    V = V->Def->operand(0);
  return V->Ty->isBool() || (V->Ty->isInt() && V->isConstant());
}

static bool mayReadFlag(const Op &O) {
  return O.is(Opcode::Copy, Opcode::Launch) ||
         (O.is(Opcode::Load) && O.result()->Ty->isIntegral());
}

bool Finder::decidesOnResult(Outcome &Of) {
  size_t Done = 0;
  do {
    for (; Done < Of.Reached.size(); ++Done) {
      Op &O = *Of.Reached[Done];
      if (O.is(Opcode::Yield) && O.parentOp())
        Of.Reached.insert(O.parentOp());
      for (Value *V : llvm::concat<Value *const>(O.Results, O.Args))
        Of.Reached.insert(V->Users.begin(), V->Users.end());
      bool Branches = O.is(Opcode::If) && Of.reaches(O.operand(0));
      if ((Branches && renewsResult(O)) ||
          (O.is(Opcode::Launch) && decidesInKernel(O, Of)))
        return true;
      if (O.is(Opcode::Copy) &&
          Pointers.of(O.operand(O.SourceIndex)).intersects(Of.Flags))
        Of.Flags |= Pointers.of(O.operand(0));
      if (Branches || O.Regions.empty())
        anyOp(O, [&](Op &Inner) {
          if (setsFlag(Inner))
            Of.Flags |= Pointers.of(Inner.operand(0));
          return false;
        });
    }
    if (!Of.Flags.empty())
      walk(*F.Body, [&](Op &O) {
        if (mayReadFlag(O) &&
            Pointers.touchedBy(O, false, false).intersects(Of.Flags))
          Of.Reached.insert(&O);
      });
  } while (Done < Of.Reached.size());
  return false;
}

void Finder::enter(Op &Launch, const ObjectSet &Old,
                   llvm::function_ref<void(Finder &)> Visit) {
  SmallVector<bool> Requested, Kept;
  for (Value *V : launchArguments(Launch)) {
    Requested.push_back(V->Ty->isPointer() ? V->Ty->reachesReals()
                                           : Active.isVaried(V));
    Kept.push_back(V->Ty->isPointer() && Pointers.of(V).intersects(Old));
  }
  if (!View || !llvm::is_contained(Kept, true) || !writesVaried(Launch))
    return;
  if (Function *Kernel = View(Launch, Requested)) {
    PointsTo Inside(*Kernel);
    Activity Varying(*Kernel, Inside, Requested);
    Finder Inner(*Kernel, Inside, Varying, nullptr, Kept);
    Visit(Inner);
  }
}

bool Finder::decidesInKernel(Op &Launch, Outcome &Of) {
  bool Decides = false;
  enter(Launch, State, [&](Finder &Kernel) {
    Outcome Inside;
    for (auto [V, Param] : llvm::zip(launchArguments(Launch), Kernel.F.Params))
      if (V->Ty->isIntegral() && Of.reaches(V)) {
        Inside.Reached.insert(Param->Users.begin(), Param->Users.end());
        Inside.Given.insert(Param);
      } else if (V->Ty->isPointer() && Pointers.of(V).intersects(Of.Flags)) {
        Inside.Flags |= Kernel.Pointers.of(Param);
      }
    Decides = Kernel.decidesOnResult(Inside);
  });
  return Decides;
}

void Finder::addTestsIn(Op &Launch, const ObjectSet &Old,
                        SmallVector<Op *> &Found) {
  enter(Launch, Old, [&](Finder &Kernel) {
    for (Op *Test :
         collect(*Kernel.F.Body, [&](Op &O) { return Kernel.isTest(O); })) {
      Outcome Inside, Outside;
      Inside.Reached.insert(Test);
      bool Decides = Kernel.decidesOnResult(Inside);
      // In a loop, a flag of what has changed tells of convergence.
      if (&momentOf(Launch) == &Launch)
        for (auto [V, Param] :
             llvm::zip(launchArguments(Launch), Kernel.F.Params))
          if (Kernel.Pointers.of(Param).intersects(Inside.Flags))
            Outside.Flags |= Pointers.of(V);
      if (Decides || decidesOnResult(Outside))
        Found.push_back(Test);
    }
  });
}

SmallVector<Op *> Finder::run() {
  SmallVector<Op *> Found = collect(*F.Body, [&](Op &O) {
    if (looksUpState(O))
      return true;
    Outcome Of;
    Of.Reached.insert(&O);
    return !Writes.empty() && isTest(O) && decidesOnResult(Of);
  });
  ObjectSet Untouched = State;
  for (const auto &[O, Written] : Writes) {
    if (O->is(Opcode::Launch))
      addTestsIn(*O, Written & Untouched, Found);
    Untouched.intersectWithComplement(Written);
  }
  return Found;
}

SmallVector<Op *> cuclad::findCacheTests(Function &F, const PointsTo &Pointers,
                                         const Activity &Active,
                                         KernelViewer View) {
  return Finder(F, Pointers, Active, View).run();
}
