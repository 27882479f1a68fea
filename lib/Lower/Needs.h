//===- Needs.h - What a kernel's launcher is told ---------------*- C++ -*-===//

#ifndef CUCLAD_LOWER_NEEDS_H
#define CUCLAD_LOWER_NEEDS_H

#include "AD/Reverse/Reverse.h"
#include "Analysis/LateReads.h"
#include "Analysis/Ranges.h"

namespace cuclad {

/// Gathers the fields of the run time's clad::KernelNeeds.
class LauncherNeeds {
public:
  explicit LauncherNeeds(Function &Primal);
  void addVariant(const Reversed &Variant, bool IsFast);
  /// A braced initialiser.
  std::string str() const;

private:
  uint64_t maskOfWrites(Function &F) const;

  /// The positions of the primal's pointer parameters.
  SmallVector<unsigned> Buffers;
  uint64_t Unused = 0, Writes = 0, Reads[2] = {}, Clobbers[2] = {};
  KernelNeeds Common;
  clad::RangeProgram Ranges;
  LateReads Late;
  std::string Widened[2];
  bool UsesTape[2] = {}, HasSideEffects = false, Recurses = false;
  bool WritesElsewhere = false;
};

/// Whether disjoint buffers may be declared `__restrict__`, which lets the
/// compiler forget that other threads write to them.
bool mayRestrict(Function &Kernel);

} // namespace cuclad

#endif
