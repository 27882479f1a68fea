// The one header that users include: clad::gradient, and all that generated
// code calls. docs/runtime.md describes the latter.
#pragma once

#include "../Models/Complex.h"
#include "../Models/Containers.h"
#include "../Models/Math.h"
#include "../Models/MathPushforwards.h"
#include "../Runtime/Atomics.h"
#include "../Runtime/Call.h"
#include "../Runtime/Checkpoints.h"
#include "../Runtime/Columns.h"
#include "../Runtime/Exceptions.h"
#include "../Runtime/HostCopyPullbacks.h"
#include "../Runtime/HostSums.h"
#include "../Runtime/Math.h"
#include "../Runtime/Request.h"
#include "../Runtime/Storage.h"
#include "../Runtime/Tangents.h"
#include "../Runtime/Tape.h"
#include "../Runtime/Written.h"
#include "Tape.h"

#if CLAD_HAS_CUDA
#include "../Models/CooperativeGroups.h"
#include "../Models/Cub.h"
#include "../Runtime/CopyPullbacks.h"
#include "../Runtime/CudaCalls.h"
#include "../Runtime/DeviceTape.h"
#include "../Runtime/KernelLaunch.h"
#include "../Runtime/Lanes.h"
#include "../Runtime/Memory.h"
#include "../Runtime/OuterSums.h"
#include "../Runtime/Pullback.h"
#include "../Runtime/Reduce.h"
#include "../Runtime/Run.h"
#include "../Runtime/Shuffle.h"
#include "NvccBuiltins.h"
#else
#include "../Runtime/HostRun.h"

// Programs for Clad count on these. They would slow both passes of a CUDA file.
#include <algorithm>
#include <array>
#include <cassert>
#include <functional>
#include <memory>
#include <valarray>
#endif

#ifdef _OPENMP
#include "../Runtime/SharedTape.h"
#if __has_include(<omp.h>)
#include <omp.h>
#endif
#endif

// Clad's name.
#ifndef CUDA_HOST_DEVICE
#define CUDA_HOST_DEVICE CLAD_HOST_DEVICE
#endif

#include "../Runtime/Source.h"

// A library's header may come after this one. So the plugin includes this at
// the end of the file, when it can tell which libraries' rules are needed.
#define CLAD_INCLUDE_LAST "clad/Libraries/InUse.h"
