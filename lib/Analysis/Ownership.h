//===- Ownership.h - Addresses that only one thread touches -----*- C++ -*-===//

#ifndef CUCLAD_ANALYSIS_OWNERSHIP_H
#define CUCLAD_ANALYSIS_OWNERSHIP_H

#include "Analysis/Induction.h"
#include "Analysis/Polynomial.h"
#include "Analysis/Uniformity.h"

namespace cuclad {

/// What a launcher must test before it may use a kernel.
struct LaunchAssumptions {
  /// A bit for each of the block's dimensions that is one, then for each of the
  /// grid's.
  unsigned UnitDimensions = 0;
  /// What blockDim.x is a multiple of.
  unsigned BlockMultiple = 1;
  /// None of these is negative. The unknowns are those six dimensions, then the
  /// integer parameters.
  std::vector<Polynomial> Conditions;

  /// The limits of clad::KernelNeeds.
  static constexpr size_t MaxTerms = 24, MaxFactors = 4, MaxIntegers = 16;
};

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

  /// Whether each address in \p Accesses, which are inside \p Loop, belongs to
  /// one of its trips.
  bool separatesTrips(Op &Loop, ArrayRef<Op *> Accesses);

  /// Whether one thread never has the same address twice in \p Accesses.
  bool areDistinct(ArrayRef<Op *> Accesses);
  /// Whether all blocks compute the same addresses for \p Access.
  bool isAlikeInAllBlocks(Op &Access);

  /// What the answers so far depend on.
  LaunchAssumptions Assumed;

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
  std::vector<Form> formsOf(ArrayRef<Op *> Accesses, bool InBlock);
  void addBounds(Form &Into, Value *Low, const Polynomial &Limit, bool InBlock);
  bool isUniform(const Polynomial &P, bool InBlock) const;
  bool isReadable(unsigned Digit, const Polynomial &Origin,
                  const std::optional<Polynomial> &Extent,
                  ArrayRef<Form> Forms) const;
  bool isDetermined(unsigned Digit, ArrayRef<Form> Forms) const;

  bool isDeterminedAtLaunch(unsigned Digit, ArrayRef<Form> Forms,
                            LaunchAssumptions &Needed) const;
  bool defer(const Polynomial &P, LaunchAssumptions &Needed) const;
  bool findThread(bool InBlock, llvm::function_ref<bool(unsigned)> IsDetermined,
                  LaunchAssumptions &Needed) const;
  bool lieInPlanes(ArrayRef<Op *> Accesses, ArrayRef<Form> Forms,
                   LaunchAssumptions &Needed) const;
  std::optional<Polynomial> splitIndex(Op &O);
  std::optional<Polynomial> lapOf(Value *Counter, const Induction &Moves);
  bool stridesOverGroups(Value *Step);
  bool findDigit(unsigned Digit,
                 llvm::function_ref<bool(unsigned)> IsDetermined) const;
  bool findTrip(Op &Loop, ArrayRef<Form> Forms,
                LaunchAssumptions &Needed) const;

  const Uniformity &Uniform;
  bool MayAssume;
  /// What thread indices are divided by, if anything.
  std::optional<Polynomial> Divisor;
  /// The counter of `for (i = threadIdx.x; ...; i += blockDim.x)` is a digit
  /// that goes on where threadIdx.x ends: its *lap*. Its quotient and remainder
  /// have the next two numbers. The key is the digit and the depth of the loop.
  std::map<std::pair<unsigned, unsigned>, unsigned> Laps;
  DenseMap<const Op *, unsigned> LapOfLoop;
  /// The unknowns that a launcher knows, with their numbers there.
  std::map<unsigned, unsigned> AtLaunch;
  /// A bit for each built-in variable that the kernel reads.
  unsigned Asked = 0;
  std::vector<Unknown> Unknowns;
  DenseMap<const Value *, unsigned> Numbers;
  std::map<const Value *, std::optional<Polynomial>> Known;
};

} // namespace cuclad

#endif
