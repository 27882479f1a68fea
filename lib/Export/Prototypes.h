//===- Prototypes.h - Gradients as plain functions --------------*- C++ -*-===//

#ifndef CUCLAD_EXPORT_PROTOTYPES_H
#define CUCLAD_EXPORT_PROTOTYPES_H

#include "Export/NvccView.h"
#include "Frontend/Requests.h"

namespace cuclad {

/// The function through which other files call an exported gradient.
struct Prototype {
  std::string Declaration, Definition;
  /// What must precede the declaration: the names of libraries' headers, the
  /// paths of the user's, and the declarations of classes that have none.
  std::set<std::string> Libraries, Headers, Classes;
};

/// \p Name may be empty. Errors have been reported at \p Loc if there is no
/// result.
std::optional<Prototype> makePrototype(Program &P, const NvccView &View,
                                       const FoundRequest &Found,
                                       const Request &R, std::string Name,
                                       SourceLocation Loc);

} // namespace cuclad

#endif
