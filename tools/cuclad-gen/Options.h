// The command line of cuclad-gen.

#ifndef CUCLAD_GEN_OPTIONS_H
#define CUCLAD_GEN_OPTIONS_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <filesystem>
#include <string>
#include <vector>

namespace cuclad::gen {

namespace fs = std::filesystem;
using llvm::StringRef;
using Words = std::vector<std::string>;

struct Options {
  struct Function {
    std::string Expression, Selection, Name;
  };

  bool Help = false, Version = false;
  /// The last two are empty if there is to be no such file.
  fs::path Input, Output, Header, Dependencies;
  std::vector<Function> Functions;
  /// A compile_commands.json, or its folder.
  fs::path Database;
  /// What follows `--`.
  Words Flags;
};

extern const char *const Usage;

llvm::Expected<Options> parseOptions(llvm::ArrayRef<const char *> Given);

inline llvm::Error failure(const llvm::Twine &Message) {
  return llvm::createStringError(Message);
}

/// \p Path from the root, without links, whether or not it exists.
fs::path resolved(const fs::path &Path);

} // namespace cuclad::gen

#endif
