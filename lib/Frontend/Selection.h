//===- Selection.h - The inputs that a request names ------------*- C++ -*-===//

#ifndef CUCLAD_FRONTEND_SELECTION_H
#define CUCLAD_FRONTEND_SELECTION_H

#include "Frontend/Program.h"
#include "IR/Request.h"

#include "llvm/Support/Error.h"

namespace cuclad {

/// Reads a list such as "x, 2, v[1:4], p.mass" into parts of \p Target, the
/// callee of \p F, in the order of its signature. The part for a whole
/// parameter has no Count.
llvm::Expected<std::vector<Request::Part>>
readSelection(const FunctionDecl *F, const Callee &Target, StringRef Text);

/// The part that is all of parameter \p I.
Request::Part wholeParameter(const Callee &Target, unsigned I);

/// Makes a \p Part that is all of a number, or of a reference to one, stand for
/// that number. Returns whether it stands for numbers now.
bool narrowToNumbers(Request::Part &Part);

} // namespace cuclad

#endif
