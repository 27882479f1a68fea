// The functions that compiled device code calls. Parameters are pointers,
// floats or integers of 32 or 64 bits, which need no extension to pass.

#ifndef CUCLAD_SIMULATOR_DEVICE_HOOKS_H
#define CUCLAD_SIMULATOR_DEVICE_HOOKS_H

#include "Support/Locations.h"

#include <cstdint>

namespace cuclad::sim::hooks {

/// \name Synchronisation (SyncHooks.cpp)
/// @{
uint64_t barrier(uint32_t Id, uint32_t Expected, uint32_t Aligned,
                 uint32_t Vote, SiteId Site);
/// \p Op is a WarpOp.
uint64_t warp(uint32_t Op, uint32_t Mask, int64_t Value, uint32_t Source,
              uint32_t Bounds, SiteId Site);
void fence();
/// Precedes whatever a thread might repeat while it waits for another.
void poll();
uint64_t nanoseconds();
/// @}

/// \name Memory (MemoryHooks.cpp)
/// Those that return an address give where the bytes really are.
/// @{
enum AtomicUse : uint8_t { AtomicReads = 1, AtomicWrites = 2 };
/// No instruction moves more bytes, or needs more alignment.
constexpr uint64_t WidestAccess = 16;
enum Space : uint8_t { Global, Shared, Local, Constant };

void *read(void *Address, uint64_t Size, uint64_t Alignment, SiteId Site);
/// \p Use is a set of AtomicUse.
void *atomic(void *Address, uint64_t Size, uint32_t Use, SiteId Site);
void write(void *Address, const void *Value, uint64_t Size, uint64_t Alignment,
           SiteId Site);
void copy(void *To, void *From, uint64_t Size, uint64_t ToAlignment,
          uint64_t FromAlignment, SiteId Site);
void fill(void *To, uint32_t Byte, uint64_t Size, uint64_t Alignment,
          SiteId Site);
/// Checks an access to a local variable, which needs no other hook.
void checkAlignment(const void *Address, uint64_t Size, uint64_t Alignment,
                    uint32_t Writes, SiteId Site);
/// Checks an access at \p Offset of a local variable of \p Limit bytes.
void checkLocal(uint64_t Offset, uint64_t Size, uint64_t Limit, SiteId Site);
/// A channel of an element of a texture, or zero if it has no such thing.
uint32_t fetch(uint64_t Texture, uint32_t Index, uint32_t Channel, SiteId Site);
/// Returns a Space.
uint32_t spaceOf(const void *Address);
void *heapAllocate(uint64_t Size, SiteId Site);
void heapFree(void *Address, SiteId Site);
/// @}

/// \name Output and failure (OutputHooks.cpp)
/// @{
int32_t print(const char *Format, const char *Arguments);
void assertionFailed(const char *Condition, const char *File, uint32_t Line);
void trap(SiteId Site);
/// \p What names an instruction or a function that the simulator lacks.
void unsupported(const char *What, SiteId Site);
/// @}

/// \name Rounding that LLVM's instructions cannot express (RoundingHooks.cpp)
/// @{
enum Rounding : uint8_t { ToNearest, TowardZero, Downward, Upward };
enum Format : uint8_t { Half, BFloat, Single, Double };
enum Arithmetic : uint8_t { Add, Subtract, Multiply, Divide, Fma, SquareRoot };

/// These two return the bits of the result.
uint64_t roundReal(double Value, uint32_t To, uint32_t Mode);
uint64_t roundInteger(uint64_t Value, uint32_t Signed, uint32_t To,
                      uint32_t Mode);
float computeSingle(uint32_t Op, uint32_t Mode, float A, float B, float C);
double computeDouble(uint32_t Op, uint32_t Mode, double A, double B, double C);
/// @}

} // namespace cuclad::sim::hooks

#endif
