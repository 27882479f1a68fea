//===- Kernels.cpp - Generated kernels, and their launchers ---------------===//
//
// Each is generated twice. The fast variant assumes what the launcher can test:
// that buffers are disjoint, and that unused dimensions have size one.
//
// Only the device's pass compiles the bodies. It tells the launcher what they
// need through a device variable, as the host may see another kernel.
//
//===----------------------------------------------------------------------===//

#include "Driver/Generator.h"
#include "IR/Errors.h"
#include "IR/Runtime.h"
#include "Lower/Launchers.h"
#include "Optimize/Passes.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace cuclad;

/// The most that a multiprocessor of any card can hold.
static constexpr unsigned MaxBlocks = 16;

/// Whether \p Kernel's gradient may call a function whose registers are
/// allotted apart. The linker rejects a bound that such a function exceeds.
static bool callsSeparateCode(Function &Kernel,
                              const GeneratorOptions &Options) {
  return (Options.IsRelocatable && !Options.IsOptimized) ||
         anyOp(*Kernel.Body, [&](Op &O) {
           return O.is(Opcode::Call) && !O.Target->IsSystem &&
                  (Options.IsRelocatable || !O.Target->body());
         });
}

std::string Generator::kernelHeading(const std::string &Name, Function &Primal,
                                     unsigned Threads, unsigned Blocks) const {
  // Given the size alone, ptxas would save registers for many blocks.
  return "static __global__ void " +
         (Threads && !callsSeparateCode(Primal, Options)
              ? "__launch_bounds__(" + std::to_string(Threads) + ", " +
                    std::to_string(Blocks) + ")\n"
              : "") +
         Name;
}

void Generator::addKernel(const std::string &Name, Function &Wrapper,
                          unsigned LaunchBound, ReverseRequest Request,
                          const BoundSymbols &Bound) {
  Passes.prepare(Wrapper, Request, Bound);
  if (Request.TheKind == ReverseRequest::KernelPullback &&
      !Options.KernelsAreCompiled)
    checkSignature(Wrapper, Out.Problems);
  LauncherNeeds Needs(Wrapper);
  bool OnDevice = Options.Compiling == Side::Device;
  for (bool IsFast : {true, false}) {
    auto HeadingFor = [&](unsigned Threads, unsigned Blocks = 1) {
      return kernelHeading(variantName(Name, IsFast), Wrapper, Threads, Blocks);
    };
    // A block that fits the original must fit one of the two.
    std::string Heading =
        HeadingFor(LaunchBound || IsFast ? LaunchBound : MaxBlock);
    if (!OnDevice)
      Out.Kernels +=
          Heading + spellKernelParameters(Wrapper, Request.Requested) + " {}\n";

    Request.IsFast = IsFast;
    llvm::SaveAndRestore Quiet(IsQuiet, IsQuiet || !IsFast ||
                                            Options.KernelsAreCompiled);
    Reversed Variant = derive(cloneFunction(Wrapper), Request);
    if (!Variant.Gradient && Options.KernelsAreCompiled) {
      ++UnshownKernels;
      Out.Shown += "// Only the device's compile can show " + Name + ".\n";
      continue;
    }
    llvm::append_range(Out.Problems, Variant.Problems);
    if (!Variant.Gradient)
      return;
    if (OnDevice)
      refuseUnnameables(*Variant.Gradient);
    Needs.addVariant(Variant, IsFast);
    if (unsigned Threads = IsFast ? residentThreadsFor(*Variant.Gradient) : 0)
      Heading = LaunchBound
                    ? HeadingFor(LaunchBound, std::clamp(Threads / LaunchBound,
                                                         1U, MaxBlocks))
                    : HeadingFor(Threads);
    std::string Text = print(*Variant.Gradient, Side::Device, Heading,
                             IsFast && mayRestrict(Wrapper));
    Out.Shown += (IsFast ? ""
                         : "// For buffers that overlap, and for launches of "
                           "any shape.\n") +
                 Text + "\n";
    if (OnDevice)
      Out.Kernels += forBothPasses(Text);
  }
  Out.Kernels +=
      definePlan(Name, Wrapper, Request.Requested, OnDevice ? &Needs : nullptr);
}

/// The name of something that is generated for \p Launch and, unless it exists
/// already, what opens its namespace. Should the two passes disagree on \p Key,
/// the host finds nothing on the device, and says so.
std::pair<std::string, std::string>
Generator::nameFor(Op &Launch, const std::string &Suffix, std::string Key) {
  Key += Suffix + Launch.Target->identity();
  for (const Symbol *Sym : Launch.Symbols)
    Key += " " + Sym->Name;
  if (auto Known = Names.find(Key); Known != Names.end())
    return {Known->second, ""};
  std::string Stem = Launch.Target->Name + Suffix, Name = Stem;
  for (int Count = 2; llvm::is_contained(llvm::make_second_range(Names), Name);
       ++Count)
    Name = Stem + std::to_string(Count);
  return {Names[Key] = Name, "inline namespace _" + fingerprint(Key) + " {\n"};
}

Function &Generator::wrapLaunch(Op &Launch, BoundSymbols &Bound) {
  Function &Wrapper = wrapKernel(Ctx, *Launch.Target, Launch.Where);
  ArrayRef<const Symbol *> Symbols = Launch.Symbols;
  for (auto [Sym, V] :
       llvm::zip(Symbols, launchArguments(Launch).take_back(Symbols.size()))) {
    StringRef Bare = StringRef(Sym->Name).split('<').first;
    Bound[Sym] =
        Wrapper.addParam({Bare.drop_front(Bare.rfind(':') + 1).str(), V->Ty});
  }
  return Wrapper;
}

std::string Generator::keyOfArguments(const Op &Launch) {
  std::string Key;
  for (unsigned I = 0; I < Launch.Active.size(); ++I)
    Key += Launch.GivenReals[I] ? 'r' : char(Launch.Active[I]);
  return Key;
}

Problem Generator::undefinedKernel(const Op &Launch) {
  return {Launch.Where, ErrorId::NoDefinition,
          "cannot differentiate the launch of '" + Launch.Target->Name +
              "', whose definition is not known here",
          "define the kernel in this file, or mark it CLAD_NONDIFFERENTIABLE"};
}

std::string Generator::pullbackOf(Op &Launch) {
  SmallVector<bool> Active = toBools(Launch.Active);
  copyIfUnnameable(Launch);
  Callee &Kernel = *Launch.Target;
  ReverseRequest Request = requestFor(ReverseRequest::KernelPullback, Active);
  llvm::append_range(Request.GivenReals, Launch.GivenReals.set_bits());
  auto [Name, Opening] = nameFor(Launch, "_pullback", keyOfArguments(Launch));
  if (!Kernel.body()) {
    Out.Problems.push_back(undefinedKernel(Launch));
  } else if (!Opening.empty()) {
    BoundSymbols Bound;
    Function &Wrapper = wrapLaunch(Launch, Bound);
    Out.Kernels += Opening;
    addKernel(Name, Wrapper, Kernel.LaunchBound, Request, Bound);
    Out.Kernels += "}\n";
  }
  return Name;
}

Function *Generator::bodyOf(Op &Launch, ArrayRef<bool> Active) {
  if (!Launch.Target->body())
    return nullptr;
  BoundSymbols Bound;
  Function &Wrapper = wrapLaunch(Launch, Bound);
  llvm::SaveAndRestore Quiet(IsQuiet, true);
  Passes.prepare(Wrapper, requestFor(ReverseRequest::KernelPullback, Active),
                 Bound);
  return &Wrapper;
}

std::string Generator::needsOf(Op &Launch) {
  copyIfUnnameable(Launch);
  if (!Launch.Target->body())
    return "";
  auto [Name, Opening] = nameFor(Launch, "_effects", "");
  if (Opening.empty())
    return Name;
  std::optional<LauncherNeeds> Needs;
  if (Options.Compiling == Side::Device) {
    BoundSymbols Bound;
    Function &Wrapper = wrapLaunch(Launch, Bound);
    Passes.prepare(Wrapper,
                   requestFor(ReverseRequest::Kernel,
                              SmallVector<bool>(Wrapper.Params.size())),
                   Bound);
    checkSignature(Wrapper, Out.Problems);
    Needs.emplace(Wrapper);
  }
  Out.Kernels += Opening +
                 defineNeeds(Name, *Launch.Target, Needs ? &*Needs : nullptr) +
                 "}\n";
  return Name;
}

void Generator::answerKernel(const Request &R, ArrayRef<bool> Varied) {
  Launcher Host(Ctx, R);
  Host.checkTextures(R, Reports.describe(R.Where));
  if (!Varied.empty())
    Host.checkTangents(R, Varied, Reports.describe(R.Where));
  SmallVector<bool> Requested;
  for (Value *Adjoint : Host.Adjoints)
    Requested.push_back(Adjoint);
  ReverseRequest Request = requestFor(ReverseRequest::Kernel, Requested);
  Request.WantsOutput = !R.IsComposed;
  unsigned Scalar = 0;
  for (auto [I, P] : llvm::enumerate(R.Target->Parameters)) {
    if (R.expectsGradient(I) && P.How != Passing::Copy)
      Request.Named.push_back(Scalar);
    Scalar += P.How == Passing::Copy ? P.Ty->Element->countScalars() : 1;
  }
  addKernel(R.Name, wrapKernel(Ctx, *R.Target, R.Where), R.Target->LaunchBound,
            Request, BoundSymbols());
  if (Options.Compiling == Side::Host)
    Out.Functions += print(Host.finish(R.Name, Reports.describe(R.Where)),
                           Side::Host, "static void _invoke");
}
