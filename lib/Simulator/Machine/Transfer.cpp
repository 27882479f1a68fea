#include "Machine/Transfer.h"

#include "Machine/Memory.h"
#include "Machine/Streams.h"
#include "Support/Options.h"
#include "Support/Report.h"

#include <cstring>

namespace cuclad::sim {

/// Returns where a row's bytes are. \p Stored is null for a read.
static char *resolve(char *Row, size_t Size, const char *Stored) {
  Allocation *Buffer = options().Check ? findAllocation(Row) : nullptr;
  if (!Buffer || Buffer->Kind == MemoryKind::Literal)
    return Row;
  const Operation &Running = *runningOperation();
  if (Buffer->Freed)
    fail("use of freed memory by " + Running.Name,
         {"issued at " + Running.Origin.describe(), describeAddress(Row)});
  Access Attempt;
  Attempt.Kind = Stored ? AccessKind::Write : AccessKind::Read;
  Attempt.Offset = Buffer->offsetOf(Row);
  Attempt.Size = Size;
  Attempt.Stored = Stored;
  checkGlobalAccess(*Buffer, Attempt);
  return Buffer->dataAt(Row);
}

static char *rowOf(const Region &Side, size_t Y, size_t Z) {
  return Side.Base + (Z * Side.SlicePitch) + (Y * Side.RowPitch);
}

void runCopy(const Region &To, const Region &From, const cudaExtent &Extent) {
  for (size_t Z = 0; Z < Extent.depth; ++Z)
    for (size_t Y = 0; Y < Extent.height; ++Y) {
      const char *Source = resolve(rowOf(From, Y, Z), Extent.width, nullptr);
      std::memmove(resolve(rowOf(To, Y, Z), Extent.width, Source), Source,
                   Extent.width);
    }
}

void runFill(const Region &To, int Byte, const cudaExtent &Extent) {
  const std::string Stored(options().Check ? Extent.width : 0,
                           static_cast<char>(Byte));
  for (size_t Z = 0; Z < Extent.depth; ++Z)
    for (size_t Y = 0; Y < Extent.height; ++Y)
      std::memset(resolve(rowOf(To, Y, Z), Extent.width, Stored.data()), Byte,
                  Extent.width);
}

void runFree(Allocation &Buffer) {
  if (options().Check) {
    Access Attempt;
    Attempt.Kind = AccessKind::Write;
    Attempt.Size = Buffer.Size;
    checkGlobalAccess(Buffer, Attempt);
  }
  deallocate(Buffer);
}

} // namespace cuclad::sim
