// Runs the plugin over the input, as the host or as one kind of GPU.

#ifndef CUCLAD_GEN_PASS_H
#define CUCLAD_GEN_PASS_H

#include "Flags.h"

namespace cuclad::gen {

/// The version of what generated source expects of the run time's headers.
/// include/clad/Runtime/Export.h says when it changes.
constexpr unsigned Format = 3;

/// What one pass generated for one request.
struct Gradient {
  /// The target's name, and that of the entry function, which all passes share.
  std::string Name, Id;
  /// Whether a call of clad::gradient means this request. Without a key, it
  /// goes by the call's line.
  std::string Test;
  bool HasKey = false;
  /// See Answer in lib/Driver/Generator.h. A device's Kernels are written for
  /// the host's pass too.
  std::string Kernels, Functions, Entry;
  Words Offered;
  bool HostUsesKernels = false;
};

/// See tools/plugin/Prototypes.h.
struct Prototype {
  std::string Declaration, Definition;
  Words Libraries, Headers, Classes;
};

struct Pass {
  /// The value of `__CUDA_ARCH__`, or zero for the host.
  unsigned Architecture = 0;
  std::vector<Gradient> Gradients;
  std::vector<Prototype> Prototypes;
  /// By name without spaces, what must precede text that has the name.
  std::map<std::string, std::string> Declarations;
  /// The user's macros that the text would expand, and all files that were
  /// read.
  Words Macros, Files;
  bool ReadsArchitecture = false;
};

struct Passes {
  Pass Host;
  /// There is one, unless the input's code depends on the architecture.
  std::vector<Pass> Devices;
};

llvm::Expected<Passes> runPasses(const Options &Given, const Dialect &Language);

} // namespace cuclad::gen

#endif
