//===- RealBits.cpp - Finding a real again in the words it was in ---------===//
//
//   lo = shfl(low(x)); hi = shfl(high(x)); join(hi, lo)   =>   shfl(x)
//
// Each byte is followed back on its own. Where all the bytes of a real came by
// operations that do the same to each word, one operation on the real will do.
//
//===----------------------------------------------------------------------===//

#include "Normalize/RealBits.h"

#include "Analysis/LinearForm.h"
#include "Analysis/Views.h"

#include "llvm/ADT/SmallPtrSet.h"

#include <set>

using namespace cuclad;

static bool isNumber(const Type *Ty) { return Ty->isInt() || Ty->isReal(); }

static Byte originOf(Byte Part, unsigned Depth = 0) {
  // Enough to join eight bytes one by one.
  constexpr unsigned MaxDepth = 24;
  Value *V = Part.Of;
  unsigned Index = Part.Index;
  if (V->isConstant() && V->Ty->isInt() && !((V->Int >> (8 * Index)) & 0xff))
    return {};
  Op *O = V->producer();
  if (!O || Depth > MaxDepth || O->operands().empty() ||
      !isNumber(O->operand(0)->Ty))
    return Part;
  Value *L = O->operand(0), *R = O->operands().back();
  auto In = [&](Value *Source, int64_t At) {
    return originOf({Source, unsigned(At)}, Depth + 1);
  };
  if (O->is(Opcode::Bitcast))
    return In(L, Index);
  if (!V->Ty->isInt() || !L->Ty->isInt())
    return Part;
  auto Above = [&](int64_t Count) {
    return Index + Count < int64_t(L->Ty->Size) ? In(L, Index + Count)
           : L->Ty->Signed                      ? Part
                                                : Byte();
  };
  bool ByBytes = R->isConstant() && R->Int >= 0 && R->Int % 8 == 0;
  switch (O->Code) {
  case Opcode::Cast:
    return Above(0);
  case Opcode::Shr:
    return ByBytes ? Above(R->Int / 8) : Part;
  case Opcode::Shl:
    if (!ByBytes)
      return Part;
    return Index >= R->Int / 8 ? In(L, Index - R->Int / 8) : Byte();
  case Opcode::And: {
    int64_t Mask = R->isConstant() ? (R->Int >> (8 * Index)) & 0xff : 1;
    return Mask == 0xff ? In(L, Index) : Mask ? Part : Byte();
  }
  case Opcode::Or: {
    Byte Left = In(L, Index), Right = In(R, Index);
    return !Left.Of ? Right : !Right.Of ? Left : Part;
  }
  default:
    return Part;
  }
}

Bytes cuclad::bytesOf(Value *V) {
  Bytes Parts;
  for (unsigned I = 0; I < V->Ty->Size; ++I)
    Parts.push_back(originOf({V, I}));
  return Parts;
}

/// The values that \p V is one of, if it is only chosen or moved.
static SmallVector<Value *, 2> sourcesOf(Value *V) {
  Op *O = V ? V->Def : nullptr;
  if (!O)
    return {};
  switch (O->Code) {
  case Opcode::Shuffle:
    return {O->operand(1)};
  case Opcode::Select:
    return {O->operand(1), O->operand(2)};
  case Opcode::If:
    return {O->Regions[0]->yield().operand(V->Index),
            O->Regions[1]->yield().operand(V->Index)};
  case Opcode::Loop:
    if (V->TheKind == Value::Result)
      return {O->Args[V->Index]};
    return {O->operand(V->Index), O->body().yield().operand(V->Index)};
  default:
    return {};
  }
}

const Type *cuclad::realCarriedBy(Value *V) {
  if (!isNumber(V->Ty))
    return nullptr;
  llvm::SetVector<Value *> Seen;
  auto Add = [&](Value *Word) {
    for (Byte Part : bytesOf(Word))
      if (Part.Of && !Part.Of->isLiteral())
        Seen.insert(Part.Of);
  };
  Add(V);
  for (size_t I = 0; I < Seen.size(); ++I) {
    Value *Word = Seen[I];
    if (Op *Load = Word->from(Opcode::Load))
      if (std::optional<RealCell> Cell = realUnder(Load->operand(0)))
        return Cell->Real;
    SmallVector<Value *, 2> Sources = sourcesOf(Word);
    if (Sources.empty() && Word->Ty->isReal() && Word->Ty != V->Ty)
      return Word->Ty;
    llvm::for_each(Sources, Add);
  }
  return nullptr;
}

/// Whether \p A and \p B come from their sources in the same way.
static bool areMovedAlike(Value *A, Value *B) {
  if (!B || !B->Def || A->TheKind != B->TheKind)
    return false;
  Op &First = *A->Def, &Second = *B->Def;
  if (&First == &Second)
    return true;
  if (First.Parent != Second.Parent || First.Code != Second.Code ||
      !First.is(Opcode::Select, Opcode::Shuffle) ||
      First.operand(0) != Second.operand(0))
    return false;
  return First.is(Opcode::Select) ||
         (First.computesSame(Second) &&
          First.operands().drop_front(2) == Second.operands().drop_front(2));
}

/// What sourcesOf is for a value, for bytes that are moved alike.
static SmallVector<Bytes, 2> sourcesOf(const Bytes &Parts) {
  SmallVector<Bytes, 2> Sources(sourcesOf(Parts[0].Of).size());
  for (Byte Part : Parts) {
    if (Sources.empty() || !areMovedAlike(Parts[0].Of, Part.Of))
      return {};
    for (auto [Into, Word] : llvm::zip(Sources, sourcesOf(Part.Of)))
      Into.push_back(originOf({Word, Part.Index}));
  }
  return Sources;
}

/// The last of the operations that give \p Parts, which share a region, and
/// whether anything between them writes.
static std::pair<Op *, bool> spanOf(const Bytes &Parts) {
  llvm::SmallPtrSet<Op *, 8> Left;
  for (Byte Part : Parts)
    Left.insert(Part.Of->Def);
  size_t Count = Left.size();
  if (Count == 1)
    return {Parts[0].Of->Def, false};
  bool Writes = false;
  for (Op &O : Parts[0].Of->Def->Parent->Ops) {
    if (Left.erase(&O) && Left.empty())
      return {&O, Writes};
    Writes |= Left.size() < Count &&
              anyOp(O, [](Op &Any) { return Any.Effects >= Effect::Writes; });
  }
  llvm_unreachable("the operations are in one region");
}

bool RealMaker::isWhole(const Bytes &Parts) const {
  Value *V = Parts[0].Of;
  return V && V->Ty == Real &&
         llvm::all_of(llvm::enumerate(Parts), [&](const auto &Each) {
           return Each.value() == Byte{V, unsigned(Each.index())};
         });
}

bool RealMaker::isInMemory(const Bytes &Parts) const {
  Op *First = Parts[0].Of ? Parts[0].Of->from(Opcode::Load) : nullptr;
  if (!First)
    return false;
  Value *Address = First->operand(0);
  std::optional<RealCell> Cell = cellOf(Address, Real);
  bool MayHoldReals =
      realUnder(Address) || (isUntyped(Address) && Parts[0].Of->Ty->isInt());
  if (!Cell || !MayHoldReals || (Cell->Skipped + Parts[0].Index) % Real->Size ||
      (Address->Ty->PointsToVolatile && Parts[0].Of->Ty->Size != Real->Size))
    return false;
  LinearForm Start(Address);
  for (auto [I, Part] : llvm::enumerate(Parts)) {
    Op *Load = Part.Of ? Part.Of->from(Opcode::Load) : nullptr;
    if (!Load || Load->Parent != First->Parent)
      return false;
    if (LinearForm Own(Load->operand(0));
        Own.Terms != Start.Terms ||
        Own.Constant + Part.Index !=
            Start.Constant + Parts[0].Index + int64_t(I))
      return false;
  }
  return !spanOf(Parts).second;
}

bool RealMaker::finds(const Bytes &Parts) const {
  std::set<Bytes> Seen;
  for (SmallVector<Bytes> Work = {Parts}; !Work.empty();) {
    Bytes Next = Work.pop_back_val();
    if (isWhole(Next) || isInMemory(Next))
      return true;
    if (Seen.insert(Next).second)
      Work.append(sourcesOf(Next));
  }
  return false;
}

/// `clad::Vector`, which is to any real what `float4` is to `float`.
static const Type *vectorType(Context &Ctx, const Type *Real, uint64_t Count) {
  const Type *Lanes = Ctx.namedType(Type::Record,
                                    "clad::Vector<" + Real->spell() + ", " +
                                        std::to_string(Count) + ">",
                                    Count * Real->Size);
  const_cast<Type *>(Lanes)->Fields = {{"lanes", Ctx.arrayOf(Real, Count), 0}};
  return Lanes;
}

/// Casts \p Pointer before it is indexed, so that its old type is not left.
static Value *castEarly(Builder &B, Value *Pointer, const Type *To) {
  Op *Step = Pointer->producer();
  if (Step && Step->is(Opcode::Decay))
    return B.cast(Step->operand(0), To);
  if (Step && Step->is(Opcode::Offset) &&
      Pointer->Ty->Element->Size == To->Element->Size)
    return B.offset(castEarly(B, Step->operand(0), To), Step->operand(1));
  return B.cast(Pointer, To);
}

Value *cuclad::addressOfReal(Builder &B, Value *Address, int64_t Distance,
                             const Type *Real) {
  Context &Ctx = *B.Ctx;
  auto As = [&](Value *Pointer, const Type *Element) {
    return castEarly(B, Pointer,
                     Ctx.pointerTo(Element, Address->Ty->PointsToConst,
                                   Address->Ty->PointsToVolatile));
  };
  Value *Whole = vectorAround(Address);
  Distance += LinearForm(Address).Constant - LinearForm(Whole).Constant;
  uint64_t Count = Whole->Ty->Element->Size / Real->Size;
  if (Count <= 1)
    return As(Distance ? B.offset(As(Whole, Ctx.Char),
                                  Ctx.constant(Ctx.Int, Distance))
                       : Whole,
              Real);
  return B.element(B.member(As(Whole, vectorType(Ctx, Real, Count)), 0),
                   Ctx.constant(Ctx.Int, Distance / int64_t(Real->Size)));
}

static const Type *unsignedOfSize(Context &Ctx, uint64_t Size) {
  if (Size > 2)
    return Size == 4 ? Ctx.Unsigned : Ctx.Size;
  return Ctx.namedType(Type::Int,
                       Size == 1 ? "unsigned char" : "unsigned short", Size);
}

Value *cuclad::realFromBytes(Builder &B, ArrayRef<Byte> Parts,
                             const Type *Real) {
  Context &Ctx = *B.Ctx;
  const Type *Wide = Parts.size() > 4 ? Ctx.Size : Ctx.Unsigned;
  Value *All = Ctx.constant(Wide, 0);
  for (size_t At = 0, Count = 1; At < Parts.size(); At += Count) {
    auto [V, Index] = Parts[At];
    for (Count = 1; At + Count < Parts.size() &&
                    Parts[At + Count] == Byte{V, Index + unsigned(Count)};)
      ++Count;
    if (!V || V->isUndefined())
      continue;
    const Type *Own = unsignedOfSize(Ctx, V->Ty->Size);
    V = V->Ty->isReal() ? B.make(Opcode::Bitcast, {V}, Own) : B.cast(V, Own);
    V = B.binary(Opcode::Shr, Own->Size < 4 ? B.cast(V, Ctx.Unsigned) : V,
                 Ctx.constant(Ctx.Int, 8L * Index));
    V = B.binary(Opcode::And, B.cast(V, Wide),
                 Ctx.constant(Wide, int64_t(~0ULL >> (64 - 8 * Count))));
    All = B.binary(
        Opcode::Or, All,
        B.binary(Opcode::Shl, V, Ctx.constant(Ctx.Int, 8 * int64_t(At))));
  }
  return All->equals(0)
             ? Ctx.constant(Real, 0)
             : B.make(Opcode::Bitcast,
                      {B.cast(All, unsignedOfSize(Ctx, Real->Size))}, Real);
}

Value *RealMaker::make(Builder B, const Bytes &Parts) {
  if (isWhole(Parts))
    return Parts[0].Of;
  if (auto Known = Made.find(Parts); Known != Made.end())
    return Known->second;
  if (finds(Parts)) {
    Value *Again = repeat(*B.Ctx, Parts);
    return Made[Parts] = Again;
  }
  return realFromBytes(B, Parts, Real);
}

Value *RealMaker::repeat(Context &Ctx, const Bytes &Parts) {
  Value *Word = Parts[0].Of;
  Op &O = *spanOf(Parts).first;
  Builder B(Ctx, O);
  if (O.is(Opcode::Load)) {
    Value *Address = Word->Def->operand(0);
    return B.load(addressOfReal(B, Address, Parts[0].Index, Real));
  }
  SmallVector<Bytes, 2> Sources = sourcesOf(Parts);
  if (O.is(Opcode::Loop) && Word->TheKind == Value::Result)
    return O.Results[make(B, Sources[0])->Index];
  if (O.is(Opcode::Loop)) {
    // It is known before its sources are asked for, which ends the cycle.
    Value *Arg = Made[Parts] = B.carry(O, Ctx.undefined(Real), Word->Name);
    O.setOperand(Arg->Index, make(B, Sources[0]));
    O.body().yield().setOperand(Arg->Index,
                                make(B.atEnd(O.body()), Sources[1]));
    return Arg;
  }
  SmallVector<Value *, 2> Reals;
  for (auto [I, Source] : llvm::enumerate(Sources))
    Reals.push_back(
        make(O.is(Opcode::If) ? B.atEnd(*O.Regions[I]) : B, Source));
  if (O.is(Opcode::If))
    return B.merge(O, Reals[0], Reals[1]);
  if (O.is(Opcode::Select))
    return B.select(O.operand(0), Reals[0], Reals[1]);
  Op &Shuffle = B.cloneShell(O, O.operands());
  Shuffle.setOperand(1, Reals[0]);
  Shuffle.result()->Ty = Real;
  return Shuffle.result();
}
