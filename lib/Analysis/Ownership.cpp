//===- Ownership.cpp - Addresses that only one thread touches -------------===//
//
// An address is Origin + the sum of Stride * Digit, where each digit is a
// thread index or a loop's trip number, and so is not negative. A digit can be
// read back if every other term is either a multiple of its Stride * Extent, or
// among terms that together stay below its Stride.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Ownership.h"

#include "Analysis/Induction.h"

#include <cmath>
#include <set>

using namespace cuclad;

/// The first twelve unknowns are the built-in variables. The next three are
/// blockIdx * blockDim + threadIdx. Then come the quotient and remainder of the
/// first of those, and of threadIdx.x.
static constexpr unsigned GlobalIdx = 12, GlobalHigh = 15, GlobalLow = 16,
                          ThreadHigh = 17, ThreadLow = 18, FirstFree = 19;
static constexpr size_t MaxTerms = 24;
static constexpr size_t MaxAccesses = 256;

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
    auto Holds = [&](const Polynomial &P) {
      return isAtLeastZero(P) || (Defer && Defer(P));
    };
    if (Digits.empty())
      return Holds(Limit - Fixed - 1);
    const Polynomial &Stride = Strides.at(Digits[0]);
    if (!Holds(Stride))
      return false;
    // The kernel's own tests come last, and are the tightest.
    for (const Bound &B : llvm::reverse(Bounds)) {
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

Ownership::Ownership(Function &F, const Uniformity &Uniform, bool MayAssume)
    : Uniform(Uniform), MayAssume(MayAssume),
      Unknowns(FirstFree, {Unknown::Index}) {
  for (unsigned I = BlockDim; I < GlobalIdx; ++I)
    Unknowns[I].TheKind = Unknown::Uniform;
  for (Op *Read : collect(*F.Body, Opcode::Builtin))
    Asked |= 1U << Read->Imm;
  for (unsigned I = BlockDim; I < GlobalIdx; ++I)
    AtLaunch[I] = I - BlockDim;
  for (Value *Param : F.Params)
    if (size_t Next = AtLaunch.size();
        Param->Ty->isInt() && Next < 6 + LaunchAssumptions::MaxIntegers)
      AtLaunch[unknownFor(Param, {Unknown::Uniform})] = Next;
}

unsigned Ownership::unknownFor(const Value *V, Unknown What) {
  auto [It, IsNew] = Numbers.try_emplace(V, Unknowns.size());
  if (IsNew)
    Unknowns.push_back(What);
  return It->second;
}

static bool variesInLoop(const Value *V) {
  for (const Region *R = V->region(); R && R->Owner; R = R->parent())
    if (R->Owner->repeats())
      return true;
  return false;
}

/// `i / 32` and `i % 32`, or `i >> 5` and `i & 31`, are digits of their own.
std::optional<Polynomial> Ownership::splitIndex(Op &O) {
  std::optional<Polynomial> Whole = inGlobalIndices(O.operand(0), false),
                            By = polynomialOf(O.operand(1));
  int64_t N = O.operand(1)->isConstant() ? O.operand(1)->Int : 0;
  if (O.is(Opcode::Shr))
    By = N > 0 && N < 16 ? std::optional<Polynomial>(1 << N) : std::nullopt;
  if (O.is(Opcode::And))
    By = N > 0 && llvm::isPowerOf2_64(N + 1) ? std::optional<Polynomial>(N + 1)
                                             : std::nullopt;
  bool IsGlobal = Whole == Polynomial::unknown(GlobalIdx);
  if (!By || N < 0 || By->Terms.size() != 1 || !isUniform(*By, false) ||
      !(Divisor.value_or(*By) == *By) ||
      !(IsGlobal ? MayAssume : Whole == Polynomial::unknown(ThreadIdx)))
    return std::nullopt;
  // A quotient by a negative number would be negative.
  if (!N && !defer(*By - 1, Assumed))
    return std::nullopt;
  Divisor = By;
  return Polynomial::unknown((IsGlobal ? GlobalHigh : ThreadHigh) +
                             O.is(Opcode::Rem, Opcode::And));
}

/// Of an integer, or of a pointer's distance in bytes from its buffer's start.
std::optional<Polynomial> Ownership::computePolynomial(Value *V) {
  if (V->isConstant())
    return V->Int;
  if (V->Ty->isPointer() &&
      (V->TheKind == Value::Param || V->from(Opcode::Global)))
    return 0;
  int64_t Unit = V->Ty->isPointer() ? V->Ty->Element->Size : 1;
  if (std::optional<Induction> Moves = V->Def ? inductionOf(V) : std::nullopt) {
    std::optional<Polynomial> Start = polynomialOf(Moves->Start),
                              Step = polynomialOf(Moves->Step);
    if (!Start || !Step || V->Ty->Size < 4)
      return std::nullopt;
    // The counters of one loop share its trip number.
    return *Start + *Step * (Moves->Descends ? -Unit : Unit) *
                        Polynomial::unknown(
                            unknownFor(V->Def->Args[0], {Unknown::Counter}));
  }
  Op *O = V->producer();
  if (!O)
    return std::nullopt;
  if (O->is(Opcode::Builtin))
    return Polynomial::unknown(O->Imm);
  if (O->is(Opcode::Div, Opcode::Rem, Opcode::Shr, Opcode::And) &&
      V->Ty->isInt())
    return splitIndex(*O);
  if (stripIndexCasts(V) != V ||
      (O->isAddressStep() && O->is(Opcode::Cast, Opcode::Decay)))
    return polynomialOf(O->operand(0));
  if (!O->is(Opcode::Member, Opcode::Offset, Opcode::Add, Opcode::Sub,
             Opcode::Mul, Opcode::Shl) ||
      (O->is(Opcode::Sub) && O->operand(0)->Ty->isPointer()))
    return std::nullopt;
  std::optional<Polynomial> L = polynomialOf(O->operand(0));
  if (L && O->is(Opcode::Member))
    return *L + O->operand(0)->Ty->Element->Fields[O->Imm].Offset;
  std::optional<Polynomial> R = L ? polynomialOf(O->operand(1)) : std::nullopt;
  if (!R)
    return std::nullopt;
  if (O->is(Opcode::Shl))
    return O->operand(1)->isConstant() && uint64_t(O->operand(1)->Int) < 16
               ? std::optional(*L * (1 << O->operand(1)->Int))
               : std::nullopt;
  return O->is(Opcode::Mul) ? *L * *R
                            : *L + *R * (O->is(Opcode::Sub) ? -1 : Unit);
}

std::optional<Polynomial> Ownership::polynomialOf(Value *V) {
  if (auto It = Known.find(V); It != Known.end())
    return It->second;
  std::optional<Polynomial> P = computePolynomial(V);
  if (P && P->Terms.size() > MaxTerms)
    P.reset();
  if (!P && V->Ty->isInt() && !V->isUndefined() &&
      Uniform.of(V) != Uniformity::Thread && !variesInLoop(V))
    P = Polynomial::unknown(
        unknownFor(V, {Unknown::Uniform, Uniform.of(V) == Uniformity::Grid}));
  return Known[V] = P;
}

/// Rewrites blockIdx * blockDim + threadIdx as one digit.
std::optional<Polynomial> Ownership::inGlobalIndices(Value *V, bool InBlock) {
  std::optional<Polynomial> P = polynomialOf(V);
  for (unsigned D = 0; P && !InBlock && D < 3; ++D) {
    Polynomial Factor;
    for (const auto &[M, C] : P->Terms)
      if (llvm::count(M, BlockIdx + D) == 1 &&
          llvm::is_contained(M, BlockDim + D)) {
        Polynomial::Monomial Rest = M;
        Rest.erase(llvm::find(Rest, BlockIdx + D));
        Rest.erase(llvm::find(Rest, BlockDim + D));
        Factor.add(Rest, C);
      }
    auto U = Polynomial::unknown;
    Polynomial Folded = *P + Factor * (U(GlobalIdx + D) - U(ThreadIdx + D) -
                                       U(BlockIdx + D) * U(BlockDim + D));
    if (Folded.Terms.size() < P->Terms.size())
      P = Folded;
  }
  return P;
}

bool Ownership::isUniform(const Polynomial &P, bool InBlock) const {
  return llvm::all_of(P.Terms, [&](const auto &Term) {
    return llvm::all_of(Term.first, [&](unsigned U) {
      if (InBlock && U >= BlockIdx && U < BlockDim)
        return true;
      return Unknowns[U].TheKind == Unknown::Uniform &&
             (InBlock || Unknowns[U].InGrid);
    });
  });
}

/// Records that \p Low is less than \p Limit, if it is a sum of digits.
void Ownership::addBounds(Form &Into, Value *Low, const Polynomial &Limit,
                          bool InBlock) {
  std::optional<Polynomial> Sum = inGlobalIndices(Low, InBlock);
  if (!Sum || !isUniform(Limit, InBlock))
    return;
  Form::Bound New{{}, Limit};
  for (const auto &[M, C] : Sum->Terms) {
    if (isUniform({M, C}, InBlock))
      New.Limit.add(M, -C);
    else if (C < 0 || !llvm::all_of(
                          M,
                          [&](unsigned U) {
                            return U < FirstFree ||
                                   Unknowns[U].TheKind == Unknown::Counter;
                          }))
      return;
    else if (M.size() == 1)
      New.Scales[M[0]] = C;
  }
  // 0 < Limit, so an unknown that is Limit plus something is positive.
  for (const auto &[M, C] : New.Limit.Terms)
    if (Polynomial Rest = Polynomial(M, C) - New.Limit;
        M.size() == 1 && C > 0 && Into.isAtLeastZero(Rest))
      Into.Positive.push_back(M[0]);
  Into.Bounds.push_back(std::move(New));
}

std::optional<Ownership::Form> Ownership::formOf(Op &Access, bool InBlock) {
  std::optional<Polynomial> Address =
      inGlobalIndices(Access.operand(0), InBlock);
  if (!Address)
    return std::nullopt;
  Form Found;
  for (const auto &[M, C] : Address->Terms) {
    Polynomial::Monomial Digits, Rest;
    for (unsigned U : M)
      (isUniform(Polynomial::unknown(U), InBlock) ? Rest : Digits).push_back(U);
    if (Digits.empty())
      Found.Origin.add(M, C);
    else if (Digits.size() == 1 &&
             Unknowns[Digits[0]].TheKind != Unknown::Uniform)
      Found.Strides[Digits[0]].add(Rest, C);
    else
      return std::nullopt;
  }

  auto U = Polynomial::unknown;
  for (unsigned D = 0; D < 3; ++D) {
    Found.Positive.insert(Found.Positive.end(), {BlockDim + D, GridDim + D});
    Found.Bounds.push_back({{{ThreadIdx + D, 1}}, U(BlockDim + D)});
    Found.Bounds.push_back({{{BlockIdx + D, 1}}, U(GridDim + D)});
    Found.Bounds.push_back(
        {{{GlobalIdx + D, 1}}, U(GridDim + D) * U(BlockDim + D)});
  }
  if (Divisor) {
    Found.Bounds.push_back({{{GlobalLow, 1}}, *Divisor});
    Found.Bounds.push_back({{{ThreadLow, 1}}, *Divisor});
    if (const auto &[M, C] = *Divisor->Terms.begin(); M.empty())
      Found.Bounds.push_back({{{ThreadHigh, C}, {ThreadLow, 1}}, U(BlockDim)});
    else if (M.size() == 1 && C > 0)
      Found.Positive.push_back(M[0]);
  }
  for (Region *R = Access.Parent; R->Owner; R = R->parent()) {
    Op &Outer = *R->Owner;
    if (Outer.is(Opcode::Recursion) ||
        (Outer.is(Opcode::Loop) && R != &Outer.body()))
      continue;
    Value *Test = Outer.is(Opcode::If) ? Outer.operand(0)
                                       : Outer.Regions[0]->yield().operand(0);
    forEachOrdering(Test, Outer.is(Opcode::Loop) || R == Outer.Regions[0],
                    [&](Value *Low, Value *High, bool Strict) {
                      if (std::optional<Polynomial> Limit = polynomialOf(High))
                        addBounds(Found, Low, *Limit + !Strict, InBlock);
                    });
  }
  // A subscript stays inside its array.
  for (Op *Step = Access.operand(0)->producer(); Step && Step->isAddressStep();
       Step = Step->operand(0)->producer())
    if (Op *Decay = Step->is(Opcode::Offset)
                        ? Step->operand(0)->from(Opcode::Decay)
                        : nullptr;
        Decay && Step->result() == Access.operand(0) &&
        !Decay->operand(0)->from(Opcode::Cast))
      if (uint64_t Count = Decay->operand(0)->Ty->Element->Count)
        addBounds(Found, Step->operand(1), Count, InBlock);
  return Found;
}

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
  if (llvm::is_contained(Needed.Conditions, Renamed))
    return true;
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
  auto SizeOf = [](const Polynomial &P) {
    double Sum = 0;
    for (const auto &[M, C] : P.Terms)
      Sum += double(C) * std::pow(1e4, M.size());
    return Sum;
  };
  std::map<double, Polynomial> Levels;
  int64_t Least = 0;
  for (const Form &F : Forms) {
    Polynomial Shift = F.Origin - Forms[0].Origin;
    if (!F.Strides.count(Digit) ||
        !(F.Strides.at(Digit) == Forms[0].Strides.at(Digit)) ||
        Shift.Terms.size() != Shift.Terms.count({}))
      return false;
    Least = std::min(Least, int64_t(SizeOf(Shift)));
    std::set<double> Own;
    for (const auto &[Other, Stride] : F.Strides)
      if (!Own.insert(SizeOf(Stride)).second ||
          !(Levels.emplace(SizeOf(Stride), Stride).first->second == Stride))
        return false;
  }

  LaunchAssumptions More = Needed;
  auto Defer = [&](const Polynomial &P) { return defer(P, More); };
  for (auto Level = Levels.find(SizeOf(Forms[0].Strides.at(Digit)));
       Level != Levels.end(); ++Level)
    for (const Form &F : Forms) {
      SmallVector<unsigned> Below;
      for (const auto &[Other, Stride] : F.Strides)
        if (SizeOf(Stride) < Level->first)
          Below.push_back(Other);
      if (Below.size() > 6 || !F.staysBelow(F.Origin - Forms[0].Origin - Least,
                                            Below, Level->second, Defer))
        return false;
    }
  Needed = std::move(More);
  return true;
}

/// Whether the digits that can be read off an address name one thread.
bool Ownership::findThread(bool InBlock,
                           llvm::function_ref<bool(unsigned)> IsDetermined,
                           LaunchAssumptions &Needed) const {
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

bool Ownership::areExclusive(ArrayRef<Op *> Accesses, bool InBlock) {
  if (Accesses.empty())
    return true;
  if (Accesses.size() > MaxAccesses || (!InBlock && !MayAssume))
    return false;
  std::vector<Form> Forms;
  for (Op *Access : Accesses) {
    std::optional<Form> Found = formOf(*Access, InBlock);
    if (!Found)
      return false;
    Forms.push_back(std::move(*Found));
  }

  LaunchAssumptions Needed = Assumed;
  auto Proven = [&](unsigned Digit) { return isDetermined(Digit, Forms); };
  auto Tested = [&](unsigned Digit) {
    return Proven(Digit) || isDeterminedAtLaunch(Digit, Forms, Needed);
  };
  if (!findThread(InBlock, Proven, Needed)) {
    Needed = Assumed;
    if (!MayAssume || !findThread(InBlock, Tested, Needed))
      return false;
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
  LaunchAssumptions Needed = Assumed;
  std::vector<Form> Forms;
  auto IsNonZero = [&](const Polynomial &P) {
    if (P.isZero())
      return false;
    Polynomial Size = P.Terms.rbegin()->second < 0 ? P * -1 : P;
    return Forms.back().isAtLeastZero(Size - 1) || defer(Size - 1, Needed);
  };
  for (Op *Access : Accesses) {
    const Form &Own =
        Forms.emplace_back(formOf(*Access, false).value_or(Form()));
    unsigned Loops = 0;
    for (Op *Outer = Access->parentOp(); Outer; Outer = Outer->parentOp()) {
      if (!Outer->repeats())
        continue;
      auto Stride =
          Outer->Args.empty()
              ? Own.Strides.end()
              : Own.Strides.find(Numbers.lookup_or(Outer->Args[0], ~0U));
      if (++Loops > 1 || Accesses.size() > 1 || Stride == Own.Strides.end() ||
          !IsNonZero(Stride->second))
        return false;
    }
    for (auto [Other, Its] : llvm::zip(Accesses, llvm::drop_end(Forms)))
      if (!excludeEachOther(*Access, *Other) &&
          !(Own.Strides == Its.Strides && IsNonZero(Own.Origin - Its.Origin)))
        return false;
  }
  Assumed = std::move(Needed);
  return true;
}

bool Ownership::isAlikeInAllBlocks(Op &Access) {
  std::optional<Polynomial> Address = polynomialOf(Access.operand(0));
  return Address && llvm::all_of(Address->Terms, [&](const auto &Term) {
           return llvm::all_of(Term.first, [&](unsigned U) {
             return (U < BlockIdx || U >= BlockDim) && U != GlobalHigh &&
                    Unknowns[U].InGrid;
           });
         });
}
