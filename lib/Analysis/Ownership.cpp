//===- Ownership.cpp - Addresses that only one thread touches -------------===//
//
// A digit can be read back off an address if every other term is either a
// multiple of its Stride * Extent, or among terms that together stay below its
// Stride.
//
//===----------------------------------------------------------------------===//

#include "Analysis/AddressForm.h"
#include "Support/Compatibility.h"

#include <cmath>
#include <set>

using namespace cuclad;

/// Without an \p Extent, the digit is the highest.
bool Ownership::isReadable(unsigned Digit, const Polynomial &Origin,
                           const std::optional<Polynomial> &Extent,
                           ArrayRef<Form> Forms) const {
  const Polynomial &Stride = Forms[0].Strides.at(Digit);
  auto IsAbove = [&](const Polynomial &Term) {
    return Extent && Term.isMultipleOf(Stride * *Extent);
  };
  return llvm::all_of(Forms, [&](const Form &F) {
    if (Extent && llvm::none_of(F.extentsOf(Digit), [&](const Polynomial &Own) {
          return F.isAtLeastZero(*Extent - Own);
        }))
      return false;
    Polynomial Fixed;
    for (const auto &[M, C] : (F.Origin - Origin).Terms)
      if (!IsAbove({M, C}))
        Fixed.add(M, C);
    SmallVector<unsigned> Below;
    for (const auto &[Other, Its] : F.Strides)
      if (Other != Digit && !IsAbove(Its))
        Below.push_back(Other);
    return Below.size() <= 6 && F.isAtLeastZero(Fixed) &&
           F.staysBelow(Fixed, Below, Stride);
  });
}

bool Ownership::isDetermined(unsigned Digit, ArrayRef<Form> Forms) const {
  // `if (threadIdx.x == 0)` leaves it no choice.
  if (llvm::all_of(Forms, [&](const Form &F) {
        return llvm::is_contained(F.extentsOf(Digit), Polynomial(1));
      }))
    return true;
  for (const Form &F : Forms)
    if (!F.Strides.count(Digit) ||
        !(F.Strides.at(Digit) == Forms[0].Strides.at(Digit)))
      return false;

  const Polynomial &Stride = Forms[0].Strides.at(Digit);
  std::vector<std::optional<Polynomial>> Extents = {std::nullopt};
  for (Polynomial Extent : Forms[0].extentsOf(Digit)) {
    Extents.emplace_back(Extent);
    // `x < n - 1` in rows of n.
    Extent.Terms.erase(Polynomial::Monomial());
    Extents.emplace_back(Extent);
  }
  // `x < 30` in rows of 32.
  for (const auto &[Other, Its] : Forms[0].Strides)
    if (Stride.Terms.size() == 1 && Stride.Terms.count({}) &&
        Its.Terms.size() == 1 && Its.isMultipleOf(Stride))
      Extents.emplace_back(
          Polynomial(Its.Terms.begin()->first,
                     Its.Terms.begin()->second / Stride.Terms.at({})));
  for (const std::optional<Polynomial> &Extent : Extents)
    for (const Polynomial &Origin : {Polynomial(), Forms[0].Origin})
      if (isReadable(Digit, Origin, Extent, Forms))
        return true;
  return false;
}

static double guessSize(const Polynomial &P) {
  double Sum = 0;
  for (const auto &[M, C] : P.Terms)
    Sum += double(C) * std::pow(1e4, M.size());
  return Sum;
}

static bool differByConstant(const Polynomial &A, const Polynomial &B) {
  Polynomial Gap = A - B;
  return Gap.Terms.size() == Gap.Terms.count({});
}

/// Makes it a condition of the launch that \p P is at least zero, if it can be.
bool Ownership::defer(const Polynomial &P, LaunchAssumptions &Needed) const {
  Polynomial Renamed;
  for (const auto &[M, C] : P.Terms) {
    Polynomial Term = C;
    for (unsigned U : M) {
      if (!AtLaunch.count(U) || M.size() > LaunchAssumptions::MaxFactors)
        return false;
      Term = Term * Polynomial::unknown(AtLaunch.at(U));
    }
    Renamed = Renamed + Term;
  }
  for (Polynomial &Each : Needed.Conditions)
    if (differByConstant(Each, Renamed)) {
      if (guessSize(Renamed - Each) >= 0)
        return true;
      if (Each.Terms.size() >= Renamed.Terms.size()) {
        Each = Renamed;
        return true;
      }
    }
  size_t Terms = Renamed.Terms.size();
  for (const Polynomial &Each : Needed.Conditions)
    Terms += Each.Terms.size();
  if (!MayAssume || Terms > LaunchAssumptions::MaxTerms ||
      P.Terms.size() == P.Terms.count({}))
    return false;
  Needed.Conditions.push_back(Renamed);
  return true;
}

/// Guesses the order of the strides, and reads the digits off from the highest.
/// The launcher tests that each leaves room for all below it.
bool Ownership::isDeterminedAtLaunch(unsigned Digit, ArrayRef<Form> Forms,
                                     LaunchAssumptions &Needed) const {
  std::map<double, Polynomial> Levels;
  int64_t Least = 0;
  for (const Form &F : Forms) {
    Polynomial Shift = F.Origin - Forms[0].Origin;
    if (!F.Strides.count(Digit) ||
        !(F.Strides.at(Digit) == Forms[0].Strides.at(Digit)) ||
        Shift.Terms.size() != Shift.Terms.count({}))
      return false;
    Least = std::min(Least, int64_t(guessSize(Shift)));
    std::set<double> Own;
    for (const auto &[Other, Stride] : F.Strides)
      if (!Own.insert(guessSize(Stride)).second ||
          !(Levels.emplace(guessSize(Stride), Stride).first->second == Stride))
        return false;
  }

  LaunchAssumptions More = Needed;
  auto Defer = [&](const Polynomial &P) { return defer(P, More); };
  for (auto Level = Levels.find(guessSize(Forms[0].Strides.at(Digit)));
       Level != Levels.end(); ++Level)
    for (const Form &F : Forms) {
      SmallVector<unsigned> Below;
      for (const auto &[Other, Stride] : F.Strides)
        if (guessSize(Stride) < Level->first)
          Below.push_back(Other);
      if (Below.size() > 6 || !F.staysBelow(F.Origin - Forms[0].Origin - Least,
                                            Below, Level->second, Defer))
        return false;
    }
  Needed = std::move(More);
  return true;
}

static bool findLap(unsigned Lap,
                    llvm::function_ref<bool(unsigned)> IsDetermined) {
  return IsDetermined(Lap) || (IsDetermined(Lap + 1) && IsDetermined(Lap + 2));
}

/// Whether \p Digit can be read off an address, itself or from one of its laps.
bool Ownership::findDigit(
    unsigned Digit, llvm::function_ref<bool(unsigned)> IsDetermined) const {
  return IsDetermined(Digit) || llvm::any_of(Laps, [&](const auto &Lap) {
           return Lap.first.first == Digit && findLap(Lap.second, IsDetermined);
         });
}

bool Ownership::findTrip(Op &Loop, ArrayRef<Form> Forms,
                         LaunchAssumptions &Needed) const {
  auto Tested = [&](unsigned Digit) {
    return isDetermined(Digit, Forms) ||
           isDeterminedAtLaunch(Digit, Forms, Needed);
  };
  if (auto Lap = LapOfLoop.find(&Loop); Lap != LapOfLoop.end())
    return findLap(Lap->second, Tested);
  auto Trip = Loop.Args.empty() ? Numbers.end() : Numbers.find(Loop.Args[0]);
  return Trip != Numbers.end() && Tested(Trip->second);
}

/// Whether the digits that can be read off an address name one thread.
bool Ownership::findThread(bool InBlock,
                           llvm::function_ref<bool(unsigned)> IsPlain,
                           LaunchAssumptions &Needed) const {
  auto IsDetermined = [&](unsigned Digit) { return findDigit(Digit, IsPlain); };
  auto HasThreadX = [&] {
    return Divisor && IsDetermined(ThreadHigh) && IsDetermined(ThreadLow);
  };
  auto HasGlobalX = [&] {
    if (!Divisor || !IsDetermined(GlobalHigh))
      return false;
    if (IsDetermined(GlobalLow))
      return true;
    // The two remainders are the same if blocks are whole multiples.
    auto Constant = Divisor->Terms.find({});
    if (Constant == Divisor->Terms.end() || !IsDetermined(ThreadLow))
      return false;
    Needed.BlockMultiple = Constant->second;
    return true;
  };
  for (unsigned D = 0; D < 3; ++D) {
    if ((!InBlock && IsDetermined(GlobalIdx + D)) || (D == 0 && HasGlobalX()))
      continue;
    for (unsigned Digit : {ThreadIdx + D, BlockIdx + D}) {
      if ((InBlock && Digit >= BlockIdx) || IsDetermined(Digit) ||
          (Digit == ThreadIdx && HasThreadX()))
        continue;
      if (!MayAssume || (Asked >> Digit & 1))
        return false;
      Needed.UnitDimensions |= 1U << Digit;
    }
  }
  return true;
}

/// `a[i]`, `a[i + n]` and `a[i + 2 * n]`, if the launcher finds that i stays
/// below n. A stencil reads likewise, and would fail that test. Stores would
/// race, so only they may bring in a new condition.
bool Ownership::lieInPlanes(ArrayRef<Op *> Accesses, ArrayRef<Form> Forms,
                            LaunchAssumptions &Needed) const {
  constexpr double LeastPlane = 4096;
  struct Plane {
    std::vector<Form> Forms;
    bool IsStored = false;
  };
  std::map<double, Plane> Planes;
  for (auto [Access, F] : llvm::zip(Accesses, Forms)) {
    Plane &Own = Planes[guessSize(F.Origin - Forms[0].Origin)];
    Own.Forms.push_back(F);
    Own.IsStored |= !Access->is(Opcode::Load);
    if (!(Own.Forms[0].Origin == F.Origin) || F.Strides.size() > 6)
      return false;
  }
  bool AreStored = true;
  for (auto It = Planes.begin(); It != Planes.end(); ++It) {
    const auto &[Start, Own] = *It;
    AreStored &= Own.IsStored;
    auto IsDetermined = [&, &Own = Own](unsigned Digit) {
      return isDetermined(Digit, Own.Forms) ||
             isDeterminedAtLaunch(Digit, Own.Forms, Needed);
    };
    if (!findThread(/*InBlock=*/false, IsDetermined, Needed))
      return false;
    auto Next = std::next(It);
    for (const Form &F : Own.Forms) {
      bool IsLast = Next == Planes.end();
      double Room = IsLast ? HUGE_VAL : Next->first - Start;
      auto Defer = [&](const Polynomial &P) { return defer(P, Needed); };
      SmallVector<unsigned> Digits;
      for (const auto &[Digit, Stride] : F.Strides) {
        if (guessSize(Stride) >= Room ||
            !(F.isAtLeastZero(Stride) || Defer(Stride)))
          return false;
        Digits.push_back(Digit);
      }
      if (!IsLast &&
          (Room < LeastPlane ||
           !F.staysBelow(0, Digits, Next->second.Forms[0].Origin - F.Origin,
                         Defer)))
        return false;
    }
  }
  return AreStored || Needed.Conditions.size() == Assumed.Conditions.size();
}

bool Ownership::separatesTrips(Op &Loop, ArrayRef<Op *> Accesses) {
  std::vector<Form> Forms = formsOf(Accesses, /*InBlock=*/false);
  LaunchAssumptions Needed = Assumed;
  if (Forms.empty() || !findTrip(Loop, Forms, Needed))
    return false;
  Assumed = std::move(Needed);
  return true;
}

bool Ownership::areExclusive(ArrayRef<Op *> Accesses, bool InBlock) {
  std::vector<Form> Forms = formsOf(Accesses, InBlock);
  if (Forms.empty())
    return Accesses.empty();

  LaunchAssumptions Needed = Assumed;
  auto Proven = [&](unsigned Digit) { return isDetermined(Digit, Forms); };
  auto Tested = [&](unsigned Digit) {
    return Proven(Digit) || isDeterminedAtLaunch(Digit, Forms, Needed);
  };
  if (!findThread(InBlock, Proven, Needed)) {
    Needed = Assumed;
    if (!MayAssume)
      return false;
    if (!findThread(InBlock, Tested, Needed)) {
      Needed = Assumed;
      if (InBlock || !lieInPlanes(Accesses, Forms, Needed))
        return false;
    }
  }
  Assumed = std::move(Needed);
  return true;
}

static bool excludeEachOther(Op &A, Op &B) {
  for (Region *R = A.Parent; R->Owner; R = R->parent())
    if (R->Owner->is(Opcode::If) && B.isInside(*R->Owner))
      return !R->encloses(B.Parent);
  return false;
}

bool Ownership::areDistinct(ArrayRef<Op *> Accesses) {
  constexpr size_t MaxCompared = 32;
  if (Accesses.size() > MaxCompared)
    return false;
  std::vector<Form> Forms = formsOf(Accesses, /*InBlock=*/false);
  LaunchAssumptions Needed = Assumed;
  for (size_t I = 0; I < Forms.size(); ++I) {
    Op *Access = Accesses[I];
    const Form &Own = Forms[I];
    auto IsNonZero = [&](const Polynomial &P) {
      if (P.isZero())
        return false;
      Polynomial Size = P.Terms.rbegin()->second < 0 ? P * -1 : P;
      if (Size.Terms.size() == 1)
        Size.Terms.begin()->second = 1;
      return Own.isAtLeastZero(Size - 1) || defer(Size - 1, Needed);
    };
    unsigned Loops = 0;
    for (Op *Outer = Access->parentOp(); Outer; Outer = Outer->parentOp()) {
      if (LapOfLoop.contains(Outer) && !findTrip(*Outer, Forms, Needed))
        return false;
      if (!Outer->repeats() || LapOfLoop.contains(Outer))
        continue;
      auto Stride =
          Outer->Args.empty()
              ? Own.Strides.end()
              : Own.Strides.find(lookupOr(Numbers, Outer->Args[0], ~0U));
      if (++Loops > 1 || Accesses.size() > 1 || Stride == Own.Strides.end() ||
          !IsNonZero(Stride->second))
        return false;
    }
    for (auto [Other, Its] : llvm::zip(Accesses.take_front(I), Forms))
      if (!excludeEachOther(*Access, *Other) &&
          !(Own.Strides == Its.Strides && IsNonZero(Own.Origin - Its.Origin)))
        return false;
  }
  Assumed = std::move(Needed);
  return !Forms.empty();
}
