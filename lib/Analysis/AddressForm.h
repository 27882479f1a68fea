//===- AddressForm.h - An address as a sum of digits ------------*- C++ -*-===//
//
// An address is Origin + the sum of Stride * Digit, where each digit is a
// thread index or a loop's trip number, and so is not negative.
//
//===----------------------------------------------------------------------===//

#ifndef CUCLAD_ANALYSIS_ADDRESSFORM_H
#define CUCLAD_ANALYSIS_ADDRESSFORM_H

#include "Analysis/Ownership.h"

namespace cuclad {

/// The first twelve unknowns are the built-in variables. The next three are
/// blockIdx * blockDim + threadIdx. Then come the quotient and remainder of the
/// first of those, and of threadIdx.x.
constexpr unsigned GlobalIdx = 12, GlobalHigh = 15, GlobalLow = 16,
                   ThreadHigh = 17, ThreadLow = 18, FirstFree = 19;

struct Ownership::Form {
  Polynomial Origin;
  std::map<unsigned, Polynomial> Strides;
  /// For a digit, bounds on Scale * Digit + Others, which stays below Limit.
  struct Bound {
    std::map<unsigned, int64_t> Scales;
    Polynomial Limit;
  };
  std::vector<Bound> Bounds;
  /// Unknowns that are at least one wherever the access runs.
  std::vector<unsigned> Positive;

  std::vector<Polynomial> extentsOf(unsigned Digit) const {
    std::vector<Polynomial> Found;
    for (const Bound &B : Bounds)
      if (B.Scales.count(Digit))
        Found.push_back(B.Limit);
    return Found;
  }

  bool isAtLeastZero(const Polynomial &P) const {
    // Each unknown is at least one, so a constant may borrow from the rest.
    int64_t Sum = 0;
    for (const auto &[M, C] : P.Terms) {
      if (!M.empty() &&
          (C < 0 ||
           !llvm::all_of(
               M, [&](unsigned U) { return llvm::is_contained(Positive, U); })))
        return false;
      Sum += C;
    }
    return Sum >= 0;
  }

  /// Whether \p Fixed plus the terms of \p Digits lies in [0, \p Limit). What
  /// cannot be proven to be at least zero is offered to \p Defer.
  bool staysBelow(
      const Polynomial &Fixed, ArrayRef<unsigned> Digits,
      const Polynomial &Limit,
      llvm::function_ref<bool(const Polynomial &)> Defer = nullptr) const {
    // A bound that needs no test is better than one that may fail it.
    if (Defer && staysBelow(Fixed, Digits, Limit))
      return true;
    auto Holds = [&](const Polynomial &P) {
      return isAtLeastZero(P) || (Defer && Defer(P));
    };
    if (Digits.empty())
      return Holds(Limit - Fixed - 1);
    const Polynomial &Stride = Strides.at(Digits[0]);
    if (!Holds(Stride))
      return false;
    // The kernel's own tests come last, and are the tightest. But one on a sum
    // with a higher digit, as on `blockIdx.x * 16 + threadIdx.x`, is loose.
    auto IsHigher = [&](const auto &Scale) {
      return Strides.count(Scale.first) &&
             !llvm::is_contained(Digits, Scale.first);
    };
    SmallVector<const Bound *> Order;
    for (bool Loose : {false, true})
      for (const Bound &B : llvm::reverse(Bounds))
        if (llvm::any_of(B.Scales, IsHigher) == Loose)
          Order.push_back(&B);
    for (const Bound &B : llvm::make_pointee_range(Order)) {
      auto Scale = B.Scales.find(Digits[0]);
      if (Scale == B.Scales.end() || !Stride.isMultipleOf(Scale->second))
        continue;
      // One bound may cover several digits, as that on `lane + 32 * trip` does.
      Polynomial Unit;
      for (const auto &[M, C] : Stride.Terms)
        Unit.add(M, C / Scale->second);
      SmallVector<unsigned> Rest;
      for (unsigned D : Digits)
        if (!B.Scales.count(D) || !(Strides.at(D) == Unit * B.Scales.at(D)))
          Rest.push_back(D);
      if (staysBelow(Fixed + Unit * (B.Limit - 1), Rest, Limit, Defer))
        return true;
    }
    return false;
  }
};

} // namespace cuclad

#endif
