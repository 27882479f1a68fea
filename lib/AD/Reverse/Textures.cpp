//===- Textures.cpp - Memory that kernels read behind a handle ------------===//
//
// A texture has no adjoint and no snapshot, so its memory must carry no
// derivative and must last until the reverse sweep. Only the run time can tell
// which memory that is.
//
//===----------------------------------------------------------------------===//

#include "AD/Reverse/Plan.h"
#include "IR/Runtime.h"

using namespace cuclad;

static void addResources(const Type *Ty, Resource Names,
                         SmallVector<Resource> &Into) {
  if (Ty->isArray())
    for (uint64_t I = 0; I < Ty->Count; ++I)
      addResources(Ty->Element, Names, Into);
  else if (Ty->isRecord() && !Ty->IsUnion)
    for (const Field &Part : Ty->Fields)
      addResources(Part.Ty, Part.Names, Into);
  else
    Into.append(Ty->countScalars(), Names);
}

SmallVector<Resource> cuclad::resourcesOf(const Callee &Kernel) {
  SmallVector<Resource> Found;
  for (const Parameter &P : Kernel.Parameters)
    addResources(P.How == Passing::Copy ? P.Ty->Element : P.Ty, P.Names, Found);
  return Found;
}

static SmallVector<Value *> argumentsNaming(const Op &O, Resource Wanted) {
  SmallVector<Value *> Found;
  if (O.is(Opcode::Launch))
    for (auto [V, Names] : llvm::zip(O.operands().drop_front(LaunchArguments),
                                     resourcesOf(*O.Target)))
      if (Names == Wanted)
        Found.push_back(V);
  return Found;
}

/// The device variables that hold the textures of \p O's kernel.
static SmallVector<const Symbol *> variablesWithTextures(const Op &O) {
  SmallVector<const Symbol *> Found;
  if (O.is(Opcode::Launch))
    for (const Symbol *Sym : O.Target->Globals)
      if (Sym->isOnDevice() &&
          (Sym->Names == Resource::Texture ||
           Sym->Ty->contains([](const Type &T) {
             return llvm::any_of(T.Fields, [](const Field &Part) {
               return Part.Names == Resource::Texture;
             });
           })))
        Found.push_back(Sym);
  return Found;
}

/// Whether what \p O reads behind a handle could matter to the gradient.
static bool samples(const Plan &P, const Op &O) {
  return (!argumentsNaming(O, Resource::Texture).empty() ||
          !variablesWithTextures(O).empty() ||
          !argumentsNaming(O, Resource::Surface).empty()) &&
         !O.Target->IsNonDifferentiable && P.Active.hasUsefulOutput(O);
}

/// A texture that the function makes over its own memory is checked while
/// compiling, so this is about the caller's.
static void announceIfVaried(Plan &P, Builder B, Value *V) {
  if (V->Ty->isPointer() &&
      (V->Ty->Element->holdsReals() || V->Ty->Element->isRaw()) &&
      P.Pointers.any(P.Active.varied(P.Pointers.of(V)),
                     [](const Object &O) { return !O.isOwn(); }))
    B.runtime(RuntimeCall::CarriesDerivative, V);
}

static void announceWrites(Plan &P, Op &O) {
  Builder B(P.Ctx, O);
  bool IsCall = O.is(Opcode::Call) && !O.Target->IsSink;
  if ((IsCall && O.Target->Channels & WritesArrays) ||
      !argumentsNaming(O, Resource::Surface).empty())
    B.runtime(RuntimeCall::OverwriteArrays);
  ArrayRef<Value *> Written;
  if (O.is(Opcode::Store, Opcode::Update, Opcode::Copy, Opcode::Fill))
    Written = O.operands().take_front();
  else if (O.is(Opcode::Launch) || (IsCall && O.Effects >= Effect::Writes))
    Written = O.operands();
  for (Value *V : Written)
    if (V->Ty->isPointer() && !V->Ty->PointsToConst &&
        P.Pointers.any(P.Pointers.of(V), mayBeOnDevice))
      B.runtime(RuntimeCall::OverwriteBuffer, V);
}

void cuclad::watchTextures(Plan &P) {
  if (P.Request.side() != Side::Host)
    return;
  SmallVector<Op *> Launches =
      collect(*P.F.Body, [&](Op &O) { return samples(P, O); });
  if (Launches.empty())
    return;
  for (Value *Param : llvm::reverse(P.F.Params))
    announceIfVaried(P, Builder(P.Ctx, P.F.Body->Ops.front()), Param);
  for (Op *O : collect(*P.F.Body, [](Op &) { return true; })) {
    announceWrites(P, *O);
    if (O->is(Opcode::Load, Opcode::Call) ||
        (O->is(Opcode::Global) && O->Sym->isOnDevice()))
      for (Value *V : O->Results)
        announceIfVaried(P, Builder(P.Ctx, *O).after(*O), V);
  }
  for (Op *O : Launches) {
    Builder B(P.Ctx, *O);

    bool IsReversed = P.Work.contains(O);
    auto Sample = [&](RuntimeCall Call, Value *V) {
      B.runtime(Call, V).IsReversed = IsReversed;
    };
    for (Value *V : argumentsNaming(*O, Resource::Texture))
      Sample(RuntimeCall::Sample, V);
    for (const Symbol *Sym : variablesWithTextures(*O)) {
      SmallVector<Resource> Resources;
      addResources(Sym->Ty, Sym->Names, Resources);
      unsigned Next = 0;
      B.forEachScalar(B.global(Sym), [&](ArrayRef<Value *> At) {
        if (Resources[Next++] == Resource::Texture)
          Sample(RuntimeCall::SampleAt, At[0]);
      });
    }
    if (IsReversed && !argumentsNaming(*O, Resource::Surface).empty())
      B.runtime(RuntimeCall::KeepArrays);
  }
}
