// PTX's floating-point arithmetic, conversions and comparisons. Approximate
// instructions get the exact result, and .ftz keeps subnormal numbers.

#include "Device/Hooks.h"
#include "Ptx/Emitter.h"

#include "llvm/ADT/StringSwitch.h"

using namespace llvm;

namespace cuclad::sim::ptx {

static hooks::Format formatOf(Type T) {
  if (T.Bits == 16)
    return T.What == Type::BFloat ? hooks::BFloat : hooks::Half;
  return T.Bits == 32 ? hooks::Single : hooks::Double;
}

static hooks::Rounding roundingOf(const Emitter &E) {
  const int Index =
      E.which({"rn", "rz", "rm", "rp", "rni", "rzi", "rmi", "rpi"});
  return static_cast<hooks::Rounding>(std::max(Index, 0) % 4);
}

/// Returns one lane as a float, or as a double if it is one. A float has more
/// than twice the digits of either half type, so rounding twice does no harm.
static Value *decode(Emitter &E, Value *Packed, Type T, unsigned Lane) {
  Value *Bits =
      E.CreateTrunc(E.CreateLShr(Packed, Lane * T.Bits), E.getIntNTy(T.Bits));
  if (formatOf(T) == hooks::Half)
    return E.CreateFPExt(E.CreateBitCast(Bits, E.getHalfTy()), E.getFloatTy());
  if (formatOf(T) == hooks::BFloat)
    Bits = E.CreateShl(E.CreateZExt(Bits, E.getInt32Ty()), 16);
  return E.CreateBitCast(Bits, T.Bits == 64 ? E.getDoubleTy() : E.getFloatTy());
}

static Value *encode(Emitter &E, Value *Real, Type T, hooks::Rounding Mode) {
  Value *Zero = ConstantFP::get(Real->getType(), 0);
  if (E.has("sat"))
    Real = E.CreateMinNum(E.CreateMaxNum(Real, Zero),
                          ConstantFP::get(Real->getType(), 1));
  if (E.has("relu"))
    Real = E.CreateMaximum(Real, Zero);

  llvm::Type *Bits = E.getIntNTy(T.Bits);
  const unsigned From = Real->getType()->getScalarSizeInBits();
  if (T.Bits >= 32 && (From <= T.Bits || Mode == hooks::ToNearest))
    return E.CreateBitCast(
        E.CreateFPCast(Real, T.Bits == 64 ? E.getDoubleTy() : E.getFloatTy()),
        Bits);
  if (formatOf(T) == hooks::Half && From == 32 && Mode == hooks::ToNearest)
    return E.CreateBitCast(E.CreateFPTrunc(Real, E.getHalfTy()), Bits);
  return E.CreateTrunc(E.call(hooks::roundReal,
                              E.CreateFPExt(Real, E.getDoubleTy()), formatOf(T),
                              Mode),
                       Bits);
}

/// Packs what \p Compute returns for each lane. Null passes through.
static Value *forLanes(Emitter &E, Type T,
                       function_ref<Value *(unsigned Lane)> Compute) {
  Value *Packed = E.getIntN(T.width(), 0);
  for (unsigned Lane = 0; Lane < T.Lanes; ++Lane) {
    Value *Bits = Compute(Lane);
    if (!Bits)
      return nullptr;
    Packed = E.CreateOr(
        E.CreateShl(E.CreateZExt(Bits, Packed->getType()), Lane * T.Bits),
        Packed);
  }
  return Packed;
}

Value *addReals(Emitter &E, Value *A, Value *B, Type T) {
  return forLanes(E, T, [&](unsigned Lane) {
    return encode(E, E.CreateFAdd(decode(E, A, T, Lane), decode(E, B, T, Lane)),
                  T, hooks::ToNearest);
  });
}

static Value *rounded(Emitter &E, hooks::Arithmetic Op, Value *A, Value *B,
                      Value *C) {
  const hooks::Rounding Mode = roundingOf(E);
  if (Mode != hooks::ToNearest)
    return A->getType()->isFloatTy()
               ? E.call(hooks::computeSingle, Op, Mode, A, B, C)
               : E.call(hooks::computeDouble, Op, Mode, A, B, C);
  switch (Op) {
  case hooks::Add:
    return E.CreateFAdd(A, B);
  case hooks::Subtract:
    return E.CreateFSub(A, B);
  case hooks::Multiply:
    return E.CreateFMul(A, B);
  case hooks::Divide:
    return E.CreateFDiv(A, B);
  case hooks::Fma:
    return E.CreateIntrinsic(Intrinsic::fma, {A->getType()}, {A, B, C});
  case hooks::SquareRoot:
    return E.CreateUnaryIntrinsic(Intrinsic::sqrt, A);
  }
  llvm_unreachable("every operation is handled");
}

static Value *arithmetic(Emitter &E, unsigned Lane) {
  const Type T = E.type();
  const StringRef Op = E.opcode();
  // The exact result of a half's fma does not fit in a float.
  const bool InDouble = T.Bits == 16 && Op == "fma";
  auto At = [&](size_t Index) {
    Value *Real = decode(E, E.read(Index, T), T, Lane);
    return InDouble ? E.CreateFPExt(Real, E.getDoubleTy()) : Real;
  };
  const Intrinsic::ID Unary = StringSwitch<Intrinsic::ID>(Op)
                                  .Case("abs", Intrinsic::fabs)
                                  .Case("sin", Intrinsic::sin)
                                  .Case("cos", Intrinsic::cos)
                                  .Case("tanh", Intrinsic::tanh)
                                  .Case("ex2", Intrinsic::exp2)
                                  .Case("lg2", Intrinsic::log2)
                                  .Default(Intrinsic::not_intrinsic);
  if (Unary != Intrinsic::not_intrinsic)
    return E.CreateUnaryIntrinsic(Unary, At(1));
  if (Op == "neg")
    return E.CreateFNeg(At(1));
  if (Op == "copysign")
    return E.CreateCopySign(At(2), At(1));
  if ((Op == "min" || Op == "max") && E.operandCount() == 3 &&
      !E.has("xorsign")) {
    Value *A = At(1), *B = At(2);
    // Without .NaN, a number wins over a NaN.
    if (!E.has("NaN")) {
      A = E.CreateSelect(E.CreateFCmpUNO(A, A), B, A);
      B = E.CreateSelect(E.CreateFCmpUNO(B, B), A, B);
    }
    return Op == "min" ? E.CreateMinimum(A, B) : E.CreateMaximum(A, B);
  }
  if (Op == "fma" || Op == "mad")
    return rounded(E, hooks::Fma, At(1), At(2), At(3));

  const std::array<StringRef, 4> Binary = {"add", "sub", "mul", "div"};
  if (const auto *Found = find(Binary, Op); Found != Binary.end())
    return rounded(E, static_cast<hooks::Arithmetic>(Found - Binary.begin()),
                   At(1), At(2), At(2));
  if (!is_contained({"sqrt", "rsqrt", "rcp"}, Op))
    return nullptr;
  Value *A = At(1);
  if (Op != "rcp")
    A = rounded(E, hooks::SquareRoot, A, A, A);
  return Op == "sqrt" ? A
                      : rounded(E, hooks::Divide,
                                ConstantFP::get(A->getType(), 1), A, A);
}

static Value *convertInteger(Emitter &E, Type To, Type From) {
  Value *Source = E.read(1, From);
  if (To.Bits == 16 || roundingOf(E) != hooks::ToNearest)
    return E.CreateTrunc(
        E.call(hooks::roundInteger,
               E.CreateIntCast(Source, E.getInt64Ty(), From.isSigned()),
               From.isSigned(), formatOf(To), roundingOf(E)),
        E.getIntNTy(To.Bits));
  llvm::Type *Real = To.Bits == 64 ? E.getDoubleTy() : E.getFloatTy();
  return encode(E,
                From.isSigned() ? E.CreateSIToFP(Source, Real)
                                : E.CreateUIToFP(Source, Real),
                To, hooks::ToNearest);
}

static Value *convert(Emitter &E, unsigned Lane) {
  const Type To = E.type(0);
  const Type From = E.type(1);
  if (!From.isReal())
    return convertInteger(E, To, From);
  // A packed result takes its upper lane from the first source.
  Value *Real = decode(E, E.read(To.Lanes - Lane, From), From, 0);
  if (!To.isReal() || E.which({"rni", "rzi", "rmi", "rpi"}) >= 0) {
    constexpr std::array<Intrinsic::ID, 4> ToWhole = {
        Intrinsic::roundeven, Intrinsic::trunc, Intrinsic::floor,
        Intrinsic::ceil};
    Real = E.CreateUnaryIntrinsic(ToWhole[roundingOf(E)], Real);
  }
  if (To.isReal())
    return encode(E, Real, To, roundingOf(E));
  return E.CreateIntrinsic(
      E.getIntNTy(To.Bits),
      To.isSigned() ? Intrinsic::fptosi_sat : Intrinsic::fptoui_sat, {Real});
}

static Value *compareLane(Emitter &E, unsigned Lane) {
  const Type T = E.lastType();
  if (!T.isReal())
    return compareIntegers(E, E.read(1, T), E.read(2, T), T.isSigned());
  // In the order of LLVM's predicates.
  const int Index = E.which({"eq", "gt", "ge", "lt", "le", "ne", "num", "nan",
                             "equ", "gtu", "geu", "ltu", "leu", "neu"});
  if (Index < 0)
    return nullptr;
  return E.CreateFCmp(
      static_cast<CmpInst::Predicate>(CmpInst::FCMP_OEQ + Index),
      decode(E, E.read(1, T), T, Lane), decode(E, E.read(2, T), T, Lane));
}

static Value *combine(Emitter &E, Value *Holds) {
  constexpr std::array<Instruction::BinaryOps, 3> Logic = {
      Instruction::And, Instruction::Or, Instruction::Xor};
  const int Index = E.which({"and", "or", "xor"});
  return Index < 0 ? Holds
                   : E.CreateBinOp(Logic[Index], Holds, E.read(3, Pred));
}

/// set and setp, for integers too.
static bool emitComparison(Emitter &E) {
  const unsigned Lanes = E.lastType().Lanes;
  Value *First = compareLane(E, 0);
  if (!First)
    return false;
  Value *Second = Lanes == 2 ? compareLane(E, 1) : E.CreateNot(First);
  const std::array<Value *, 2> Holds = {combine(E, First), combine(E, Second)};
  if (E.opcode() == "setp") {
    E.writeWithPredicate(Holds[0], Holds[1]);
    return true;
  }
  const Type To = {E.type().What, E.type().width() / Lanes, Lanes};
  E.write(forLanes(E, To, [&](unsigned Lane) {
    return To.isReal() ? encode(E, E.CreateUIToFP(Holds[Lane], E.getFloatTy()),
                                To, hooks::ToNearest)
                       : E.CreateSExt(Holds[Lane], E.getIntNTy(To.Bits));
  }));
  return true;
}

bool emitReal(Emitter &E) {
  if (E.opcode() == "set" || E.opcode() == "setp")
    return emitComparison(E);
  const Type T = E.type();
  Value *Result = nullptr;
  if (E.opcode() == "cvt") {
    // With one known type only, the other is a format such as e4m3 or tf32.
    if (E.typeCount() == 2 && !E.has("satfinite") &&
        (T.isReal() || E.type(1).isReal()))
      Result = forLanes(E, T, [&](unsigned Lane) { return convert(E, Lane); });
  } else if (T.isReal()) {
    Result = forLanes(E, T, [&](unsigned Lane) -> Value * {
      Value *Real = arithmetic(E, Lane);
      return Real ? encode(E, Real, T, hooks::ToNearest) : nullptr;
    });
  }
  if (Result)
    E.write(Result, T.isSigned());
  return Result != nullptr;
}

} // namespace cuclad::sim::ptx
