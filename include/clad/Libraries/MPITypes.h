// Where the reals are in an MPI datatype.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <vector>

namespace clad::mpi {

/// A real; or, in an opaque type, a byte.
struct Cell {
  size_t width;
  /// Its place in a message, and in memory.
  size_t packed;
  MPI_Aint offset;
};

struct Layout {
  /// Of one element, in the order in which they are sent.
  std::vector<Cell> cells;
  /// The type does not say what its bytes mean.
  bool isOpaque = false;
  size_t bytes = 0;
  MPI_Aint extent = 0;
};

inline bool isOneOf(MPI_Datatype type,
                    std::initializer_list<MPI_Datatype> choices) {
  return std::find(choices.begin(), choices.end(), type) != choices.end();
}

inline bool isNamed(MPI_Datatype type) {
  int unused = 0, combiner = 0;
  MPI_Type_get_envelope(type, &unused, &unused, &unused, &combiner);
  return combiner == MPI_COMBINER_NAMED;
}

inline bool isInteger(MPI_Datatype type) {
  return isOneOf(type, {MPI_C_BOOL,
                        MPI_CXX_BOOL,
                        MPI_WCHAR,
                        MPI_SHORT,
                        MPI_UNSIGNED_SHORT,
                        MPI_INT,
                        MPI_UNSIGNED,
                        MPI_LONG,
                        MPI_UNSIGNED_LONG,
                        MPI_LONG_LONG,
                        MPI_UNSIGNED_LONG_LONG,
                        MPI_INT16_T,
                        MPI_UINT16_T,
                        MPI_INT32_T,
                        MPI_UINT32_T,
                        MPI_INT64_T,
                        MPI_UINT64_T,
                        MPI_AINT,
                        MPI_OFFSET,
                        MPI_COUNT,
                        MPI_2INT,
                        MPI_SHORT_INT,
                        MPI_LONG_INT});
}

/// Programs also use these for raw memory.
inline bool isCharacter(MPI_Datatype type) {
  return isOneOf(type, {MPI_CHAR, MPI_SIGNED_CHAR, MPI_UNSIGNED_CHAR,
                        MPI_INT8_T, MPI_UINT8_T});
}

inline void describeNamed(MPI_Datatype type, Layout &made) {
  auto fill = [&](size_t width, size_t count) {
    for (size_t i = 0; i < count; ++i)
      made.cells.push_back({width, i * width, MPI_Aint(i * width)});
  };
  if (isOneOf(type, {MPI_DOUBLE, MPI_DOUBLE_INT}))
    fill(sizeof(double), 1);
  else if (isOneOf(type, {MPI_FLOAT, MPI_FLOAT_INT}))
    fill(sizeof(float), 1);
  else if (isOneOf(type, {MPI_LONG_DOUBLE, MPI_LONG_DOUBLE_INT}))
    fill(sizeof(long double), 1);
  else if (isOneOf(type, {MPI_C_DOUBLE_COMPLEX, MPI_CXX_DOUBLE_COMPLEX}))
    fill(sizeof(double), 2);
  else if (isOneOf(type, {MPI_C_FLOAT_COMPLEX, MPI_CXX_FLOAT_COMPLEX}))
    fill(sizeof(float), 2);
  else if (!isInteger(type)) {
    made.isOpaque = true;
    fill(1, made.bytes);
  }
}

/// The layout of \p type, without the offsets if it is derived. Such a type has
/// no cells if it is opaque.
inline Layout signatureOf(MPI_Datatype type) {
  Layout made;
  int bytes = 0, integers = 0, addresses = 0, types = 0, combiner = 0;
  MPI_Aint lower = 0;
  MPI_Type_size(type, &bytes);
  MPI_Type_get_extent(type, &lower, &made.extent);
  made.bytes = bytes;
  MPI_Type_get_envelope(type, &integers, &addresses, &types, &combiner);
  if (combiner == MPI_COMBINER_NAMED) {
    describeNamed(type, made);
    return made;
  }
  std::vector<int> counts(integers);
  std::vector<MPI_Aint> places(addresses);
  std::vector<MPI_Datatype> parts(types);
  MPI_Type_get_contents(type, integers, addresses, types, counts.data(),
                        places.data(), parts.data());
  // Fortran's parameterised types are made of no other.
  made.isOpaque = parts.empty();
  const bool isStruct = combiner == MPI_COMBINER_STRUCT;
  auto isMisaligned = [](MPI_Aint place) { return place % 4 != 0; };
  size_t packed = 0;
  for (size_t i = 0; i < parts.size(); ++i) {
    const Layout part = signatureOf(parts[i]);
    const size_t end =
        isStruct ? packed + counts[i + 1] * part.bytes : made.bytes;
    if (!part.cells.empty() && !part.isOpaque) {
      made.isOpaque |=
          isStruct ? isMisaligned(places[i])
                   : std::any_of(places.begin(), places.end(), isMisaligned);
      for (; packed < end; packed += part.bytes)
        for (const Cell &cell : part.cells)
          made.cells.push_back({cell.width, packed + cell.packed, 0});
    }
    made.isOpaque |= part.isOpaque && !(isStruct && isCharacter(parts[i]));
    packed = end;
    if (!isNamed(parts[i]))
      MPI_Type_free(&parts[i]);
  }
  if (made.isOpaque)
    made.cells.clear();
  return made;
}

inline bool mayHoldReals(MPI_Datatype type) {
  if (type == MPI_DATATYPE_NULL)
    return false;
  const Layout layout = signatureOf(type);
  return layout.isOpaque || !layout.cells.empty();
}

inline Layout layoutOf(MPI_Datatype type) {
  Layout made = signatureOf(type);
  if (made.cells.empty() || isNamed(type))
    return made;
  // MPI packs an element whose words hold their own positions.
  using Word = std::uint32_t;
  MPI_Aint lower = 0, span = 0;
  MPI_Type_get_true_extent(type, &lower, &span);
  lower &= -MPI_Aint(sizeof(Word));
  std::vector<Word> words(span / sizeof(Word) + 2);
  for (size_t i = 0; i < words.size(); ++i)
    words[i] = Word(i);
  std::vector<char> packed(made.bytes);
  int position = 0;
  MPI_Pack(reinterpret_cast<char *>(words.data()) - lower, 1, type,
           packed.data(), int(made.bytes), &position, MPI_COMM_SELF);
  for (Cell &cell : made.cells) {
    Word word = 0;
    std::memcpy(&word, &packed[cell.packed], sizeof(word));
    cell.offset = lower + MPI_Aint(word * sizeof(Word));
  }
  return made;
}

} // namespace clad::mpi
