// Gives programs the host's run time prebuilt. Where that will not do, the
// headers bring its source.

#ifndef CUCLAD_DRIVER_PREBUILT_H
#define CUCLAD_DRIVER_PREBUILT_H

#include "Arguments.h"

namespace cuclad::driver {

/// The definitions that tell the headers about the libraries, if those suit
/// \p Args.
Command prebuiltDefinitions(const Arguments &Args);

/// The options that link the libraries, on the same condition.
Command prebuiltLibraries(const Arguments &Args);

/// After `-c`, adds the run time to each object file that calls it, so that any
/// driver can link that. Returns an exit status.
int embedRuntime(const Arguments &Args);

} // namespace cuclad::driver

#endif
