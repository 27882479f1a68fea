//===- LinearForm.h - Addresses that differ by a constant -------*- C++ -*-===//

#ifndef CUCLAD_ANALYSIS_LINEARFORM_H
#define CUCLAD_ANALYSIS_LINEARFORM_H

#include "IR/IR.h"

namespace cuclad {

/// An address, in bytes: the sum of some values times their factors.
struct LinearForm {
  explicit LinearForm(Value *Address) { add(Address, 1, 0); }

  std::map<Value *, int64_t> Terms;
  /// The same values, in an order that does not depend on their addresses.
  SmallVector<Value *, 4> Order;
  int64_t Constant = 0;

private:
  void add(Value *V, int64_t Factor, unsigned Depth);
};

} // namespace cuclad

#endif
