//===- CheckBits.cpp - Reals that are used as bits ------------------------===//
//
// Those that are only moved so have been retyped by now. Other bits have no
// derivative: they may decide a branch, an index or an order, but a real that
// is made from them would be a constant, and is refused.
//
//===----------------------------------------------------------------------===//

#include "AD/Reverse/Plan.h"
#include "Analysis/LinearForm.h"
#include "Analysis/Views.h"
#include "IR/Errors.h"

#include "llvm/ADT/bit.h"

using namespace cuclad;

/// Less than a byte is a flag. An exponent and a sign are a step function.
static constexpr unsigned MaxFlagBits = 7, MaxStepBits = 12;

namespace {

/// Follows the bits of one varied real.
class BitsFollower {
public:
  /// Unless \p AreBits, they may be any integer that a real went into.
  BitsFollower(Plan &P, Op &Source, bool AreBits)
      : P(P), Source(Source), AreBits(AreBits) {}

  /// Whether they may become a real again, or get out of sight.
  bool mayReturn();

private:
  void reach(Value *V, unsigned Width);
  bool returnsAt(Op &User, Value *V);
  bool returnsFromMemory(Op &Store, unsigned Width);

  Plan &P;
  Op &Source;
  bool AreBits;
  /// How many of each value's bits may depend on the real.
  DenseMap<Value *, unsigned> Widths;
  /// Those that no longer grow with it, and so convert to noise.
  llvm::DenseSet<Value *> Hashed;
  SmallVector<Value *> Work;
};

} // namespace

void BitsFollower::reach(Value *V, unsigned Width) {
  if (!V->Ty->isInt() && V->Ty->TheKind != Type::Handle)
    return;
  Width = std::min<unsigned>(Width, 8 * V->Ty->Size);
  if (auto [Known, IsNew] = Widths.try_emplace(V, Width);
      IsNew || Known->second < Width) {
    Known->second = Width;
    Work.push_back(V);
    // These pass it on without being among its users.
    if (V->TheKind == Value::Arg && V->Def->is(Opcode::Loop))
      reach(V->Def->Results[V->Index], Width);
    if (V->from(Opcode::Recursion))
      for (Op *Again : collect(V->Def->body(), Opcode::Recurse))
        if (Again->Reenters == V->Def)
          reach(Again->Results[V->Index], Width);
  }
}

/// Whether \p O stores a flag in a real's lowest byte, which only rounds it.
static bool setsFlag(const Op &O) {
  std::optional<RealCell> Cell =
      O.is(Opcode::Store) ? realUnder(O.operand(0)) : std::nullopt;
  return Cell && O.operand(1)->Ty->Size == 1 && !Cell->Skipped &&
         Cell->Real->Size >= 4;
}

static unsigned widthAfter(const Op &O, unsigned Width) {
  Value *Last = O.operands().back();
  if (O.is(Opcode::And) && Last->isConstant())
    return std::min<unsigned>(Width, llvm::popcount(uint64_t(Last->Int)));
  if (O.is(Opcode::Shr) && Last->isConstant())
    return std::min<unsigned>(Width, 8 * O.result()->Ty->Size - Last->Int);
  return Width;
}

bool BitsFollower::returnsFromMemory(Op &Store, unsigned Width) {
  const ObjectSet &Holders = P.Pointers.of(Store.operand(0));
  bool Returns = false;
  for (Op *Load : collect(*P.F.Body, Opcode::Load)) {
    if (!P.Pointers.of(Load->operand(0)).intersects(Holders))
      continue;
    reach(Load->result(), Width);
    Returns |= Load->result()->Ty->isReal() && Width > MaxFlagBits &&
               P.Active.isUseful(Load->result()) &&
               !baseOf(Load->operand(0))->Ty->Element->holdsReals();
  }
  return Returns;
}

bool BitsFollower::returnsAt(Op &User, Value *V) {
  unsigned Width = Widths[V];
  if (User.is(Opcode::Bitcast) && User.result()->Ty->isReal())
    return true;
  if (!User.Regions.empty() || User.is(Opcode::Yield, Opcode::Recurse)) {
    forEachTransfer(User, [&](Value *From, Value *To) {
      if (From == V)
        reach(To, Width);
    });
    return false;
  }
  if (User.isAddressStep() || setsFlag(User) ||
      (User.Target && User.Target->IsSink) ||
      (User.is(Opcode::Shuffle) && User.operand(1) != V))
    return false;
  if (AreBits && User.is(Opcode::Cast) && User.result()->Ty->isReal())
    return Width > MaxStepBits && !Hashed.contains(V) &&
           P.Active.isUseful(User.result());
  if (AreBits &&
      User.is(Opcode::Store, Opcode::Atomic, Opcode::Launch, Opcode::Call)) {
    // A wider word is a key, such as a tile's number and a depth.
    bool IsKey = V->Ty->Size > Source.result()->Ty->Size &&
                 Source.result()->Ty->Size >= 4;
    if (User.is(Opcode::Launch, Opcode::Call)
            ? Width > MaxFlagBits
            : (Width > MaxFlagBits && !IsKey) || returnsFromMemory(User, Width))
      return true;
  }
  // Pieces add up.
  if (User.is(Opcode::Or, Opcode::Add) && User.operand(0) != User.operand(1))
    Width = Widths.lookup(User.operand(0)) + Widths.lookup(User.operand(1));
  for (Value *Result : User.Results) {
    if (User.is(Opcode::Mul, Opcode::Rem) || Hashed.contains(V))
      Hashed.insert(Result);
    reach(Result, widthAfter(User, Width));
  }
  return false;
}

bool BitsFollower::mayReturn() {
  reach(Source.result(), ~0U);
  while (!Work.empty()) {
    Value *V = Work.pop_back_val();
    if (llvm::any_of(V->Users, [&](Op *User) { return returnsAt(*User, V); }))
      return true;
  }
  return false;
}

static void refuseBits(Plan &P, const Op &O) {
  P.refuse(O.Where, ErrorId::ReinterpretedBits,
           "cannot differentiate through the bits of a number",
           "compute with the number itself, or put the bit trick in a function "
           "and define 'clad::custom_derivatives::<function>_pullback'; mark a "
           "hash or a key CLAD_NONDIFFERENTIABLE");
}

static void followBits(Plan &P, Op &Source, bool AreBits) {
  if (BitsFollower(P, Source, AreBits).mayReturn())
    refuseBits(P, Source);
}

/// The values that are the word which \p Load read, moved but not changed.
static llvm::SetVector<Value *> copiesOf(Plan &P, Op &Load) {
  llvm::SetVector<Value *> Copies;
  Copies.insert(Load.result());
  for (size_t I = 0; I < Copies.size(); ++I) {
    Value *V = Copies[I];
    if (V->TheKind == Value::Arg && V->Def->is(Opcode::Loop))
      Copies.insert(V->Def->Results[V->Index]);
    for (Op *User : V->Users)
      if (User->is(Opcode::Select, Opcode::Shuffle, Opcode::Cast)) {
        if (User->result()->Ty->isInt() &&
            User->result()->Ty->Size >= V->Ty->Size &&
            (!User->is(Opcode::Shuffle) || User->operand(1) == V))
          Copies.insert(User->result());
      } else if (User->is(Opcode::Store) && !isUntyped(User->operand(0))) {
        for (Op *Again : collect(*P.F.Body, Opcode::Load))
          if (Again->result()->Ty == V->Ty &&
              P.Pointers.of(Again->operand(0))
                  .intersects(P.Pointers.of(User->operand(0))))
            Copies.insert(Again->result());
      } else if (!User->Regions.empty() ||
                 User->is(Opcode::Yield, Opcode::Recurse)) {
        forEachTransfer(*User, [&](Value *From, Value *To) {
          if (From == V)
            Copies.insert(To);
        });
      }
  }
  return Copies;
}

/// Whether \p O puts a true integer where \p Address may lead, which shows that
/// the bytes were carved into arrays of several types.
static bool writesIntegerTo(Plan &P, Op &O, Value *Address,
                            const llvm::SetVector<Value *> &Copies) {
  if (!O.is(Opcode::Store, Opcode::Update, Opcode::Atomic) ||
      O.operand(0)->Ty->Element != Address->Ty->Element ||
      !P.Pointers.of(O.operand(0)).intersects(P.Pointers.of(Address)))
    return false;
  Value *V = O.operands().back();
  Op *Load = V->from(Opcode::Load);
  if (O.is(Opcode::Store) && (V->equals(0) || Copies.contains(V) ||
                              (Load && isUntyped(Load->operand(0)))))
    return false;
  // A header's field tells nothing of what follows it.
  LinearForm Written(O.operand(0)), Asked(Address);
  return Written.Terms.size() > 1 ||
         (Written.Terms == Asked.Terms && Written.Constant == Asked.Constant);
}

static void refuseCopy(Plan &P, const Op &O, const Type *Word) {
  P.refuse(O.Where, ErrorId::ReinterpretedBits,
           "cannot differentiate a copy of floating-point data as '" +
               Word->describe() + "'",
           "copy the values as their own type; keep integers in a buffer that "
           "is declared with theirs");
}

/// Refuses a launch or a call that is given, as integers, one whole buffer of
/// varied reals and another of useful ones. Parts may have been carved out.
static void copiedBuffers(Plan &P, Op &O) {
  if (!isJudgedByTypes(O) || P.Work.contains(&O))
    return;
  SmallVector<Value *> Buffers;
  for (Value *V : O.operands())
    if (const Type *Word =
            V->Ty->isPointer() ? soleScalar(V->Ty->Element) : nullptr;
        Word && Word->isInt() && !Word->isRaw() && isUntyped(V) &&
        stripPointerCasts(V) == baseOf(V))
      Buffers.push_back(V);
  for (Value *From : Buffers)
    for (Value *To : Buffers)
      if (baseOf(From) != baseOf(To) && !To->Ty->PointsToConst &&
          P.leadsToVaried(From, &O) &&
          !P.Active.useful(P.Pointers.of(To), &O).empty())
        return refuseCopy(P, O, To->Ty->Element);
}

/// Refuses a copy, through integers, of bytes that hold varied reals.
static void copiedWords(Plan &P, Op &Load) {
  const llvm::SetVector<Value *> Copies = copiesOf(P, Load);
  SmallVector<Op *> Stores;
  for (Value *V : Copies)
    for (Op *User : V->Users) {
      // An index is a true integer.
      if (User->isAddressStep())
        return;
      if (User->is(Opcode::Store) && isUntyped(User->operand(0)) &&
          !P.Active.useful(P.Pointers.of(User->operand(0)), User).empty())
        Stores.push_back(User);
    }
  for (Op *Store : Stores)
    if (!anyOp(*P.F.Body, [&](Op &O) {
          return writesIntegerTo(P, O, Load.operand(0), Copies) ||
                 writesIntegerTo(P, O, Store->operand(0), Copies);
        }))
      return refuseCopy(P, *Store, Load.result()->Ty);
}

/// Whether the pointer that \p View was cast from has an adjoint under its own
/// type too, unlike a workspace that was merely declared so.
static bool isUsedAsItIs(Plan &P, Value *View) {
  return llvm::any_of(stripPointerCasts(View)->Users, [&](Op *User) {
    Value *Same = User->is(Opcode::Cast) ? User->result() : nullptr;
    if (!Same || !Same->Ty->isPointer())
      return P.Work.contains(User);
    return Same->Ty->Element == User->operand(0)->Ty->Element &&
           llvm::any_of(Same->Users, [&](Op *O) { return P.Work.contains(O); });
  });
}

/// Whether \p O, which is judged by its operands' types, may move what \p View
/// leads to without its derivative.
static bool movesAsOthers(Plan &P, Op &O, const Type *From, Value *View) {
  // A call with an adjoint has been refused already.
  return isJudgedByTypes(O) && !(O.is(Opcode::Call) && P.Work.contains(&O)) &&
         !View->Ty->Element->isRaw() &&
         (!mayReachReals(View) ||
          (soleReal(From) && soleReal(View->Ty->Element) &&
           soleReal(From) != soleReal(View->Ty->Element) &&
           (View->Ty->Element->isRecord() || isUsedAsItIs(P, View)))) &&
         !P.Pointers.touchedBy(O, true, false).empty();
}

/// Follows a pointer to reals that was turned into another kind of pointer.
static void reinterpretation(Plan &P, Op &Cast) {
  const Type *From = tracedElementType(Cast.operand(0));
  const Type *To = Cast.result()->Ty->Element;
  if (To == Cast.operand(0)->Ty->Element)
    return;
  if (!From || !From->holdsReals() || !P.leadsToVaried(Cast.operand(0)) ||
      (Cast.is(Opcode::Member) && (!From->IsUnion || isTaggedUnion(From))))
    return;
  // Kernels carve dynamic shared memory into arrays of several types.
  bool IsCarved =
      P.Pointers.any(P.Pointers.of(Cast.result()), [](const Object &O) {
        return O.isShared() && O.Sym->Where == Space::DynamicShared;
      });
  auto Holds = [&](const Type *Scalar) {
    // An iterator takes a `T *` for a `const T *`.
    if (Scalar->isPointer() && !Cast.is(Opcode::Member))
      return From->holdsPointers();
    bool IsKept = !Cast.is(Opcode::Member) || Scalar->isReal();
    return IsKept &&
           From->contains([&](const Type &T) { return &T == Scalar; }) &&
           (Scalar->isReal() || To->innermost()->isRecord());
  };
  auto IsDowncast = [&](Value *V) {
    return From->isRecord() && V->Ty->Element != From &&
           V->Ty->Element->contains([&](const Type &T) { return &T == From; });
  };
  llvm::SetVector<Value *> Derived;
  Derived.insert(Cast.result());
  for (size_t I = 0; I < Derived.size(); ++I)
    for (Op *User : Derived[I]->Users) {
      if (IsDowncast(Derived[I]))
        break;
      bool Accesses = User->is(Opcode::Load, Opcode::Store, Opcode::Update,
                               Opcode::Atomic) &&
                      User->operand(0) == Derived[I] &&
                      !Holds(Derived[I]->Ty->Element) && !setsFlag(*User);
      if ((Accesses || movesAsOthers(P, *User, From, Derived[I])) &&
          (!IsCarved || User->Combines == Combiner::CompareAndSwap) &&
          P.leadsToVaried(Derived[I], User) &&
          (!User->is(Opcode::Load) || !User->result()->Ty->isInt() ||
           BitsFollower(P, *User, /*AreBits=*/true).mayReturn()))
        return P.refuse(
            User->Where, ErrorId::ReinterpretedBits,
            "cannot differentiate an access to '" + From->describe() +
                "' as '" + Derived[I]->Ty->Element->describe() + "'",
            "access the values as their own type, or copy them with 'memcpy'; "
            "carve arrays of several types from bytes");
      if (User->isAddressStep() || User->is(Opcode::Select))
        Derived.insert(User->result());
      Op *Carrier = User->is(Opcode::Yield) ? User->parentOp() : User;
      if (Carrier && !Carrier->Regions.empty())
        for (Value *V :
             llvm::concat<Value *const>(Carrier->Results, Carrier->Args))
          if (V->Ty == Derived[I]->Ty)
            Derived.insert(V);
    }
}

static void call(Plan &P, Op &O) {
  Callee &Target = *O.Target;
  // One with an adjoint has a rule, or has been refused.
  if (!isJudgedByTypes(O) || P.Work.contains(&O) || !P.isGivenVariedReal(O))
    return;
  bool AreBits = Target.Channels & ThroughBits;
  if (!O.Results.empty() && O.result()->Ty->isInt())
    followBits(P, O, AreBits);
  if (AreBits && O.Effects >= Effect::Writes &&
      llvm::any_of(O.operands(), [](Value *V) {
        return V->Ty->isPointer() && !V->Ty->PointsToConst &&
               V->Ty->Element->contains(
                   [](const Type &T) { return T.isInt(); });
      }))
    refuseBits(P, O);
}

static void access(Plan &P, Op &O) {
  const Type *As = O.operand(0)->Ty->Element;
  const ObjectSet &Objects = P.Pointers.of(O.operand(0));
  for (unsigned I : P.Request.GivenReals)
    if (!As->isReal() && Objects == P.Pointers.of(P.F.Params[I]))
      return P.refuse(
          O.Where, ErrorId::ReinterpretedBits,
          "cannot differentiate an access to floating-point data as '" +
              As->describe() + "'",
          "access the values as their own type");
}

void cuclad::checkBits(Plan &P) {
  walk(*P.F.Body, [&](Op &O) {
    switch (O.Code) {
    case Opcode::Load:
      // Nothing tells whether these words are reals, but for what becomes of
      // them.
      if (O.result()->Ty->isInt() && isUntyped(O.operand(0)) &&
          P.leadsToVaried(O.operand(0), &O)) {
        followBits(P, O, /*AreBits=*/false);
        copiedWords(P, O);
      }
      [[fallthrough]];
    case Opcode::Store:
      return access(P, O);
    case Opcode::Call:
      call(P, O);
      [[fallthrough]];
    case Opcode::Launch:
      return copiedBuffers(P, O);
    case Opcode::Bitcast:
      if (O.operand(0)->Ty->isReal() && P.Active.isVaried(O.operand(0)))
        O.result()->Ty->isReal() ? refuseBits(P, O)
                                 : followBits(P, O, /*AreBits=*/true);
      return;
    case Opcode::Cast:
      if (O.isAddressStep())
        reinterpretation(P, O);
      return;
    case Opcode::Member:
      return reinterpretation(P, O);
    default:
      return;
    }
  });
}
