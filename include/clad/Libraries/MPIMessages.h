// Rules for MPI's point-to-point calls.
//
// Where a receive completed, the reverse sweep sends the adjoint back without
// waiting. Where the send started, it waits for that. The original's order of
// events, taken backwards, allows this, so it cannot deadlock.
#pragma once

#include "MPISteps.h"
#include "MPIWrappers.h"

#include <exception>

// The names are MPI's.
// NOLINTBEGIN(readability-identifier-naming)

namespace clad::mpi {

/// A program has one of these for each rule that it uses.
template <class...> inline const bool wantsLedger = isLedgerWanted = true;

/// The receives of reals that one gradient call has started.
class Receives : detail::Immovable {
public:
  /// Until it has been completed.
  std::map<const Receive *, Buffer> open;

  /// MPI moves a long message only while its sender calls it.
  ~Receives() {
    while (std::uncaught_exceptions() == exceptions &&
           Ledger::Access()->mail.isAwaited())
      Ledger::Access()->mail.poll();
  }

private:
  int exceptions = std::uncaught_exceptions();
};

struct Span {
  const void *data = nullptr;
  int count = 0;
  MPI_Datatype type = MPI_DATATYPE_NULL;

  bool mayHoldReals() const { return count > 0 && mpi::mayHoldReals(type); }
};

inline void reverseSend(Call &call, const Sent &sent, const Buffer &buffer) {
  std::optional<Mail::Reply> reply;
  while (!reply) {
    const Ledger::Access ledger;
    ledger->mail.poll();
    reply.swap(ledger->mail.replyTo(sent.label));
  }
  if (buffer.isOpaque() && (reply->isRefusal || !isZero(reply->adjoint)))
    call.fail(OnlyReals);
  if (reply->isRefusal)
    call.fail("the rank that received the message gave no adjoint: it has "
              "failed, or did not receive it as floating-point data in "
              "differentiated code; "
              "if no derivative is to pass, send it from a function that is "
              "marked CLAD_NONDIFFERENTIABLE");
  buffer.add(call, reply->adjoint);
}

inline void reverseReceive(Call &call, Receive &receive, const Buffer &buffer) {
  Numbers seeds = buffer.take(call, buffer.numbersIn(receive.bytes));
  if (isZero(seeds))
    seeds.clear();
  while (!Ledger::Access()->tryToLabel(receive)) {
  }
  // Bytes cannot be added up, so a sender that wants them is refused.
  if (receive.label->peer == MPI_UNDEFINED ||
      (buffer.isOpaque() && !seeds.empty()))
    return;
  const Ledger::Access ledger;
  ledger->mail.poll();
  ledger->mail.answer(*receive.label, std::move(seeds));
}

/// Calls \p counted with an Outcome, and prepares to reverse what it has done.
template <class Counted>
int transfer(Call &call, Span from, Span to, Counted counted) {
  Outcome outcome;
  outcome.wantsAdjoint = call.hasAdjoint(from.data) && from.mayHoldReals();
  const bool receivesReals = to.mayHoldReals();
  if (!Ledger::isOpen && (outcome.wantsAdjoint || receivesReals))
    call.fail("cuclad did not see 'MPI_Init'; after that, call "
              "'clad::mpi::init()' on every rank");
  if (!from.data && from.mayHoldReals() && !isNamed(from.type))
    call.fail("addresses from 'MPI_BOTTOM' cannot be followed");
  const int result = counted(outcome);
  if (outcome.isUntraceable || (receivesReals && outcome.started &&
                                outcome.started->channel->isAmbiguous))
    call.fail("its communicator reaches beyond 'MPI_COMM_WORLD', or was made "
              "out of cuclad's sight; make it from 'MPI_COMM_WORLD' with "
              "'MPI_Comm_dup', or in this program");

  if (outcome.sent)
    onReverse(call, [sent = outcome.sent,
                     buffer = Buffer(call, from.data, from.count, from.type)](
                        Call &back) { reverseSend(back, *sent, buffer); });

  auto &open = call.shared<Receives>().open;
  if (receivesReals && outcome.started && hasMoved(result)) {
    open[outcome.started.get()] = Buffer(call, to.data, to.count, to.type);
    onReverse(call, [receive = outcome.started](Call &back) {
      if (back.shared<Receives>().open.count(receive.get()))
        back.fail("the differentiated code did not complete it with "
                  "'MPI_Wait', 'MPI_Test' or one of their kin");
    });
  }
  for (const SharedReceive &receive : outcome.completed)
    if (auto entry = open.extract(receive.get());
        entry && receive->state == Receive::Matched)
      onReverse(call, [receive, buffer = entry.mapped()](Call &back) {
        reverseReceive(back, *receive, buffer);
      });
  return result;
}

/// The compiler cannot tell which buffer a persistent request reads or writes.
inline constexpr const char *NotPersistent =
    "a persistent request has no rule; use 'MPI_Isend' and 'MPI_Irecv'";

/// A receive's buffer may change until it is completed, so what a kernel has
/// left in the same allocation meanwhile is not what a replay would leave.
inline void noteCompletion(Call &call, int count, const MPI_Request *requests) {
  for (const SharedReceive &receive : counted::Pending(count, requests)) {
    if (receive && Ledger::Access()->persistent.count(receive->request))
      call.fail(NotPersistent);
    if (receive)
      call.writes(receive->data);
  }
}

inline void noteStart(Call &call, int count, const MPI_Request *requests) {
  for (int i = 0; requests && i < count; ++i) {
    const Ledger::Access ledger;
    const auto entry = ledger->persistent.find(requests[i]);
    if (entry == ledger->persistent.end() || !entry->second.isSend ||
        entry->second.mayHoldReals)
      call.fail(NotPersistent);
  }
}

} // namespace clad::mpi

namespace clad::custom_derivatives {

// NOLINTBEGIN(bugprone-macro-parentheses)
#define CLAD_PULLBACK(name)                                                    \
  template <class... Unused>                                                   \
  CLAD_COMMUNICATES void name##_pullback(Call &call, Unused...) {              \
    static_cast<void>(mpi::wantsLedger<Unused...>);                            \
    mpi::reverse(call);                                                        \
  }

/// No pullback reads a buffer.
#define CLAD_EFFECTS(name)                                                     \
  template <class... Unused> void name##_effects(Call &, Unused...) {}

/// \p from and \p to say where among the arguments those buffers start.
#define CLAD_FORWARD(name, from, to)                                           \
  template <class... All> int name##_forward(Call &call, All... all) {         \
    return mpi::transfer(call, from, to, [&](mpi::Outcome &outcome) {          \
      return mpi::counted::name(outcome, all...);                              \
    });                                                                        \
  }                                                                            \
  CLAD_PULLBACK(name)
#define CLAD_NONE mpi::Span()
#define CLAD_AT(i)                                                             \
  (mpi::Span{std::get<i>(std::tie(all...)), std::get<i + 1>(std::tie(all...)), \
             std::get<i + 2>(std::tie(all...))})

#define CLAD_TRANSFER(name, from, to)                                          \
  CLAD_EFFECTS(name)                                                           \
  CLAD_FORWARD(name, from, to)
CLAD_TRANSFER(MPI_Send, CLAD_AT(0), CLAD_NONE)
CLAD_TRANSFER(MPI_Bsend, CLAD_AT(0), CLAD_NONE)
CLAD_TRANSFER(MPI_Rsend, CLAD_AT(0), CLAD_NONE)
CLAD_TRANSFER(MPI_Ssend, CLAD_AT(0), CLAD_NONE)
CLAD_TRANSFER(MPI_Isend, CLAD_AT(0), CLAD_NONE)
CLAD_TRANSFER(MPI_Ibsend, CLAD_AT(0), CLAD_NONE)
CLAD_TRANSFER(MPI_Irsend, CLAD_AT(0), CLAD_NONE)
CLAD_TRANSFER(MPI_Issend, CLAD_AT(0), CLAD_NONE)
CLAD_TRANSFER(MPI_Recv, CLAD_NONE, CLAD_AT(0))
CLAD_TRANSFER(MPI_Irecv, CLAD_NONE, CLAD_AT(0))
CLAD_TRANSFER(MPI_Mrecv, CLAD_NONE, CLAD_AT(0))
CLAD_TRANSFER(MPI_Imrecv, CLAD_NONE, CLAD_AT(0))
CLAD_TRANSFER(MPI_Sendrecv, CLAD_AT(0), CLAD_AT(5))
CLAD_TRANSFER(MPI_Sendrecv_replace, CLAD_AT(0), CLAD_AT(0))

#define CLAD_ON_ONE(name, note)                                                \
  template <class... Unused>                                                   \
  void name##_effects(Call &call, MPI_Request *request, Unused...) {           \
    note(call, 1, request);                                                    \
  }                                                                            \
  CLAD_FORWARD(name, CLAD_NONE, CLAD_NONE)
#define CLAD_ON_MANY(name, note)                                               \
  template <class... Unused>                                                   \
  void name##_effects(Call &call, int count, MPI_Request *requests,            \
                      Unused...) {                                             \
    note(call, count, requests);                                               \
  }                                                                            \
  CLAD_FORWARD(name, CLAD_NONE, CLAD_NONE)
CLAD_ON_ONE(MPI_Start, mpi::noteStart)
CLAD_ON_MANY(MPI_Startall, mpi::noteStart)
CLAD_ON_ONE(MPI_Test, mpi::noteCompletion)
CLAD_ON_MANY(MPI_Testall, mpi::noteCompletion)
CLAD_ON_MANY(MPI_Testany, mpi::noteCompletion)
CLAD_ON_MANY(MPI_Testsome, mpi::noteCompletion)
CLAD_ON_ONE(MPI_Wait, mpi::noteCompletion)
CLAD_ON_MANY(MPI_Waitall, mpi::noteCompletion)
CLAD_ON_MANY(MPI_Waitany, mpi::noteCompletion)
CLAD_ON_MANY(MPI_Waitsome, mpi::noteCompletion)
// A receive that was cancelled may end here.
CLAD_ON_ONE(MPI_Request_free, mpi::noteCompletion)

#undef CLAD_ON_MANY
#undef CLAD_ON_ONE
#undef CLAD_TRANSFER
#undef CLAD_AT
#undef CLAD_NONE
#undef CLAD_FORWARD
#undef CLAD_EFFECTS
#undef CLAD_PULLBACK
// NOLINTEND(bugprone-macro-parentheses)

} // namespace clad::custom_derivatives

// NOLINTEND(readability-identifier-naming)
