//===- Aliases.cpp - Checks that memory from outside has one name ---------===//
//
// Where pointers from outside are not merged, and a derivative would be lost if
// they met, the writes are logged and the reads are looked up in that log.
//
// Unrequested device buffers need no error. If two lie in one allocation, the
// gradient hands over to a variant that merges them.
//
//===----------------------------------------------------------------------===//

#include "AD/Reverse/Plan.h"
#include "Analysis/Aliasing.h"
#include "IR/Errors.h"
#include "IR/Rule.h"
#include "IR/Runtime.h"

using namespace cuclad;

using Access = Aliasing::Access;
using Group = Aliasing::Group;

namespace {

/// What stands for a buffer of which an operation does not say how much it
/// uses.
enum class Reach {
  /// A requested buffer may be a slice, whose neighbours have no part in its
  /// adjoint.
  FirstByte,
  /// The bytes that the launch or the copy may touch.
  Range,
  Allocation
};

class Watcher {
public:
  explicit Watcher(Plan &P) : P(P), Names(P.F, P.Pointers, P.Active) {}
  void watch();
  void handOver();

private:
  Value *newLog();
  Op &useLog(Value *Log, bool Writes, const Access &A, Reach Of,
             Value *Instead = nullptr);

  void lookUp(Value *Log, const Access &A, Reach Of, const Group &Named,
              Value *Instead = nullptr);
  void refuseHidden(const Op &Call, const Group &Write);
  void watch(const Group &Write, Reach Of);
  bool mayOverwrite(const Group &Write, const Access &Each,
                    const Access &Table) const;
  void keepTables(const Group &Read);

  Plan &P;
  Aliasing Names;
};

} // namespace

Value *Watcher::newLog() {
  return Builder(P.Ctx, P.F.Body->Ops.front())
      .var(RuntimeCall::NewWriteLog, "_written");
}

Op &Watcher::useLog(Value *Log, bool Writes, const Access &A, Reach Of,
                    Value *Instead) {
  Op &O = *A.By;
  bool AsksLaunch = Of == Reach::Range && A.Covers == Access::Buffer &&
                    O.is(Opcode::Launch) && O.Target->body();
  Builder B(P.Ctx, O);
  if (Writes || AsksLaunch)
    B = B.after(O);
  Value *Pointer = A.Variable ? B.global(A.Variable) : O.operand(A.Operand);
  Value *Start = Instead ? Instead : Pointer;
  if (A.Covers == Access::Table)
    return B.runtime(Writes ? RuntimeCall::LogTable : RuntimeCall::AvoidTable,
                     {Log, Start});
  if (AsksLaunch) {
    size_t Number = llvm::count_if(O.operands().take_front(A.Operand),
                                   [](Value *V) { return V->Ty->isPointer(); });
    return B.runtime(Writes ? RuntimeCall::LogLaunch : RuntimeCall::AvoidLaunch,
                     {Log, Start, P.Ctx.number(Number)});
  }
  bool OnHost = O.is(Opcode::Call) &&
                !(O.Target->Custom && O.Target->Custom->MaySeeDevice);
  if (A.Covers == Access::Buffer && Of == Reach::Allocation && !OnHost)
    return B.runtime(Writes ? RuntimeCall::LogAllocation
                            : RuntimeCall::AvoidAllocation,
                     {Log, Start});
  bool IsExact = A.Covers == Access::Exact;
  Value *Bytes =
      O.is(Opcode::Copy, Opcode::Fill) && (IsExact || Of == Reach::Range)
          ? bytesSpanned(B, O, A.Operand)
          : P.Ctx.number(IsExact ? Pointer->Ty->Element->Size : 1);
  return B.runtime(Writes ? RuntimeCall::LogBytes : RuntimeCall::AvoidBytes,
                   {Log, Start, Bytes});
}

void Watcher::lookUp(Value *Log, const Access &A, Reach Of, const Group &Named,
                     Value *Instead) {
  std::string Name = P.Pointers.Objects[Named.Objects.find_first()].name();
  useLog(Log, /*Writes=*/false, A, Of, Instead).Message =
      Name.empty() ? "a buffer" : "'" + Name + "'";
}

/// A call that stays a call shows no address to check.
void Watcher::refuseHidden(const Op &Call, const Group &Write) {
  const Footprint *Body = Call.Target->Touches;
  if (Body && Body->IsPartial && Write.IsVaried && !Names.isRequested(Write))
    P.refuse(Call.Where, ErrorId::HiddenAlias,
             "cannot tell whether '" + Call.Target->Name +
                 "', which cannot be differentiated, reads differentiated "
                 "memory under another name",
             "if it does not, mark it CLAD_NONDIFFERENTIABLE");
}

void Watcher::watch(const Group &Write, Reach Of) {
  llvm::SetVector<const Access *> Logged;
  SmallVector<std::tuple<const Access *, const Group *, Value *>> LookedUp;
  for (const Group &Read : Names.Reads) {
    if (!Names.mayClash(Write, Read) ||
        Of != (Names.isRequested(Read) ? Reach::FirstByte
               : Names.isRequested(Write)
                   ? (Write.IsVaried ? Reach::Range : Reach::FirstByte)
                   : Reach::Allocation))
      continue;
    for (const Access &Each : Read.Members) {
      // If the write's own name is a source too, the shadow tells them apart:
      // that of a pointer from outside is the pointer itself.
      Value *Shadow = nullptr;
      bool IsMixed = Read.Objects.intersects(Write.Objects);
      if (auto Found = P.Shadows.find(Each.By);
          IsMixed && !Each.Variable && Found != P.Shadows.end())
        Shadow = Found->second[Each.Operand];
      if (!mayFollow(*Each.By, Write) || (IsMixed && !Shadow))
        continue;
      if (Each.Covers == Access::Hidden)
        refuseHidden(*Each.By, Write);
      else
        LookedUp.emplace_back(&Each, Write.IsVaried ? &Write : &Read, Shadow);
    }
    for (const Access &Each : Write.Members)
      if (Each.Covers != Access::Hidden && mayFollow(Read, *Each.By) &&
          Names.matters(Write, *Each.By, Read))
        Logged.insert(&Each);
  }
  if (LookedUp.empty())
    return;
  // In this order, a launch's reads are looked up before its writes are logged.
  Value *Log = newLog();
  for (const Access *Each : Logged)
    useLog(Log, /*Writes=*/true, *Each, Of);
  for (auto [Each, Named, Shadow] : LookedUp)
    lookUp(Log, *Each, Of, *Named, Shadow);
}

/// What a pullback reads without an argument gets no snapshot, so it must last.
bool Watcher::mayOverwrite(const Group &Write, const Access &Each,
                           const Access &Table) const {
  return Table.Variable && Write.IsOnDevice && P.Work.contains(Table.By) &&
         Each.Covers != Access::Hidden && mayFollow(*Each.By, *Table.By);
}

void Watcher::keepTables(const Group &Read) {
  for (const Access &Table : Read.Members) {
    Value *Log = nullptr;
    for (const Group &Write : Names.Writes)
      for (const Access &Each : Write.Members)
        if (mayOverwrite(Write, Each, Table))
          lookUp(Log = Log ? Log : newLog(), Each,
                 Names.isRequested(Write) ? Reach::FirstByte
                                          : Reach::Allocation,
                 Write);
    if (Log)
      useLog(Log, /*Writes=*/true, Table, Reach::Allocation);
  }
}

void Watcher::watch() {
  for (const Group &Write : Names.Writes)
    for (Reach Of : {Reach::FirstByte, Reach::Range, Reach::Allocation})
      watch(Write, Of);
  for (const Group &Read : Names.Reads)
    if (Read.Objects.empty())
      keepTables(Read);
}

/// The pointers to \p O that can be had before the function starts.
static SmallVector<Value *> pointersTo(const Object &O, Builder &B,
                                       const Function &F) {
  if (O.TheKind == Object::Foreign || O.isOwn())
    return {};
  Value *Root = O.Sym ? B.global(O.Sym) : O.Root;
  if (O.TheKind != Object::Indirect)
    return {Root};
  SmallVector<Value *> Found;
  if (!isSmall(Root->Ty->Element) || (O.Sym && O.Sym->isOnDevice()))
    return Found;
  Op &IsThere = B.createIf(O.Sym || F.Passings[Root->Index] != Passing::Scalar
                               ? B.Ctx->boolean(true)
                               : B.cast(Root, B.Ctx->Bool));
  Builder Inside = B.atEnd(*IsThere.Regions[0]);
  Inside.forEachScalar(Root, [&](ArrayRef<Value *> At) {
    if (const Type *Ty = At[0]->Ty->Element;
        Ty->isPointer() && mayBeSame(slotFor(Ty), *O.Via))
      Found.push_back(
          B.merge(IsThere, Inside.load(At[0]), B.Ctx->constant(Ty, 0)));
  });
  return Found;
}

/// Whether the function comes by pointers to \p O that pointersTo does not
/// give.
static bool isFoundLater(const Plan &P, const Object &O) {
  if (O.TheKind != Object::Indirect)
    return O.IsFromInteger;
  auto IsSibling = [&](const Object &Other) {
    return Other.TheKind == Object::Indirect && Other.Root == O.Root &&
           Other.Sym == O.Sym;
  };
  return !isSmall(O.Sym ? O.Sym->Ty : O.Root->Ty->Element) ||
         anyOp(*P.F.Body, [&](Op &Each) {
           return Each.is(Opcode::Load) && Each.result()->Ty->isPointer() &&
                  Each.result()->Ty->reachesReals() &&
                  P.Pointers.any(P.Pointers.of(Each.operand(0)), IsSibling);
         });
}

void Watcher::handOver() {
  if (P.Request.Merged.empty())
    return;
  const ObjectSet Buffers = Merging(P.F, P.Pointers, P.Request.Requested,
                                    P.Request.MergesHost, /*OnDevices=*/true)
                                .ForAll;
  ObjectSet Suspects, Tables;
  llvm::SetVector<const Symbol *> Variables;
  for (const Group &Write : Names.Writes) {
    if (Names.isRequested(Write) || !Write.Objects.intersects(Buffers))
      continue;
    for (const Group &Read : Names.Reads) {
      bool Clashes = Names.mayClash(Write, Read);
      if (Clashes && (Write.IsOnDevice || Read.IsOnDevice) &&
          !Names.isRequested(Read) && Read.Objects.intersects(Buffers))
        Suspects |= (Write.Objects | Read.Objects) & Buffers;
      for (const Access &Table : Read.Members) {
        if (Table.Covers != Access::Table ||
            !(Clashes || mayOverwrite(Write, Write.Members.back(), Table)))
          continue;
        Suspects |= Write.Objects & Buffers;
        if (Table.Variable)
          Variables.insert(Table.Variable);
        else
          Tables |= P.Pointers.of(Table.By->operand(Table.Operand));
      }
    }
  }
  if (Suspects.empty())
    return;
  // The driver then merges the buffers from the start, if it can.
  if (P.Pointers.any(Suspects | Tables,
                     [&](const Object &O) { return isFoundLater(P, O); }))
    return P.refuse(
        P.F.Where, ErrorId::HiddenAlias,
        "cannot compare the buffers of '" + P.F.Name + "' before it runs", "");
  Builder B(P.Ctx, P.F.Body->Ops.front());
  SmallVector<Value *> Operands(P.F.Params.begin(), P.F.Params.end());
  auto Add = [&](Value *V, unsigned Name, bool IsTable) {
    Operands.append({V, P.Ctx.number(Name), P.Ctx.boolean(IsTable)});
  };
  for (unsigned I : Suspects | Tables)
    for (Value *V : pointersTo(P.Pointers.Objects[I], B, P.F))
      Add(V, I, Tables.test(I) && V->Ty->Element->holdsPointers());
  for (const Symbol *Sym : Variables)
    Add(B.global(Sym), PointsTo::Elsewhere, true);
  B.runtime(RuntimeCall::HandOverIfShared, Operands).FunctionName =
      P.Request.Merged;
}

void cuclad::watchAliases(Plan &P) {
  if (P.Request.side() != Side::Host)
    return;
  Watcher Guard(P);
  Guard.watch();
  Guard.handOver();
}
