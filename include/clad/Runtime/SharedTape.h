// The tape of OpenMP loops. Each thread writes a lane of its own, and any
// thread may read an iteration's values back.
#pragma once

#include "Tape.h"

#include <deque>
#include <vector>

namespace clad {
namespace detail {
// Not every compiler that knows OpenMP has its header installed.
int threadNumber() asm("omp_get_thread_num");
int mostThreads() asm("omp_get_max_threads");
} // namespace detail

/// Each sweep numbers a loop's iterations from zero, in its own order.
class SharedTape : detail::Immovable {
public:
  struct Reader {
    template <class T> T pop() {
      Storage<T> value;
      top -= sizeof(value.bytes);
      std::memcpy(value.bytes, top, sizeof(value.bytes));
      return *value.get();
    }
    const char *top;
  };

  void beginLoop() {
    while (lanes.size() < size_t(detail::mostThreads()))
      lanes.emplace_back();
  }

  Tape &write(size_t iteration) {
    Lane &lane = own();
    lane.starts.push_back({iteration, lane.tape.size()});
    return lane.tape;
  }

  void endLoop() {
    const size_t first = ends.size();
    for (const Lane &lane : lanes)
      ends.resize(ends.size() + lane.starts.size());
    for (Lane &lane : lanes)
      for (size_t end = lane.tape.size(); !lane.starts.empty();
           lane.starts.pop_back()) {
        ends[first + lane.starts.back().iteration] = {&lane.tape, end};
        end = lane.starts.back().offset;
      }
  }

  Reader read(size_t iteration) {
    ++own().reads;
    const End &end = ends[ends.size() - 1 - iteration];
    return {end.tape->data() + end.offset};
  }

  void endReverseLoop() {
    for (Lane &lane : lanes) {
      ends.resize(ends.size() - lane.reads);
      lane.reads = 0;
    }
  }

private:
  struct Start {
    size_t iteration, offset;
  };
  struct End {
    const Tape *tape;
    size_t offset;
  };
  struct alignas(64) Lane {
    Tape tape;
    std::vector<Start> starts;
    size_t reads = 0;
  };

  /// A loop that is not shared out may run in a thread of the caller's team.
  Lane &own() {
    const size_t thread = detail::threadNumber();
    return lanes[thread < lanes.size() ? thread : 0];
  }

  std::deque<Lane> lanes;
  std::vector<End> ends;
};

} // namespace clad
