// Supplies the definitions of the host's run time, unless it is linked
// prebuilt.
#pragma once

#include "Config.h"

// Raise this with any change to what the headers and lib/Runtime share.
#define CLAD_RUNTIME_VERSION 7

// cuclad++ and the target cuclad::runtime say what their library was built
// from.
#if defined(CLAD_PREBUILT) && CLAD_PREBUILT != CLAD_RUNTIME_VERSION
#error                                                                         \
    "cuclad's run-time library does not match its headers: build cuclad again [cuclad-stale-output]"
#endif

#if defined(__CUDA_ARCH__)
// Device code calls none of it.
#elif defined(CLAD_PREBUILT) && !defined(CLAD_HEADER_ONLY) &&                  \
    defined(__cpp_exceptions) && defined(__GLIBCXX__) &&                       \
    (!CLAD_HAS_CUDA || CLAD_PREBUILT_CUDA == CUDART_VERSION)
// The library suits this file.
#elif __has_include("Source/Runtime.cpp") // Where it is installed.
#include "Source/Runtime.cpp"             // NOLINT(bugprone-suspicious-include)
#else
#include "../../../lib/Runtime/Runtime.cpp" // NOLINT(bugprone-suspicious-include)
#endif
