//===- RetypeLaunches.cpp - Kernels that are given reals as another type --===//
//
//   copy<<<...>>>((int4 *)to, (const int4 *)from)
//
// A kernel's pullback is made from the kernel alone, which would not know that
// these are doubles. So the launch gets a kernel that takes them as doubles and
// casts them first. It is launched at the address of the original.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Views.h"
#include "IR/Kernels.h"
#include "Normalize/Inliner.h"
#include "Normalize/MovedReals.h"

using namespace cuclad;

namespace {

class RetypedKernel final : public Callee {
public:
  RetypedKernel(Callee &Original, ArrayRef<const Type *> Types);

  Function *body() override { return &Body; }
  std::string pattern() override {
    return "reinterpret_cast<" + typeOfKernel(*this) + ">(" +
           addressOfKernel(Original) + ")";
  }
  std::string identity() override {
    std::string Text = Original.identity();
    for (const Parameter &Param : Parameters)
      if (Param.How == Passing::Scalar && Param.Ty->isPointer() &&
          Param.Ty->Element->isReal())
        Text += " " + Param.Name + " " + Param.Ty->spell();
    return Text;
  }

private:
  Callee &Original;
  Function &Body;
};

} // namespace

RetypedKernel::RetypedKernel(Callee &Original, ArrayRef<const Type *> Types)
    : Callee(Original), Original(Original),
      Body(Original.body()->Ctx->newFunction(Name, Original.body()->Where)) {
  IsOverloaded = false;
  Builder B(*Body.Ctx, Body.Body->yield());
  Cloner Copier;
  for (auto [Param, Ty, Old] :
       llvm::zip(Parameters, Types, Original.body()->Params)) {
    Param.Ty = Ty;
    Copier.Values[Old] = B.cast(Body.addParam(Param), Old->Ty);
  }
  Copier.cloneInto(*Original.body()->Body, B);
}

/// The scalar that \p Pointer's elements consist of, if they may be words.
static const Type *wordOf(Value *Pointer) {
  const Type *Word =
      Pointer->Ty->isPointer() ? soleScalar(Pointer->Ty->Element) : nullptr;
  return Word && (Word->isInt() || Word->isReal()) ? Word : nullptr;
}

/// The type of the reals that \p Pointer was cast from.
static const Type *declaredReal(Value *Pointer) {
  for (Op *Step = Pointer->producer(); Step && Step->isAddressStep();
       Step = Step->operand(0)->producer())
    if (const Type *Real = soleReal(Step->operand(0)->Ty->Element);
        Real && Real != wordOf(Pointer))
      return Real;
  return nullptr;
}

/// Whether \p Kernel stores nothing but what it has loaded.
static bool onlyCopies(Function &Kernel) {
  return !anyOp(*Kernel.Body, [](Op &O) {
    return O.is(Opcode::Store)
               ? !O.operand(1)->from(Opcode::Load)
               : O.Effects >= Effect::Writes && !O.is(Opcode::Barrier);
  });
}

using Types = llvm::SmallSetVector<const Type *, 2>;

/// Adds the real types by which \p F knows what \p View leads to.
static void addRealsSeenIn(Function &F, const PointsTo &Pointers, Value *View,
                           Types &Reals) {
  if (const Type *Declared = declaredReal(View))
    Reals.insert(Declared);
  walk(*F.Body, [&](Op &O) {
    for (Value *V : O.operands())
      if (const Type *Ty = O.isAddressStep() ? nullptr : tracedElementType(V);
          Ty && Ty != View->Ty->Element && soleReal(Ty) &&
          Pointers.of(V).intersects(Pointers.of(View)))
        Reals.insert(soleReal(Ty));
  });
}

/// The reals that \p V stands for as an argument of \p Launch, if it is a view.
static const Type *realGivenAs(Function &F, const PointsTo &Pointers,
                               Op &Launch, Value *V) {
  if (V->Ty->isPointer() && V->Ty->Element->isRaw())
    return tracedElementType(V) ? soleReal(tracedElementType(V)) : nullptr;
  const Type *Word = wordOf(V);
  if (!Word)
    return nullptr;
  Types Reals;
  if (V->Ty->Element->isRecord() && onlyCopies(*Launch.Target->body())) {
    // What one side of a copy holds, the other does too.
    for (Value *Each : Launch.operands())
      if (wordOf(Each) && Each->Ty->Element == V->Ty->Element)
        addRealsSeenIn(F, Pointers, Each, Reals);
    // Later code would take memory that is declared as words for such.
    if (!declaredReal(V) && !isUntyped(V))
      return nullptr;
  } else if (declaredReal(V) && (Word->isInt() || V->Ty->Element->isRecord())) {
    // But a workspace that was declared as doubles may be used for floats.
    addRealsSeenIn(F, Pointers, V, Reals);
  }
  return Reals.size() == 1 && Reals[0] != Word ? Reals[0] : nullptr;
}

static bool retypeLaunch(Op &Launch, Function &F, const PointsTo &Pointers,
                         const Activity &Active, Inliner &Calls) {
  Context &Ctx = *F.Ctx;
  Callee &Kernel = *Launch.Target;
  Calls.summarize(Kernel);
  if (!Kernel.body() || Kernel.IsNonDifferentiable || !Calls.canName(Kernel))
    return false;
  SmallVector<const Type *> Taken;
  SmallVector<std::pair<unsigned, const Type *>> Changes;
  // The vectors that stand for reals, and the vectors that are written as such.
  Types Retyped, Kept;
  bool Matters = Kernel.Channels & ThroughBits && Active.hasVariedInput(Launch);
  unsigned Position = LaunchArguments;
  for (const Parameter &Param : Kernel.Parameters) {
    Taken.push_back(Param.Ty);
    if (Param.How == Passing::Copy) {
      Position += Param.Ty->Element->countScalars();
      continue;
    }
    Value *V = Launch.operand(Position++);
    const Type *Real = realGivenAs(F, Pointers, Launch, V);
    if (wordOf(V) && V->Ty->Element->isRecord() &&
        (Real || !V->Ty->PointsToConst))
      (Real ? Retyped : Kept).insert(V->Ty->Element);
    if (!Real)
      continue;
    Taken.back() =
        Ctx.pointerTo(Real, V->Ty->PointsToConst, V->Ty->PointsToVolatile);
    Changes.emplace_back(Position - 1, Taken.back());
    Matters |= !Active.varied(Pointers.of(V), &Launch).empty();
  }
  if (!Matters || Changes.empty() ||
      llvm::any_of(Kept, [&](const Type *Ty) { return Retyped.contains(Ty); }))
    return false;
  Launch.Target = &Calls.adopt(std::make_unique<RetypedKernel>(Kernel, Taken));
  for (auto [At, Ty] : Changes)
    Launch.setOperand(At, Builder(Ctx, Launch).cast(Launch.operand(At), Ty));
  return true;
}

bool cuclad::retypeLaunches(Function &F, const PointsTo &Pointers,
                            const Activity &Active, Inliner &Calls) {
  // One at a time, as the analyses do not know the casts that it leaves.
  return llvm::any_of(collect(*F.Body, Opcode::Launch), [&](Op *Launch) {
    return retypeLaunch(*Launch, F, Pointers, Active, Calls);
  });
}
