// A build system's options for CUDA sources are usually written for nvcc.

#ifndef CUCLAD_DRIVER_NVCCOPTIONS_H
#define CUCLAD_DRIVER_NVCCOPTIONS_H

#include "Arguments.h"

namespace cuclad::driver {

/// Clang's words for \p Options, which tabs separate. Those that only steer
/// nvcc itself go, and those that are not known as nvcc's stay.
Command translateNvccOptions(const std::string &Options);

} // namespace cuclad::driver

#endif
