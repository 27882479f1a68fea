//===- Ownership.h - Addresses that only one thread touches -----*- C++ -*-===//

#ifndef CUCLAD_ANALYSIS_OWNERSHIP_H
#define CUCLAD_ANALYSIS_OWNERSHIP_H

#include "Analysis/Polynomial.h"
#include "Analysis/Uniformity.h"

namespace cuclad {

/// Writes addresses as polynomials in thread indices, loop counters and uniform
/// values, and reads the thread back off them as one reads digits off a number.
class Ownership {
public:
  /// With \p MayAssume, a dimension that the kernel never asks about is taken
  /// to have size one, and indices not to overflow. The launcher checks both.
  Ownership(Function &F, const Uniformity &Uniform, bool MayAssume);

  /// Whether no two threads meet at an address in any of \p Accesses, which
  /// must be all those of some kind to one buffer. With \p InBlock, only the
  /// threads of one block count.
  bool areExclusive(ArrayRef<Op *> Accesses, bool InBlock);

  /// What the answers so far assumed to be one: a bit for each of the block's
  /// dimensions, then for each of the grid's.
  unsigned UnitDimensions = 0;

private:
  struct Form;
  struct Unknown {
    enum Kind { Uniform, Index, Counter } TheKind;
    /// For a Uniform: the same in all blocks, not only within one.
    bool InGrid = true;
  };

  unsigned unknownFor(const Value *V, Unknown What);
  std::optional<Polynomial> polynomialOf(Value *V);
  std::optional<Polynomial> computePolynomial(Value *V);
  std::optional<Polynomial> inGlobalIndices(Value *V, bool InBlock);
  std::optional<Form> formOf(Op &Access, bool InBlock);
  void addBounds(Form &Into, Value *Low, const Polynomial &Limit, bool InBlock);
  bool isUniform(const Polynomial &P, bool InBlock) const;
  bool isReadable(unsigned Digit, const Polynomial &Origin,
                  const std::optional<Polynomial> &Extent,
                  ArrayRef<Form> Forms) const;
  bool isDetermined(unsigned Digit, ArrayRef<Form> Forms) const;

  const Uniformity &Uniform;
  bool MayAssume;
  /// A bit for each built-in variable that the kernel reads.
  unsigned Asked = 0;
  std::vector<Unknown> Unknowns;
  DenseMap<const Value *, unsigned> Numbers;
  std::map<const Value *, std::optional<Polynomial>> Known;
};

} // namespace cuclad

#endif
