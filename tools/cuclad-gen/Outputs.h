// Writes files so that a failure leaves the old ones as they were.

#ifndef CUCLAD_GEN_OUTPUTS_H
#define CUCLAD_GEN_OUTPUTS_H

#include "Options.h"

namespace cuclad::gen {

struct Output {
  fs::path Path;
  std::string Text;
  /// Whether a file that has this text already is left with its date, so that
  /// what depends on it is not built again.
  bool KeepsDate = false;
};

/// Fails if \p Path holds anything that does not start with \p Mark.
llvm::Error checkReplaceable(const fs::path &Path, StringRef Mark);

/// No file is replaced until all have been written in full.
llvm::Error writeAll(llvm::ArrayRef<Output> Files);

} // namespace cuclad::gen

#endif
