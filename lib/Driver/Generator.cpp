//===- Generator.cpp - The text that answers a request --------------------===//

#include "Driver/Generator.h"

#include "IR/Rule.h"
#include "Lower/Entries.h"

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

bool Generator::mayNeedKernels(Op &O) {
  return O.is(Opcode::Launch, Opcode::Copy, Opcode::Fill) ||
         (O.is(Opcode::Call) && O.Target->Custom);
}

const Type *Generator::resultOf(Function &Gradient) {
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
    Request.CopiesContainers = &rootOf(R) == R.Copying;
    if (!R.IsExport)
      Request.Merged = R.Name + "_merged";
    for (unsigned I = 0; I < R.Requested.size(); ++I)
      if (IsCompiled && R.expectsGradient(I))
        Request.Named.push_back(I);
    Request.MergesHost = Request.FollowsTables =
        Where == Side::Host && !R.IsExport;
    Function &F = primalOf(R, Request);
    if (R.IsExport && !makeRepeatable(F, Where))
      continue;
    if (!IsCompiled && !anyOp(*F.Body, mayNeedKernels))
      continue;
    Reversed Result = deriveWithMerging(R, F, Request);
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
    Out.Shown += Text;
    Out.Functions += Text + defineInvokers(Ctx, R, Returned, Prefix);
  }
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
  if (!R.IsExport &&
      (Options.Compiling == Side::Host ? R.OnHost : R.OnDevice)) {
    Out.Entry = defineEntry(Ctx, R, Space, Options.Compiling, Out.Shown);
    // Several requests may find one declaration.
    if (R.Declared && !R.Target->IsKernel &&
        Defined.insert(defineDeclared(Ctx, R, "")).second)
      Out.Entry += defineDeclared(Ctx, R, Space);
  }
  Out.Compiled = "namespace " + Space + " {\n" + Out.Kernels + Out.Functions +
                 "}\n" + Out.Entry;
  for (const auto &[Key, Name] : Names)
    Out.Offered.push_back(Name + " " + fingerprint(Key));
  return std::move(Out);
}
