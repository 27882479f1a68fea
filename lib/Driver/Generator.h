//===- Generator.h - The text that answers a request ------------*- C++ -*-===//

#ifndef CUCLAD_DRIVER_GENERATOR_H
#define CUCLAD_DRIVER_GENERATOR_H

#include "Driver/Pipeline.h"
#include "IR/Request.h"

#include "llvm/ADT/StringSet.h"

namespace cuclad {

struct Composition;

/// The most threads that CUDA allows in a block.
constexpr unsigned MaxBlock = 1024;

struct GeneratorOptions {
  /// Which of CUDA's passes this is. Plain C++ counts as the host's.
  Side Compiling = Side::Host;
  /// The device's pass has accepted the kernels, and its view is what counts.
  bool KernelsAreCompiled = false;
  /// Device code is linked later, and may be built without optimisation.
  bool IsRelocatable = false, IsOptimized = true;
  Optimizations Allowed;
  unsigned InlineThreshold = Inliner::DefaultThreshold;
  unsigned PartSize = DefaultPartSize;
  /// The passes after which the IR is printed.
  SmallVector<Pass> Dumped;
  /// Set if the text is for another compiler.
  const Unnameables *Hidden = nullptr;
};

struct Answer {
  /// What this pass compiles, and what a user is shown.
  std::string Compiled, Shown;
  std::vector<Problem> Problems, Warnings;

  /// Compiled is made of these: the first two in a namespace, then the third.
  std::string Kernels, Functions, Entry;
  /// That namespace.
  std::string Space;
  /// What Kernels offers to host code, in terms that both passes share.
  std::vector<std::string> Offered;
  /// The device's pass found that host code may instantiate kernels.
  bool HostUsesKernels = false;
};

class Generator {
public:
  Generator(Context &Ctx, const GeneratorOptions &Options, Reporter &Reports)
      : Ctx(Ctx), Options(Options), Reports(Reports),
        Calls(Options.InlineThreshold, Options.Hidden),
        Passes(Calls, Reports, Options.Dumped) {}

  Answer answer(const Request &R);

private:
  // Generator.cpp
  static bool mayNeedKernels(Op &O);
  void declare(const std::string &Declaration, Side Where);
  ReverseRequest requestFor(ReverseRequest::Kind Kind,
                            ArrayRef<bool> Requested) const;
  std::string printForDevice(Function &Gradient, const std::string &Name);
  static const Type *resultOf(Function &Gradient);
  void answerFunction(const Request &R);

  // Merged.cpp
  Function &primalOf(const Request &R, const ReverseRequest &Request);
  Reversed attempt(Function &Primal, const ReverseRequest &Request);
  Reversed deriveWithMerging(const Request &R, Function &Primal,
                             ReverseRequest &Request);
  Function *mergedGradient(const Request &R, ReverseRequest Request);
  void addMerged(const Request &R, ReverseRequest Request, Function &Gradient);

  // Compositions.cpp
  void answerComposed(const Request &R);
  Composition compose(const Request &R, ReverseRequest::Kind Kind);
  Function *derivativeOf(Function *F, const Request &R,
                         ReverseRequest::Kind Kind);

  // Tangents.cpp
  /// \p F as a callee that stands in for \p Original. Text calls it \p Name.
  Callee &calleeFor(Function &F, const Callee &Original, std::string Name = "");
  ReverseRequest tangentRequest(ReverseRequest::Kind Kind,
                                ArrayRef<bool> Requested) const;
  /// Generates the kernels that it launches too. Null if there were problems.
  Function *tangentOf(Function &Primal, ReverseRequest Request,
                      std::vector<Problem> &Problems,
                      uint64_t *ExtraSharedBytes = nullptr);
  Callee *tangentKernelOf(const Forwarded::Launch &Waiting,
                          std::vector<Problem> &Problems);

  // WorkList.cpp
  /// Differentiates \p Primal, and generates all that its gradient calls.
  Reversed derive(Function &Primal, const ReverseRequest &Request);
  void resolveRule(Op &Call, Side Where, std::vector<Problem> &Problems);
  /// Nothing but printing may be done with \p F afterwards.
  std::string print(Function &F, Side Where, const std::string &Heading,
                    bool Restricts = false);

  // Rules.cpp
  bool makeRepeatable(Function &F, Side Where);
  /// The name of a function that does what \p Given's pullback does, but adds
  /// atomically through the parameters that \p Shared marks. Empty if it does
  /// more with them than add.
  std::string threadSafeFormOf(const Rule &Given, ArrayRef<bool> Shared);

  // Kernels.cpp
  std::string kernelHeading(const std::string &Name, Function &Primal,
                            unsigned Threads, unsigned Blocks = 1) const;
  /// Says which of \p Launch's arguments have derivatives.
  static std::string keyOfArguments(const Op &Launch);
  static Problem undefinedKernel(const Op &Launch);
  std::string pullbackOf(Op &Launch);
  /// The kernel as its pullback would see it, or null if it is not known.
  Function *bodyOf(Op &Launch, ArrayRef<bool> Active);
  /// For a launch without a pullback, the function that tells what its kernel
  /// does. Empty if that is not known.
  std::string needsOf(Op &Launch);
  std::pair<std::string, std::string>
  nameFor(Op &Launch, const std::string &Suffix, std::string Key);
  Function &wrapLaunch(Op &Launch, BoundSymbols &Bound);
  /// If it is a tangent kernel, \p Varied has an entry for each parameter of
  /// the original.
  void answerKernel(const Request &R, ArrayRef<bool> Varied = {});
  void addKernel(const std::string &Name, Function &Wrapper,
                 unsigned LaunchBound, ReverseRequest Request,
                 const BoundSymbols &Bound);

  // Exports.cpp
  void refuseUnnameables(Function &F);
  std::string forBothPasses(std::string Kernel) const;
  void copyIfUnnameable(Op &Launch);

  Context &Ctx;
  GeneratorOptions Options;
  Reporter &Reports;
  Inliner Calls;
  Pipeline Passes;

  std::vector<std::unique_ptr<Callee>> Callees;

  /// These four are of the request in hand.
  Answer Out;
  std::map<std::string, std::string> Names;
  std::map<std::pair<const Rule *, SmallVector<bool>>, std::string> SafeForms;
  std::map<std::string, Callee *> TangentKernels;
  llvm::StringSet<> Defined;
  bool IsQuiet = false;
  /// How many kernels only the device's compile could make, or refuse.
  unsigned UnshownKernels = 0;
};

} // namespace cuclad

#endif
