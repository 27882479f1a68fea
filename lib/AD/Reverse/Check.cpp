//===- Check.cpp - Refusing what would come out wrong ---------------------===//

#include "AD/Reverse/Plan.h"
#include "AD/Rules/MathRules.h"
#include "Analysis/Caches.h"
#include "Analysis/Effects.h"
#include "IR/Errors.h"
#include "IR/Rule.h"
#include "IR/Runtime.h"

using namespace cuclad;

static void refuseUnsupported(Plan &P, const Op &O) {
  P.refuse(O.Where, O.Error, "cannot differentiate " + O.Message, O.Advice);
}

bool cuclad::isAtomicSum(const Op &O) {
  return O.is(Opcode::Atomic) &&
         (O.Combines == Combiner::Add || O.Combines == Combiner::Sub);
}

namespace {

class Checker {
public:
  explicit Checker(Plan &P) : P(P) {}
  void operation(Op &O);

private:
  void overwrite(Op &O);
  void call(Op &O);
  void rule(Op &O);
  void access(Op &O);
  void copy(Op &O);
  void launch(Op &O);
  bool communicates() const;

  Plan &P;
};

} // namespace

/// What it overwrites would keep an adjoint that is no longer its own.
void Checker::overwrite(Op &O) {
  auto OnlyMovesCursors = [](Value *V) {
    return !V->Ty->isPointer() ||
           (V->Ty->Element->isPointer() && V->Ty->Element->PointsToConst);
  };
  if (O.Target->WrittenGlobals.empty() &&
      llvm::all_of(O.operands(), OnlyMovesCursors))
    return;
  if (!P.Active.active(P.Pointers.touchedBy(O, true, true), &O).empty())
    P.refuse(O.Where, ErrorId::HiddenWrite,
             "'" + O.Target->Name +
                 "' is not differentiated, but may overwrite data that is",
             "pass it a pointer to const, or a buffer of its own");
}

void Checker::rule(Op &O) {
  Callee &Target = *O.Target;
  const Rule &Given = *Target.Custom;
  bool OnHost = P.Request.side() == Side::Host;
  if (const std::optional<Problem> &Fault = Given.ForwardFault; Fault && OnHost)
    return P.refuse(O.Where, Fault->Id, Fault->Message, Fault->Advice);
  // The analyses cannot see where such pointers lead, and so what is active.
  if (Target.IsConstructor &&
      O.operand(0)->Ty->Element->contains([](const Type &T) {
        return T.isPointer() && (T.reachesReals() || T.Element->isVoid());
      }))
    return P.refuse(
        O.Where, ErrorId::RuleMemory,
        "cannot use the rule for the constructor of '" + Target.Name +
            "': the class holds pointers",
        "remove the rule, or give it to a function that the constructor calls");
  if (!P.Work.contains(&O) || P.Request.IsForward)
    return;
  if (const std::optional<Problem> &Fault = Given.PullbackFault)
    return P.refuse(O.Where, Fault->Id, Fault->Message, Fault->Advice);
  auto Refuse = [&](ErrorId Id, const std::string &Why,
                    const std::string &Advice) {
    P.refuse(O.Where, Id,
             "cannot use the rule for '" + Target.Name + "' here: " + Why,
             Advice);
  };
  if (Given.Pullback.empty())
    return Refuse(ErrorId::UnusedRule, "it has no pullback",
                  "define '" + Target.ruleName() + "_pullback'");
  if (OnHost ? !Given.OnHost : !Given.OnDevice || Given.TakesCall)
    return Refuse(
        ErrorId::RuleSignature,
        OnHost ? "its pullback cannot run on the host"
               : "its pullback cannot run on a device",
        "declare it '__host__ __device__', and without a 'clad::Call'");
  if (!Target.Parameters.empty() &&
      Target.Parameters[0].How == Passing::Result &&
      !isReferent(Target.Parameters[0]))
    return Refuse(
        ErrorId::RuleMemory,
        "the function returns an object that is large, or holds pointers",
        "write the result through a pointer");
  for (unsigned I : P.Active.active(P.Pointers.touchedBy(O, false, true), &O))
    if (const Symbol *Sym = P.Pointers.Objects[I].Sym;
        Target.Globals.contains(Sym) && !(OnHost && Sym->isShared()))
      return Refuse(ErrorId::RuleGlobal,
                    "a derivative also flows through '" + Sym->Name + "'",
                    "pass that variable as an argument");
}

void Checker::call(Op &O) {
  Callee &Target = *O.Target;
  if (Target.IsSink)
    return;
  if (Target.IsNonDifferentiable)
    return overwrite(O);
  if (Target.Custom)
    return rule(O);
  // These may hand a number on as another type.
  bool MayReinterpret =
      Target.IsAssembly ||
      (Target.IsSystem && StringRef(Target.Name).starts_with("__") &&
       O.Results.size() + O.operands().size() > 1) ||
      llvm::any_of(O.operands(), [](Value *V) {
        return V->Ty->isPointer() &&
               V->Ty->Element->contains(
                   [](const Type &T) { return T.HidesReal; });
      });
  if (!P.Work.contains(&O) && !(MayReinterpret && P.isGivenVariedReal(O)))
    return;
  if (Target.IsAssembly)
    return P.refuse(
        O.Where, ErrorId::InlineAssembly,
        "cannot differentiate inline assembly",
        "write the operation in C++, or put it in a function and define "
        "'clad::custom_derivatives::<function>_pullback'");
  if (P.Active.restsOnGlobals(O))
    return P.refuse(
        O.Where, ErrorId::UnknownGlobals,
        "cannot tell whether a derivative passes through global variables in " +
            (Target.IsIndirect
                 ? Target.Name
                 : "'" + Target.Name + "', whose definition is not known here"),
        "if it leaves them alone, mark it or a function around it "
        "CLAD_NONDIFFERENTIABLE; otherwise make its definition visible here");
  if (Target.IsIndirect)
    return P.refuse(O.Where, ErrorId::FunctionPointer,
                    "cannot differentiate " + Target.Name,
                    "call the function by its name, or pass a lambda");
  // A library that calls the user's function is not to blame for it.
  Location Where = O.Where;
  if (!Target.IsSystem)
    Where.Library = nullptr;
  P.refuse(Where, ErrorId::NoDefinition,
           "cannot differentiate the call of '" + Target.Name +
               "', whose definition is not known here",
           "define '" + Target.ruleName() +
               (P.Request.IsForward ? "_pushforward" : "_pullback") +
               "', or mark " +
               (Target.IsSystem ? "a function that calls it" : "the function") +
               " CLAD_NONDIFFERENTIABLE");
}

/// Whether the kernel reads derivatives back from memory that it writes.
bool Checker::communicates() const {
  ObjectSet Read, Written;
  for (Op *O : P.Work)
    if (O->is(Opcode::Load, Opcode::Store, Opcode::Update, Opcode::Atomic))
      (O->is(Opcode::Load) ? Read : Written) |= P.Pointers.of(O->operand(0));
  return P.Pointers.any(Read & Written, [](const Object &O) {
    return O.TheKind != Object::Local;
  });
}

static void refuseType(Plan &P, const Op &O, const Type *Ty) {
  bool IsVector = StringRef(Ty->describe()).contains("vector");
  P.refuse(O.Where, ErrorId::NumberType,
           "cannot differentiate values of type '" + Ty->describe() + "'",
           IsVector ? "use 'float' or 'double'; for Eigen, define "
                      "EIGEN_DONT_VECTORIZE"
                    : "use 'float' or 'double'");
}

void Checker::access(Op &O) {
  const Type *Ty = O.operand(0)->Ty->Element;
  if (O.is(Opcode::Load) && Ty->HidesReal && P.leadsToVaried(O.operand(0), &O))
    return refuseType(P, O, Ty);
  // The fields of the 8-bit reals are integers.
  for (Op *Step = O.operand(0)->producer(); Step && Step->isAddressStep();
       Step = Step->operand(0)->producer())
    if (const Type *Outer = Step->operand(0)->Ty->Element;
        Outer->HidesReal && P.leadsToVaried(O.operand(0), &O))
      return refuseType(P, O, Outer);
  if (!P.Work.contains(&O))
    return;
  if (O.is(Opcode::Atomic) && !isAtomicSum(O))
    P.refuse(
        O.Where, ErrorId::AtomicOrder,
        "cannot differentiate '" + O.FunctionName + "'",
        "its outcome depends on the order of the threads; only 'atomicAdd' and "
        "'atomicSub' have a derivative");
  else if (O.is(Opcode::Atomic) && P.Active.isActive(O.result()))
    P.refuse(O.Where, ErrorId::AtomicOrder,
             "cannot differentiate the value that '" + O.FunctionName +
                 "' returns",
             "it depends on the order of the threads; read the sum after a "
             "barrier, or in "
             "another kernel");
  else if (O.is(Opcode::Load) && O.operand(0)->Ty->PointsToVolatile &&
           P.Request.isKernel() && communicates() &&
           !anyOp(*P.F.Body,
                  [](Op &Any) { return Any.is(Opcode::WarpBarrier); }))
    P.refuse(O.Where, ErrorId::ThreadCommunication,
             "cannot differentiate threads that communicate through 'volatile' "
             "memory",
             "order them with '__syncwarp'; or with '__syncthreads', and drop "
             "the 'volatile'; or split the kernel in two");
}

void Checker::copy(Op &O) {
  bool HasAdjoint = P.Work.contains(&O);
  if (P.Request.side() == Side::Device && (HasAdjoint || isCudaCall(O)))
    return P.refuse(O.Where, ErrorId::HostOnly,
                    "cannot differentiate this '" + nameOf(O.Memory).str() +
                        "' in device code",
                    "assign the elements in a loop");
  if (contentsMovedBy(O) & AsIntegers &&
      !P.Active.active(P.Pointers.of(O.operand(0)), &O, AsIntegers).empty()) {
    if (!copiedInteger(O))
      P.refuse(O.Where, ErrorId::RequestedInteger,
               "cannot differentiate a copy of records that hold a requested "
               "integer",
               "leave sizes and indices out of the request, or assign the "
               "elements in a loop");
    return;
  }
  const Type *Element = copiedType(P, O);
  if (!Element)
    Element = tracedElementType(O.operand(0));
  bool MovesPointers =
      O.is(Opcode::Copy) && Element && Element->holdsPointers() &&
      !P.Active.active(P.Pointers.closure(P.Pointers.of(O.operand(0))))
           .empty() &&
      Element->contains(
          [](const Type &T) { return T.isPointer() && T.reachesReals(); });
  if (MovesPointers && fillsTable(P, O, Element)) {
    P.FilledTables.insert({&O, Element});
    if (!Element->holdsReals())
      P.Work.remove(&O);
  } else if (MovesPointers)
    P.refuse(
        O.Where, ErrorId::PointerTable,
        "cannot differentiate a copy of pointers to differentiated data",
        "pass the pointers to the kernel as arguments, alone or in a struct");
  else if (HasAdjoint && (!Element || !Element->holdsReals()))
    P.refuse(O.Where, ErrorId::UntypedCopy,
             "cannot tell what type of elements this '" +
                 nameOf(O.Memory).str() + "' moves",
             "give one of its pointers the elements' type");
  else if (HasAdjoint && Element->contains([&](const Type &T) {
             return T.HidesReal || T.IsUnion ||
                    (T.isNarrow() && !soleReal(Element));
           }))
    P.refuse(O.Where, ErrorId::UntypedCopy,
             "cannot differentiate a copy of '" + Element->describe() + "'",
             "use 'float' or 'double' outside any union, or keep 16-bit floats "
             "in arrays of their own");
}

void Checker::launch(Op &O) {
  if (P.Request.side() == Side::Device)
    return P.refuse(O.Where, ErrorId::HostOnly,
                    "cannot differentiate a launch from device code",
                    "launch the kernel from the host");
  if (O.Target->IsNonDifferentiable)
    overwrite(O);
  checkTables(P, O);
  auto Buffers = llvm::count_if(launchArguments(O),
                                [](Value *V) { return V->Ty->isPointer(); });
  if (Buffers > 64)
    P.refuse(O.Where, ErrorId::TooManyArguments,
             "cannot differentiate a launch with more than 64 pointers",
             "pass offsets into fewer buffers");
}

void Checker::operation(Op &O) {
  switch (O.Code) {
  case Opcode::Unsupported:
    return refuseUnsupported(P, O);
  case Opcode::Call:
    return call(O);
  case Opcode::Load:
  case Opcode::Store:
  case Opcode::Update:
  case Opcode::Atomic:
    return access(O);
  case Opcode::Copy:
  case Opcode::Fill:
    return copy(O);
  case Opcode::Launch:
    return launch(O);
  case Opcode::Math:
    if (P.Work.contains(&O) && O.result()->Ty->isReal() && !hasMathRule(O))
      P.refuse(O.Where, ErrorId::NoDefinition,
               "there is no rule for '" + O.FunctionName + "'",
               "define 'clad::custom_derivatives::" + O.FunctionName +
                   "_pullback'");
    return;
  case Opcode::Alloc:
  case Opcode::Free:
    if (P.Request.side() == Side::Device)
      P.refuse(O.Where, ErrorId::HostOnly,
               "cannot differentiate allocation in device code",
               "use a local array, or a buffer that the host allocates");
    return;
  case Opcode::Fence:
    if (communicates())
      P.refuse(O.Where, ErrorId::ThreadCommunication,
               "cannot differentiate threads that communicate through a memory "
               "fence",
               "order them with '__syncthreads', or split the kernel in two");
    return;
  case Opcode::Barrier:
    if (!P.Request.isKernel())
      P.refuse(
          O.Where, ErrorId::Barrier,
          "cannot differentiate a barrier outside the gradient of a kernel",
          "request the gradient of the whole kernel");
    for (Op *Outer = O.parentOp(); Outer; Outer = Outer->parentOp())
      if (Outer->is(Opcode::Recursion))
        return P.refuse(
            O.Where, ErrorId::Barrier,
            "cannot differentiate a barrier in a recursive function",
            "write the recursion as a loop");
    return;
  default:
    return;
  }
}

/// A gradient starts from the result, or from the adjoint of what is written.
static void checkSeeds(Plan &P) {
  ObjectSet Written;
  for (const Effects::Access &Write : Effects(P.F, P.Pointers, false).Writes)
    Written |= Write.Objects;
  bool HasSeed = llvm::any_of(P.F.Body->yield().operands(), [](Value *V) {
    return V->Ty->isReal() || V->Ty->isInt();
  });
  for (unsigned I : Written) {
    const Object &Each = P.Pointers.Objects[I];
    if (!P.Active.isRequested(Each))
      continue;
    HasSeed = true;
    // What a copy shares with the caller's object outlives the call.
    if (!P.Request.CopiesContainers &&
        P.F.Passings[Each.Root->Index] == Passing::Copy &&
        Each.Root->Ty->Element->HasDestructor)
      return P.refuse(P.F.Where, ErrorId::ChangedArgument,
                      "cannot differentiate a function that changes '" +
                          Each.name() + "', an object that it takes by value",
                      "take it by reference, or change a copy");
  }
  if (!HasSeed && !P.Request.IsExport && P.Request.WantsOutput)
    P.refuse(P.F.Where, ErrorId::NoOutput,
             "there is nothing to seed: '" + P.F.Name +
                 "' returns no number, and writes to none of the requested "
                 "parameters",
             "request the parameter that receives the result too");
}

static void refuseCaches(ArrayRef<Op *> Tests, std::vector<Problem> &Problems) {
  for (Op *Test : Tests)
    if (!Test->is(Opcode::Call) || Test->Target->IsLookup ||
        (!Test->Target->Touches && Test->Effects == Effect::Reads))
      Problems.push_back(
          {Test->Where, ErrorId::CachedResult,
           "cannot differentiate a cache: if the input equals that of an "
           "earlier call, a result is reused without its derivative",
           "do the work on every call, or test the input outside the "
           "differentiated function"});
}

void cuclad::checkCachesInKernels(Function &Primal,
                                  const ReverseRequest &Request,
                                  KernelViewer View,
                                  std::vector<Problem> &Problems) {
  if (!anyOp(*Primal.Body, [](Op &O) { return O.is(Opcode::Launch); }))
    return;
  PointsTo Pointers(Primal);
  Activity Active = activityFor(Primal, Pointers, Request);
  refuseCaches(findCacheTests(Primal, Pointers, Active, View), Problems);
}

void cuclad::checkDifferentiable(Plan &P) {
  for (Op *O : collect(*P.F.Body, Opcode::Unsupported))
    if (O->HidesOtherErrors)
      return refuseUnsupported(P, *O);
  // All else that is wrong with such a value follows from this.
  for (Op *O : collect(*P.F.Body, [](Op &) { return true; }))
    for (Value *V : O->Results)
      if (V->Ty->HidesReal && P.Active.isVaried(V))
        return refuseType(P, *O, V->Ty);
  Checker C(P);
  walk(*P.F.Body, [&](Op &O) { C.operation(O); });
  refuseCaches(findCacheTests(P.F, P.Pointers, P.Active), P.Result.Problems);
  checkBits(P);
  checkEscapes(P);
  if (P.Result.Problems.empty())
    checkPacking(P);
  if (P.Result.Problems.empty() &&
      P.Request.TheKind != ReverseRequest::KernelPullback)
    checkSeeds(P);
}

void cuclad::checkSignature(Function &Kernel, std::vector<Problem> &Problems) {
  PointsTo Pointers(Kernel);
  auto IsConst = [](const Object &O) {
    return O.TheKind == Object::Argument && O.Root->Ty->PointsToConst &&
           O.Root->Ty->Element->holdsReals();
  };
  walk(*Kernel.Body, [&](Op &O) {
    if (!O.is(Opcode::Store, Opcode::Update, Opcode::Atomic))
      return;
    if (const ObjectSet &Targets = Pointers.of(O.operand(0));
        !Targets.empty() && !Pointers.any(Targets, std::not_fn(IsConst)))
      Problems.push_back({O.Where, ErrorId::ConstWrite,
                          "cannot differentiate a kernel that writes through a "
                          "pointer to const",
                          "take 'const' off the kernel's parameter"});
  });
}

void cuclad::checkGradient(const ReverseRequest &Request, Reversed &Result) {
  std::vector<Problem> &Problems = Result.Problems;
  walk(*Result.Gradient->Body, [&](Op &O) {
    if (O.is(Opcode::Unsupported))
      Problems.push_back(
          {O.Where, ErrorId::EscapingPointer,
           "cannot follow a pointer to a local object of a recursive function, "
           "once it has been stored or returned",
           "use an index in its place, or keep the object outside the "
           "recursion"});
    if (Request.TheKind != ReverseRequest::KernelPullback)
      return;
    bool IsOpaque =
        O.is(Opcode::Call) && (O.IsOmitted || O.Effects == Effect::Opaque);
    if (IsOpaque || (O.is(Opcode::Atomic) && O.hasUsedResult()))
      Problems.push_back(
          {O.Where, ErrorId::KernelSideEffect,
           "cannot repeat '" + (IsOpaque ? O.Target->Name : O.FunctionName) +
               "' in the kernel's pullback, which needs its outcome",
           "have an earlier kernel store that outcome in a buffer, or request "
           "the gradient of this kernel itself"});
  });
}
