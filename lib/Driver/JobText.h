//===- JobText.h - A function and its request, as text ----------*- C++ -*-===//

#ifndef CUCLAD_DRIVER_JOBTEXT_H
#define CUCLAD_DRIVER_JOBTEXT_H

#include "Driver/Job.h"

namespace cuclad {

class Module;
class Reader;

/// The line between modules in one text. A remark may follow.
constexpr llvm::StringLiteral ModuleSeparator = "// -----";

/// Prints \p M, with the request of each of \p Jobs as its function's
/// attributes. \p Places, if any, tells where operations came from.
std::string printJobs(Module &M, ArrayRef<const Job *> Jobs, Reporter *Places);

/// Reads those attributes of \p F. By default all its reals are requested.
ReverseRequest readRequest(Function &F, Reader &From, BoundSymbols &Bound);

} // namespace cuclad

#endif
