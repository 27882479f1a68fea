// cuclad++ is clang++ with the plugin, the headers and CUDA's paths filled in.

#include "Arguments.h"
#include "Flags.h"
#include "Installation.h"
#include "Prebuilt.h"
#include "Process.h"
#include "Simulated.h"
#include "TemporaryFolder.h"

#include <cstdio>
#include <fstream>
#include <iostream>

using namespace cuclad::driver;

static constexpr const char *Usage = R"(Usage: cuclad++ [options] file...

Compiles C++ and CUDA with clang++ and the cuclad plugin.

  --cpu            Build for the CPU simulator: the program needs no GPU
  --no-plugin      Leave the plugin out
  --shared-cudart  Link the shared CUDA runtime, not the static one
  --instead-of CXX Ignore CXX, which a build system puts after a launcher
  --nvcc-options=WORDS
                   Translate a build system's options for nvcc, separated by tabs
  --version        Print the versions of cuclad and Clang
  --help           Print this text

Every other option goes to clang++. The defaults are -std=c++17 and, for
--offload-arch, the local GPU's or else one whose PTX runs on all newer cards.
The variables CUCLAD_CLANG and CUDA_HOME choose clang++ and the CUDA toolkit.
)";

static int printVersion(const Arguments &Args) {
  const std::string Cuda = cudaRoot(Args);
  std::printf("cuclad %s\nCUDA toolkit: %s\n", CUCLAD_VERSION,
              Cuda.empty() ? "none" : Cuda.c_str());
  std::fflush(stdout);
  return runCompiler({clangProgram(), "--version"});
}

static int compile(const Arguments &Args) {
  if (Args.Simulated && Args.Goal != Arguments::Inspect)
    return buildSimulated(Args);
  return runCompiler(
      compiler(Args) + Args.all() +
      (Args.Goal == Arguments::Link ? linkFlags(Args) : Command{}));
}

static int build(const Arguments &Args) {
  const int Status = compile(Args);
  return Status != 0 ? Status : embedRuntime(Args);
}

/// CUDA source is read once for each side, and standard input cannot be.
static int buildFromCopyOfInput(Arguments Args, size_t Position) {
  const TemporaryFolder Folder;
  const std::string Copy = Folder.path() / "stdin.cu";
  if (Folder.path().empty() ||
      !(std::ofstream(Copy, std::ios::binary)
        << std::string(std::istreambuf_iterator<char>(std::cin), {})
        << std::flush))
    return reportError("cannot keep a copy of standard input");
  Args.List[Position].Words = {Copy};
  Args.List.insert(Args.List.begin(),
                   {Argument::Option, {"-iquote", "."}, "none"});
  return build(Args);
}

int main(int Count, char **Words) {
  const Arguments Args = parseArguments({Words + 1, Words + Count});
  if (Args.Help)
    return std::fputs(Usage, stdout) == EOF ? 1 : 0;
  if (const std::string Fault = findClangFault(); !Fault.empty())
    return reportError(Fault);
  if (Args.Version)
    return printVersion(Args);
  // Such as -v or -print-resource-dir, or a mistake that Clang will name.
  if (!Args.has(Argument::CudaSource) && !Args.has(Argument::OtherInput))
    return runCompiler(Command{clangProgram()} + Args.all());
  if (Args.has(Argument::CudaSource) && cudaRoot(Args).empty())
    return reportError(
        "CUDA source needs a CUDA toolkit, and none was found; set CUDA_HOME");
  if (Args.Simulated && !cudaRoot(Args).empty())
    if (const std::string Fault =
            findSimulatorFault(cudaRoot(Args), Args.Goal == Arguments::Link);
        !Fault.empty())
      return reportError(Fault);

  for (size_t I = 0; I < Args.List.size(); ++I)
    if (Args.List[I].Is == Argument::CudaSource && Args.List[I].Words[0] == "-")
      return buildFromCopyOfInput(Args, I);
  return build(Args);
}
