//===- Generator.cpp - The text that answers a request --------------------===//

#include "Driver/Generator.h"

#include "Emit/Emit.h"
#include "IR/Rule.h"
#include "IR/Runtime.h"
#include "Lower/Adaptors.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace cuclad;

/// Puts \p Declaration in front of the function that is being written.
void Generator::declare(const std::string &Declaration, Side Where) {
  if (!StringRef(Out.Shown).contains(Declaration))
    Out.Shown += Declaration;
  (Options.Compiling == Side::Device && Where == Side::Device
       ? Out.Kernels
       : Out.Functions) += Declaration;
}

ReverseRequest Generator::requestFor(ReverseRequest::Kind Kind,
                                     ArrayRef<bool> Requested) const {
  ReverseRequest Made{Kind, SmallVector<bool>(Requested)};
  Made.Allowed = Options.Allowed;
  return Made;
}

namespace {

/// The parameters of a function that passes them all on to a gradient.
struct Forwarding {
  explicit Forwarding(Context &Ctx, const Request &R) {
    for (auto [I, P] : llvm::enumerate(R.Target->Parameters)) {
      std::string Name = "_" + std::to_string(I);
      Parameters.push_back(spellParameter({Name, P.Ty, P.How}));
      Arguments.push_back(
          llvm::formatv("static_cast<decltype({0}) &&>({0})", Name));
      if (R.Requested[I])
        Adjoints.push_back(adjointType(Ctx, P.Ty));
    }
  }

  /// With the adjoints in the array that clad::CladFunction passes.
  std::string fromArray(const std::string &Heading,
                        const std::string &Called) const {
    SmallVector<std::string> In = Parameters, On = Arguments;
    In.push_back("void *const *_adjoints");
    for (auto [I, Ty] : llvm::enumerate(Adjoints))
      On.push_back("(" + Ty->spell() + ")_adjoints[" + std::to_string(I) + "]");
    return Heading + "(" + llvm::join(In, ", ") + ") {\n  return " + Called +
           "(" + llvm::join(On, ", ") + ");\n}\n";
  }

  /// With the gradient's own parameters, and without its result.
  std::string direct(const std::string &Heading,
                     const std::string &Called) const {
    SmallVector<std::string> In = Parameters, On = Arguments;
    for (auto [I, Ty] : llvm::enumerate(Adjoints))
      In.push_back(Ty->spell(On.emplace_back("_d" + std::to_string(I))));
    return Heading + "(" + llvm::join(In, ", ") + ") {\n  " + Called + "(" +
           llvm::join(On, ", ") + ");\n}\n";
  }

  SmallVector<std::string> Parameters, Arguments;
  SmallVector<const Type *> Adjoints;
};

} // namespace

bool Generator::mayNeedKernels(Op &O) {
  return O.is(Opcode::Launch, Opcode::Copy, Opcode::Fill) ||
         (O.is(Opcode::Call) && O.Target->Custom);
}

static const Type *resultOf(Function &Gradient) {
  ArrayRef<Value *> Results = Gradient.Body->yield().operands();
  return Results.empty() ? Gradient.Ctx->Void : Results[0]->Ty;
}

/// Host code for the device's pass, where parsing it instantiates the kernels
/// that it uses. As it is never emitted, what it calls may belong to either
/// side, but it may not launch.
std::string Generator::printForDevice(Function &Gradient,
                                      const std::string &Name) {
  walk(*Gradient.Body, [](Op &O) {
    if (O.is(Opcode::CallPullback) && O.Target->Custom->launchesPullback())
      O.erase();
  });
  return print(Gradient, Side::Host,
               "static inline __host__ __device__ " +
                   resultOf(Gradient)->spell(Name));
}

Function &Generator::primalOf(const Request &R, const ReverseRequest &Request) {
  Function &F = wrapFunction(Ctx, *R.Target, R.Where);
  Passes.prepare(F, Request);
  return F;
}

/// Like derive, but if merging may be why anything is refused, a kernel
/// included, it leaves no trace.
Reversed Generator::attempt(Function &Primal, const ReverseRequest &Request) {
  auto Before = std::tuple(Out, Names, SafeForms, UnshownKernels);
  Reversed Result = derive(Primal, Request);
  if (!Request.Merges && !(Request.MergesHost && Result.MayRestOnMerging))
    return Result;
  if (Result.Gradient && Options.Compiling == Side::Host)
    refuseUnnameables(*Result.Gradient);
  if (!Result.Gradient || UnshownKernels != std::get<3>(Before) ||
      Out.Problems.size() != std::get<0>(Before).Problems.size()) {
    std::tie(Out, Names, SafeForms, UnshownKernels) = std::move(Before);
    Result.Gradient = nullptr;
  }
  return Result;
}

/// Adds the variant that \p Gradient hands over to, if it does. Where none can
/// be made, its own checks are left to throw.
void Generator::addMerged(const Request &R, ReverseRequest Request,
                          Function &Gradient) {
  SmallVector<Op *> HandOvers = collect(*Gradient.Body, [](Op &O) {
    return O.is(RuntimeCall::HandOverIfShared);
  });
  if (HandOvers.empty())
    return;
  std::string Name = std::exchange(Request.Merged, "");
  Request.Merges = true;
  llvm::SaveAndRestore Quiet(IsQuiet, true);
  Function *Merged = attempt(primalOf(R, Request), Request).Gradient;
  if (!Merged && std::exchange(Request.MergesHost, false))
    Merged = attempt(primalOf(R, Request), Request).Gradient;
  bool OnHost = Options.Compiling == Side::Host;
  if (!Merged || !OnHost)
    HandOvers[0]->erase();
  if (!Merged)
    return;
  if (OnHost) {
    std::string Text =
        print(*Merged, Side::Host, "static " + resultOf(*Merged)->spell(Name));
    Out.Shown += "// For workspaces that share an allocation.\n" + Text + "\n";
    Out.Functions += Text;
  } else if (!Options.Hidden) {
    Out.Functions += printForDevice(*Merged, "_merged_on_host");
  }
}

void Generator::answerFunction(const Request &R) {
  // The device's pass goes through host code only to find the kernels.
  bool OnHost = Options.Compiling == Side::Host;
  for (Side Where : {Side::Host, Side::Device}) {
    bool IsCompiled = Where == Options.Compiling;
    if (Where == Side::Host ? !R.OnHost : OnHost || !R.OnDevice)
      continue;
    ReverseRequest Request =
        requestFor(Where == Side::Host ? ReverseRequest::HostFunction
                                       : ReverseRequest::DeviceFunction,
                   R.Requested);
    Request.IsExport = R.IsExport;
    Request.WantsOutput = !R.IsComposed;
    if (!R.IsExport)
      Request.Merged = R.Name + "_merged";
    for (unsigned I = 0; I < R.Requested.size(); ++I)
      if (IsCompiled && R.expectsGradient(I))
        Request.Named.push_back(I);
    Request.MergesHost = Where == Side::Host && !R.IsExport;
    Function &F = primalOf(R, Request);
    if (R.IsExport && !makeRepeatable(F, Where))
      continue;
    if (!IsCompiled && !anyOp(*F.Body, mayNeedKernels))
      continue;
    Reversed Result = attempt(F, Request);
    // A constant may do what nothing that carries a derivative may.
    if (!Result.Gradient && Result.MayRestOnMerging &&
        std::exchange(Request.MergesHost, false))
      Result = derive(primalOf(R, Request), Request);
    llvm::append_range(Out.Problems, Result.Problems);
    if (!Result.Gradient)
      continue;
    addMerged(R, Request, *Result.Gradient);
    // An export shows the host's own text to the device's pass.
    Out.HostUsesKernels |= !IsCompiled;
    if (!IsCompiled && Options.Hidden)
      continue;
    refuseUnnameables(*Result.Gradient);

    const Type *Returned = resultOf(*Result.Gradient);
    if (!IsCompiled) {
      Out.Functions += printForDevice(*Result.Gradient, "_on_host");
      continue;
    }
    if (R.IsExport) {
      std::string Text =
          print(*Result.Gradient, Where,
                std::string("extern \"C\" ") + (OnHost ? "" : "__device__ ") +
                    "void " + sidedName(R.Name, Where));
      Out.Shown += Text;
      Out.Functions += Text;
      continue;
    }
    std::string Prefix = OnHost ? "static " : "static __device__ ";
    std::string Text =
        print(*Result.Gradient, Where, Prefix + Returned->spell(R.Name));
    Forwarding Pass(Ctx, R);
    Out.Shown += Text;
    Out.Functions += Text;
    // An argument's namespace may have a function of the same name.
    std::string Called = "(" + R.Name + ")";
    Out.Functions +=
        Pass.fromArray(Prefix + Returned->spell("_invoke"), Called);
    Out.Functions += Pass.direct(Prefix + "void _function", Called);
  }
}

std::string Generator::defineDeclared(const Request &R,
                                      const std::string &Space) {
  if (!R.Declared || R.Target->IsKernel)
    return "";
  if (!R.isPlainGradient())
    return Defined.insert(defineDeclaredAdaptor(Ctx, R, "")).second
               ? defineDeclaredAdaptor(Ctx, R, Space)
               : "";
  Forwarding Pass(Ctx, R);
  std::string Heading = R.Declared->Opening + "inline __attribute__((used)) " +
                        R.Declared->Attributes + "void " + R.Name;
  if (!Defined.insert(Pass.direct(Heading, "")).second)
    return "";
  return Pass.direct(Heading, "::" + Space + "::" + R.Name) +
         R.Declared->Closing;
}

std::string Generator::defineEntry(const Request &R, const std::string &Space) {
  const std::string Function = R.Target->IsKernel    ? R.Name + "_general"
                               : R.isPlainGradient() ? "_function"
                                                     : "_call";
  const std::string Invoke = R.isPlainGradient()     ? "_invoke"
                             : R.hasFixedSignature() ? Function
                                                     : "_enter";
  const Type *First =
      R.Requested.empty() ? Ctx.Void : R.Target->Parameters[0].Ty;
  bool HoldsBuffers =
      First->isPointer() && First->Element->contains([](const Type &Part) {
        return Part.isPointer() && Part.reachesReals();
      });
  SmallVector<StringRef> Parameters;
  for (const Parameter &P : R.Target->Parameters)
    Parameters.push_back(P.Name);
  uint64_t Mask = 0;
  for (auto [I, IsRequested] : llvm::enumerate(R.Requested))
    Mask |= uint64_t(IsRequested) << I;
  return std::string(Options.Compiling == Side::Host ? "static"
                                                     : "static __device__") +
         " void " + R.Entry +
         "(clad::detail::Derivative &_made) {\n  _made = {(void (*)())" +
         Space + "::" + Invoke + ", (void (*)())" + Space + "::" + Function +
         ",\n      " + quote(Out.Shown) + ",\n      " + quote(R.Target->Name) +
         ", " + std::to_string(Mask) + "ULL, " +
         (R.Target->IsKernel ? "true, " : "false, ") +
         (HoldsBuffers ? "true, " : "false, ") +
         quote(llvm::join(Parameters, ",")) + "};\n}\n";
}

Answer Generator::answer(const Request &R) {
  Out = {};
  Names.clear();
  SafeForms.clear();
  TangentKernels.clear();
  Calls.summarize(*R.Target);
  if (!R.isPlainGradient())
    answerComposed(R);
  else if (R.Target->IsKernel)
    answerKernel(R);
  else
    answerFunction(R);

  const std::string &Space = Out.Space = R.Entry + "_code";
  if (!R.IsExport && (Options.Compiling == Side::Host ? R.OnHost : R.OnDevice))
    Out.Entry = defineEntry(R, Space) + defineDeclared(R, Space);
  Out.Compiled = "namespace " + Space + " {\n" + Out.Kernels + Out.Functions +
                 "}\n" + Out.Entry;
  for (const auto &[Key, Name] : Names)
    Out.Offered.push_back(Name + " " + fingerprint(Key));
  return std::move(Out);
}
