// Pointers that a kernel finds in device memory.
//
// Each becomes a hidden argument of the launch, and so gets a snapshot and an
// adjoint as any other does. The pullback is given a copy of the table that
// leads to the snapshots, and the table's adjoint leads to the adjoints.
#pragma once

#include "Pool.h"
#include "Ranges.h"

#include <deque>

namespace clad::detail {

class Session;
struct Accesses;
struct Launched;

/// The part of a table that a launch uses, as the launch found it.
struct Table {
  struct Slot {
    size_t offset;   ///< In `contents`.
    size_t argument; ///< The hidden one.
  };

  size_t argument;
  ptrdiff_t start; ///< From where that argument points.
  std::vector<char> contents;
  std::vector<Slot> slots = {};
  bool isRequested = false;
};

/// Adds the pointers in argument \p i of \p launch to its arguments.
void followTable(Session &session, Launched &launch, size_t i,
                 const PointerLayout &layout, const KernelNeeds &needs,
                 const LaunchRanges &ranges, Accesses &accesses);

/// Call once the arguments of \p launch lead to what its pullback is to read.
void redirectTables(Launched &launch, Stream stream,
                    std::deque<Scratch> &copies);

} // namespace clad::detail
