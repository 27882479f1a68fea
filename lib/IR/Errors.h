//===- Errors.h - The ids of errors -----------------------------*- C++ -*-===//

#ifndef CUCLAD_IR_ERRORS_H
#define CUCLAD_IR_ERRORS_H

#include "llvm/ADT/StringRef.h"

#include <string>

namespace cuclad {

enum class ErrorId : uint8_t {
#define CLAD_ERROR(Name, Id) Name,
#include "clad/Errors.def"
};

/// The heading of its section in docs/errors.md.
inline llvm::StringRef nameOf(ErrorId Id) {
  static constexpr const char *Names[] = {
#define CLAD_ERROR(Name, Id) Id,
#include "clad/Errors.def"
  };
  return Names[static_cast<unsigned>(Id)];
}

/// \p Message as it is printed.
inline std::string withId(llvm::StringRef Message, ErrorId Id) {
  return Message.str() + " [" + nameOf(Id).str() + "]";
}

} // namespace cuclad

#endif
