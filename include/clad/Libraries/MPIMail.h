// The adjoints of point-to-point messages.
//
// Where a receive completed, the reverse sweep sends the adjoint back without
// waiting. Where the send started, it waits for that. The original's order of
// events, taken backwards, allows this, so it cannot deadlock.
//
// Two ranks need not reverse their messages in the same order. So an adjoint is
// labelled with the tag and the number of its message, which both can count.
#pragma once

#include "MPIBuffers.h"

#include <deque>
#include <exception>
#include <map>
#include <tuple>

namespace clad::mpi {

struct Message {
  MPI_Comm comm;
  int peer, tag;
  Buffer buffer;
  /// Among those of reals with this communicator, peer and tag.
  size_t serial = 0;
  size_t numbers = 0;
  bool hasArrived = false;
};

class Mail {
public:
  Mail() = default;
  Mail(const Mail &) = delete;

  ~Mail() {
    // After a failure the peers may never listen, and MPI may yet read these.
    if (std::uncaught_exceptions() > exceptions) {
      static thread_local std::deque<Numbers> abandoned;
      for (Numbers &each : outgoing)
        abandoned.push_back(std::move(each));
    } else if (!sending.empty()) {
      MPI_Waitall(int(sending.size()), sending.data(), MPI_STATUSES_IGNORE);
    }
  }

  /// Adjoints travel under the greatest tag.
  static int ownTag() {
    int *bound = nullptr, found = 0;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void *>(&bound),
                      &found);
    return *bound;
  }

  // The forward sweep. Each returns null for a message that has no adjoint.

  const Message *noteSend(Call &call, const Buffer &buffer, int peer, int tag,
                          MPI_Comm comm) {
    if (tag == ownTag())
      call.fail("the greatest tag is kept for adjoints");
    if (!buffer.holdsReals() || peer == MPI_PROC_NULL)
      return nullptr;
    return &sent.emplace_back(
        Message{comm, peer, tag, buffer, sentCounts[{comm, peer, tag, 0}]++});
  }

  Message *noteReceive(const Buffer &buffer, int peer, MPI_Comm comm) {
    if (!buffer.holdsReals() || peer == MPI_PROC_NULL)
      return nullptr;
    return &received.emplace_back(Message{comm, peer, 0, buffer});
  }

  static void noteArrival(Message &message, const MPI_Status &status) {
    int bytes = 0;
    MPI_Get_count(&status, MPI_BYTE, &bytes);
    message.peer = status.MPI_SOURCE;
    message.tag = status.MPI_TAG;
    message.numbers = message.buffer.numbersIn(bytes);
    message.hasArrived = true;
  }

  /// Waits for the next of the user's messages, whoever sends it.
  MPI_Message probe(Call &call, MPI_Comm comm) {
    for (;;) {
      MPI_Message found;
      MPI_Status status;
      check(call,
            MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &found, &status));
      if (status.MPI_TAG != ownTag())
        return found;
      keep(call, comm, found, status);
    }
  }

  /// The receives that have been started and not completed.
  std::map<MPI_Request, Message *> pending;

  // The reverse sweep.

  void reverseReceive(Call &call, const Message &message) {
    // Receives are matched in the order in which they were started.
    if (!isNumbered) {
      std::map<Label, size_t> counts;
      for (Message &each : received)
        each.serial = counts[{each.comm, each.peer, each.tag, 0}]++;
      isNumbered = true;
    }
    Numbers &data =
        outgoing.emplace_back(message.buffer.take(call, message.numbers));
    data.insert(data.end(), {double(message.tag), double(message.serial)});
    check(call, MPI_Isend(data.data(), int(data.size()), MPI_DOUBLE,
                          message.peer, ownTag(), message.comm,
                          &sending.emplace_back(MPI_REQUEST_NULL)));
    for (int isDone = 1; isDone && !sending.empty();) {
      check(call, MPI_Test(&sending.front(), &isDone, MPI_STATUS_IGNORE));
      if (isDone) {
        sending.erase(sending.begin());
        outgoing.pop_front();
      }
    }
  }

  void reverseSend(Call &call, const Message &message) {
    const Label wanted{message.comm, message.peer, message.tag, message.serial};
    while (!arrived.count(wanted)) {
      MPI_Message found;
      MPI_Status status;
      check(call,
            MPI_Mprobe(message.peer, ownTag(), message.comm, &found, &status));
      keep(call, message.comm, found, status);
    }
    message.buffer.add(call, arrived[wanted]);
    arrived.erase(wanted);
  }

private:
  using Label = std::tuple<MPI_Comm, int, int, size_t>;

  void keep(Call &call, MPI_Comm comm, MPI_Message found,
            const MPI_Status &status) {
    int count = 0;
    MPI_Get_count(&status, MPI_DOUBLE, &count);
    Numbers data(count);
    check(call,
          MPI_Mrecv(data.data(), count, MPI_DOUBLE, &found, MPI_STATUS_IGNORE));
    const Label label{comm, status.MPI_SOURCE, int(data[count - 2]),
                      size_t(data[count - 1])};
    data.resize(count - 2);
    arrived[label] = std::move(data);
  }

  std::deque<Message> sent, received;
  std::map<Label, size_t> sentCounts;
  std::map<Label, Numbers> arrived;
  std::deque<Numbers> outgoing;
  std::vector<MPI_Request> sending;
  bool isNumbered = false;
  int exceptions = std::uncaught_exceptions();
};

} // namespace clad::mpi
