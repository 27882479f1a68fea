// Carries the adjoints of point-to-point messages, on a communicator of its
// own.
//
// Ranks need not reverse their messages in the same order, so an adjoint has
// the label of its message, which both ends find by counting. A sender
// announces each message whose adjoint it will wait for. If the receiver lets
// go of such a message without an answer, it sends a refusal, so that nobody
// waits for ever. An answer that nobody waits for is dropped.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

namespace clad::mpi {

struct Label {
  /// Channel::id, which a double holds exactly.
  std::uint64_t channel;
  /// The other end's rank in MPI_COMM_WORLD.
  int peer;
  int tag;
  /// Among all messages with the same channel, ends and tag.
  std::uint64_t serial = 0;

  Label route() const { return {channel, peer, tag}; }
  bool operator<(const Label &other) const {
    return std::tie(channel, peer, tag, serial) <
           std::tie(other.channel, other.peer, other.tag, other.serial);
  }
};

/// It calls MPI by the PMPI_ names, as its own messages are not to be counted.
class Mail {
public:
  struct Reply {
    bool isRefusal;
    std::vector<double> adjoint;
  };

  bool isOpen() const { return comm != MPI_COMM_NULL; }

  /// Collective, as is close.
  void open() {
    PMPI_Comm_dup(MPI_COMM_WORLD, &comm);
    PMPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);
  }

  /// Serves the other ranks until all are here.
  void close() {
    while (!outbox.empty())
      poll();
    MPI_Request barrier = MPI_REQUEST_NULL;
    PMPI_Ibarrier(comm, &barrier);
    for (int isDone = 0; !isDone || !outbox.empty(); poll())
      PMPI_Test(&barrier, &isDone, MPI_STATUS_IGNORE);
    PMPI_Comm_free(&comm);
  }

  /// Drops the counts of a communicator that is gone.
  void forget(std::uint64_t channel) {
    for (auto *counts : {&sent, &received})
      counts->erase(counts->lower_bound({channel, INT32_MIN, 0}),
                    counts->lower_bound({channel + 1, INT32_MIN, 0}));
  }

  // The sender's side.

  Label countSend(Label route) {
    route.serial = sent[route]++;
    return route;
  }
  void uncountSend(const Label &label) { --sent[label.route()]; }

  /// Call it before the message is sent, so that it arrives first.
  void announce(const Label &label) {
    replies[label];
    post(Announcement, label);
  }
  std::optional<Reply> &replyTo(const Label &label) { return replies[label]; }
  void stopWaiting(const Label &label) { replies.erase(label); }

  // The receiver's side.

  /// The message is held until it is released.
  Label countReceive(Label route) {
    route.serial = received[route]++;
    held.insert(route);
    return route;
  }

  void answer(const Label &label, std::vector<double> adjoint) {
    post(Answer, label, std::move(adjoint)).isAwaited = announced.erase(label);
  }

  void release(const Label &label) {
    held.erase(label);
    if (announced.erase(label) && isOpen())
      post(Refusal, label);
  }

  /// Whether another rank needs this one to keep calling MPI.
  bool isAwaited() const {
    for (const Letter &letter : outbox)
      if (letter.isAwaited)
        return true;
    return false;
  }

  /// Does what can be done without waiting.
  void poll() {
    for (;;) {
      int isThere = 0;
      MPI_Message message;
      MPI_Status status;
      PMPI_Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &isThere, &message,
                   &status);
      if (!isThere)
        break;
      read(message, status);
    }
    // Testing all of them each time would cost the square of their number.
    for (int isDone = 1; isDone && !outbox.empty();) {
      PMPI_Test(&outbox.front().request, &isDone, MPI_STATUS_IGNORE);
      if (isDone)
        outbox.pop_front();
      else
        outbox.splice(outbox.end(), outbox, outbox.begin());
    }
  }

private:
  /// These are the tags.
  enum Kind { Announcement, Answer, Refusal };

  struct Letter {
    /// The adjoint, and then the label.
    std::vector<double> data;
    MPI_Request request = MPI_REQUEST_NULL;
    bool isAwaited = false;
  };

  Letter &post(Kind kind, const Label &label, std::vector<double> data = {}) {
    data.insert(data.end(), {double(label.channel), double(label.tag),
                             double(label.serial)});
    Letter &letter = outbox.emplace_back(Letter{std::move(data)});
    PMPI_Isend(letter.data.data(), int(letter.data.size()), MPI_DOUBLE,
               label.peer, kind, comm, &letter.request);
    return letter;
  }

  void read(MPI_Message message, const MPI_Status &status) {
    int count = 0;
    PMPI_Get_count(&status, MPI_DOUBLE, &count);
    std::vector<double> data(count);
    PMPI_Mrecv(data.data(), count, MPI_DOUBLE, &message, MPI_STATUS_IGNORE);
    const Label label{std::uint64_t(data[count - 3]), status.MPI_SOURCE,
                      int(data[count - 2]), std::uint64_t(data[count - 1])};
    data.resize(count - 3);
    if (status.MPI_TAG == Announcement) {
      if (label.serial < received[label.route()] && !held.count(label))
        post(Refusal, label);
      else
        announced.insert(label);
    } else if (auto slot = replies.find(label);
               slot != replies.end() && !slot->second) {
      slot->second = Reply{status.MPI_TAG == Refusal, std::move(data)};
    }
  }

  MPI_Comm comm = MPI_COMM_NULL;
  std::map<Label, std::uint64_t> sent, received;
  std::map<Label, std::optional<Reply>> replies;
  std::set<Label> held, announced;
  std::list<Letter> outbox;
};

} // namespace clad::mpi
