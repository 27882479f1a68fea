//===- Parser.h - From text to the IR ---------------------------*- C++ -*-===//

#ifndef CUCLAD_IR_PARSER_H
#define CUCLAD_IR_PARSER_H

#include "IR/Lexer.h"
#include "IR/Module.h"

namespace cuclad {

class Reader;

/// Reads what PrintHooks::Attributes wrote for a function.
using AttributeHook = llvm::function_ref<void(Function &, Reader &)>;

/// Fills \p Into from what printModule wrote, or gives the first error. Each
/// operation has the right shape then, and its line as its Location.
std::optional<SyntaxError> parseModule(Module &Into, StringRef Text,
                                       unsigned FirstLine, AttributeHook Hook);

} // namespace cuclad

#endif
