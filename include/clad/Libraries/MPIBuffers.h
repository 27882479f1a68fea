// The reals that an MPI call names by a buffer, a count and a datatype. Their
// adjoints travel as doubles from the host's memory, wherever the buffer is.
#pragma once

#include "../Differentiator/Differentiator.h"

#include <mpi.h>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace clad::mpi {

using Numbers = std::vector<double>;

inline void check(Call &call, int status) {
  if (status != MPI_SUCCESS)
    call.fail("a call of MPI in its rule failed");
}

inline int ask(Call &call, int (*question)(MPI_Comm, int *), MPI_Comm comm) {
  int answer = 0;
  check(call, question(comm, &answer));
  return answer;
}

/// The one basic type that \p type is made of, or MPI_BYTE if there are
/// several.
inline MPI_Datatype basisOf(MPI_Datatype type, bool *isDerived = nullptr) {
  int integers = 0, addresses = 0, types = 0, combiner = 0;
  MPI_Type_get_envelope(type, &integers, &addresses, &types, &combiner);
  if (combiner == MPI_COMBINER_NAMED)
    return type;
  if (isDerived)
    *isDerived = true;
  std::vector<int> counts(integers);
  std::vector<MPI_Aint> places(addresses);
  std::vector<MPI_Datatype> parts(types);
  MPI_Type_get_contents(type, integers, addresses, types, counts.data(),
                        places.data(), parts.data());
  MPI_Datatype found = MPI_DATATYPE_NULL;
  for (MPI_Datatype &part : parts) {
    bool isOurs = false;
    MPI_Datatype basis = basisOf(part, &isOurs);
    found = found == MPI_DATATYPE_NULL || found == basis ? basis : MPI_BYTE;
    if (isOurs)
      MPI_Type_free(&part);
  }
  return found;
}

inline bool isInteger(MPI_Datatype type) {
  for (MPI_Datatype each :
       {MPI_SHORT, MPI_UNSIGNED_SHORT, MPI_INT, MPI_UNSIGNED, MPI_LONG,
        MPI_UNSIGNED_LONG, MPI_LONG_LONG, MPI_UNSIGNED_LONG_LONG, MPI_INT32_T,
        MPI_UINT32_T, MPI_INT64_T, MPI_UINT64_T})
    if (type == each)
      return true;
  return false;
}

class Buffer {
public:
  Buffer() = default;

  /// Make it in the forward sweep, while the datatype still exists.
  Buffer(Call &call, const void *data, long count, MPI_Datatype type)
      : primal(detail::bytesOf(data)),
        adjoint(detail::bytesOf(call.adjoint(data))), elements(count) {
    MPI_Datatype basis = basisOf(type);
    width = basis == MPI_DOUBLE  ? sizeof(double)
            : basis == MPI_FLOAT ? sizeof(float)
                                 : 0;
    if (!width && adjoint && !isInteger(basis))
      call.fail("only 'MPI_FLOAT', 'MPI_DOUBLE' and types made of one of them "
                "can carry a derivative");
    if (width && !data && count > 0 && basis != type)
      call.fail("addresses from 'MPI_BOTTOM' cannot be followed");
    MPI_Aint lower = 0;
    MPI_Type_get_extent(type, &lower, &extent);
    if (width && basis == type)
      offsets = {0};
    else if (width)
      width == sizeof(double) ? findOffsets<std::uint64_t>(type)
                              : findOffsets<std::uint32_t>(type);
  }

  bool holdsReals() const { return width; }
  size_t numbersIn(size_t bytes) const {
    return std::min(bytes / width, size());
  }
  size_t size() const { return elements * offsets.size(); }

  /// The part that rank \p index has, of those of \p ranks.
  Buffer share(int index, int ranks) const {
    Buffer part = *this;
    part.elements /= ranks;
    part.primal += index * part.elements * extent;
    if (adjoint)
      part.adjoint += index * part.elements * extent;
    return part;
  }

  Numbers values(Call &call) const {
    Numbers found(size());
    visit(call, primal, size(), false,
          [&](auto &number, size_t i) { found[i] = number; });
    return found;
  }

  /// Returns the first \p count adjoints, and zeroes them.
  Numbers take(Call &call, size_t count) const {
    Numbers taken(count);
    visit(call, adjoint, count, true, [&](auto &number, size_t i) {
      taken[i] = number;
      number = 0;
    });
    return taken;
  }
  Numbers take(Call &call) const { return take(call, size()); }

  void add(Call &call, const Numbers &terms) const {
    visit(call, adjoint, std::min(terms.size(), size()), true,
          [&](auto &number, size_t i) { number += terms[i]; });
  }

private:
  /// Packs an element whose words hold their own positions.
  template <class Word> void findOffsets(MPI_Datatype type) {
    MPI_Aint lower = 0, span = 0;
    int bytes = 0, position = 0;
    MPI_Type_get_true_extent(type, &lower, &span);
    MPI_Type_size(type, &bytes);
    std::vector<Word> words(span / sizeof(Word) + 1),
        packed(bytes / sizeof(Word));
    for (size_t i = 0; i < words.size(); ++i)
      words[i] = Word(i);
    if (bytes)
      MPI_Pack(detail::bytesOf(words.data()) - lower, 1, type, packed.data(),
               bytes, &position, MPI_COMM_SELF);
    for (Word word : packed)
      offsets.push_back(lower + MPI_Aint(word * sizeof(Word)));
  }

  MPI_Aint offsetOf(size_t i) const {
    return MPI_Aint(i / offsets.size()) * extent + offsets[i % offsets.size()];
  }

  template <class Visitor>
  void visit([[maybe_unused]] Call &call, char *base, size_t count,
             [[maybe_unused]] bool isAdjoint, Visitor visitor) const {
    if (!base || !count)
      return;
    auto visitAt = [&](char *origin) {
      for (size_t i = 0; i < count; ++i)
        if (width == sizeof(double))
          visitor(*reinterpret_cast<double *>(origin + offsetOf(i)), i);
        else
          visitor(*reinterpret_cast<float *>(origin + offsetOf(i)), i);
    };
#if CLAD_HAS_CUDA
    if (call.isOnDevice(base)) {
      MPI_Aint first = offsetOf(0), last = first;
      for (size_t i = 0; i < count; ++i) {
        first = std::min(first, offsetOf(i));
        last = std::max(last, offsetOf(i));
      }
      std::vector<char> copy(last - first + width);
      auto move = [&](void *to, const void *from) {
        detail::check(cudaMemcpy(to, from, copy.size(), cudaMemcpyDefault),
                      "staging a message");
      };
      if (isAdjoint)
        call.acquire(base, nullptr);
      move(copy.data(), base + first);
      visitAt(copy.data() - first);
      if (isAdjoint)
        move(base + first, copy.data());
      return;
    }
#endif
    visitAt(base);
  }

  char *primal = nullptr, *adjoint = nullptr;
  long elements = 0;
  /// Of one real; zero if there are none.
  size_t width = 0;
  /// Of the reals in one element, in the order in which they are sent.
  std::vector<MPI_Aint> offsets;
  MPI_Aint extent = 0;
};

} // namespace clad::mpi
