//===- Cooperation.cpp - Planning for threads that work together ----------===//

#include "AD/Reverse/Buffers.h"

using namespace cuclad;

/// Notes where the threads meet, as they must in the reverse sweep too.
static void planMeetings(Plan &P, const Uniformity &Uniform) {
  walk(*P.F.Body, [&](Op &O) {
    if (O.is(Opcode::Barrier, Opcode::WarpBarrier))
      P.Work.insert(&O);
    if (O.is(Opcode::Loop) && Uniform.keepsTogether(O))
      P.UniformLoops.insert(&O);
    if (O.is(Opcode::Shuffle) &&
        Uniform.of(O.operand(2)) != Uniformity::Thread &&
        Uniform.of(O.operand(3)) != Uniformity::Thread)
      P.RegularShuffles.insert(&O);
  });
}

void cuclad::planCooperation(Plan &P) {
  if (P.Request.side() != Side::Device)
    return;
  BufferUses Uses(P);
  planMeetings(P, Uses.Uniform);
  planSharing(P, Uses);
  if (P.Request.isKernel() && P.Request.Allowed.Tiles &&
      P.Request.Allowed.Checkpoints)
    planStaging(P, Uses);
  planRestoring(P, Uses);
  planLoopOrder(P, Uses);
  P.Result.Needs.Assumed = Uses.Owners.Assumed;
}
