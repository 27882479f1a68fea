// Sums of 16-bit adjoints in host code, whose buffers have no known length.
#pragma once

#include "Storage.h"

#include <cstdlib>

namespace clad {

/// Remembers each sum in float, by its address. The adjoint is always that sum
/// rounded, so whatever else reads or changes it need not know.
class HostSums : detail::Immovable {
public:
  ~HostSums() { std::free(cells); }

  template <class T> void add(T *p, float term) {
    using Narrow = std::remove_cv_t<T>;
    Narrow &adjoint = *const_cast<Narrow *>(p);
    if (2 * used >= capacity)
      grow();
    Cell &cell = find(&adjoint);
    used += !cell.address;
    const bool isCurrent = float(Narrow(cell.sum)) == float(adjoint);
    cell = {&adjoint, (isCurrent ? cell.sum : float(adjoint)) + term};
    adjoint = Narrow(cell.sum);
  }

private:
  struct Cell {
    const void *address;
    float sum;
  };

  Cell &find(const void *address) const {
    size_t at = reinterpret_cast<size_t>(address) * 0x9e3779b97f4a7c15 >> 20;
    while (cells[at % capacity].address &&
           cells[at % capacity].address != address)
      ++at;
    return cells[at % capacity];
  }

  void grow() {
    const size_t before = capacity, after = 2 * capacity + 63;
    Cell *old = cells;
    cells = static_cast<Cell *>(detail::allocated(
        std::calloc(after, sizeof(Cell)), after * sizeof(Cell)));
    capacity = after;
    for (size_t i = 0; i < before; ++i)
      if (old[i].address)
        find(old[i].address) = old[i];
    std::free(old);
  }

  Cell *cells = nullptr;
  size_t used = 0, capacity = 0;
};

} // namespace clad
