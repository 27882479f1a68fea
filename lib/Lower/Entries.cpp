//===- Entries.cpp - How the user's call reaches a gradient ---------------===//

#include "Lower/Entries.h"

#include "Emit/Emit.h"
#include "Lower/Adaptors.h"
#include "Lower/Launchers.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace cuclad;

namespace {

/// The parameters of a function that passes them all on to a gradient.
struct Forwarding {
  explicit Forwarding(Context &Ctx, const Request &R) {
    for (auto [I, P] : llvm::enumerate(R.Target->Parameters)) {
      std::string Name = "_" + std::to_string(I);
      Parameters.push_back(spellParameter({Name, P.Ty, P.How}));
      // A copy constructor may be explicit.
      Arguments.push_back(llvm::formatv(
          "decltype({0})(static_cast<decltype({0}) &&>({0}))", Name));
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

std::string cuclad::defineInvokers(Context &Ctx, const Request &R,
                                   const Type *Returned,
                                   const std::string &Specifiers) {
  Forwarding Pass(Ctx, R);
  // An argument's namespace may have a function of the same name.
  std::string Called = "(" + R.Name + ")";
  return Pass.fromArray(Specifiers + Returned->spell("_invoke"), Called) +
         Pass.direct(Specifiers + "void _function", Called);
}

std::string cuclad::defineEntry(Context &Ctx, const Request &R,
                                const std::string &Space, Side Where,
                                const std::string &Shown) {
  const std::string Function = R.Target->IsKernel ? variantName(R.Name, false)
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
  return std::string(Where == Side::Host ? "static" : "static __device__") +
         " void " + R.Entry +
         "(clad::detail::Derivative &_made) {\n  _made = {(void (*)())" +
         Space + "::" + Invoke + ", (void (*)())" + Space + "::" + Function +
         ",\n      " + quote(Shown) + ",\n      " + quote(R.Target->Name) +
         ", " + std::to_string(Mask) + "ULL, " +
         (R.Target->IsKernel ? "true, " : "false, ") +
         (HoldsBuffers ? "true, " : "false, ") +
         quote(llvm::join(Parameters, ",")) + "};\n}\n";
}

std::string cuclad::defineDeclared(Context &Ctx, const Request &R,
                                   const std::string &Space) {
  if (!R.isPlainGradient())
    return defineDeclaredAdaptor(Ctx, R, Space);
  std::string Heading = R.Declared->Opening + "inline __attribute__((used)) " +
                        R.Declared->Attributes + "void " + R.Name;
  return Forwarding(Ctx, R).direct(Heading, "::" + Space + "::" + R.Name) +
         R.Declared->Closing;
}
