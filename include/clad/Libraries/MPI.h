// Rules for MPI. The gradient is that of the sum of all ranks' results.
#pragma once

#include "MPICollectives.h"
#include "MPIMessages.h"

// The names are MPI's.
// NOLINTBEGIN(readability-identifier-naming)

namespace clad::mpi {

inline int deferRelease(Call &call, int (*release)(MPI_Comm *),
                        MPI_Comm *comm) {
  // MPI reports these.
  if (!comm || *comm == MPI_COMM_NULL || *comm == MPI_COMM_WORLD ||
      *comm == MPI_COMM_SELF)
    return release(comm);
  call.defer([release, kept = *comm]() mutable { release(&kept); });
  *comm = MPI_COMM_NULL;
  return MPI_SUCCESS;
}

} // namespace clad::mpi

namespace clad::custom_derivatives {

// The reverse sweep needs what these release. It needs no datatype, group or
// operator.

inline int MPI_Comm_free_forward(Call &call, MPI_Comm *comm) {
  return mpi::deferRelease(call, MPI_Comm_free, comm);
}

inline int MPI_Comm_disconnect_forward(Call &call, MPI_Comm *comm) {
  return mpi::deferRelease(call, MPI_Comm_disconnect, comm);
}

inline int MPI_Finalize_forward(Call &call) {
  call.defer([] { MPI_Finalize(); });
  return MPI_SUCCESS;
}

// Only the other rank knows whether its window carries a derivative.
#define CLAD_READS_WINDOW(name)                                                \
  template <class... Unused>                                                   \
  void name##_effects(Call &call, void *, int, MPI_Datatype type, Unused...) { \
    if (mpi::mayHoldReals(type))                                               \
      call.fail("it has no rule; if no derivative is to pass, move it into a " \
                "function that is marked CLAD_NONDIFFERENTIABLE");             \
  }
CLAD_READS_WINDOW(MPI_Get)
CLAD_READS_WINDOW(MPI_Rget)
#undef CLAD_READS_WINDOW

} // namespace clad::custom_derivatives

// These have no rule. Another rank may need the derivative of what they are
// given, even where this one does not.
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is declared.
#define CLAD_NO_RULE(name) extern "C" CLAD_COMMUNICATES decltype(name) name;
CLAD_NO_RULE(MPI_Accumulate)
CLAD_NO_RULE(MPI_Alltoallw)
CLAD_NO_RULE(MPI_Fetch_and_op)
CLAD_NO_RULE(MPI_Get_accumulate)
CLAD_NO_RULE(MPI_Iallgather)
CLAD_NO_RULE(MPI_Iallgatherv)
CLAD_NO_RULE(MPI_Iallreduce)
CLAD_NO_RULE(MPI_Ialltoall)
CLAD_NO_RULE(MPI_Ialltoallv)
CLAD_NO_RULE(MPI_Ialltoallw)
CLAD_NO_RULE(MPI_Ibcast)
CLAD_NO_RULE(MPI_Iexscan)
CLAD_NO_RULE(MPI_Igather)
CLAD_NO_RULE(MPI_Igatherv)
CLAD_NO_RULE(MPI_Ineighbor_allgather)
CLAD_NO_RULE(MPI_Ineighbor_allgatherv)
CLAD_NO_RULE(MPI_Ineighbor_alltoall)
CLAD_NO_RULE(MPI_Ineighbor_alltoallv)
CLAD_NO_RULE(MPI_Ineighbor_alltoallw)
CLAD_NO_RULE(MPI_Ireduce)
CLAD_NO_RULE(MPI_Ireduce_scatter)
CLAD_NO_RULE(MPI_Ireduce_scatter_block)
CLAD_NO_RULE(MPI_Iscan)
CLAD_NO_RULE(MPI_Iscatter)
CLAD_NO_RULE(MPI_Iscatterv)
CLAD_NO_RULE(MPI_Neighbor_allgather)
CLAD_NO_RULE(MPI_Neighbor_allgatherv)
CLAD_NO_RULE(MPI_Neighbor_alltoall)
CLAD_NO_RULE(MPI_Neighbor_alltoallv)
CLAD_NO_RULE(MPI_Neighbor_alltoallw)
CLAD_NO_RULE(MPI_Put)
CLAD_NO_RULE(MPI_Raccumulate)
CLAD_NO_RULE(MPI_Rget_accumulate)
CLAD_NO_RULE(MPI_Rput)
#if MPI_VERSION >= 4
CLAD_NO_RULE(MPI_Isendrecv)
CLAD_NO_RULE(MPI_Isendrecv_replace)
#endif
#undef CLAD_NO_RULE

// NOLINTEND(readability-identifier-naming)
