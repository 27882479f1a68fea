// Stands between the program and MPI's point-to-point calls, as a profiler
// does.
//
// Rules cannot count messages by themselves: a library, a function in another
// file or the code around the gradient call may send one with the same tag. Nor
// can they make a communicator, as not every rank need reach them. In a program
// that differentiates no message, these only pass each call on.
#pragma once

#include "MPICounting.h"

#include <dlfcn.h>

// The names are MPI's.
// NOLINTBEGIN(readability-identifier-naming)

namespace clad::mpi {

/// Set before `main` if some gradient has a point-to-point call.
inline bool isLedgerWanted = false;

namespace counted {

/// Keeps a profiler that was loaded with the program in the chain.
template <class Function> Function *nextOf(const char *name, Function *own) {
  void *found = dlsym(RTLD_NEXT, name);
  return found ? reinterpret_cast<Function *>(found) : own;
}

/// The next in the chain may be another library's copy of this wrapper.
inline thread_local bool isInside = false;

template <class Handler> int run(Handler handler) {
  struct Inside {
    Inside() { isInside = true; }
    ~Inside() { isInside = false; }
  };
  const Inside inside;
  const int result = handler();
  Access()->mail.poll();
  return result;
}

inline int afterInit(int result) {
  if (result == MPI_SUCCESS && isLedgerWanted)
    init();
  return result;
}

// NOLINTBEGIN(bugprone-macro-parentheses, misc-definitions-in-headers)
#define CLAD_ALL(...) __VA_ARGS__

/// It has a name of its own in C++, so that the function's body stays unknown.
#define CLAD_DEFINE(name, parameters)                                          \
  int replace##name parameters __asm__(#name)                                  \
      __attribute__((weak, visibility("default")));                            \
  int replace##name parameters

/// Defines counted::name for the rule, and the symbol for all other callers.
#define CLAD_WRAP(name, handler, parameters, arguments)                        \
  inline int name(Outcome &outcome, CLAD_ALL parameters) {                     \
    static auto *const next = nextOf(#name, P##name);                          \
    if (!Ledger::isOpen || isInside)                                           \
      return next arguments;                                                   \
    return run([&] { return handler(outcome, next, CLAD_ALL arguments); });    \
  }                                                                            \
  CLAD_DEFINE(name, parameters) {                                              \
    Outcome unused;                                                            \
    return counted::name(unused, CLAD_ALL arguments);                          \
  }

CLAD_DEFINE(MPI_Init, (int *a, char ***b)) {
  return afterInit(nextOf("MPI_Init", PMPI_Init)(a, b));
}
CLAD_DEFINE(MPI_Init_thread, (int *a, char ***b, int c, int *d)) {
  return afterInit(nextOf("MPI_Init_thread", PMPI_Init_thread)(a, b, c, d));
}

using Comm = MPI_Comm;
using Ints = const int *;
using Request = MPI_Request;
using Status = MPI_Status;
using Type = MPI_Datatype;

// clang-format off
#define CLAD_WRAP_SENDS(blocking, nonblocking)                                 \
  CLAD_WRAP(blocking, send, (const void *a, int b, Type c, int d, int e, Comm f), (a, b, c, d, e, f)) \
  CLAD_WRAP(nonblocking, send, (const void *a, int b, Type c, int d, int e, Comm f, Request *g), (a, b, c, d, e, f, g)) \
  CLAD_WRAP(blocking##_init, persist, (const void *a, int b, Type c, int d, int e, Comm f, Request *g), (a, b, c, d, e, f, g))
CLAD_WRAP_SENDS(MPI_Send, MPI_Isend)
CLAD_WRAP_SENDS(MPI_Bsend, MPI_Ibsend)
CLAD_WRAP_SENDS(MPI_Rsend, MPI_Irsend)
CLAD_WRAP_SENDS(MPI_Ssend, MPI_Issend)

CLAD_WRAP(MPI_Recv, receive, (void *a, int b, Type c, int d, int e, Comm f, Status *g), (a, b, c, d, e, f, g))
CLAD_WRAP(MPI_Irecv, receive, (void *a, int b, Type c, int d, int e, Comm f, Request *g), (a, b, c, d, e, f, g))
CLAD_WRAP(MPI_Recv_init, persist, (void *a, int b, Type c, int d, int e, Comm f, Request *g), (a, b, c, d, e, f, g))
CLAD_WRAP(MPI_Sendrecv, swap, (const void *a, int b, Type c, int d, int e, void *f, int g, Type h, int i, int j, Comm k, Status *l), (a, b, c, d, e, f, g, h, i, j, k, l))
CLAD_WRAP(MPI_Sendrecv_replace, replace, (void *a, int b, Type c, int d, int e, int f, int g, Comm h, Status *i), (a, b, c, d, e, f, g, h, i))
CLAD_WRAP(MPI_Mprobe, probe, (int a, int b, Comm c, MPI_Message *d, Status *e), (a, b, c, d, e))
CLAD_WRAP(MPI_Improbe, probe, (int a, int b, Comm c, int *d, MPI_Message *e, Status *f), (a, b, c, d, e, f))
CLAD_WRAP(MPI_Mrecv, receiveProbed, (void *a, int b, Type c, MPI_Message *d, Status *e), (a, b, c, d, e))
CLAD_WRAP(MPI_Imrecv, receiveProbed, (void *a, int b, Type c, MPI_Message *d, Request *e), (a, b, c, d, e))

CLAD_WRAP(MPI_Start, start, (Request *a), (a))
CLAD_WRAP(MPI_Startall, startAll, (int a, Request *b), (a, b))
CLAD_WRAP(MPI_Request_free, freeRequest, (Request *a), (a))
CLAD_WRAP(MPI_Test, test, (Request *a, int *b, Status *c), (a, b, c))
CLAD_WRAP(MPI_Testall, testAll, (int a, Request *b, int *c, Status *d), (a, b, c, d))
CLAD_WRAP(MPI_Testany, testAny, (int a, Request *b, int *c, int *d, Status *e), (a, b, c, d, e))
CLAD_WRAP(MPI_Testsome, some, (int a, Request *b, int *c, int *d, Status *e), (a, b, c, d, e))
CLAD_WRAP(MPI_Wait, wait, (Request *a, Status *b), (a, b))
CLAD_WRAP(MPI_Waitall, waitAll, (int a, Request *b, Status *c), (a, b, c))
CLAD_WRAP(MPI_Waitany, waitAny, (int a, Request *b, int *c, Status *d), (a, b, c, d))
CLAD_WRAP(MPI_Waitsome, some, (int a, Request *b, int *c, int *d, Status *e), (a, b, c, d, e))

CLAD_WRAP(MPI_Cart_create, create, (Comm a, int b, Ints c, Ints d, int e, Comm *f), (a, b, c, d, e, f))
CLAD_WRAP(MPI_Cart_sub, create, (Comm a, Ints b, Comm *c), (a, b, c))
CLAD_WRAP(MPI_Comm_create, create, (Comm a, MPI_Group b, Comm *c), (a, b, c))
CLAD_WRAP(MPI_Comm_create_group, create, (Comm a, MPI_Group b, int c, Comm *d), (a, b, c, d))
CLAD_WRAP(MPI_Comm_split, create, (Comm a, int b, int c, Comm *d), (a, b, c, d))
CLAD_WRAP(MPI_Comm_split_type, create, (Comm a, int b, int c, MPI_Info d, Comm *e), (a, b, c, d, e))
CLAD_WRAP(MPI_Dist_graph_create, create, (Comm a, int b, Ints c, Ints d, Ints e, Ints f, MPI_Info g, int h, Comm *i), (a, b, c, d, e, f, g, h, i))
CLAD_WRAP(MPI_Dist_graph_create_adjacent, create, (Comm a, int b, Ints c, Ints d, int e, Ints f, Ints g, MPI_Info h, int i, Comm *j), (a, b, c, d, e, f, g, h, i, j))
CLAD_WRAP(MPI_Graph_create, create, (Comm a, int b, Ints c, Ints d, int e, Comm *f), (a, b, c, d, e, f))
CLAD_WRAP(MPI_Intercomm_create, create, (Comm a, int b, Comm c, int d, int e, Comm *f), (a, b, c, d, e, f))
CLAD_WRAP(MPI_Intercomm_merge, create, (Comm a, int b, Comm *c), (a, b, c))
// clang-format on

#undef CLAD_WRAP_SENDS
#undef CLAD_WRAP
#undef CLAD_DEFINE
#undef CLAD_ALL
// NOLINTEND(bugprone-macro-parentheses, misc-definitions-in-headers)

} // namespace counted
} // namespace clad::mpi

// NOLINTEND(readability-identifier-naming)
