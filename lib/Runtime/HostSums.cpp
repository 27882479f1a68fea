// Sums of 16-bit adjoints in host code.

#include "clad/Runtime/HostSums.h"

#include <array>
#include <map>

namespace clad {

struct HostSums::Pages : std::map<size_t, std::array<float, PageSums>> {
  static inline thread_local HostSums *servingCopies = nullptr;
};

CLAD_INLINE HostSums::HostSums() : pages(new Pages) {}

CLAD_INLINE HostSums::~HostSums() {
  delete pages;
  if (Pages::servingCopies == this)
    Pages::servingCopies = nullptr;
}

CLAD_INLINE HostSums *HostSums::ofCopies() { return Pages::servingCopies; }
CLAD_INLINE void HostSums::serveCopies() { Pages::servingCopies = this; }

CLAD_INLINE HostSums::Page HostSums::find(size_t number) {
  return {number, (*pages)[number].data()};
}

} // namespace clad
