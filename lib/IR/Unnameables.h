//===- Unnameables.h - What exported source cannot mention ------*- C++ -*-===//

#ifndef CUCLAD_IR_UNNAMEABLES_H
#define CUCLAD_IR_UNNAMEABLES_H

#include "IR/IR.h"

namespace cuclad {

/// Text that the plugin injects can name anything, and source for another
/// compiler cannot. The front end notes here why not, in words that can follow
/// "as".
struct Unnameables {
  DenseMap<const Callee *, std::string> Callees;
  DenseMap<const Symbol *, std::string> Symbols;
};

} // namespace cuclad

#endif
