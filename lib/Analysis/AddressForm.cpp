//===- AddressForm.cpp - An address as a sum of digits --------------------===//

#include "Analysis/AddressForm.h"
#include "Analysis/Sources.h"

using namespace cuclad;

static constexpr size_t MaxTerms = 24;
static constexpr size_t MaxAccesses = 256;

Ownership::Ownership(Function &F, const Uniformity &Uniform, bool MayAssume)
    : Uniform(Uniform), MayAssume(MayAssume), Asked(builtinsReadBy(F)),
      Unknowns(FirstFree, {Unknown::Index}) {
  for (unsigned I = BlockDim; I < GlobalIdx; ++I)
    Unknowns[I].TheKind = Unknown::Uniform;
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
  // The unknown for the quotient.
  unsigned High = Whole == Polynomial::unknown(ThreadIdx) ? ThreadHigh : 0;
  if (MayAssume && Whole == Polynomial::unknown(GlobalIdx))
    High = GlobalHigh;
  for (unsigned Lap : llvm::make_second_range(Laps))
    if (Whole == Polynomial::unknown(Lap))
      High = Lap + 1;
  if (!By || N < 0 || By->Terms.size() != 1 || !isUniform(*By, false) ||
      !(Divisor.value_or(*By) == *By) || !High)
    return std::nullopt;
  // A quotient by a negative number would be negative.
  if (!N && !defer(*By - 1, Assumed))
    return std::nullopt;
  Divisor = By;
  return Polynomial::unknown(High + O.is(Opcode::Rem, Opcode::And));
}

/// Whether \p Step is the number of groups of Divisor threads in the grid.
bool Ownership::stridesOverGroups(Value *Step) {
  auto U = Polynomial::unknown;
  Polynomial Factor = 1;
  Op *O = stripIndexCasts(Step)->producer();
  if (O && O->is(Opcode::Mul)) {
    bool GridIsFirst = polynomialOf(O->operand(0)) == U(GridDim);
    Factor = polynomialOf(O->operand(!GridIsFirst)).value_or(0);
    O = stripIndexCasts(O->operand(GridIsFirst))->producer();
  }
  if (!O || !O->is(Opcode::Div, Opcode::Shr) || !O->operand(1)->isConstant())
    return false;
  int64_t By = O->operand(1)->Int;
  if (O->is(Opcode::Shr))
    By = int64_t(1) << (By & 63);
  if (!(Divisor == Polynomial(By)) ||
      !(Factor * polynomialOf(O->operand(0)).value_or(0) ==
        U(GridDim) * U(BlockDim)))
    return false;
  Assumed.BlockMultiple = By;
  return true;
}

std::optional<Polynomial> Ownership::lapOf(Value *Counter,
                                           const Induction &Moves) {
  auto U = Polynomial::unknown;
  Polynomial Start = *polynomialOf(Moves.Start),
             Step = *polynomialOf(Moves.Step);
  auto Has = [&](const Polynomial &Part) {
    return (Start - Part).Terms.size() + Part.Terms.size() ==
           Start.Terms.size();
  };
  auto Replace = [&](unsigned Digit, const Polynomial &Part) {
    unsigned Depth = 0;
    for (Op *Outer = Counter->Def; Outer; Outer = Outer->parentOp())
      Depth += Outer->repeats();
    auto [Lap, IsNew] = Laps.try_emplace({Digit, Depth}, Unknowns.size());
    if (IsNew)
      Unknowns.insert(Unknowns.end(), 3, {Unknown::Counter, Digit < BlockIdx});
    LapOfLoop[Counter->Def] = Lap->second;
    return Start - Part + U(Lap->second);
  };
  for (unsigned D = 0; D < 3; ++D) {
    Polynomial Global = U(BlockIdx + D) * U(BlockDim + D) + U(ThreadIdx + D);
    if (Step == U(GridDim + D) * U(BlockDim + D) && Has(Global))
      return Replace(GlobalIdx + D, Global);
    for (unsigned Digit : {ThreadIdx + D, BlockIdx + D})
      if (Step == U(Digit + BlockDim) && Has(U(Digit)))
        return Replace(Digit, U(Digit));
  }
  if (Has(U(GlobalHigh)) && stridesOverGroups(Moves.Step))
    return Replace(GlobalHigh, U(GlobalHigh));
  return std::nullopt;
}

static bool isBuiltin(Value *V, int Which) {
  Op *Read = stripIndexCasts(V)->from(Opcode::Builtin);
  return Read && Read->Coordinate == Which;
}

/// The k of `blockIdx.x * (blockDim.x / k) + threadIdx.x / k`, or zero.
static int64_t groupSizeIn(Op &Sum) {
  auto DivisorOf = [](Value *V, int Which) -> int64_t {
    Op *O = stripIndexCasts(V)->producer();
    if (!O || !O->is(Opcode::Div, Opcode::Shr) ||
        !isBuiltin(O->operand(0), Which) || !O->operand(1)->isConstant())
      return 0;
    int64_t By = O->operand(1)->Int;
    return O->is(Opcode::Shr) ? int64_t(1) << (By & 31) : By;
  };
  for (unsigned I = 0; I < 2 && Sum.is(Opcode::Add); ++I) {
    int64_t Size = DivisorOf(Sum.operand(I), ThreadIdx);
    Op *Product = stripIndexCasts(Sum.operand(!I))->from(Opcode::Mul);
    for (unsigned J = 0; J < 2 && Product && Size > 0; ++J)
      if (isBuiltin(Product->operand(J), BlockIdx) &&
          DivisorOf(Product->operand(!J), BlockDim) == Size)
        return Size;
  }
  return 0;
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
    if (MayAssume && V->Ty->isInt() && !Moves->Descends)
      if (std::optional<Polynomial> Lapped = lapOf(V, *Moves))
        return Lapped;
    // The counters of one loop share its trip number.
    return *Start + *Step * (Moves->Descends ? -Unit : Unit) *
                        Polynomial::unknown(
                            unknownFor(V->Def->Args[0], {Unknown::Counter}));
  }
  Op *O = V->producer();
  if (!O)
    return std::nullopt;
  if (O->is(Opcode::Builtin))
    return Polynomial::unknown(O->Coordinate);
  if (O->is(Opcode::Div, Opcode::Rem, Opcode::Shr, Opcode::And) &&
      V->Ty->isInt())
    return splitIndex(*O);
  // In blocks of whole groups, this too is a group's number in the grid.
  if (int64_t Size = MayAssume ? groupSizeIn(*O) : 0;
      Size && Divisor.value_or(Size) == Polynomial(Size)) {
    Divisor = Size;
    Assumed.BlockMultiple = Size;
    return Polynomial::unknown(GlobalHigh);
  }
  if (stripIndexCasts(V) != V ||
      (O->isAddressStep() && O->is(Opcode::Cast, Opcode::Decay)))
    return polynomialOf(O->operand(0));
  if (!O->is(Opcode::Member, Opcode::Offset, Opcode::Add, Opcode::Sub,
             Opcode::Mul, Opcode::Shl) ||
      (O->is(Opcode::Sub) && O->operand(0)->Ty->isPointer()))
    return std::nullopt;
  std::optional<Polynomial> L = polynomialOf(O->operand(0));
  if (L && O->is(Opcode::Member))
    return *L + O->operand(0)->Ty->Element->Fields[O->FieldIndex].Offset;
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
    for (unsigned Lap : llvm::make_second_range(Laps))
      Found.Bounds.push_back({{{Lap + 2, 1}}, *Divisor});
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

/// Empty unless each has one.
std::vector<Ownership::Form> Ownership::formsOf(ArrayRef<Op *> Accesses,
                                                bool InBlock) {
  if (Accesses.size() > MaxAccesses || (!InBlock && !MayAssume))
    return {};
  std::vector<Form> Forms;
  for (Op *Access : Accesses) {
    std::optional<Form> Found = formOf(*Access, InBlock);
    if (!Found)
      return {};
    Forms.push_back(std::move(*Found));
  }
  return Forms;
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
