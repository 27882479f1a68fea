// What the wrapper adds to Clang's command line.

#ifndef CUCLAD_DRIVER_FLAGS_H
#define CUCLAD_DRIVER_FLAGS_H

#include "Arguments.h"

namespace cuclad::driver {

/// The toolkit's folder, or the empty string.
std::string cudaRoot(const Arguments &Args);

/// Clang and the flags that go before the user's, which can override them.
Command compiler(const Arguments &Args);

/// The flags that go after the user's in a link.
Command linkFlags(const Arguments &Args);

/// Wraps flags that not every step uses, so that Clang does not warn.
Command quietly(const Command &Flags);

} // namespace cuclad::driver

#endif
