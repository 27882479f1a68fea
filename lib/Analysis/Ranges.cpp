//===- Ranges.cpp - The bytes that a launch reads and writes --------------===//
//
// Each index is translated to interval arithmetic, and narrowed by the tests
// that it has passed on the way to an access:
//
//   i = blockIdx.x * blockDim.x + threadIdx.x;
//   if (i < n) out[i] = ...        4 * AtMost(i, n - 1) + Either(0, 3)
//
//===----------------------------------------------------------------------===//

#include "Analysis/Ranges.h"

#include "Analysis/Chain.h"
#include "Analysis/Induction.h"

#include "llvm/ADT/DenseSet.h"

#include <map>

using namespace cuclad;
using Program = clad::RangeProgram;

namespace {

/// The position of a step.
using Range = int;
constexpr Range Anything = 0, Nothing = 1;

/// Steps that are made once each.
class Steps {
public:
  Range leaf(Program::Operation What, int Number, int TypeBytes = 0) {
    return add({What, TypeBytes, 0, Number});
  }
  Range constant(int64_t N) {
    return llvm::isInt<32>(N) ? leaf(Program::Constant, N) : Anything;
  }
  Range combine(Program::Operation What, Range Left, Range Right,
                int TypeBytes = 0);
  Range plus(Range Left, int64_t N) {
    return combine(Program::Add, Left, constant(N));
  }
  Range either(Range Left, Range Right) {
    return combine(Program::Either, Left, Right);
  }
  Range fit(Range Whole, int TypeBytes) {
    return combine(Program::Add, Whole, constant(0), TypeBytes);
  }

  /// Appends \p Root and what it needs to \p Into, and returns its place there.
  /// That is Anything if there is no room.
  short copy(Range Root, Program &Into);

private:
  using Step = std::tuple<Program::Operation, int, Range, int>;
  Range add(Step New);

  std::vector<Step> All = {{Program::Anything, 0, 0, 0},
                           {Program::Nothing, 0, 0, 0}};
  std::map<Step, Range> Known;
  DenseMap<Range, short> Copied = {{Anything, 0}};
};

/// A test, and those before it, that have been passed.
struct Guard {
  Guard *Outer = nullptr;
  /// The loop, if this is what lets its body run.
  const Op *Enters = nullptr;
  /// `Bounded` is AtMost, AtLeast or Except `By + Shift`.
  struct Bound {
    Value *Bounded;
    Program::Operation How;
    Value *By;
    int64_t Shift;
  };
  SmallVector<Bound> Bounds;
  DenseMap<const Value *, Range> Known;
};

/// The ranges of one function's integers, and of its pointers' distances in
/// bytes from `Root`. A pointer that cannot come from there has Nothing.
class Translator {
public:
  Translator(Steps &Out, ArrayRef<Range> Arguments, unsigned Depth)
      : Out(Out), Arguments(Arguments), Depth(Depth) {}

  /// Adds the accesses through \p Pointer, and through what is made from it.
  void follow(Value *Pointer);

  Range Read = Nothing, Written = Nothing;

private:
  Guard &guardOf(Region &R);
  Guard &guardOf(Value *Test, bool Holds, Guard &Outer,
                 const Op *Loop = nullptr);
  Range rangeOf(Value *V, Guard &Under);
  Range compute(Value *V, Guard &Under);
  Range computeArithmetic(Op &O, Guard &Under);
  std::optional<Range> regroup(Value *Sum, Guard &Under);
  Range counterOf(Value *Arg, Guard &Under);
  Range iterationOf(const Op &Loop, Guard &Under);
  Range indexOf(Value *V, Guard &Under);
  SmallVector<Range> argumentsOf(Op &Call, Guard &Under);
  bool canEnter(Op &Call) const;
  bool addUse(Op &User, Value *Pointer);

  Steps &Out;
  SmallVector<Range> Arguments;
  /// How many calls deep this function is.
  unsigned Depth;
  unsigned Nesting = 0;
  Guard Always;
  std::map<std::tuple<Guard *, Value *, bool, const Op *>, Guard> Guards;
  llvm::DenseSet<Value *> Followed;
};

} // namespace

Range Steps::add(Step New) {
  auto [It, IsNew] = Known.try_emplace(New, All.size());
  if (IsNew)
    All.push_back(New);
  return It->second;
}

Range Steps::combine(Program::Operation What, Range Left, Range Right,
                     int TypeBytes) {
  if (What == Program::Either) {
    if (Left == Nothing || Right == Nothing || Left == Right)
      return Left == Nothing ? Right : Left;
    if (Left == Anything || Right == Anything)
      return Anything;
  }
  if (Left == Nothing || Right == Nothing)
    return Nothing;
  if (What == Program::Add && !TypeBytes) {
    if (Left == Anything || Right == Anything)
      return Anything;
    if (Left == constant(0) || Right == constant(0))
      return Left == constant(0) ? Right : Left;
  }
  return add({What, TypeBytes, Left, Right});
}

short Steps::copy(Range Root, Program &Into) {
  if (auto Done = Copied.find(Root); Done != Copied.end())
    return Done->second;
  auto [What, TypeBytes, Left, Right] = All[Root];
  if (Into.stepCount < Program::MaxSteps && What > Program::IntegerArgument) {
    Left = copy(Left, Into);
    Right = copy(Right, Into);
  }
  if (Into.stepCount == Program::MaxSteps)
    return Anything;
  Into.steps[Into.stepCount] = {What, static_cast<signed char>(TypeBytes),
                                short(Left), Right};
  return Copied[Root] = Into.stepCount++;
}

static int bytesOf(const Type *Ty) {
  return Ty->Signed ? -int(Ty->Size) : int(Ty->Size);
}

static bool mayWrap(const Type *Ty) { return !Ty->Signed || Ty->Size < 4; }

/// Adds \p New, and what it says of the integers that its value is made from.
static void addBound(Guard &Into, Guard::Bound New) {
  if (New.Bounded->isLiteral())
    return;
  Into.Bounds.push_back(New);
  Op *O = New.Bounded->producer();
  if (!O || O->operands().empty() || !O->operand(0)->Ty->isInt())
    return;
  const Type *To = New.Bounded->Ty, *From = O->operand(0)->Ty;
  New.Bounded = O->operand(0);
  if (O->is(Opcode::Add, Opcode::Sub) && O->operand(1)->isConstant() &&
      llvm::isInt<32>(O->operand(1)->Int) && !mayWrap(To)) {
    New.Shift += O->is(Opcode::Add) ? -O->operand(1)->Int : O->operand(1)->Int;
    addBound(Into, New);
  } else if (O->is(Opcode::Cast) && To->Size >= From->Size) {
    bool MayRise = From->Signed && !To->Signed;
    bool MayFall = !From->Signed && To->Signed && To->Size == From->Size;
    if ((!MayRise || New.How == Program::AtMost) &&
        (!MayFall || New.How == Program::AtLeast))
      addBound(Into, New);
  }
}

static void addExceptions(Guard &Into, Value *Test, bool Holds) {
  Op *O = Test->producer();
  if (O && O->is(Opcode::Not, Holds ? Opcode::And : Opcode::Or)) {
    for (Value *Part : O->operands())
      addExceptions(Into, Part, Holds != O->is(Opcode::Not));
  } else if (O && O->is(Holds ? Opcode::Ne : Opcode::Eq) &&
             O->operand(0)->Ty->isInt()) {
    addBound(Into, {O->operand(0), Program::Except, O->operand(1), 0});
  }
}

Guard &Translator::guardOf(Value *Test, bool Holds, Guard &Outer,
                           const Op *Loop) {
  auto [It, IsNew] = Guards.try_emplace({&Outer, Test, Holds, Loop});
  Guard &Made = It->second;
  if (!IsNew)
    return Made;
  Made.Outer = &Outer;
  Made.Enters = Loop;
  forEachOrdering(Test, Holds, [&](Value *Low, Value *High, bool Strict) {
    addBound(Made, {Low, Program::AtMost, High, -int(Strict)});
    addBound(Made, {High, Program::AtLeast, Low, Strict});
  });
  addExceptions(Made, Test, Holds);
  return Made;
}

Guard &Translator::guardOf(Region &R) {
  Op *Owner = R.Owner;
  if (!Owner)
    return Always;
  Guard &Outer = guardOf(*R.parent());
  if (Owner->is(Opcode::If))
    return guardOf(Owner->operand(0), &R == Owner->Regions[0], Outer);
  if (Owner->is(Opcode::Loop) && &R == &Owner->body())
    return guardOf(Owner->Regions[0]->yield().operand(0), true, Outer, Owner);
  return Outer;
}

Range Translator::rangeOf(Value *V, Guard &Under) {
  constexpr unsigned MaxNesting = 64;
  if (Nesting == MaxNesting)
    return Anything;
  // A value that depends on itself finds Anything.
  if (auto [It, IsNew] = Under.Known.try_emplace(V, Anything); !IsNew)
    return It->second;
  ++Nesting;
  Range Found = compute(V, Under);
  for (Guard *Each = &Under; Each->Outer; Each = Each->Outer)
    for (const Guard::Bound &B : Each->Bounds)
      if (B.Bounded == V)
        Found = Out.combine(B.How, Found,
                            Out.plus(rangeOf(B.By, *Each->Outer), B.Shift));
  --Nesting;
  return Under.Known[V] = Found;
}

/// An index of 64 bits may be negative, whatever its type.
Range Translator::indexOf(Value *V, Guard &Under) {
  Range Found = rangeOf(V, Under);
  return V->Ty->Size == 8 && !V->Ty->Signed ? Out.fit(Found, -8) : Found;
}

/// How many iterations of \p Loop have ended.
Range Translator::iterationOf(const Op &Loop, Guard &Under) {
  Range Found = Out.combine(Program::Iterations, Anything, Anything);
  Guard *Entry = &Under;
  while (Entry && Entry->Enters != &Loop)
    Entry = Entry->Outer;
  if (!Entry)
    return Found;
  for (const Guard::Bound &B : Entry->Bounds) {
    std::optional<Induction> Moves =
        B.Bounded->Def == &Loop ? inductionOf(B.Bounded) : std::nullopt;
    if (!Moves || isDefinedInside(B.By, Loop) ||
        B.How != (Moves->Descends ? Program::AtLeast : Program::AtMost) ||
        (Moves->Descends && mayWrap(B.Bounded->Ty)))
      continue;
    Range Start = rangeOf(Moves->Start, Under),
          Step =
              Out.fit(rangeOf(Moves->Step, Under), -int(B.Bounded->Ty->Size)),
          Last = Out.plus(rangeOf(B.By, Under), B.Shift);
    // The step that ends the loop must not wrap round instead.
    if (mayWrap(B.Bounded->Ty))
      Last = Out.combine(
          Program::Subtract,
          Out.combine(Program::Add, Last, Step, bytesOf(B.Bounded->Ty)), Step);
    if (Moves->Descends)
      std::swap(Start, Last);
    return Out.combine(Program::Iterations,
                       Out.combine(Program::Subtract, Last, Start), Step);
  }
  return Found;
}

Range Translator::counterOf(Value *Arg, Guard &Under) {
  std::optional<Induction> Moves = inductionOf(Arg);
  if (!Moves)
    return Anything;
  const Type *Ty = Arg->Ty;
  Range Step = Ty->isPointer()
                   ? Out.combine(Program::Multiply, indexOf(Moves->Step, Under),
                                 Out.constant(Ty->Element->Size))
                   : Out.fit(rangeOf(Moves->Step, Under), -int(Ty->Size));
  return Out.combine(
      Moves->Descends ? Program::Subtract : Program::Add,
      rangeOf(Moves->Start, Under),
      Out.combine(Program::Multiply, Step, iterationOf(*Arg->Def, Under)),
      Ty->isInt() && mayWrap(Ty) ? bytesOf(Ty) : 0);
}

/// What is added up in \p V, modulo the range of its type.
static void collectTerms(Value *V, SmallVector<Value *> &Terms,
                         unsigned Depth = 0) {
  constexpr unsigned MaxDepth = 6;
  Op *O = Depth < MaxDepth ? V->producer() : nullptr;
  if (O && O->is(Opcode::Add, Opcode::Cast) && O->operand(0)->Ty->isInt() &&
      O->operand(0)->Ty->Size == V->Ty->Size)
    for (Value *Part : O->operands())
      collectTerms(Part, Terms, Depth + 1);
  else
    Terms.push_back(V);
}

/// `row * n + k + x` adds from the left, but the test was of `k + x`.
std::optional<Range> Translator::regroup(Value *Sum, Guard &Under) {
  SmallVector<Value *> Terms, Grouped;
  collectTerms(Sum, Terms);
  for (Guard *Each = &Under; Each; Each = Each->Outer)
    for (const Guard::Bound &B : Each->Bounds) {
      SmallVector<Value *> Tested, Rest = Terms;
      collectTerms(B.Bounded, Tested);
      auto Take = [&](Value *Term) {
        auto *Found = llvm::find(Rest, Term);
        return Found != Rest.end() && (Rest.erase(Found), true);
      };
      if (Tested.size() > 1 && llvm::all_of(Tested, Take) &&
          !(Rest.empty() && Grouped.empty())) {
        Grouped.push_back(B.Bounded);
        Terms = Rest;
      }
    }
  if (Grouped.empty())
    return std::nullopt;
  Range Found = Out.constant(0);
  for (Value *Term : llvm::concat<Value *>(Grouped, Terms))
    Found = Out.combine(Program::Add, Found, rangeOf(Term, Under));
  return Out.fit(Found, bytesOf(Sum->Ty));
}

Range Translator::computeArithmetic(Op &O, Guard &Under) {
  if (O.is(Opcode::Add))
    if (std::optional<Range> Regrouped = regroup(O.result(), Under))
      return *Regrouped;
  static const std::map<Opcode, Program::Operation> Operations = {
      {Opcode::Add, Program::Add},       {Opcode::Sub, Program::Subtract},
      {Opcode::Mul, Program::Multiply},  {Opcode::Div, Program::Divide},
      {Opcode::Rem, Program::Remainder}, {Opcode::And, Program::BitAnd},
      {Opcode::Or, Program::BitOr},      {Opcode::Xor, Program::BitOr},
      {Opcode::Shl, Program::ShiftLeft}, {Opcode::Shr, Program::ShiftRight}};
  const Type *Ty = O.result()->Ty;
  auto Of = [&](Program::Operation What) {
    Range Left = rangeOf(O.operand(0), Under);
    return Out.combine(What, Left, rangeOf(O.operand(1), Under), bytesOf(Ty));
  };
  if (llvm::all_of(O.operands(), [](Value *V) { return V->Ty->isInt(); })) {
    if (auto Row = Operations.find(O.Code); Row != Operations.end())
      return Of(Row->second);
    if (O.is(Opcode::Cast))
      return Out.fit(rangeOf(O.operand(0), Under), bytesOf(Ty));
    if (O.is(Opcode::Neg))
      return Out.combine(Program::Subtract, Out.constant(0),
                         rangeOf(O.operand(0), Under), bytesOf(Ty));
    // With operands of two types, one would be converted first.
    if ((callsMath(O, "min") || callsMath(O, "max")) &&
        O.operand(0)->Ty == Ty && O.operand(1)->Ty == Ty)
      return Of(callsMath(O, "min") ? Program::Minimum : Program::Maximum);
  }
  if (O.is(Opcode::Cast) && O.operand(0)->Ty->isBool())
    return Out.either(Out.constant(0), Out.constant(1));
  return Ty->Signed ? Anything : Out.fit(Anything, bytesOf(Ty));
}

Range Translator::compute(Value *V, Guard &Under) {
  if (V->TheKind == Value::Param)
    return Arguments[V->Index];
  if (V->isLiteral())
    return V->Ty->isPointer() ? Nothing
           : V->isConstant() && (V->Int >= 0 || V->Ty->Signed)
               ? Out.constant(V->Int)
               : Anything;
  Op &O = *V->Def;
  if (O.is(Opcode::Loop))
    return V->TheKind == Value::Arg
               ? counterOf(V, Under)
               : counterOf(O.Args[V->Index], guardOf(*O.Parent));
  if (O.is(Opcode::If)) {
    Range Found = Nothing;
    for (Region *Arm : O.Regions)
      Found = Out.either(
          Found, rangeOf(Arm->yield().operand(V->Index), guardOf(*Arm)));
    return Found;
  }
  if (O.is(Opcode::Select)) {
    Range Then = rangeOf(O.operand(1), guardOf(O.operand(0), true, Under));
    return Out.either(
        Then, rangeOf(O.operand(2), guardOf(O.operand(0), false, Under)));
  }
  if (V->TheKind == Value::Arg || O.Results.size() != 1)
    return Anything;
  if (O.is(Opcode::Builtin)) {
    if (O.Coordinate >= BlockDim)
      return Out.leaf(Program::Dimension, O.Coordinate - BlockDim);
    Range Last = Out.plus(Out.leaf(Program::Dimension, O.Coordinate), -1);
    return Out.either(Out.constant(0), Last);
  }
  if (O.is(Opcode::Call) && V->Ty->isInt() && canEnter(O)) {
    Function &Body = *O.Target->body();
    Translator Inner(Out, argumentsOf(O, Under), Depth + 1);
    return Inner.rangeOf(Body.Body->yield().operand(0), Inner.Always);
  }
  if (V->Ty->isInt())
    return computeArithmetic(O, Under);
  if (!O.isAddressStep())
    return O.is(Opcode::Var, Opcode::Global) ? Nothing : Anything;
  Range Base = rangeOf(O.operand(0), Under);
  const Type *Element = O.operand(0)->Ty->Element;
  if (O.is(Opcode::Member))
    return Out.plus(Base, Element->Fields[O.FieldIndex].Offset);
  if (!O.is(Opcode::Offset))
    return Base;
  Range Index = indexOf(O.operand(1), Under);
  return Out.combine(
      Program::Add, Base,
      Out.combine(Program::Multiply, Index, Out.constant(Element->Size)));
}

/// What could not be lowered may use any pointer, and a jump hides where a
/// value comes from.
static bool isPlain(Function &F) {
  return !anyOp(*F.Body, [](Op &O) {
    return O.is(Opcode::Unsupported, Opcode::Scope, Opcode::Launch);
  });
}

/// A rule may use more of a buffer than its function does.
bool Translator::canEnter(Op &Call) const {
  constexpr unsigned MaxDepth = 3;
  Callee &Target = *Call.Target;
  return Depth < MaxDepth && Target.Touches && !Target.Custom &&
         Target.body() &&
         Target.body()->Params.size() == Call.operands().size() &&
         isPlain(*Target.body());
}

SmallVector<Range> Translator::argumentsOf(Op &Call, Guard &Under) {
  SmallVector<Range> Given;
  for (Value *V : Call.operands())
    Given.push_back(V->Ty->isInt() || V->Ty->isPointer() ? rangeOf(V, Under)
                                                         : Anything);
  return Given;
}

/// Returns false if \p User may do anything with \p Pointer.
bool Translator::addUse(Op &User, Value *Pointer) {
  if (User.isAddressStep() || User.is(Opcode::Select)) {
    follow(User.result());
  } else if (User.is(Opcode::Loop) ||
             (User.is(Opcode::Yield) && User.parentOp() &&
              User.parentOp()->is(Opcode::If, Opcode::Loop))) {
    Op &Owner = User.is(Opcode::Loop) ? User : *User.parentOp();
    for (auto [I, V] : llvm::enumerate(User.operands()))
      if (V == Pointer) {
        follow(Owner.Results[I]);
        if (Owner.is(Opcode::Loop))
          follow(Owner.Args[I]);
      }
  } else if (User.is(Opcode::Load, Opcode::Store, Opcode::Update,
                     Opcode::Atomic)) {
    uint64_t Size = Pointer->Ty->Element->Size;
    if (!Size || llvm::is_contained(User.operands().drop_front(), Pointer))
      return false;
    Range Bytes = Out.either(Out.constant(0), Out.constant(Size - 1));
    Bytes = Out.combine(Program::Add, rangeOf(Pointer, guardOf(*User.Parent)),
                        Bytes);
    if (!User.is(Opcode::Store))
      Read = Out.either(Read, Bytes);
    if (!User.is(Opcode::Load))
      Written = Out.either(Written, Bytes);
  } else if (User.is(Opcode::Call) && canEnter(User)) {
    Function &Body = *User.Target->body();
    Translator Inner(Out, argumentsOf(User, guardOf(*User.Parent)), Depth + 1);
    Inner.follow(Body.Params[llvm::find(User.operands(), Pointer) -
                             User.operands().begin()]);
    Read = Out.either(Read, Inner.Read);
    Written = Out.either(Written, Inner.Written);
    return llvm::count(User.operands(), Pointer) == 1;
  } else {
    // A test for null.
    return (User.is(Opcode::Eq, Opcode::Ne) && User.operand(1)->isConstant()) ||
           (User.is(Opcode::Cast) && User.result()->Ty->isBool());
  }
  return true;
}

void Translator::follow(Value *Pointer) {
  if (!Followed.insert(Pointer).second)
    return;
  for (Op *User : Pointer->Users)
    if ((Read != Anything || Written != Anything) && !addUse(*User, Pointer))
      Read = Written = Anything;
}

Program cuclad::findRanges(Function &Kernel) {
  Program Found = {};
  Found.stepCount = 1;
  if (!isPlain(Kernel))
    return Found;
  Steps Out;
  SmallVector<Range> Arguments;
  SmallVector<Value *> Buffers;
  int Integers = 0;
  for (Value *Param : Kernel.Params) {
    const Type *Ty = Param->Ty;
    Arguments.push_back(Ty->isInt()       ? Out.leaf(Program::IntegerArgument,
                                                     Integers++, bytesOf(Ty))
                        : Ty->isPointer() ? Nothing
                                          : Anything);
    if (Ty->isPointer() && Buffers.size() < Program::MaxBuffers)
      Buffers.push_back(Param);
  }
  for (auto [I, Buffer] : llvm::enumerate(Buffers)) {
    SmallVector<Range> Given = Arguments;
    Given[Buffer->Index] = Out.constant(0);
    Translator Uses(Out, Given, 0);
    Uses.follow(Buffer);
    Found.read[I] = Out.copy(Uses.Read, Found);
    Found.written[I] = Out.copy(Uses.Written, Found);
  }
  return Found;
}
