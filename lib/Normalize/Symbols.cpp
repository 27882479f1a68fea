//===- Symbols.cpp - Device variables as arguments of launches ------------===//
//
// A device variable that changes during a host function is a buffer like any
// other: it may carry a derivative, and may need a snapshot.
//
//===----------------------------------------------------------------------===//

#include "IR/Kernels.h"
#include "Normalize/Inliner.h"
#include "Normalize/Passes.h"

using namespace cuclad;

static size_t countOwnOperands(Op &Launch) {
  size_t Count = LaunchArguments;
  for (const Parameter &P : Launch.Target->Parameters)
    Count += P.How == Passing::Copy ? P.Ty->Element->countScalars() : 1;
  return Count;
}

void cuclad::passSymbolsToLaunches(Function &F, Inliner &Calls,
                                   bool WithTables) {
  SmallVector<Op *> Launches = collect(*F.Body, Opcode::Launch);
  if (Launches.empty())
    return;
  llvm::SetVector<const Symbol *> ByHost, ByKernels;
  for (Op *Launch : Launches) {
    while (Launch->operands().size() > countOwnOperands(*Launch))
      Launch->removeOperand(Launch->operands().size() - 1);
    Launch->Symbols.clear();
    Calls.summarize(*Launch->Target);
    ByKernels.set_union(Launch->Target->WrittenGlobals);
  }
  removeDeadCode(F);
  // The device's pass may see host code read one, under `__CUDA_ARCH__`.
  for (Op *Global : collect(*F.Body, Opcode::Global))
    if (!isOnlyRead(Global->result()))
      ByHost.insert(Global->Sym);
  bool CallsByPointer = false;
  for (Op *Call : collect(*F.Body, [](Op &O) {
         return O.is(Opcode::Call, Opcode::FunctionRef);
       })) {
    Calls.summarize(*Call->Target);
    ByHost.set_union(Call->Target->WrittenGlobals);
    CallsByPointer |=
        Call->is(Opcode::Call) && footprintOf(*Call).CallsByPointer;
  }
  llvm::SetVector<const Symbol *> ByOthers;
  for (Op *Launch : Launches)
    for (const Symbol *Sym : Launch->Target->Globals)
      if ((Sym->Ty->holdsPointers() ? WithTables && Sym->Ty->reachesReals() &&
                                          isFlatTable(Sym->Ty->innermost())
                                    : CallsByPointer) &&
          !ByHost.contains(Sym) && !ByKernels.contains(Sym))
        ByOthers.insert(Sym);
  ByKernels.set_subtract(ByHost);

  for (Op *Launch : Launches) {
    Builder B(*F.Ctx, *Launch);
    // The host may not see all that a kernel reads, so it passes what it wrote.
    for (const Symbol *Sym :
         llvm::concat<const Symbol *const>(ByHost, ByKernels, ByOthers))
      if (Sym->isOnDevice() &&
          (ByHost.contains(Sym) || Launch->Target->Globals.contains(Sym))) {
        Value *Address = B.global(Sym);
        Address->Def->Effects = Effect::Reads;
        Launch->Symbols.push_back(Sym);
        Launch->addOperand(B.cast(
            Address,
            F.Ctx->pointerTo(Sym->Ty->innermost(),
                             Sym->IsConst || Sym->Where == Space::Constant ||
                                 ByOthers.contains(Sym))));
      }
  }
}

void cuclad::bindSymbols(Function &F,
                         const DenseMap<const Symbol *, Value *> &Bound) {
  for (Op *Global : collect(*F.Body, Opcode::Global))
    if (Value *Param = Bound.lookup(Global->Sym)) {
      Global->result()->replaceWith(
          Builder(*F.Ctx, *Global).cast(Param, Global->result()->Ty));
      Global->erase();
    }
}

bool cuclad::resolveSide(Function &F, Side Where) {
  const SmallVector<Op *> Tests = collect(*F.Body, Opcode::OnDevice);
  for (Op *Test : Tests) {
    Test->result()->replaceWith(F.Ctx->boolean(Where == Side::Device));
    Test->erase();
  }
  return !Tests.empty();
}
