//===- Entries.h - How the user's call reaches a gradient -------*- C++ -*-===//

#ifndef CUCLAD_LOWER_ENTRIES_H
#define CUCLAD_LOWER_ENTRIES_H

#include "IR/Request.h"

namespace cuclad {

/// Defines the two functions through which clad::CladFunction calls the
/// gradient of a function. \p Specifiers precede each.
std::string defineInvokers(Context &Ctx, const Request &R, const Type *Returned,
                           const std::string &Specifiers);

/// Defines R.Entry, which describes what is in \p Space to the run time. \p
/// Shown is the text that the user can ask for.
std::string defineEntry(Context &Ctx, const Request &R,
                        const std::string &Space, Side Where,
                        const std::string &Shown);

/// Defines R.Declared, as a call of what is in \p Space.
std::string defineDeclared(Context &Ctx, const Request &R,
                           const std::string &Space);

} // namespace cuclad

#endif
