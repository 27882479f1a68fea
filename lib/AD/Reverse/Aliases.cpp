//===- Aliases.cpp - Checks that memory from outside has one name ---------===//
//
// Only the run time can tell whether two of the caller's pointers meet. Where
// that would lose a derivative, the writes are noted in a clad::Written, and
// the reads are looked up in it.
//
// Device buffers need no error. If two lie in one allocation, the gradient
// hands over to a variant that takes them all for one.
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

class Watcher {
public:
  explicit Watcher(Plan &P) : P(P), Names(P.F, P.Pointers, P.Active) {}
  void watch();
  void handOver();

private:
  Value *newLog();
  Op &useLog(Builder B, Value *Log, bool Writes, const Access &A, bool IsWide,
             Value *Instead = nullptr);
  void note(Value *Log, const Access &A, bool IsWide);
  void lookUp(Value *Log, const Access &A, bool IsWide, const Group &Of,
              Value *Instead = nullptr);
  void refuseHidden(const Op &Call, const Group &Write);
  void watch(const Group &Write, bool IsWide);
  void keepTables(const Group &Read);

  Plan &P;
  Aliasing Names;
};

} // namespace

Value *Watcher::newLog() {
  return Builder(P.Ctx, P.F.Body->Ops.front())
      .var(RuntimeCall::NewWriteLog, "_written");
}

/// Unless \p IsWide, a buffer stands for its first byte: a requested one may be
/// a slice, whose neighbours have no part in its adjoint.
Op &Watcher::useLog(Builder B, Value *Log, bool Writes, const Access &A,
                    bool IsWide, Value *Instead) {
  Op &O = *A.By;
  Value *Pointer = A.Variable ? B.global(A.Variable) : O.operand(A.Operand);
  Value *Start = Instead ? Instead : Pointer;
  if (A.Covers == Access::Table)
    return B.runtime(Writes ? RuntimeCall::LogTable : RuntimeCall::AvoidTable,
                     {Log, Start});
  bool OnHost = O.is(Opcode::Call) &&
                !(O.Target->Custom && O.Target->Custom->MaySeeDevice);
  if (A.Covers == Access::Buffer && IsWide && !OnHost)
    return B.runtime(Writes ? RuntimeCall::LogAllocation
                            : RuntimeCall::AvoidAllocation,
                     {Log, Start});
  Value *Bytes = A.Covers == Access::Buffer ? P.Ctx.number(1)
                 : O.is(Opcode::Copy, Opcode::Fill)
                     ? O.operand(2)
                     : P.Ctx.number(Pointer->Ty->Element->Size);
  return B.runtime(Writes ? RuntimeCall::LogBytes : RuntimeCall::AvoidBytes,
                   {Log, Start, Bytes});
}

void Watcher::note(Value *Log, const Access &A, bool IsWide) {
  useLog(Builder(P.Ctx, *A.By).after(*A.By), Log, /*Writes=*/true, A, IsWide);
}

void Watcher::lookUp(Value *Log, const Access &A, bool IsWide, const Group &Of,
                     Value *Instead) {
  std::string Name = P.Pointers.Objects[Of.Objects.find_first()].name();
  useLog(Builder(P.Ctx, *A.By), Log, /*Writes=*/false, A, IsWide, Instead)
      .Message = Name.empty() ? "a buffer" : "'" + Name + "'";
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

void Watcher::watch(const Group &Write, bool IsWide) {
  Value *Log = nullptr;
  llvm::DenseSet<const Access *> Noted;
  for (const Group &Read : Names.Reads) {
    if (!Names.mayClash(Write, Read) ||
        IsWide == (Names.isRequested(Write) || Names.isRequested(Read)))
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
      if (Each.Covers == Access::Hidden) {
        refuseHidden(*Each.By, Write);
        continue;
      }
      Log = Log ? Log : newLog();
      lookUp(Log, Each, IsWide, Write.IsVaried ? Write : Read, Shadow);
    }
    for (const Access &Each : Write.Members)
      if (Log && Each.Covers != Access::Hidden && mayFollow(Read, *Each.By) &&
          Names.matters(Write, *Each.By, Read) && Noted.insert(&Each).second)
        note(Log, Each, IsWide);
  }
}

/// What a pullback reads without an argument gets no snapshot, so it must last.
void Watcher::keepTables(const Group &Read) {
  for (const Access &Table : Read.Members) {
    Value *Log = nullptr;
    for (const Group &Write : Names.Writes)
      for (const Access &Each : Write.Members)
        if (Write.IsOnDevice && P.Work.contains(Table.By) &&
            Each.Covers != Access::Hidden && mayFollow(*Each.By, *Table.By))
          lookUp(Log = Log ? Log : newLog(), Each, !Names.isRequested(Write),
                 Write);
    if (Log)
      note(Log, Table, true);
  }
}

void Watcher::watch() {
  for (const Group &Write : Names.Writes)
    for (bool IsWide : {false, true})
      watch(Write, IsWide);
  for (const Group &Read : Names.Reads)
    if (Read.Objects.empty())
      keepTables(Read);
}

/// The pointers to \p O that can be had before the function starts.
static SmallVector<Value *> pointersTo(const Object &O, Builder &B,
                                       const Function &F) {
  if (O.TheKind == Object::Foreign)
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

void Watcher::handOver() {
  ObjectSet Suspects;
  for (const Group &Write : Names.Writes)
    for (const Group &Read : Names.Reads)
      if (Names.isBetweenWorkspaces(Write, Read))
        Suspects |= Write.Objects | Read.Objects;
  if (Suspects.empty() || P.Request.Merged.empty())
    return;
  Builder B(P.Ctx, P.F.Body->Ops.front());
  SmallVector<Value *> Operands(P.F.Params.begin(), P.F.Params.end());
  for (unsigned I : Suspects)
    for (Value *V : pointersTo(P.Pointers.Objects[I], B, P.F))
      Operands.append({V, P.Ctx.number(I)});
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
