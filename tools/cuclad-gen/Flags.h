// Turns the flags of nvcc or g++ into Clang's.

#ifndef CUCLAD_GEN_FLAGS_H
#define CUCLAD_GEN_FLAGS_H

#include "Options.h"

#include <map>

namespace cuclad::gen {

/// How Clang must parse the input to see what the build's compiler will.
struct Dialect {
  bool IsCuda = false;
  /// Only flags that bear on the meaning of source are kept.
  Words Flags;
  /// Clang's name for each value of `__CUDA_ARCH__` that the flags name.
  std::map<unsigned, std::string> Architectures;
};

/// From the database, if there is one, and then from the flags after `--`.
llvm::Expected<Dialect> findDialect(const Options &Given);

} // namespace cuclad::gen

#endif
