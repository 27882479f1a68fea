// Runs the programs that do the work.

#ifndef CUCLAD_DRIVER_PROCESS_H
#define CUCLAD_DRIVER_PROCESS_H

#include "Arguments.h"

namespace cuclad::driver {

/// Prints an error and returns the exit status for it.
int reportError(const std::string &Message);

/// Whether diagnostics go to a terminal that shows colours.
bool showsColors();

/// Runs a compiler and returns its exit status. CUDA source is parsed once for
/// each side, so a diagnostic that an earlier pass has shown is left out.
int runCompiler(const Command &Words);

/// Returns what a program prints, or nothing if it fails.
std::string outputOf(const Command &Words);

} // namespace cuclad::driver

#endif
