// Where a kernel's tapes go on when one block alone fills their workspace.
#pragma once

#include "Driver.h"

#include "clad/Runtime/KernelContext.h"

namespace clad::detail {

/// Gives \p workspace the device's spare memory, if it can have any. That is
/// managed memory, which takes no room until it is touched.
void addSpareTape(TapeWorkspace &workspace, Stream stream);

} // namespace clad::detail
