//===- Announcements.cpp - What clad::Run would not see by itself ---------===//
//
// It sees launches and CUDA's copies. Host code and calls that stay calls also
// write memory that a pullback or a replay will read, and must say so first.
//
//===----------------------------------------------------------------------===//

#include "AD/Reverse/Plan.h"
#include "IR/Rule.h"
#include "IR/Runtime.h"

using namespace cuclad;

/// Whether \p O goes through a clad::Call, which announces for itself.
static bool isTracked(const Plan &P, Op &O) {
  const Rule *Given = O.is(Opcode::Call) ? O.Target->Custom : nullptr;
  return Given && Given->MaySeeDevice &&
         (P.Work.contains(&O) || !Given->Effects.empty() ||
          !Given->Forward.empty());
}

/// What kernels and rules are given.
static ObjectSet findOnDevice(const Plan &P) {
  ObjectSet Found;
  for (Op *Launch : collect(*P.F.Body, Opcode::Launch))
    for (Value *V : Launch->operands().drop_front(LaunchArguments))
      Found |= P.Pointers.of(V);
  for (Op *Call : collect(*P.F.Body, [&](Op &O) { return isTracked(P, O); }))
    for (unsigned I : P.Pointers.touchedBy(*Call, false, false))
      if (mayBeOnDevice(P.Pointers.Objects[I]) && I != PointsTo::Elsewhere)
        Found.set(I);
  return Found;
}

/// Adds what a replayed copy may read, and other names: any memory from outside
/// may be any other, as a mapped buffer's two pointers are.
static ObjectSet findWatched(const Plan &P, ObjectSet Found) {
  if (Found.empty())
    return Found;
  for (Op *Copy : collect(*P.F.Body, Opcode::Copy))
    for (unsigned I : P.Pointers.of(Copy->operand(Copy->SourceIndex)))
      if (!Copy->Results.empty() && mayBeOnDevice(P.Pointers.Objects[I]))
        Found.set(I);
  if (P.Pointers.any(Found, [](const Object &O) { return !O.isOwn(); }))
    for (auto [I, Each] : llvm::enumerate(P.Pointers.Objects))
      if (!Each.isOwn())
        Found.set(I);
  return Found;
}

/// Whether \p Target may launch, copy, or call a library that does.
static bool reachesDevice(Callee &Target, llvm::DenseSet<Callee *> &Seen) {
  if (Target.IsSink || !Seen.insert(&Target).second)
    return false;
  Function *Body = Target.body();
  if (!Body)
    return !Target.IsSystem || !Target.GetsFrom.empty() ||
           StringRef(Target.Name).starts_with("cu");
  return anyOp(*Body->Body, [&](Op &O) {
    return O.is(Opcode::Launch) ||
           (O.is(Opcode::Copy, Opcode::Fill) && !O.Results.empty()) ||
           (O.is(Opcode::Unsupported) && !Target.IsSystem) ||
           (O.is(Opcode::Call) && reachesDevice(*O.Target, Seen));
  });
}

static void announceCall(Plan &P, Op &Call, const ObjectSet &OnDevice,
                         const ObjectSet &Watched) {
  Builder B(P.Ctx, Call);
  // What is reached by the pointers in an object has no address here.
  ObjectSet Written;
  for (const auto &[Where, Used] : P.Pointers.footprint(Call).Places) {
    ObjectSet Objects = P.Pointers.objectsAt(Call, Where) & Watched;
    if ((!Used.Written && !Used.Frees) || Objects.empty())
      continue;
    if (Where.Root == Place::Operand && !Where.Via)
      B.runtime(RuntimeCall::WillWrite, Call.operand(Where.Index));
    else
      Written |= Objects;
  }

  llvm::DenseSet<Callee *> Seen;
  // Unmapping cannot wait, as the graphics library takes the buffer back.
  bool Unmaps = Call.Target->IsSystem &&
                StringRef(Call.Target->Name).contains("GraphicsUn");
  if (Call.Target->CallsUnknown || Unmaps || Written.intersects(OnDevice) ||
      (!Written.empty() && reachesDevice(*Call.Target, Seen)))
    B.runtime(RuntimeCall::WillWriteAll);
  else if (!Written.empty())
    B.runtime(RuntimeCall::WillWriteOnHost);
}

static void announceEscape(Plan &P, Op &Alloc) {
  Value *Memory = Alloc.Results[Alloc.PointerIndex];
  if (!P.Pointers.any(P.Pointers.of(Memory),
                      [](const Object &Each) { return Each.IsGivenAway; }))
    return;
  // Making the shadow may fail, before anything else owns the memory.
  Op &Next = *std::next(Alloc.getIterator());
  bool IsShadow = Next.is(Opcode::ShadowOf) && Next.operand(0) == Memory;
  Builder(P.Ctx, Alloc)
      .after(IsShadow ? Next : Alloc)
      .runtime(RuntimeCall::Escapes, Memory);
}

/// An adjoint that is out of its users' reach is an error before anything has
/// run.
static void checkAdjoints(Plan &P) {
  Builder B(P.Ctx, P.F.Body->Ops.front());
  bool UsesDevice =
      anyOp(*P.F.Body, [](Op &O) { return O.is(Opcode::Launch); });
  for (auto [Param, Adjoint] : llvm::zip(P.F.Params, P.Adjoints)) {
    if (!Adjoint || !Param->Ty->isPointer())
      continue;
    SmallVector<Op *> Launches = collect(*P.F.Body, [&, Buffer = Param](Op &O) {
      return O.is(Opcode::Launch) && P.Work.contains(&O) &&
             llvm::any_of(O.operands(), [&](Value *V) {
               return P.Pointers.of(V).intersects(P.Pointers.of(Buffer));
             });
    });
    if (UsesDevice && llvm::any_of(P.Work, [&, Buffer = Param](Op *O) {
          return O->is(Opcode::Load, Opcode::Store, Opcode::Update) &&
                 baseOf(O->operand(0)) == Buffer;
        }))
      B.runtime(RuntimeCall::CheckHostAdjoint, {Param, Adjoint});
    if (Launches.empty())
      continue;
    Op &First = *Launches.front();
    bool IsCertain =
        !First.parentOp() && llvm::is_contained(First.operands(), Param);
    Op &Check = B.runtime(RuntimeCall::CheckAdjoint,
                          {Param, Adjoint, P.Ctx.boolean(IsCertain)});
    Check.Message = First.Target->Name;
    Check.Where = First.Where;
  }
}

void cuclad::announceToRuntime(Plan &P) {
  if (P.Request.side() != Side::Host)
    return;
  ObjectSet OnDevice = findOnDevice(P);
  ObjectSet Watched = findWatched(P, OnDevice);
  walk(*P.F.Body, [&](Op &O) {
    if (O.is(Opcode::Alloc))
      announceEscape(P, O);
    // The reverse of making a buffer's shadow clears it for the buffer's last
    // user.
    if (O.is(Opcode::ShadowOf) && mayReuseBuffer(*O.operand(0)->Def))
      P.Work.insert(&O);
    bool IsPlainWrite = O.is(Opcode::Store, Opcode::Update, Opcode::Atomic) ||
                        (O.is(Opcode::Copy, Opcode::Fill) && O.Results.empty());
    if (IsPlainWrite && P.Pointers.of(O.operand(0)).intersects(Watched))
      Builder(P.Ctx, O).runtime(O.is(Opcode::Copy, Opcode::Fill)
                                    ? RuntimeCall::WillWrite
                                    : RuntimeCall::WillStore,
                                O.operand(0));
    if (O.is(Opcode::Call) && !O.Target->IsSink && !OnDevice.empty() &&
        !isTracked(P, O))
      announceCall(P, O, OnDevice, Watched);
  });
  checkAdjoints(P);
}
