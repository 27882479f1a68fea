// The schedule gives each trip its own state, in the least number of steps.
// RUN: %build --no-plugin %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "Inputs/expect.h"

#include <algorithm>

constexpr int MaxTrips = 300;

// The state before trip t is t. Returns the steps taken.
template <int Slots>
long reverse(int trips, int recorded) {
  int state[Slots];
  for (int slot = 0; slot < Slots; ++slot)
    state[slot] = slot < recorded ? slot : -1;
  int room[Slots];
  clad::Checkpoints<Slots> c(room);
  c.start(trips, recorded);
  long steps = 0;
  for (int t = trips - 1; t >= 0; --t) {
    const int slot = c.nearest(t);
    int current = state[slot];
    for (int j = c.trip(slot); j < t; ++j, ++steps) {
      ++current;
      const int kept = c.keep(j + 1, t);
      EXPECT(kept < Slots);
      if (kept >= 0)
        state[kept] = current;
    }
    EXPECT(current == t);
  }
  return steps;
}

// For each number of trips, the best of all schedules.
std::vector<long> fewestSteps(int slots) {
  std::vector<long> best(MaxTrips + 1);
  for (long n = 0; n <= MaxTrips; ++n)
    best[n] = n * (n - 1) / 2;
  for (int s = 2; s <= slots; ++s) {
    const std::vector<long> fewer = best;
    for (int n = 2; n <= MaxTrips; ++n)
      for (int split = 1; split < n; ++split)
        best[n] = std::min(best[n], split + best[split] + fewer[n - split]);
  }
  return best;
}

template <int Slots>
void check() {
  const std::vector<long> best = fewestSteps(Slots);
  for (int trips = 0; trips <= MaxTrips; ++trips) {
    EXPECT(reverse<Slots>(trips, 1) == best[trips]);
    EXPECT(reverse<Slots>(trips, std::min(trips, Slots)) <= (trips <= Slots ? 0 : best[trips]));
  }
}

int main() {
  check<2>();
  check<3>();
  check<7>();
  check<32>();
  EXPECT(reverse<32>(100000, 32) < 5 * 100000);
  return pass();
}
