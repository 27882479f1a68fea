// Splits what a copy touched into groups of numbers of one type.
#pragma once

#include "clad/Runtime/Region.h"

#include <algorithm>
#include <memory>
#include <vector>

namespace clad::detail {

inline View packedView(void *base, const Shape &shape) {
  const size_t pitch = shape.records() * shape.numbers * shape.numberBytes;
  return {static_cast<char *>(base), pitch, pitch * shape.rows, true};
}

bool overlap(const View &a, const View &b, const Shape &shape);

/// Uninitialised host memory.
class HostStaging {
public:
  explicit HostStaging(size_t bytes) : memory(new char[bytes]) {}
  char *base() const { return memory.get(); }

private:
  std::unique_ptr<char[]> memory;
};

/// The adjoint of a copy from \p src to \p dst, with both on the host.
void reverseOnHost(HostPass pass, const Shape &shape, View dst, View src);

/// Numbers of one type within a Region.
struct RegionPart {
  Passes passes;
  Shape shape;
  View dst, src;
};

[[noreturn]] inline void failOnPartialNumber(const Region &region) {
  fail(ErrorId::UntypedCopy, {},
       "%s covers only a part of a number, which has no derivative",
       region.operation);
}

/// Takes the fields from \p next on that one Shape can describe.
Shape groupFields(const Region &region, const Layout &layout, size_t &next);

/// The numbers in \p shape, which starts \p offset bytes into each row.
RegionPart partOf(const Region &region, const Passes &passes, Shape shape,
                  size_t offset);

std::vector<RegionPart> split(const Region &region, const Layout &layout,
                              ElementPasses passes);

} // namespace clad::detail
