//===- Compositions.cpp - Requests that take more than the reverse pass ---===//
//
// Each is a gradient request on a function that passes make of the user's:
//
//   jvp, jacobian    the tangent, with nothing requested
//   differentiate    the same by one part, as often as the order says
//   hvp, hessian     the tangent, with the inputs and their tangents requested
//   gradient         by parts: the function with inputs added to those
//
//===----------------------------------------------------------------------===//

#include "AD/Forward/Forward.h"
#include "Driver/Generator.h"
#include "IR/Errors.h"
#include "IR/Runtime.h"
#include "Lower/Adaptors.h"
#include "Lower/Launchers.h"
#include "Normalize/Passes.h"

using namespace cuclad;

static bool runsForEachInput(const Request &R) {
  return R.TheKind == Request::Hessian || R.TheKind == Request::Jacobian;
}

/// Has \p Wrapper pass copies of the objects that its callee would change.
static void protectObjects(Function &Wrapper, const Request &R) {
  Op &Call = *collect(*Wrapper.Body, Opcode::Call)[0];
  Builder B(*Wrapper.Ctx, Call);
  for (const auto &[Where, Used] : R.Target->Touches->Places) {
    if (Where.Root != Place::Operand || Where.Via || !Used.Written)
      continue;
    const Parameter &Param = R.Target->Parameters[Where.Index];
    const Type *Ty = Param.Ty->Element;
    if (Param.How != Passing::Reference || Param.Strays || Ty->HasDestructor ||
        Ty->IsOpen || (R.TheKind == Request::Jacobian && hasJacobian(Param)))
      continue;
    Value *Copy = B.var(Ty, Param.Name);
    B.copyObject(Copy, Call.operand(Where.Index));
    Call.setOperand(Where.Index, B.cast(Copy, Param.Ty));
  }
}

/// Refuses a function whose second run may differ from its first. Returns the
/// parameters that it updates, and that a Jacobian restores.
static SmallVector<bool> checkRepeatable(Function &F, const Request &R,
                                         std::vector<Problem> &Problems) {
  auto Refuse = [&](Op &O, const std::string &What) {
    Problems.push_back(
        {O.Where, ErrorId::RepeatedFunction,
         "cannot run '" + F.Name + "' once for each input, as it " + What,
         R.TheKind == Request::Hessian
             ? "call clad::hvp for each column, and restore the state between"
             : "call clad::jvp for each column, and restore the state "
               "between"});
  };
  PointsTo Pointers(F);
  ObjectSet Read;
  SmallVector<Op *> All = collect(
      *F.Body, [](Op &O) { return !O.is(Opcode::Call) || !O.Target->IsSink; });
  for (Op *O : All)
    Pointers.forEachAccess(*O,
                           [&](const ObjectSet &Objects, const Usage &Used) {
                             if (Used.Read)
                               Read |= Objects;
                           });
  SmallVector<bool> Updated(R.Requested.size());
  for (Op *O : All) {
    if (O->is(Opcode::Call) && O->Effects == Effect::Opaque &&
        !O->Target->Custom && !O->Target->IsNonDifferentiable &&
        O->hasUsedResult() && !O->result()->Ty->IsEnum &&
        !O->result()->Ty->isPointer() &&
        (!O->Target->body() || O->Target->CallsUnknown ||
         !O->Target->GetsFrom.empty()))
      Refuse(*O, "uses what '" + O->Target->Name + "' returns");
    for (unsigned I : Pointers.touchedBy(*O, true, false) & Read) {
      const Object &Each = Pointers.Objects[I];
      if (Each.isOwn() || Each.TheKind == Object::Foreign ||
          (Each.Root && F.Passings[Each.Root->Index] == Passing::Copy))
        continue;
      if (R.TheKind == Request::Jacobian && Each.TheKind == Object::Argument &&
          hasJacobian(R.Target->Parameters[Each.Root->Index]))
        Updated[Each.Root->Index] = true;
      else
        Refuse(*O, "reads and changes '" + Each.name() + "'");
    }
  }
  return Updated;
}

static void replaceParameter(Function &F, unsigned I, Value *With) {
  F.Params[I]->replaceWith(With);
  F.Params.erase(F.Params.begin() + I);
  F.Passings.erase(F.Passings.begin() + I);
  for (; I < F.Params.size(); ++I)
    F.Params[I]->Index = I;
}

/// Leaves a tangent program one result, which the reverse pass may seed. The
/// value goes to a last parameter if it is \p Wanted.
static void returnTangent(Function &F, const Type *Ty, bool Wanted) {
  Op &Exit = F.Body->yield();
  if (Exit.operands().empty())
    return;
  Builder B(*F.Ctx, Exit);
  if (Wanted)
    B.store(F.addParam({"_value", F.Ctx->pointerTo(Ty), Passing::Reference}),
            Exit.operand(0));
  Exit.removeOperand(0);
  Exit.setOperand(0, narrowTangent(B, Exit.operand(0), Ty));
}

/// For a requested kernel whose tangent only the device's pass can make.
static Function &stubOfTangent(Function &Kernel, ArrayRef<bool> Requested) {
  Function &Stub = Kernel.Ctx->newFunction(Kernel.Name, Kernel.Where);
  for (bool AreTangents : {false, true})
    for (auto [V, How] : llvm::zip(Kernel.Params, Kernel.Passings))
      if (!AreTangents || Requested[V->Index])
        Stub.addParam({V->Name, V->Ty, How});
  Stub.addParam({"_shared_offset", Kernel.Ctx->Unsigned});
  return Stub;
}

/// \p F has the input as its last parameter, and is left without it.
Function *Generator::derivativeOf(Function *F, const Request &R,
                                  ReverseRequest::Kind Kind) {
  const unsigned Input = F->Params.size() - 1;
  const bool ReturnsObject = F->Passings[0] == Passing::Result;
  const Type *Returned = returnedType(*R.Target);
  SmallVector<bool> Requested(F->Params.size());
  Requested[0] = ReturnsObject;
  Requested[Input] = true;
  ReverseRequest Request = tangentRequest(Kind, Requested);
  Request.WantsOutput = false;
  for (unsigned Order = 1; Order <= R.Order; ++Order) {
    // The last pass may have brought in calls of rules.
    if (Order > 1)
      Passes.prepare(
          *(F = &wrapFunction(Ctx, calleeFor(*F, *R.Target), R.Where)),
          Request);
    if (F = tangentOf(*F, Request, Out.Problems); !F)
      return nullptr;
    replaceParameter(*F, F->Params.size() - 1,
                     Ctx.constant(F->Params[Input]->Ty, 1));
    if (ReturnsObject) {
      Value *Own = F->Params[0];
      Own->replaceWith(Builder(Ctx, F->Body->Ops.front()).var(Returned));
      replaceParameter(*F, Input + 1, Own);
    }
    returnTangent(*F, Order < R.Order ? Ctx.widened(Returned) : Returned,
                  false);
  }
  replaceParameter(*F, Input, Ctx.constant(F->Params[Input]->Ty, 0));
  return F;
}

/// What is left to do for \p R once all but the reverse pass have run. It has
/// no Target if there is nothing, or if there were problems.
Composition Generator::compose(const Request &R, ReverseRequest::Kind Kind) {
  Composition Made{R};
  Request &Inner = Made.Inner;
  Inner.Target = Inner.Copying = nullptr;
  Inner.IsComposed = true;
  size_t Before = Out.Problems.size();

  const bool IsJacobian = R.TheKind == Request::Jacobian;
  SmallVector<bool> Varied = R.Requested;
  for (auto [Varies, Param] : llvm::zip(Varied, R.Target->Parameters))
    Varies |=
        Param.How == Passing::Result || (IsJacobian && hasJacobian(Param));
  Function *F = &wrapFunction(Ctx, *R.Target, R.Where);
  if (runsForEachInput(R))
    protectObjects(*F, R);
  ReverseRequest Request = tangentRequest(Kind, Varied);
  Passes.prepare(*F, Request);
  if (Request.side() != Options.Compiling && !Request.isKernel() &&
      !anyOp(*F->Body, mayNeedKernels))
    return Made;
  if (runsForEachInput(R))
    Made.Updated = checkRepeatable(*F, R, Out.Problems);
  if (!R.Parts.empty()) {
    perturbParts(*F, R.Parts, R.TheKind == Request::Derivative, Request,
                 Out.Problems);
    normalize(*F);
    for (const Request::Part &Each : R.Parts)
      Varied[Each.Parameter] = false;
    Varied.resize(F->Params.size(), true);
  }
  if (Out.Problems.size() != Before)
    return Made;

  Inner.Requested = Varied;
  if (R.TheKind == Request::Derivative) {
    F = derivativeOf(F, R, Kind);
  } else if (R.TheKind != Request::Gradient) {
    std::vector<Problem> Faults;
    Request.Requested = Varied;
    Request.WantsOutput = R.Parts.empty();
    Function *Tangent = tangentOf(*F, Request, Faults, &Made.ExtraSharedBytes);
    if (!Tangent && Request.isKernel() && Options.KernelsAreCompiled)
      Tangent = &stubOfTangent(*F, Varied);
    else
      llvm::append_range(Out.Problems, Faults);
    F = Tangent;
    if (F)
      returnTangent(*F, returnedType(*R.Target), !runsForEachInput(R));
    Inner.Requested.append(llvm::count(Varied, true), true);
  }
  if (!F)
    return Made;
  if (R.TheKind == Request::Jvp || R.TheKind == Request::Derivative ||
      IsJacobian)
    Inner.Requested.clear();
  Inner.Requested.resize(F->Params.size());
  Inner.Target = &calleeFor(*F, *R.Target);
  for (auto [Own, Param] :
       llvm::zip(R.Target->Parameters, Inner.Target->Parameters))
    Param = Own;
  Calls.summarize(*Inner.Target);
  return Made;
}

void Generator::answerComposed(const Request &R) {
  const bool IsKernel = R.Target->IsKernel;
  for (Side Where : {Side::Host, Side::Device}) {
    if (Where == Side::Host
            ? !R.OnHost
            : Options.Compiling == Side::Host || !R.OnDevice || IsKernel)
      continue;
    Composition Made =
        compose(R, IsKernel              ? ReverseRequest::Kernel
                   : Where == Side::Host ? ReverseRequest::HostFunction
                                         : ReverseRequest::DeviceFunction);
    if (!Made.Inner.Target)
      continue;
    Made.Inner.OnHost = Where == Side::Host;
    Made.Inner.OnDevice = Where == Side::Device;
    if (IsKernel) {
      Out.Kernels += defineTangentLayout(
          R.Name, *R.Target,
          Options.Compiling == Side::Device ? Made.ExtraSharedBytes : 0);
      answerKernel(Made.Inner, R.Requested);
    } else {
      answerFunction(Made.Inner);
    }
    if (Where == Options.Compiling)
      Out.Functions += defineAdaptors(Ctx, R, Made, Where);
  }
}
