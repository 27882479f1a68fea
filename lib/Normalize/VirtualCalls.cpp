//===- VirtualCalls.cpp - Virtual calls that carry a derivative -----------===//
//
// Such a call becomes a chain of tests of its object's class, which
// Frontend/LowerVirtual.cpp writes. Most of those are then decided here.
//
//===----------------------------------------------------------------------===//

#include "Normalize/VirtualCalls.h"

#include "Analysis/PointsTo.h"
#include "IR/Builder.h"
#include "IR/Errors.h"

using namespace cuclad;

/// How often a virtual call may be reached from itself, and from any others.
static constexpr unsigned MaxRepeats = 3, MaxDepth = 12;

static bool isTable(const Op &O) {
  return O.is(Opcode::Call) && O.Results.size() == 1 &&
         O.result()->Ty->IsVirtualTable;
}

static bool isClassTest(Op &O) {
  return O.is(Opcode::Eq) && O.operand(0)->Ty->IsVirtualTable;
}

/// Whether there may be a \p Class in \p O. If this errs, the call that it
/// spares fails at run time.
static bool mayHold(const Object &O, const Type *Class) {
  SmallVector<const Type *> Views;
  if (O.TheKind == Object::Local)
    Views.push_back(O.Root->Ty->Element);
  else if (O.TheKind == Object::Static)
    Views.push_back(O.Sym->Ty);
  else if (O.TheKind == Object::Heap)
    for (Op *User : O.Root->Users)
      if (User->is(Opcode::Cast) && User->result()->Ty->isPointer())
        Views.push_back(User->result()->Ty->Element);
  // A base class alone may be a view of anything that is derived from it.
  llvm::erase_if(Views, [&](const Type *View) {
    return O.TheKind == Object::Heap && View->IsAbstract;
  });
  return Views.empty() || llvm::any_of(Views, [&](const Type *View) {
           return View->isRaw() || View->contains([&](const Type &Part) {
             return &Part == Class ||
                    (Part.isArray() && Part.Element->isRaw() &&
                     Part.Size >= Class->Size);
           });
         });
}

/// Whether the steps to \p Address lead through a class that is no base of \p
/// Class.
static bool isInOtherClass(Value *Address, const Type *Class) {
  for (Op *Step = Address->producer();
       Step && Step->is(Opcode::Member, Opcode::Cast);
       Step = Step->operand(0)->producer()) {
    if (Step->is(Opcode::Cast) || Step->result() == Address)
      continue;
    const Type *Whole = Step->operand(0)->Ty->Element;
    if (!Whole->Fields[Step->FieldIndex].IsBase)
      return false;
    if (!Class->contains([&](const Type &Part) { return &Part == Whole; }))
      return true;
  }
  return false;
}

bool cuclad::foldClassTests(Function &F) {
  SmallVector<Op *> Tests = collect(*F.Body, isClassTest);
  if (Tests.empty())
    return false;
  PointsTo Pointers(F);
  bool Changed = false;
  for (Op *Test : Tests) {
    Op *Own = Test->operand(0)->producer(),
       *Theirs = Test->operand(1)->producer();
    if (!Own || !Theirs || !isTable(*Theirs))
      continue;
    const Type *Class = Theirs->operand(0)->Ty->Element;
    bool IsRuledOut =
        Own->is(Opcode::Load) &&
        (isInOtherClass(Own->operand(0), Class) ||
         !Pointers.any(Pointers.of(Own->operand(0)),
                       [&](const Object &O) { return mayHold(O, Class); }));
    if (!IsRuledOut && !isTable(*Own))
      continue;
    Test->result()->replaceWith(
        F.Ctx->boolean(!IsRuledOut && Own->Target == Theirs->Target));
    Test->erase();
    Changed = true;
  }
  return Changed;
}

bool cuclad::mustConstructInline(Op &Call, Function &F, Side Where) {
  if (!Call.Target->IsConstructor)
    return false;
  const Type *Class = Call.operand(0)->Ty->Element;
  return Class->IsAbstract ||
         (Where == Side::Device &&
          Class->contains([](const Type &T) { return T.IsVirtualTable; }) &&
          anyOp(*F.Body, isClassTest));
}

SmallVector<Op *>
cuclad::dispatchVirtualCalls(Function &F, unsigned Depth,
                             llvm::function_ref<bool(Op &)> Wanted) {
  SmallVector<Op *> Chosen = collect(*F.Body, [&](Op &O) {
    return O.is(Opcode::Call) && !O.Target->IsSink &&
           !O.Target->IsNonDifferentiable && !O.Target->IsIndirect &&
           O.Target->dispatcher() && Wanted(O);
  });
  for (Op *Call : Chosen) {
    unsigned Repeats = 0;
    for (const CallSite *Site = Call->Where.InlinedAt; Site;
         Site = Site->Where.InlinedAt)
      Repeats += Site->Where.Raw == Call->Where.Raw &&
                 Site->Callee == Call->Target->Name;
    if (Repeats < MaxRepeats && Depth < MaxDepth)
      continue;
    Builder(*F.Ctx, *Call)
        .unsupported(ErrorId::VirtualCall,
                     "recursion through the virtual call of '" +
                         Call->Target->Name + "'",
                     "switch on a tag in a function that is not virtual")
        .HidesOtherErrors = true;
    return {};
  }
  for (Op *Call : Chosen)
    Call->Target = Call->Target->dispatcher();
  return Chosen;
}

/// Device code cannot name a table. But any mark tells the class of a local
/// object as well, if no other code gets to see that object.
static bool markClasses(Function &F) {
  SmallVector<Op *> Tables = collect(*F.Body, isTable);
  if (Tables.empty())
    return false;
  PointsTo Pointers(F);
  auto IsLocal = [](const Object &O) { return O.TheKind == Object::Local; };
  auto IsMarked = [&](const Object &O) {
    return IsLocal(O) && O.Root->Ty->Element->contains(
                             [](const Type &T) { return T.IsVirtualTable; });
  };
  const bool IsSeenOutside = anyOp(*F.Body, [&](Op &O) {
    if (O.is(Opcode::Call) && !isTable(O))
      return llvm::any_of(O.operands(), [&](Value *V) {
        return Pointers.any(Pointers.closure(Pointers.of(V)), IsMarked);
      });
    if (!O.is(Opcode::Load, Opcode::Store) ||
        !O.operand(0)->Ty->Element->IsVirtualTable)
      return false;
    const ObjectSet &Holders = Pointers.of(O.operand(0));
    return Holders.empty() || Pointers.any(Holders, std::not_fn(IsMarked));
  });
  if (IsSeenOutside)
    return false;
  DenseMap<Callee *, int64_t> Marks;
  for (Op *Table : Tables) {
    const int64_t Mark =
        Marks.try_emplace(Table->Target, Marks.size() + 1).first->second;
    Table->result()->replaceWith(F.Ctx->constant(Table->result()->Ty, Mark));
    Table->erase();
  }
  return true;
}

void cuclad::refuseVirtualTables(Function &F) {
  if (markClasses(F))
    return;
  SmallVector<Op *> Tests = collect(*F.Body, isClassTest);
  for (Op *Test : Tests)
    Builder(*F.Ctx, *Test)
        .unsupported(
            ErrorId::VirtualCall,
            "a virtual call in device code, on an object whose class is not "
            "known at compile time",
            "use a local object, a 'final' class or a "
            "template");
  for (Op *Table : collect(*F.Body, isTable))
    if (Tests.empty())
      Builder(*F.Ctx, *Table)
          .unsupported(
              ErrorId::VirtualCall,
              "an object with virtual functions that stays in a device's "
              "memory",
              "index no array in it at run time, and give its address "
              "only to differentiated code");
}
