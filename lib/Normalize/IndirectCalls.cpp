//===- IndirectCalls.cpp - Calls through pointers that can be told --------===//
//
//   p(x)   =>   p == f ? f(x) : p == g ? g(x) : p(x)
//
// The last call goes if p can be nothing else. A launch through a pointer is
// treated alike. Until then it is an Unsupported, whose operands are the
// pointer and those of the launch.
//
//===----------------------------------------------------------------------===//

#include "IR/Runtime.h"
#include "Normalize/Inliner.h"
#include "Normalize/Passes.h"

#include "llvm/ADT/MapVector.h"

using namespace cuclad;

using Candidates = llvm::MapVector<Callee *, Op *>;

/// Whether \p V is sure to be one of the functions that this adds to \p Found.
static bool traceChoices(Value *V, Candidates &Found) {
  // Null is never called.
  if (V->isLiteral())
    return true;
  if (Op *Named = V->from(Opcode::FunctionRef)) {
    Found[Named->Target] = Named;
    return true;
  }
  if (Op *Choice = V->from(Opcode::Select))
    return traceChoices(Choice->operand(1), Found) &&
           traceChoices(Choice->operand(2), Found);
  Op *If = V->from(Opcode::If);
  return If && llvm::all_of(If->Regions, [&](Region *R) {
           return traceChoices(R->yield().operand(V->Index), Found);
         });
}

static void dispatch(Context &Ctx, Op &Call, const Candidates &Targets,
                     bool IsComplete) {
  for (auto [Index, Entry] : llvm::enumerate(Targets)) {
    Builder B(Ctx, Call);
    Value *Named = B.cloneShell(*Entry.second, {}).result();
    if (IsComplete && Index + 1 == Targets.size())
      return Call.setOperand(0, Named);
    Op &If = B.createIf(B.binary(Opcode::Eq, Call.operand(0), Named));
    Op &Direct = B.atEnd(*If.Regions[0]).cloneShell(Call, Call.operands());
    Direct.setOperand(0, Named);
    Call.moveBefore(If.Regions[1]->yield());
    if (Call.Results.empty())
      continue;
    Value *Merged =
        B.merge(If, Direct.result(), Ctx.undefined(Call.result()->Ty));
    Call.result()->replaceWith(Merged);
    If.Regions[1]->yield().setOperand(0, Call.result());
  }
}

/// A kernel with a rule has a launcher, which takes other operands.
static bool resolveLaunch(Context &Ctx, Op &O) {
  Candidates Kernels;
  if (O.operands().empty() || O.operand(0)->Ty->TheKind != Type::Handle ||
      !traceChoices(O.operand(0), Kernels) || Kernels.empty() ||
      llvm::any_of(Kernels, [](const auto &Each) {
        return !Each.first->IsKernel || Each.first->dispatcher();
      }))
    return false;
  if (!O.operand(0)->from(Opcode::FunctionRef)) {
    dispatch(Ctx, O, Kernels, /*IsComplete=*/true);
    return true;
  }
  O.Code = Opcode::Launch;
  O.Message.clear();
  O.Target = Kernels.front().first;
  O.removeOperand(0);
  return true;
}

bool cuclad::resolveIndirectCalls(Function &F) {
  bool Changed = false;
  for (Op *O : collect(*F.Body, Opcode::Unsupported))
    Changed |= resolveLaunch(*F.Ctx, *O);
  SmallVector<Op *> References = collect(*F.Body, Opcode::FunctionRef);
  for (Op *Call : collect(*F.Body, Opcode::Call)) {
    if (!Call->Target->IsIndirect || Call->IsFallback)
      continue;
    Candidates Targets;
    bool IsComplete = traceChoices(Call->operand(0), Targets);
    // Guesses could lead to this call again without end. Those are counted.
    if (!IsComplete && Call->Target->dispatcher())
      continue;
    for (Op *Named : References)
      if (!IsComplete && Named->result()->Ty == Call->operand(0)->Ty)
        Targets[Named->Target] = Named;
    dispatch(*F.Ctx, *Call, Targets, IsComplete);
    Call->IsFallback = !Targets.empty();
    Changed |= !Targets.empty();
  }
  return Changed;
}

bool cuclad::dispatchIndirectCalls(Function &F, Inliner &Calls, Side Where,
                                   unsigned &Depth,
                                   llvm::function_ref<bool(Op &)> Wanted) {
  // Each function that a call may be could make that call again, if few do.
  constexpr unsigned MaxDepth = 3;
  SmallVector<Op *> Chosen = collect(*F.Body, [&](Op &O) {
    return O.is(Opcode::Call) && O.Target->IsIndirect && Wanted(O) &&
           O.Target->dispatcher();
  });
  if (Chosen.empty())
    return false;
  if (++Depth > MaxDepth) {
    for (Op *Call : Chosen) {
      Builder(*F.Ctx, *Call).runtime(RuntimeCall::PointerCallsTooDeep);
      for (Value *V : Call->Results)
        V->replaceWith(F.Ctx->constant(V->Ty, 0));
      Call->erase();
    }
    return true;
  }
  for (Op *Call : Chosen)
    Call->Target = Call->Target->dispatcher();
  return Calls.run(F, Where,
                   [&](Op &Call) { return llvm::is_contained(Chosen, &Call); });
}
