// PTX's moves, logic and integer arithmetic. Arithmetic is done in 128 bits,
// where nothing overflows, and then cut to size.

#include "Ptx/Emitter.h"

#include "llvm/ADT/StringSwitch.h"

using namespace llvm;

namespace cuclad::sim::ptx {

constexpr unsigned Wide = 128;

static Value *widen(Emitter &E, Value *Narrow, bool Signed) {
  return E.CreateIntCast(Narrow, E.getIntNTy(Wide), Signed);
}

static Value *wide(Emitter &E, size_t Index, Type As) {
  return widen(E, E.read(Index, As), As.isSigned());
}

static Value *wideNumber(Emitter &E, uint64_t Number) {
  return E.getIntN(Wide, Number);
}

static Value *saturate(Emitter &E, Value *Exact, Type To) {
  const APInt Low = To.isSigned() ? APInt::getSignedMinValue(To.Bits).sext(Wide)
                                  : APInt::getZero(Wide);
  const APInt High = APInt::getLowBitsSet(Wide, To.Bits - To.isSigned());
  return E.CreateBinaryIntrinsic(
      Intrinsic::smin,
      E.CreateBinaryIntrinsic(Intrinsic::smax, Exact, E.getInt(Low)),
      E.getInt(High));
}

/// Returns element \p Index of \p Packed, whose elements have type \p As.
static Value *element(Emitter &E, Value *Packed, unsigned Index, Type As) {
  return widen(E,
               E.CreateTrunc(E.CreateLShr(Packed, Index * As.Bits),
                             E.getIntNTy(As.Bits)),
               As.isSigned());
}

static Value *absolute(Emitter &E, Value *A) {
  return E.CreateBinaryIntrinsic(Intrinsic::abs, A, E.getFalse());
}

Value *compareIntegers(Emitter &E, Value *A, Value *B, bool Signed) {
  static constexpr std::array<CmpInst::Predicate, 10> Predicates = {
      CmpInst::ICMP_EQ,  CmpInst::ICMP_NE,  CmpInst::ICMP_ULT,
      CmpInst::ICMP_ULE, CmpInst::ICMP_UGT, CmpInst::ICMP_UGE,
      CmpInst::ICMP_ULT, CmpInst::ICMP_ULE, CmpInst::ICMP_UGT,
      CmpInst::ICMP_UGE};
  const int Index =
      E.which({"eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs"});
  if (Index < 0)
    return nullptr;
  return E.CreateICmp(Signed ? ICmpInst::getSignedPredicate(Predicates[Index])
                             : Predicates[Index],
                      A, B);
}

/// add, sub, mul and mad, with their forms that take or give a carry.
static Value *sum(Emitter &E) {
  const Type T = E.type();
  StringRef Op = E.opcode();
  const bool TakesCarry = Op.consume_back("c");
  Value *Left = wide(E, 1, T);
  Value *Right = wide(E, 2, T);
  Type Result = T;
  if (Op == "mul" || Op == "mad") {
    Left = E.CreateMul(Left, Right);
    if (E.has("hi"))
      Left = E.CreateAShr(Left, T.Bits);
    Result.Bits *= E.has("wide") ? 2 : 1;
    Right = Op == "mad" ? wide(E, 3, Result) : wideNumber(E, 0);
  }
  if (E.has("cc")) {
    const APInt Low = APInt::getLowBitsSet(Wide, T.Bits);
    Left = E.CreateAnd(Left, Low);
    Right = E.CreateAnd(Right, Low);
  }
  if (TakesCarry)
    Right = E.CreateAdd(Right, widen(E, E.get(Emitter::Carry, Pred), false));
  Value *Exact =
      Op == "sub" ? E.CreateSub(Left, Right) : E.CreateAdd(Left, Right);
  if (E.has("cc"))
    E.set(Emitter::Carry,
          E.CreateTrunc(E.CreateLShr(Exact, T.Bits), E.getInt1Ty()));
  return E.CreateTrunc(E.has("sat") ? saturate(E, Exact, T) : Exact,
                       E.getIntNTy(Result.Bits));
}

static Value *shiftAmount(Emitter &E, Value *Amount, unsigned Most) {
  return widen(
      E, E.CreateBinaryIntrinsic(Intrinsic::umin, Amount, E.getInt32(Most)),
      false);
}

static Value *shift(Emitter &E) {
  const Type T = E.type();
  Value *Amount = shiftAmount(E, E.read(2, U32), T.Bits);
  return E.opcode() == "shl" ? E.CreateShl(wide(E, 1, T), Amount)
                             : E.CreateAShr(wide(E, 1, T), Amount);
}

/// Operand 2 above operand 1.
static Value *pair(Emitter &E) {
  return E.CreateOr(E.CreateShl(wide(E, 2, U32), 32), wide(E, 1, U32));
}

static Value *funnelShift(Emitter &E) {
  Value *Amount = E.read(3, U32);
  Amount = shiftAmount(E, E.has("wrap") ? E.CreateAnd(Amount, 31) : Amount, 32);
  return E.has("l") ? E.CreateLShr(E.CreateShl(pair(E), Amount), 32)
                    : E.CreateLShr(pair(E), Amount);
}

static Value *permute(Emitter &E) {
  if (E.which({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"}) >= 0)
    return nullptr;
  Value *Bytes = E.CreateTrunc(pair(E), E.getInt64Ty());
  Value *Result = E.getInt32(0);
  for (unsigned I = 0; I < 4; ++I) {
    Value *Selector = E.CreateLShr(E.read(3, U64), 4 * I);
    Value *Byte = E.CreateTrunc(
        E.CreateLShr(Bytes, E.CreateShl(E.CreateAnd(Selector, 7), 3)),
        E.getInt8Ty());
    Byte = E.CreateSelect(E.CreateIsNotNull(E.CreateAnd(Selector, 8)),
                          E.CreateAShr(Byte, 7), Byte);
    Result = E.CreateOr(Result,
                        E.CreateShl(E.CreateZExt(Byte, E.getInt32Ty()), 8 * I));
  }
  return Result;
}

static Value *lowBits(Emitter &E, Value *Count) {
  return E.CreateSub(E.CreateShl(wideNumber(E, 1), Count), wideNumber(E, 1));
}

static Value *fieldOperand(Emitter &E, size_t Index) {
  return shiftAmount(E, E.CreateAnd(E.read(Index, U32), 0xff), E.type().Bits);
}

static Value *extractField(Emitter &E) {
  Value *Mask = lowBits(E, fieldOperand(E, 3));
  Value *Field =
      E.CreateAnd(E.CreateAShr(wide(E, 1, E.type()), fieldOperand(E, 2)), Mask);
  if (!E.type().isSigned())
    return Field;
  Value *Sign = E.CreateXor(Mask, E.CreateLShr(Mask, 1));
  return E.CreateSub(E.CreateXor(Field, Sign), Sign);
}

static Value *insertField(Emitter &E) {
  Value *Position = fieldOperand(E, 3);
  Value *Mask = E.CreateShl(lowBits(E, fieldOperand(E, 4)), Position);
  return E.CreateOr(
      E.CreateAnd(E.CreateShl(wide(E, 1, E.type()), Position), Mask),
      E.CreateAnd(wide(E, 2, E.type()), E.CreateNot(Mask)));
}

static Value *bitMask(Emitter &E) {
  auto Amount = [&](size_t Index) {
    Value *Given = E.read(Index, U32);
    return shiftAmount(E, E.has("wrap") ? E.CreateAnd(Given, 31) : Given, 32);
  };
  return E.CreateShl(lowBits(E, Amount(2)), Amount(1));
}

static Value *leadingZeros(Emitter &E, Value *A) {
  return E.CreateBinaryIntrinsic(Intrinsic::ctlz, A, E.getFalse());
}

static Value *findLeadingBit(Emitter &E) {
  const Type T = E.type();
  Value *A = E.read(1, T);
  if (T.isSigned())
    A = E.CreateXor(A, E.CreateAShr(A, T.Bits - 1));
  Value *Zeros = leadingZeros(E, A);
  if (!E.has("shiftamt"))
    Zeros = E.CreateSub(E.getIntN(T.Bits, T.Bits - 1), Zeros);
  return E.CreateSelect(E.CreateIsNull(A),
                        Constant::getAllOnesValue(A->getType()), Zeros);
}

/// fns: the position of the offset-th set bit, counting from a base.
static Value *findNthSetBit(Emitter &E) {
  Value *Mask = E.read(1, U32);
  Value *Base = E.read(2, U32);
  Value *Offset = E.read(3, U32);
  Value *Result = E.getInt32(UINT32_MAX);
  Value *Upward = E.CreateShl(E.getInt32(UINT32_MAX), E.CreateAnd(Base, 31));
  Value *Downward = E.CreateNot(E.CreateShl(Upward, 1));
  for (unsigned Bit = 0; Bit < 32; ++Bit) {
    Value *Between = E.CreateSelect(
        E.CreateIsNeg(Offset), E.CreateAnd(Downward, UINT32_MAX << Bit),
        E.CreateAnd(Upward, UINT32_MAX >> (31 - Bit)));
    Between = E.CreateAnd(Between, Mask);
    Value *Reached = E.CreateSelect(
        E.CreateIsNull(Offset), E.CreateICmpEQ(Base, E.getInt32(Bit)),
        E.CreateICmpEQ(E.CreateUnaryIntrinsic(Intrinsic::ctpop, Between),
                       absolute(E, Offset)));
    Result = E.CreateSelect(E.CreateAnd(Reached, E.CreateIsNotNull(E.CreateAnd(
                                                     Between, 1U << Bit))),
                            E.getInt32(Bit), Result);
  }
  return Result;
}

static Value *lookUpLogic(Emitter &E) {
  Value *Result = E.getInt32(0);
  for (unsigned Row = 0; Row < 8; ++Row) {
    Value *Term = E.CreateAShr(E.CreateShl(E.read(4, U32), 31 - Row), 31);
    for (unsigned Input = 0; Input < 3; ++Input) {
      Value *Bits = E.read(1 + Input, U32);
      Term = E.CreateAnd(Term, Row & (4 >> Input) ? Bits : E.CreateNot(Bits));
    }
    Result = E.CreateOr(Result, Term);
  }
  return Result;
}

static Value *dotProduct(Emitter &E) {
  const unsigned Count = E.opcode() == "dp4a" ? 4 : 2;
  Value *Sum = wide(E, 3, U32);
  for (unsigned I = 0; I < Count; ++I)
    Sum = E.CreateAdd(
        Sum,
        E.CreateMul(element(E, E.read(1, U32), I, {E.type(0).What, 32 / Count}),
                    element(E, E.read(2, U32), I + (E.has("hi") ? 2 : 0),
                            {E.type(1).What, 8})));
  return Sum;
}

static Value *videoLane(Emitter &E, StringRef Op, Value *A, Value *B) {
  if (Op == "vadd")
    return E.CreateAdd(A, B);
  if (Op == "vsub")
    return E.CreateSub(A, B);
  if (Op == "vabsdiff")
    return absolute(E, E.CreateSub(A, B));
  if (Op == "vmin" || Op == "vmax")
    return E.CreateBinaryIntrinsic(
        Op == "vmin" ? Intrinsic::smin : Intrinsic::smax, A, B);
  if (Op == "vavrg") {
    Value *Sum = E.CreateAdd(A, B);
    return E.CreateAShr(
        E.CreateAdd(Sum, widen(E, E.CreateIsNotNeg(Sum), false)), 1);
  }
  Value *Holds = Op == "vset" ? compareIntegers(E, A, B, true) : nullptr;
  return Holds ? widen(E, Holds, false) : nullptr;
}

/// vadd2, vset4 and their kin, which work on the halves or bytes of a word.
static Value *video(Emitter &E) {
  const StringRef Op = E.opcode().drop_back();
  const unsigned Count = E.opcode().back() - '0';
  const unsigned Bits = 32 / Count;
  const size_t First = Op == "vset" ? 0 : 1;
  Value *Result = E.has("add") ? wide(E, 3, U32) : wideNumber(E, 0);
  for (unsigned I = 0; I < Count; ++I) {
    Value *Lane = videoLane(
        E, Op, element(E, E.read(1, U32), I, {E.type(First).What, Bits}),
        element(E, E.read(2, U32), I, {E.type(First + 1).What, Bits}));
    if (!Lane)
      return nullptr;
    if (E.has("sat"))
      Lane = saturate(E, Lane, {E.type().What, Bits});
    if (!E.has("add"))
      Lane = E.CreateShl(E.CreateAnd(Lane, (1U << Bits) - 1), I * Bits);
    Result = E.CreateAdd(Result, Lane);
  }
  return Result;
}

static Value *divide(Emitter &E) {
  Value *A = E.read(1, E.type());
  Value *B = E.read(2, E.type());
  if (E.opcode() == "div")
    return E.type().isSigned() ? E.CreateSDiv(A, B) : E.CreateUDiv(A, B);
  return E.type().isSigned() ? E.CreateSRem(A, B) : E.CreateURem(A, B);
}

static Value *convert(Emitter &E) {
  if (E.typeCount() != 2)
    return nullptr;
  Value *Source = wide(E, 1, E.type(1));
  return E.has("sat") ? saturate(E, Source, E.type()) : Source;
}

static Value *simple(Emitter &E) {
  const Type T = E.type();
  const StringRef Op = E.opcode();
  auto A = [&] { return E.read(1, T); };
  auto B = [&] { return E.read(2, T); };
  if (Op == "and")
    return E.CreateAnd(A(), B());
  if (Op == "or")
    return E.CreateOr(A(), B());
  if (Op == "xor")
    return E.CreateXor(A(), B());
  if (Op == "not")
    return E.CreateNot(A());
  if (Op == "neg")
    return E.CreateNeg(A());
  if (Op == "abs")
    return absolute(E, A());
  if (Op == "min" || Op == "max")
    return E.CreateBinaryIntrinsic(Op == "min" ? Intrinsic::smin
                                               : Intrinsic::smax,
                                   wide(E, 1, T), wide(E, 2, T));
  if (Op == "sad")
    return E.CreateAdd(absolute(E, E.CreateSub(wide(E, 1, T), wide(E, 2, T))),
                       wide(E, 3, T));
  if (Op == "popc")
    return E.CreateUnaryIntrinsic(Intrinsic::ctpop, A());
  if (Op == "brev")
    return E.CreateUnaryIntrinsic(Intrinsic::bitreverse, A());
  return Op == "clz" ? leadingZeros(E, A()) : nullptr;
}

static Value *multiply24(Emitter &E) {
  const Type Narrow = {E.type().What, 24};
  Value *Product = E.CreateMul(wide(E, 1, Narrow), wide(E, 2, Narrow));
  return E.has("hi") ? E.CreateAShr(Product, 16) : Product;
}

bool emitInteger(Emitter &E) {
  const Type T = E.type();
  const StringRef Op = E.opcode();
  // These two only move bits, so they serve the real types as well.
  if (Op == "mov" || Op == "selp") {
    E.write(Op == "mov"
                ? E.read(1, T)
                : E.CreateSelect(E.read(3, Pred), E.read(1, T), E.read(2, T)));
    return true;
  }
  if (T.isReal() || E.lastType().isReal() || E.has("relu") || E.has("pack"))
    return false;
  if (is_contained({"add", "addc", "sub", "subc", "mul", "mad", "madc"}, Op)) {
    E.write(sum(E), T.isSigned());
    return true;
  }

  using Rule = Value *(*)(Emitter &);
  const bool IsVideo =
      Op.starts_with("v") && (Op.ends_with("2") || Op.ends_with("4"));
  Value *Result = StringSwitch<Rule>(Op)
                      .Case("shl", shift)
                      .Case("shr", shift)
                      .Case("shf", funnelShift)
                      .Case("prmt", permute)
                      .Case("bfe", extractField)
                      .Case("bfi", insertField)
                      .Case("bmsk", bitMask)
                      .Case("bfind", findLeadingBit)
                      .Case("fns", findNthSetBit)
                      .Case("lop3", lookUpLogic)
                      .Case("dp2a", dotProduct)
                      .Case("dp4a", dotProduct)
                      .Case("div", divide)
                      .Case("rem", divide)
                      .Case("mul24", multiply24)
                      .Case("cvt", convert)
                      .Default(IsVideo ? video : simple)(E);
  if (Result)
    E.write(E.CreateTrunc(Result, E.getIntNTy(T.Bits)), T.isSigned());
  return Result != nullptr;
}

} // namespace cuclad::sim::ptx
