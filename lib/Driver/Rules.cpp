//===- Rules.cpp - Functions that are generated to serve as rules ---------===//

#include "Analysis/PointsTo.h"
#include "Driver/Generator.h"
#include "IR/Builder.h"
#include "IR/Errors.h"
#include "IR/Rule.h"
#include "IR/Runtime.h"
#include "Normalize/Passes.h"

using namespace cuclad;

/// Why \p O may not be repeated, or nothing.
static std::string objectionTo(Op &O, Side Where) {
  auto Uses = [](const Symbol *Sym) {
    return "uses the variable '" + Sym->Name + "'";
  };
  if (O.is(Opcode::Global) && !O.Sym->IsConst)
    return Uses(O.Sym);
  if (O.is(Opcode::Atomic))
    return "uses '" + O.FunctionName + "'";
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

/// A pullback that other files link to runs its function again, on the copies
/// that its caller kept. So the function may depend on nothing but its
/// arguments, and do nothing else.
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
      Out.Problems.push_back({O.Where, ErrorId::ImpureFunction,
                              "cannot export the pullback of '" + F.Name +
                                  "', which would run it again: it " +
                                  Objection,
                              "pass what it needs as arguments, or define it "
                              "in the files that differentiate it"});
    return !Objection.empty();
  });
}

/// Makes each `+=` through the \p Shared parameters of \p F atomic. Returns how
/// many there were, unless \p F uses that memory otherwise.
static std::optional<unsigned> makeSumsAtomic(Function &F,
                                              ArrayRef<bool> Shared) {
  PointsTo Pointers(F);
  auto IsShared = [&](const ObjectSet &Objects) {
    return Pointers.any(Objects, [&](const Object &O) {
      return O.Root && O.Root->TheKind == Value::Param && Shared[O.Root->Index];
    });
  };
  SmallVector<Op *> Sums;
  bool DoesMore = anyOp(*F.Body, [&](Op &O) {
    if (O.is(Opcode::Call))
      return !O.Target->IsSink && IsShared(Pointers.touchedBy(O, false, true));
    if (O.is(Opcode::Unsupported))
      return true;
    if (O.Effects < Effect::Reads ||
        llvm::none_of(
            O.operands(), [&](Value *V) { return IsShared(Pointers.of(V)); }))
      return false;
    if (O.is(Opcode::Update))
      Sums.push_back(&O);
    return !O.is(Opcode::Update, Opcode::Atomic) &&
           !(O.is(Opcode::Load) && !O.result()->Ty->isReal());
  });
  if (DoesMore)
    return std::nullopt;
  for (Op *Sum : Sums) {
    Builder(*F.Ctx, *Sum).runtime(RuntimeCall::GenericAdd, Sum->operands());
    Sum->erase();
  }
  return Sums.size();
}

std::string Generator::threadSafeFormOf(const Rule &Given,
                                        ArrayRef<bool> Shared) {
  auto [Known, IsNew] =
      SafeForms.try_emplace({&Given, SmallVector<bool>(Shared)});
  if (!IsNew || !Given.Written || !Given.Written->body())
    return Known->second;
  Function &F = wrapFunction(Ctx, *Given.Written, {});
  Passes.prepare(F, requestFor(ReverseRequest::DeviceFunction, Shared));
  std::optional<unsigned> Sums = makeSumsAtomic(F, Shared);
  if (Sums.value_or(0) == 0)
    return Known->second = Sums ? Given.Pullback : "";

  Known->second = F.Name + "_atomically" + std::to_string(SafeForms.size());
  std::string Text =
      print(F, Side::Device, "static __device__ void " + Known->second);
  Out.Shown += Text + "\n";
  if (Options.Compiling == Side::Device)
    Out.Kernels += forBothPasses(Text);
  return Known->second;
}
