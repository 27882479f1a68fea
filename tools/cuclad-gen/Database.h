// Finds a file's command in compile_commands.json.

#ifndef CUCLAD_GEN_DATABASE_H
#define CUCLAD_GEN_DATABASE_H

#include "Options.h"

namespace cuclad::gen {

struct Command {
  /// Relative paths start here.
  fs::path Folder;
  /// The compiler, perhaps after a launcher such as ccache, and its arguments.
  Words Line;
};

/// The command for the output or, if the build does not have that yet, for the
/// input.
llvm::Expected<Command> findCommand(const Options &Given);

} // namespace cuclad::gen

#endif
