//===- Options.h - The command line of cuclad-opt ---------------*- C++ -*-===//

#ifndef CUCLAD_CUCLAD_OPT_OPTIONS_H
#define CUCLAD_CUCLAD_OPT_OPTIONS_H

#include "Driver/Pipeline.h"

#include "llvm/Support/Error.h"

#include <variant>

namespace cuclad::opt {

enum class Output { IR, CUDA, Gradient, Help, List };

struct Options {
  std::string Input = "-";
  SmallVector<std::variant<Pass, Stage>> Steps;
  Output Prints = Output::IR;
  bool ShowsRemarks = false;
  unsigned InlineThreshold = Inliner::DefaultThreshold;
  unsigned PartSize = DefaultPartSize;
};

llvm::Expected<Options> parseOptions(ArrayRef<const char *> Arguments);

extern const char *const HelpText;

} // namespace cuclad::opt

#endif
