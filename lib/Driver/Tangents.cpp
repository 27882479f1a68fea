//===- Tangents.cpp - Tangent programs, and the kernels that they launch --===//

#include "AD/Forward/Forward.h"
#include "Driver/Generator.h"
#include "IR/Errors.h"
#include "IR/Runtime.h"
#include "IR/Verifier.h"
#include "Lower/Launchers.h"
#include "Normalize/Passes.h"
#include "Optimize/Passes.h"
#include "Optimize/Products.h"

using namespace cuclad;

namespace {

/// A function that a pass has made, for other passes to start from.
class Generated final : public Callee {
public:
  Generated(Function &Body, std::string Own)
      : Body(Body), Own(std::move(Own)) {}
  Function *body() override { return &Body; }
  std::string pattern() override { return Own; }
  std::string identity() override { return Own; }

private:
  Function &Body;
  std::string Own;
};

} // namespace

Callee &Generator::calleeFor(Function &F, const Callee &Original,
                             std::string Name) {
  Callee &Made =
      *Callees.emplace_back(std::make_unique<Generated>(F, std::move(Name)));
  Made.Name = Original.Name;
  Made.IsKernel = Original.IsKernel;
  Made.LaunchBound = Original.LaunchBound;
  for (auto [V, How] : llvm::zip(F.Params, F.Passings))
    Made.Parameters.push_back({V->Name, V->Ty, How});
  return Made;
}

ReverseRequest Generator::tangentRequest(ReverseRequest::Kind Kind,
                                         ArrayRef<bool> Requested) const {
  ReverseRequest Made = requestFor(Kind, Requested);
  Made.IsForward = true;
  Made.Allowed.Rescaling = false;
  // Workspaces find their tangents by address, so one variant serves for any
  // that share an allocation.
  Made.Merges = Kind == ReverseRequest::HostFunction;
  return Made;
}

Function *Generator::tangentOf(Function &Primal, ReverseRequest Request,
                               std::vector<Problem> &Problems,
                               uint64_t *ExtraSharedBytes) {
  Function *F = &cloneFunction(Primal);
  Forwarded Made = Passes.addTangents(*F, Request);
  // A workspace that cannot carry a derivative is checked to be apart instead.
  if (!Made.Problems.empty() && std::exchange(Request.Merges, false))
    Made = Passes.addTangents(*(F = &cloneFunction(Primal)), Request);
  if (Made.Problems.empty())
    checkCachesInKernels(
        Primal, Request,
        [&](Op &Launch, ArrayRef<bool> Active) {
          return bodyOf(Launch, Active);
        },
        Made.Problems);
  for (const Forwarded::Launch &Each : Made.Launches)
    if (Callee *Kernel = Made.Problems.empty()
                             ? tangentKernelOf(Each, Made.Problems)
                             : nullptr)
      redirectLaunch(Ctx, Each, *Kernel);
  if (Made.Problems.empty()) {
    verify(*F, "adding tangents");
    normalize(*F);
    for (Op *O : collect(*F->Body, Opcode::Unsupported))
      Made.Problems.push_back({O->Where, O->Error, O->Message, O->Advice});
  }
  if (ExtraSharedBytes)
    *ExtraSharedBytes = Made.ExtraSharedBytes;
  llvm::append_range(Problems, Made.Problems);
  return Made.Problems.empty() ? F : nullptr;
}

/// The size of \p Launch's blocks, if that is fixed.
static unsigned threadsOf(const Op &Launch) {
  uint64_t Threads = 1;
  for (Value *Size : Launch.operands().slice(LaunchBlock, 3))
    Threads *= Size->isConstant() ? Size->Int : 0;
  return Threads <= MaxBlock ? Threads : 0;
}

/// What the host's pass has for a kernel that only the device's can make.
static Function &stubFor(Context &Ctx, const Forwarded::Launch &Waiting) {
  Function &Stub = Ctx.newFunction(Waiting.Site->Target->Name, {});
  for (Value *V : launchArguments(*Waiting.Site))
    Stub.addParam({"", V->Ty});
  for (Value *V : Waiting.Tangents)
    Stub.addParam({"", V->Ty});
  Stub.addParam({"", Ctx.Unsigned});
  return Stub;
}

Callee *Generator::tangentKernelOf(const Forwarded::Launch &Waiting,
                                   std::vector<Problem> &Problems) {
  Op &Launch = *Waiting.Site;
  Callee &Kernel = *Launch.Target;
  if (!Kernel.body()) {
    Problems.push_back(undefinedKernel(Launch));
    return nullptr;
  }
  // It needs more registers than the original, and its blocks must still fit.
  unsigned Bound = Kernel.LaunchBound ? Kernel.LaunchBound : threadsOf(Launch);
  auto [Name, Opening] =
      nameFor(Launch, "_jvp", keyOfArguments(Launch) + std::to_string(Bound));
  if (Opening.empty())
    return TangentKernels[Name];

  BoundSymbols Symbols;
  Function &Wrapper = wrapLaunch(Launch, Symbols);
  ReverseRequest Request =
      tangentRequest(ReverseRequest::KernelPullback, toBools(Launch.Active));
  llvm::append_range(Request.GivenReals, Launch.GivenReals.set_bits());
  // As for a device function: with no reverse sweep, threads may return early.
  Passes.prepare(
      Wrapper,
      tangentRequest(ReverseRequest::DeviceFunction, Request.Requested),
      Symbols);
  std::vector<Problem> Faults;
  checkSignature(Wrapper, Faults);
  uint64_t Extra = 0;
  Function *Body = tangentOf(Wrapper, Request, Faults, &Extra);
  if (!Faults.empty() && !Options.KernelsAreCompiled) {
    llvm::append_range(Problems, Faults);
    return TangentKernels[Name] = nullptr;
  }
  Function &Stub = stubFor(Ctx, Waiting);
  Callee &Made = calleeFor(Body ? *Body : Stub, Kernel, Name);
  Made.LaunchBound = Bound;
  for (auto [Param, Names] : llvm::zip(Made.Parameters, resourcesOf(Kernel)))
    Param.Names = Names;

  std::string Heading = kernelHeading(Name, Wrapper, Bound ? Bound : MaxBlock);
  std::string Text = "// Only the device's compile can show " + Name + ".\n";
  if (Body) {
    Function &Printed = cloneFunction(*Body);
    lowerProducts(Printed, /*ForSpeed=*/true);
    expectDivergence(Printed);
    if (Options.Compiling == Side::Device)
      refuseUnnameables(Printed);
    Text = print(Printed, Side::Device, Heading);
  }
  Out.Shown += Text + "\n";
  bool OnDevice = Options.Compiling == Side::Device;
  std::optional<LauncherNeeds> Needs;
  if (OnDevice)
    Needs.emplace(Wrapper);
  Out.Kernels +=
      Opening +
      (OnDevice ? forBothPasses(Text)
                : print(cloneFunction(Stub), Side::Device, Heading)) +
      defineTangentLayout(Name, Kernel, OnDevice ? Extra : 0,
                          Needs ? &*Needs : nullptr) +
      "}\n";
  return TangentKernels[Name] = &Made;
}
