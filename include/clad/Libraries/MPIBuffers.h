// The reals that an MPI call names by a buffer, a count and a datatype. Their
// adjoints travel as doubles from the host's memory, wherever the buffer is.
#pragma once

#include "../Differentiator/Differentiator.h"
#include "MPITypes.h"

#include <memory>

namespace clad::mpi {

using Numbers = std::vector<double>;

inline bool isZero(const Numbers &numbers) {
  return std::all_of(numbers.begin(), numbers.end(),
                     [](double each) { return each == 0; });
}

inline constexpr const char *OnlyReals =
    "only 'MPI_FLOAT', 'MPI_DOUBLE' and other types that name their "
    "floating-point elements can "
    "carry a derivative";

class Buffer {
public:
  Buffer() = default;

  /// Make it after MPI has accepted the arguments, and before the datatype can
  /// be freed.
  Buffer(Call &call, const void *data, long count, MPI_Datatype type)
      : primal(detail::bytesOf(data)),
        adjoint(detail::bytesOf(call.adjoint(data))), elements(count),
        layout(std::make_shared<Layout>(layoutOf(type))) {
    if (isOpaque() && layout->cells.empty() && adjoint)
      call.fail(OnlyReals);
    if (!data && size() && !isNamed(type))
      call.fail("addresses from 'MPI_BOTTOM' cannot be followed");
  }

  /// It is bytes, which may or may not be those of reals.
  bool isOpaque() const { return layout && layout->isOpaque; }
  /// Whether its type could carry a derivative, whatever its count.
  bool mayHoldReals() const {
    return isOpaque() || (layout && !layout->cells.empty());
  }
  bool hasAdjoint() const { return adjoint && size(); }
  size_t size() const { return layout ? elements * layout->cells.size() : 0; }

  /// How many numbers a message of \p bytes fills.
  size_t numbersIn(size_t bytes) const {
    if (!size())
      return 0;
    size_t count = bytes / layout->bytes * layout->cells.size();
    for (const Cell &cell : layout->cells)
      count += cell.packed < bytes % layout->bytes;
    return std::min(count, size());
  }

  Buffer slice(long first, long count) const {
    Buffer part = *this;
    part.elements = count;
    part.primal += first * layout->extent;
    if (adjoint)
      part.adjoint += first * layout->extent;
    return part;
  }

  Numbers values(Call &call) const { return read(call, primal, size()); }
  Numbers seeds(Call &call) const { return read(call, adjoint, size()); }

  /// Returns the first \p count adjoints, and zeroes them.
  Numbers take(Call &call, size_t count) const {
    Numbers taken(count);
    visit(call, adjoint, count, true, [&](auto &number, size_t i) {
      taken[i] = double(number);
      number = 0;
    });
    return taken;
  }
  Numbers take(Call &call) const { return take(call, size()); }

  void add(Call &call, const double *terms, size_t count) const {
    visit(call, adjoint, std::min(count, size()), true,
          [&](auto &number, size_t i) { number += terms[i]; });
  }
  void add(Call &call, const Numbers &terms) const {
    add(call, terms.data(), terms.size());
  }

private:
  Numbers read(Call &call, char *base, size_t count) const {
    Numbers found(count);
    visit(call, base, count, false,
          [&](auto &number, size_t i) { found[i] = double(number); });
    return found;
  }

  /// Calls \p action with the offset, width and position of each number.
  template <class Action> void forEach(size_t count, Action action) const {
    size_t i = 0;
    for (MPI_Aint start = 0; i < count; start += layout->extent)
      for (size_t k = 0; k < layout->cells.size() && i < count; ++k)
        action(start + layout->cells[k].offset, layout->cells[k].width, i++);
  }

  template <class Visitor>
  void visit([[maybe_unused]] Call &call, char *base, size_t count,
             [[maybe_unused]] bool writes, Visitor visitor) const {
    if (!base || !count)
      return;
    auto visitAt = [&](char *origin) {
      forEach(count, [&](MPI_Aint offset, size_t width, size_t i) {
        if (width == sizeof(double))
          visitor(*reinterpret_cast<double *>(origin + offset), i);
        else if (width == sizeof(float))
          visitor(*reinterpret_cast<float *>(origin + offset), i);
        else if (width == 1)
          visitor(origin[offset], i);
        else
          visitor(*reinterpret_cast<long double *>(origin + offset), i);
      });
    };
#if CLAD_HAS_CUDA
    if (call.isOnDevice(base)) {
      MPI_Aint first = layout->cells[0].offset, end = first;
      forEach(count, [&](MPI_Aint offset, size_t width, size_t) {
        first = std::min(first, offset);
        end = std::max(end, offset + MPI_Aint(width));
      });
      std::vector<char> copy(end - first);
      auto move = [&](void *to, const void *from) {
        detail::check(cudaMemcpy(to, from, copy.size(), cudaMemcpyDefault),
                      "staging a message");
      };
      if (base == adjoint)
        call.acquire(base, nullptr);
      move(copy.data(), base + first);
      visitAt(copy.data() - first);
      if (writes)
        move(base + first, copy.data());
      return;
    }
#endif
    visitAt(base);
  }

  char *primal = nullptr, *adjoint = nullptr;
  long elements = 0;
  std::shared_ptr<const Layout> layout;
};

} // namespace clad::mpi
