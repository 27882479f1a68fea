//===- Export.h - One pass of cuclad-gen ------------------------*- C++ -*-===//
//
// cuclad-gen names a JSON file that lists the functions that it wants. The
// plugin replaces that with what it generated, in parts, and the tool puts the
// parts of all passes together. tools/cuclad-gen/Pass.h describes them.
//
//===----------------------------------------------------------------------===//

#ifndef CUCLAD_EXPORT_EXPORT_H
#define CUCLAD_EXPORT_EXPORT_H

#include "Driver/Generator.h"
#include "Export/Names.h"
#include "Frontend/Requests.h"

#include "llvm/Support/JSON.h"

namespace clang {
class CompilerInstance;
} // namespace clang

namespace cuclad {

class NvccView;

class Export {
public:
  /// Call it before parsing begins.
  Export(CompilerInstance &Compiler, std::string Path);

  /// Source that requests the functions that the tool wants.
  std::string requests() const;
  /// Makes \p Source use names that any compiler accepts.
  const Unnameables &begin(Program &Source);
  /// Whether \p Found can be exported. If not, that has been reported.
  bool accepts(const FoundRequest &Found);
  void add(const FoundRequest &Found, const Request &R, const Answer &Made);
  /// Adds what no call of `clad::gradient` looks up.
  void addCode(const Request &R, const Answer &Made,
               const std::string &Test = "", bool HasKey = false);
  /// Writes the file. Returns \p Compiled with all that it needs, so that Clang
  /// can check it.
  std::string finish(const std::string &Compiled,
                     ArrayRef<std::string> Forgotten);

private:
  struct Wanted {
    std::string Function, Selection, Name;
  };
  /// The lines of a statement that has a request without a name.
  struct Span {
    unsigned First, Last;
    std::string Entry, Selection;
  };

  std::string keyOf(const FunctionDecl *Target);
  std::string testByLines(const FoundRequest &Found);
  void addPrototypes(const FoundRequest &Found, const Request &R);

  CompilerInstance &Compiler;
  const NvccView &View;
  std::string Path;
  std::vector<Wanted> Functions;
  Program *Source = nullptr;
  std::optional<ExportedNames> Names;
  std::vector<Span> Spans;
  llvm::json::Array Gradients, Prototypes;
  std::string Definitions;
};

} // namespace cuclad

#endif
