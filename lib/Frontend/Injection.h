//===- Injection.h - Handing text back to the running compile ---*- C++ -*-===//

#ifndef CUCLAD_FRONTEND_INJECTION_H
#define CUCLAD_FRONTEND_INJECTION_H

#include <functional>
#include <string>
#include <vector>

namespace clang {
class CompilerInstance;
class Preprocessor;
} // namespace clang

namespace cuclad {

/// Is told which of the user's macros were undefined for the libraries' rules.
using TextSource = std::function<std::string(const std::vector<std::string> &)>;

/// Arranges that \p Generate is called once the main file has been parsed, and
/// that the text which it returns is parsed next. Call it before parsing
/// begins. \p Appended is parsed as the end of the main file.
void injectAtEnd(clang::CompilerInstance &Compiler, const std::string &Appended,
                 TextSource Generate);

/// The words of \p Text that the user has defined as macros, in order of name.
std::vector<std::string> usersMacrosIn(clang::Preprocessor &PP,
                                       const std::string &Text);

} // namespace cuclad

#endif
