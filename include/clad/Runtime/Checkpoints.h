// Reverses a loop of any length with a fixed number of saved states.
#pragma once

#include "Config.h"

namespace clad {
namespace detail {

/// To visit \p length states backwards with \p slots slots, of which one holds
/// the first state: how many steps on should the next be saved?
///
/// With s slots, and no step repeated more than r times, B(s, r) = (s + r)! /
/// (s! r!) states can be visited. Take the least r that suffices. The part
/// before the split has been run once already and the part after has a slot
/// fewer, so the total is least when they are within [B(s, r-2), B(s, r-1)] and
/// [B(s-1, r-1), B(s-1, r)] (Griewank's binomial checkpointing). This returns
/// the first such split, which is 1 as long as that is possible.
CLAD_HOST_DEVICE inline size_t binomialSplit(size_t length, size_t slots) {
  // B(s, r-2), B(s, r-1) and B(s, r). Starting at r = 2 spares most calls the
  // division.
  size_t older = 1, old = slots + 1, reach = old * (slots + 2) / 2;
  for (size_t r = 3; reach < length; ++r) {
    older = old;
    old = reach;
    reach = reach * (slots + r) / r;
  }
  return greater(older, length - lesser(length, reach - old));
}

} // namespace detail

/// The schedule only; the caller keeps the states, in arrays of Slots entries.
///
///   c.start(trips, recorded);
///   for (int t = trips - 1; t >= 0; --t) {
///     int slot = c.nearest(t);
///     current = state[slot];
///     for (int j = c.trip(slot); j < t; ++j) {
///       current = body(current);
///       if (int s = c.keep(j + 1, t); s >= 0)
///         state[s] = current;
///     }
///     // reverse trip t, from current
///   }
///
/// It depends on the counts alone, so threads that agree on them stay in step.
template <int Slots> struct Checkpoints {
  static_assert(Slots >= 2, "one slot holds the loop's entry state");

  /// \p room is for Slots numbers. As a member, it would keep the others out of
  /// registers.
  CLAD_HOST_DEVICE explicit Checkpoints(int *room) : tripOf(room) {}

  /// The first \p recorded slots hold the states before trips 0, 1, and so on.
  CLAD_HOST_DEVICE void start(int trips, int recorded) {
    dense = detail::greater(detail::lesser(recorded, Slots), 1);
    if (trips > Slots) {
      // Keep those that the schedule would have chosen.
      int kept = 1;
      while (kept < dense &&
             detail::binomialSplit(trips - kept + 1, Slots - kept + 1) == 1)
        ++kept;
      dense = kept;
    }
    top = dense - 1;
  }

  /// The slot with the latest state at or before trip \p t. Later ones are
  /// freed.
  CLAD_HOST_DEVICE int nearest(int t) {
    if (t < dense) {
      dense = t + 1;
      return top = t;
    }
    while (trip(top) > t)
      --top;
    plan(trip(top), t);
    return top;
  }

  CLAD_HOST_DEVICE int trip(int slot) const {
    return slot < dense ? slot : tripOf[slot];
  }

  /// The slot for the state before trip \p j, on the way to trip \p t, or -1.
  CLAD_HOST_DEVICE int keep(int j, int t) {
    if (j != next)
      return -1;
    if (++top == j)
      dense = top + 1;
    else
      tripOf[top] = j;
    plan(j, t);
    return top;
  }

private:
  CLAD_HOST_DEVICE void plan(int from, int t) {
    next = -1;
    if (top + 1 == Slots || t - from < 2)
      return;
    const int steps =
        int(detail::binomialSplit(size_t(t - from) + 1, Slots - top));
    // The state at t itself is used at once.
    if (steps < t - from)
      next = from + steps;
  }

  int dense = 0; ///< Slots below this hold the trip of their own number.
  int top = 0;   ///< The last slot in use.
  int next = -1; ///< The next trip to keep.
  int *tripOf;
};

} // namespace clad
