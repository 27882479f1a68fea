// The whole run time as one unit. The libraries are built from this file, and a
// program that links neither includes it, through clad/Runtime/Source.h.

#include "clad/Runtime/Config.h"

// NOLINTBEGIN(bugprone-suspicious-include)
#include "AddressMap.cpp"
#include "Calls.cpp"
#include "HostHeap.cpp"
#include "HostSums.cpp"
#include "Regions.cpp"
#include "Written.cpp"

#if CLAD_HAS_CUDA
#include "Allocations.cpp"
#include "ArgumentSums.cpp"
#include "Cuda.cpp"
#include "DeviceCall.cpp"
#include "Driver.cpp"
#include "History.cpp"
#include "HostStore.cpp"
#include "KernelLaunch.cpp"
#include "LateReads.cpp"
#include "LaunchSetup.cpp"
#include "OldContents.cpp"
#include "Outside.cpp"
#include "Pool.cpp"
#include "Pullback.cpp"
#include "Ranges.cpp"
#include "Releases.cpp"
#include "Replay.cpp"
#include "Run.cpp"
#include "RunMemory.cpp"
#include "Runs.cpp"
#include "Session.cpp"
#include "Snapshots.cpp"
#include "SpareTape.cpp"
#include "Spares.cpp"
#include "Tables.cpp"
#include "Tangents.cpp"
#include "Textures.cpp"
#include "Timeline.cpp"
#include "Transfer.cpp"
#include "Variants.cpp"
#include "Versions.cpp"
#include "WideSums.cpp"
#endif
// NOLINTEND(bugprone-suspicious-include)
