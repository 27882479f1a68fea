//===- Injection.h - Handing text back to the running compile ---*- C++ -*-===//

#ifndef CUCLAD_FRONTEND_INJECTION_H
#define CUCLAD_FRONTEND_INJECTION_H

#include <functional>
#include <string>

namespace clang {
class CompilerInstance;
} // namespace clang

namespace cuclad {

/// Arranges that \p Generate is called once the main file has been parsed, and
/// that the text which it returns is parsed next. Call it before parsing
/// begins.
void injectAtEnd(clang::CompilerInstance &Compiler,
                 std::function<std::string()> Generate);

} // namespace cuclad

#endif
