// PTX's barriers and warp operations, and the rest of what involves the
// scheduler.

#include "Device/Hooks.h"
#include "Device/Warp.h"
#include "Ptx/Emitter.h"

using namespace llvm;

namespace cuclad::sim::ptx {

/// The forms with no mask take the whole warp.
static Value *memberMask(Emitter &E) {
  return E.has("sync") ? E.read(E.operandCount() - 1, U32)
                       : E.getInt32(UINT32_MAX);
}

static Value *callWarp(Emitter &E, WarpOp First, int Variant, Value *Operand,
                       Value *Source = nullptr, Value *Bounds = nullptr) {
  return E.call(hooks::warp, static_cast<uint64_t>(First) + Variant,
                memberMask(E),
                E.CreateIntCast(Operand, E.getInt64Ty(), E.type().isSigned()),
                Source ? Source : E.getInt32(0),
                Bounds ? Bounds : E.getInt32(0), E.site());
}

static void writeResult(Emitter &E, Value *Result) {
  E.writeWithPredicate(
      E.CreateTrunc(Result, E.getInt32Ty()),
      E.CreateTrunc(E.CreateLShr(Result, WarpPredicateBit), E.getInt1Ty()));
}

static bool emitBarrier(Emitter &E) {
  if (E.has("warp")) {
    callWarp(E, WarpOp::Barrier, 0, E.getInt32(0));
    return true;
  }
  const bool Reduces = E.has("red");
  if (!Reduces && !E.has("sync"))
    return false;
  const size_t Id = Reduces ? 1 : 0;
  const bool HasCount = E.operandCount() > (Reduces ? 3 : 1);
  // Warps that share a counted barrier need not run the same code.
  const bool Aligned = !HasCount && (E.opcode() == "bar" || E.has("aligned"));
  Value *Result = E.call(
      hooks::barrier, E.read(Id, U32),
      HasCount ? E.read(Id + 1, U32) : E.getInt32(0), Aligned,
      Reduces ? E.read(E.operandCount() - 1, Pred) : E.getFalse(), E.site());
  if (!Reduces)
    return true;
  Value *Votes = E.CreateAnd(Result, UINT32_MAX);
  if (E.has("and"))
    Votes = E.CreateICmpEQ(Votes, E.CreateLShr(Result, 32));
  E.write(E.has("or") ? E.CreateIsNotNull(Votes) : Votes);
  return true;
}

/// Each list of modifiers is in the order of WarpOp.
static Value *warpOperation(Emitter &E) {
  const StringRef Op = E.opcode();
  if (Op == "activemask")
    return callWarp(E, WarpOp::ActiveMask, 0, E.getInt32(0));
  const int Shuffle = E.which({"up", "down", "bfly", "idx"});
  if (Op == "shfl" && Shuffle >= 0)
    return callWarp(E, WarpOp::ShuffleUp, Shuffle, E.read(1, U32),
                    E.read(2, U32), E.read(3, U32));
  const int Vote = E.which({"all", "any", "uni", "ballot"});
  if (Op == "vote" && Vote >= 0)
    return callWarp(E, WarpOp::VoteAll, Vote, E.read(1, Pred));
  const int Match = E.which({"any", "all"});
  if (Op == "match" && Match >= 0)
    return callWarp(E, WarpOp::MatchAny, Match, E.read(1, E.type()));
  const int Reduction = E.which({"add", "min", "max", "and", "or", "xor"});
  if (Op == "redux" && Reduction >= 0 && !E.type().isReal())
    return callWarp(E, WarpOp::ReduceAdd, Reduction, E.read(1, U32));
  return nullptr;
}

bool emitCollective(Emitter &E) {
  const StringRef Op = E.opcode();
  if (Op == "bar" || Op == "barrier")
    return emitBarrier(E);
  if (Op == "nanosleep")
    E.call(hooks::poll);
  else if (Op == "trap" || Op == "brkpt")
    E.call(hooks::trap, E.site());
  else if (Value *Result = warpOperation(E))
    writeResult(E, Result);
  else
    return false;
  return true;
}

} // namespace cuclad::sim::ptx
