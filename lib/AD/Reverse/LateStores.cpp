//===- LateStores.cpp - Results that are stored after the reverse sweep ---===//
//
// A result may overwrite an input, for all that is known. Stored last, it
// leaves the inputs as loops read them, and those loops need not save them.
//
//===----------------------------------------------------------------------===//

#include "AD/Reverse/Sweeps.h"

using namespace cuclad;

static bool meetsOthers(Op &O) {
  return O.is(Opcode::Barrier, Opcode::WarpBarrier) ||
         O.Effects == Effect::Collective;
}

/// Whether \p O may order this thread with others that a barrier at the end
/// would not hold back.
static bool maySignal(Op &O, bool InKernel) {
  if (O.is(Opcode::Load, Opcode::Store, Opcode::Update))
    return O.operand(0)->Ty->PointsToVolatile;
  if (meetsOthers(O))
    return !InKernel;
  return (O.is(Opcode::Atomic) && O.hasUsedResult()) ||
         (O.Effects == Effect::Opaque &&
          !(O.is(Opcode::Call) && O.Target->IsSink));
}

void cuclad::delayStores(Plan &P) {
  if (P.Request.side() == Side::Host || !P.Request.Allowed.LateStores ||
      anyOp(*P.F.Body,
            [&](Op &O) { return maySignal(O, P.Request.isKernel()); }))
    return;
  Effects Memory(P.F, P.Pointers, P.Request.IsFast);
  std::vector<Effects::Access> Repeated, Prompt;
  llvm::copy_if(Memory.Reads, std::back_inserter(Repeated),
                [](const Effects::Access &Read) { return isInLoop(*Read.By); });
  // Writes that a barrier keeps apart must not all wait for the same one.
  unsigned LastMeeting = 0;
  for (Op *O : collect(*P.F.Body, meetsOthers))
    LastMeeting = O->First;
  for (const Effects::Access &Write : llvm::reverse(Memory.Writes)) {
    Op &O = *Write.By;
    auto Meets = [&](const Effects::Access &Other) {
      return Memory.mayAlias(Write, Other);
    };
    if (O.is(Opcode::Store, Opcode::Update, Opcode::Atomic) && !isInLoop(O) &&
        !Write.Ty->isPointer() &&
        !P.Pointers.any(Write.Objects,
                        [](const Object &Each) { return Each.isOwn(); }) &&
        llvm::any_of(Repeated, Meets) && llvm::none_of(Prompt, Meets) &&
        !Memory.isFollowedBy(Write, Memory.Reads) &&
        (O.First > LastMeeting ||
         llvm::none_of(Memory.Writes, [&](const Effects::Access &Later) {
           return Later.By->First > O.First && Meets(Later);
         }))) {
      O.IsOmitted = true;
      P.Delayed.insert(&O);
      P.Reports.remark(O.Where, false,
                       "this result is stored after the reverse sweep, which "
                       "may read what it overwrites");
    } else {
      Prompt.push_back(Write);
    }
  }
}

void Sweeps::storeLate(Region &R, Cloner &Forward, Builder At) {
  auto IsDelayed = [&](Op &O) { return P.Delayed.contains(&O); };
  // Other threads may have yet to read what this one overwrites.
  if (!R.Owner && !P.Delayed.empty() && anyOp(R, meetsOthers))
    At.barrier();
  for (Op &O : R.Ops) {
    if (IsDelayed(O)) {
      At.cloneShell(O, Forward.map(O.operands())).IsOmitted = false;
    } else if (anyOp(O, IsDelayed)) {
      Op &If = At.createIf(Forward.map(O.operand(0)));
      for (auto [Old, New] : llvm::zip(O.Regions, If.Regions))
        storeLate(*Old, Forward, At.atEnd(*New));
    }
  }
}
