//===- LinkedPullbacks.cpp - Pullbacks that other files link to -----------===//
//
// Such a pullback runs its function again, on the copies that its caller kept.
// So the function may depend on nothing but its arguments, and do nothing else.
//
//===----------------------------------------------------------------------===//

#include "Driver/Generator.h"
#include "IR/Builder.h"
#include "IR/Rule.h"
#include "Transforms/Passes.h"

using namespace cuclad;

/// Why \p O may not be repeated, or nothing.
static std::string objectionTo(Op &O, Side Where) {
  auto Uses = [](const Symbol *Sym) {
    return "uses the variable '" + Sym->Name + "'";
  };
  if (O.is(Opcode::Global) && !O.Sym->IsConst)
    return Uses(O.Sym);
  if (O.is(Opcode::Atomic))
    return "uses '" + O.Text + "'";
  if (!O.is(Opcode::Call, Opcode::Launch))
    return "";
  for (const Symbol *Sym : O.Target->Globals)
    if (!Sym->isShared())
      return Uses(Sym);
  bool IsHarmless = O.is(Opcode::Launch) || O.Effects < Effect::Opaque ||
                    (O.Target->Custom && !O.Target->Communicates) ||
                    (Where == Side::Host && O.Target->IsSystem &&
                     StringRef(O.Target->Name).starts_with("cuda"));
  return IsHarmless ? "" : "calls '" + O.Target->Name + "'";
}

bool Generator::makeRepeatable(Function &F, Side Where) {
  // The first run has printed, and passed its checks. On a device the caller
  // may repeat that run too.
  SmallVector<Op *> All = collect(*F.Body, [](Op &) { return true; });
  for (Op *O : llvm::reverse(All))
    if (Where == Side::Host && O->is(Opcode::Call) && O->Target->IsSink &&
        !O->hasUsedResult())
      O->erase();
  removeDeadCode(F);
  return !anyOp(*F.Body, [&](Op &O) {
    std::string Objection = objectionTo(O, Where);
    if (!Objection.empty())
      Out.Problems.push_back({O.Where,
                              "cannot export the pullback of '" + F.Name +
                                  "', which would run it again: it " +
                                  Objection,
                              "pass what it needs as arguments, or define it "
                              "in the files that differentiate it"});
    return !Objection.empty();
  });
}
