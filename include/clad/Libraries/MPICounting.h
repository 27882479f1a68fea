// What each of MPI's point-to-point calls means for the ledger.
#pragma once

#include "MPILedger.h"
#include "MPITypes.h"

namespace clad::mpi {

/// What a call has done, for its rule.
struct Outcome {
  /// The rule sets this if it will wait for the adjoint of what is sent.
  bool wantsAdjoint = false;
  /// The ledger cannot label what was sent or received.
  bool isUntraceable = false;
  std::shared_ptr<Sent> sent;
  SharedReceive started;
  std::vector<SharedReceive> completed;
};

/// Each takes the outcome, MPI's own function and that function's arguments.
namespace counted {

using Access = Ledger::Access;

inline std::optional<Label> beginSend(Outcome &outcome, int peer, int tag,
                                      MPI_Comm comm) {
  const Access ledger;
  const std::shared_ptr<Channel> channel = ledger->channelOf(comm);
  const std::optional<Label> label =
      ledger->countSend(channel.get(), peer, tag);
  if (!label || !outcome.wantsAdjoint)
    return label;
  outcome.isUntraceable = channel->isAmbiguous || label->peer == MPI_UNDEFINED;
  if (!outcome.isUntraceable) {
    outcome.sent.reset(new Sent{*label});
    ledger->mail.announce(*label);
  }
  return label;
}

inline void endSend(Outcome &outcome, const std::optional<Label> &label,
                    int error) {
  if (!label || hasMoved(error))
    return;
  Access()->mail.uncountSend(*label);
  outcome.sent = nullptr;
}

inline SharedReceive beginReceive(Outcome &outcome, void *data, int peer,
                                  int tag, MPI_Comm comm) {
  const Access ledger;
  outcome.started = ledger->start(ledger->channelOf(comm), peer, tag, data);
  return outcome.started;
}

inline void endReceive(Outcome &outcome, const SharedReceive &receive,
                       const MPI_Status &status, int error) {
  if (!receive)
    return;
  const Access ledger;
  ledger->complete(*receive, hasMoved(error) ? &status : nullptr);
  outcome.completed.push_back(receive);
  // Another thread may have got the same handle since.
  if (auto entry = ledger->requests.find(receive->request);
      entry != ledger->requests.end() && entry->second == receive)
    ledger->requests.erase(entry);
}

inline void keep(const SharedReceive &receive, MPI_Request request) {
  if (receive)
    Access()->requests[receive->request = request] = receive;
}

/// The user's statuses, or some in their place.
class Statuses {
public:
  Statuses(MPI_Status *users, const MPI_Status *ignore, int count)
      : own(users == ignore ? std::max(count, 1) : 0),
        data(users == ignore ? own.data() : users) {}
  explicit Statuses(MPI_Status *users)
      : Statuses(users, MPI_STATUS_IGNORE, 1) {}

  std::vector<MPI_Status> own;
  MPI_Status *data;
};

/// The receives among some requests, from before a call changes those.
class Pending : public std::vector<SharedReceive> {
public:
  Pending(int count, const MPI_Request *requests) {
    const Access ledger;
    for (int i = 0; requests && i < count; ++i) {
      const auto entry = ledger->requests.find(requests[i]);
      push_back(entry == ledger->requests.end() ? nullptr : entry->second);
    }
  }

  /// After a call that completes one at most.
  void endOne(Outcome &outcome, int index, const MPI_Status &status,
              int result) const {
    if (index >= 0 && size_t(index) < size())
      endReceive(outcome, at(index), status, result);
  }

  /// After a call that has an error for each.
  void endEach(Outcome &outcome, int index, const MPI_Status &status,
               int result) const {
    if (result == MPI_SUCCESS)
      endOne(outcome, index, status, result);
    else if (status.MPI_ERROR != MPI_ERR_PENDING)
      endOne(outcome, index, status, status.MPI_ERROR);
  }
};

inline bool hasStatuses(int result) {
  return result == MPI_SUCCESS || result == MPI_ERR_IN_STATUS;
}

template <class Next, class... Request>
int send(Outcome &outcome, Next next, const void *data, int count,
         MPI_Datatype type, int peer, int tag, MPI_Comm comm,
         Request... request) {
  const std::optional<Label> label = beginSend(outcome, peer, tag, comm);
  const int result = next(data, count, type, peer, tag, comm, request...);
  endSend(outcome, label, result);
  return result;
}

template <class Next>
int receive(Outcome &outcome, Next next, void *data, int count,
            MPI_Datatype type, int peer, int tag, MPI_Comm comm,
            MPI_Status *users) {
  const Statuses status(users);
  const SharedReceive made = beginReceive(outcome, data, peer, tag, comm);
  const int result = next(data, count, type, peer, tag, comm, status.data);
  endReceive(outcome, made, *status.data, result);
  return result;
}

template <class Next>
int receive(Outcome &outcome, Next next, void *data, int count,
            MPI_Datatype type, int peer, int tag, MPI_Comm comm,
            MPI_Request *request) {
  const SharedReceive made = beginReceive(outcome, data, peer, tag, comm);
  const int result = next(data, count, type, peer, tag, comm, request);
  if (result == MPI_SUCCESS)
    keep(made, *request);
  else
    endReceive(outcome, made, {}, result);
  return result;
}

template <class Next>
int swap(Outcome &outcome, Next next, const void *from, int sendCount,
         MPI_Datatype sendType, int target, int sendTag, void *to, int count,
         MPI_Datatype type, int peer, int tag, MPI_Comm comm,
         MPI_Status *users) {
  const std::optional<Label> label = beginSend(outcome, target, sendTag, comm);
  auto both = [&](auto... receiving) {
    return next(from, sendCount, sendType, target, sendTag, receiving...);
  };
  const int result =
      receive(outcome, both, to, count, type, peer, tag, comm, users);
  endSend(outcome, label, result);
  return result;
}

template <class Next>
int replace(Outcome &outcome, Next next, void *data, int count,
            MPI_Datatype type, int target, int sendTag, int peer, int tag,
            MPI_Comm comm, MPI_Status *users) {
  auto both = [&](const void *, int, MPI_Datatype, int, int, void *, int,
                  MPI_Datatype, auto... rest) {
    return next(data, count, type, target, sendTag, rest...);
  };
  return swap(outcome, both, data, count, type, target, sendTag, data, count,
              type, peer, tag, comm, users);
}

template <class Next>
int probe(Outcome &, Next next, int peer, int tag, MPI_Comm comm, int *isThere,
          MPI_Message *message, MPI_Status *users) {
  const Statuses status(users);
  const int result = next(peer, tag, comm, isThere, message, status.data);
  if (result != MPI_SUCCESS || !*isThere)
    return result;
  const Access ledger;
  if (SharedReceive made =
          ledger->start(ledger->channelOf(comm), peer, tag, nullptr)) {
    ledger->complete(*made, status.data);
    ledger->probed[*message] = made;
  }
  return result;
}

template <class Next>
int probe(Outcome &outcome, Next next, int peer, int tag, MPI_Comm comm,
          MPI_Message *message, MPI_Status *users) {
  int isThere = 1;
  auto blocking = [&](int, int, MPI_Comm, int *, auto... rest) {
    return next(peer, tag, comm, rest...);
  };
  return probe(outcome, blocking, peer, tag, comm, &isThere, message, users);
}

template <class Next, class StatusOrRequest>
int receiveProbed(Outcome &outcome, Next next, void *data, int count,
                  MPI_Datatype type, MPI_Message *message,
                  StatusOrRequest *last) {
  auto entry = Access()->probed.extract(message ? *message : MPI_MESSAGE_NULL);
  const int result = next(data, count, type, message, last);
  if (!entry)
    return result;
  if (!hasMoved(result)) {
    Access()->probed.insert(std::move(entry));
    return result;
  }
  (outcome.started = entry.mapped())->data = data;
  if constexpr (std::is_same_v<StatusOrRequest, MPI_Request>)
    keep(outcome.started, *last);
  else
    outcome.completed.push_back(outcome.started);
  return result;
}

template <class Next>
int test(Outcome &outcome, Next next, MPI_Request *request, int *isDone,
         MPI_Status *users) {
  const Pending pending(1, request);
  const Statuses status(users);
  const int result = next(request, isDone, status.data);
  if (isDone && (result != MPI_SUCCESS || *isDone))
    pending.endOne(outcome, 0, *status.data, result);
  return result;
}

template <class Next>
int testAny(Outcome &outcome, Next next, int count, MPI_Request *requests,
            int *index, int *isDone, MPI_Status *users) {
  const Pending pending(count, requests);
  const Statuses status(users);
  const int result = next(count, requests, index, isDone, status.data);
  if (hasMoved(result) && *isDone)
    pending.endOne(outcome, *index, *status.data, result);
  return result;
}

template <class Next>
int testAll(Outcome &outcome, Next next, int count, MPI_Request *requests,
            int *isDone, MPI_Status *users) {
  const Pending pending(count, requests);
  const Statuses statuses(users, MPI_STATUSES_IGNORE, count);
  const int result = next(count, requests, isDone, statuses.data);
  for (int i = 0; hasStatuses(result) && *isDone && i < count; ++i)
    pending.endEach(outcome, i, statuses.data[i], result);
  return result;
}

template <class Next>
int some(Outcome &outcome, Next next, int count, MPI_Request *requests,
         int *done, int *indices, MPI_Status *users) {
  const Pending pending(count, requests);
  const Statuses statuses(users, MPI_STATUSES_IGNORE, count);
  const int result = next(count, requests, done, indices, statuses.data);
  for (int i = 0; hasStatuses(result) && *done != MPI_UNDEFINED && i < *done;
       ++i)
    pending.endEach(outcome, indices[i], statuses.data[i], result);
  return result;
}

// A wait is a test that is always done.

template <class Next>
int wait(Outcome &outcome, Next next, MPI_Request *request, MPI_Status *users) {
  int isDone = 1;
  auto blocking = [&](auto, auto, MPI_Status *status) {
    return next(request, status);
  };
  return test(outcome, blocking, request, &isDone, users);
}

template <class Next>
int waitAny(Outcome &outcome, Next next, int count, MPI_Request *requests,
            int *index, MPI_Status *users) {
  int isDone = 1;
  auto blocking = [&](auto, auto, auto, auto, MPI_Status *status) {
    return next(count, requests, index, status);
  };
  return testAny(outcome, blocking, count, requests, index, &isDone, users);
}

template <class Next>
int waitAll(Outcome &outcome, Next next, int count, MPI_Request *requests,
            MPI_Status *users) {
  int isDone = 1;
  auto blocking = [&](auto, auto, auto, MPI_Status *statuses) {
    return next(count, requests, statuses);
  };
  return testAll(outcome, blocking, count, requests, &isDone, users);
}

template <class Next>
int freeRequest(Outcome &outcome, Next next, MPI_Request *request) {
  for (const SharedReceive &made : Pending(1, request)) {
    if (!made)
      continue;
    // If it is still to get its message, only its arguments say which.
    MPI_Status status{};
    status.MPI_SOURCE = made->peer;
    status.MPI_TAG = made->tag;
    Access()->peek(*made);
    const bool isKnown = made->peer >= 0 && made->tag >= 0;
    endReceive(outcome, made, status, isKnown ? MPI_SUCCESS : MPI_ERR_OTHER);
  }
  if (request)
    Access()->persistent.erase(*request);
  return next(request);
}

/// The buffer of a send is const.
template <class Next, class Data>
int persist(Outcome &, Next next, Data *data, int count, MPI_Datatype type,
            int peer, int tag, MPI_Comm comm, MPI_Request *request) {
  const int result = next(data, count, type, peer, tag, comm, request);
  if (const Access ledger; result == MPI_SUCCESS)
    ledger->persistent[*request] = {std::is_const_v<Data>,
                                    count > 0 && peer != MPI_PROC_NULL &&
                                        mayHoldReals(type),
                                    const_cast<void *>(data),
                                    peer,
                                    tag,
                                    ledger->channelOf(comm)};
  return result;
}

/// MPI may start them in any order, but the libraries go from first to last.
template <class Next>
int startAll(Outcome &, Next next, int count, MPI_Request *requests) {
  const std::vector<MPI_Request> before(
      requests, requests + (requests ? std::max(count, 0) : 0));
  const int result = next(count, requests);
  const Access ledger;
  for (size_t i = 0; result == MPI_SUCCESS && i < before.size(); ++i) {
    auto entry = ledger->persistent.extract(before[i]);
    if (!entry)
      continue;
    const Persistent &made = entry.mapped();
    if (made.isSend)
      ledger->countSend(made.channel.get(), made.peer, made.tag);
    else
      keep(ledger->start(made.channel, made.peer, made.tag, made.data),
           requests[i]);
    // Starting may change the handle.
    entry.key() = requests[i];
    ledger->persistent.insert(std::move(entry));
  }
  return result;
}

template <class Next>
int start(Outcome &outcome, Next next, MPI_Request *request) {
  return startAll(
      outcome, [&](int, MPI_Request *) { return next(request); }, 1, request);
}

/// The new communicator is the last argument. Duplicates need no wrapper.
template <class Next, class... Arguments>
int create(Outcome &, Next next, Arguments... arguments) {
  const int result = next(arguments...);
  MPI_Comm *made = std::get<sizeof...(Arguments) - 1>(std::tie(arguments...));
  if (result == MPI_SUCCESS && *made != MPI_COMM_NULL)
    Access()->adopt(*made, true);
  return result;
}

} // namespace counted
} // namespace clad::mpi
