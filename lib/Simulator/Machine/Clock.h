// Vector clocks, which say what work on which stream comes before what.

#ifndef CUCLAD_SIMULATOR_MACHINE_CLOCK_H
#define CUCLAD_SIMULATOR_MACHINE_CLOCK_H

#include <algorithm>
#include <cstdint>
#include <vector>

namespace cuclad::sim {

/// The Count-th operation of the stream in Slot. Count zero is no operation.
struct StreamPoint {
  unsigned Slot = 0;
  uint64_t Count = 0;
};

/// A set of operations that holds a prefix of each stream.
class Clock {
public:
  uint64_t at(unsigned Slot) const {
    return Slot < Counts.size() ? Counts[Slot] : 0;
  }

  bool includes(StreamPoint Point) const {
    return at(Point.Slot) >= Point.Count;
  }

  bool includes(const Clock &Other) const {
    unsigned Slot = 0;
    return includes(Other, Slot);
  }

  /// Starts at \p Slot, and leaves there the first that falls short. A clock
  /// that only grows can be asked again from there.
  bool includes(const Clock &Other, unsigned &Slot) const {
    for (; Slot < Other.Counts.size(); ++Slot)
      if (at(Slot) < Other.Counts[Slot])
        return false;
    return true;
  }

  void add(StreamPoint Point) {
    if (Point.Slot >= Counts.size())
      Counts.resize(Point.Slot + 1);
    Counts[Point.Slot] = std::max(Counts[Point.Slot], Point.Count);
  }

  void add(const Clock &Other) {
    Counts.resize(std::max(Counts.size(), Other.Counts.size()));
    for (size_t Slot = 0; Slot < Other.Counts.size(); ++Slot)
      Counts[Slot] = std::max(Counts[Slot], Other.Counts[Slot]);
  }

private:
  std::vector<uint64_t> Counts;
};

} // namespace cuclad::sim

#endif
