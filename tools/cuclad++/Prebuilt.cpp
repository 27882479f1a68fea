#include "Prebuilt.h"

#include "Installation.h"
#include "Process.h"

#include <fstream>
#include <sstream>

namespace fs = std::filesystem;

namespace cuclad::driver {

static bool hasAny(const Arguments &Args,
                   std::initializer_list<const char *> Prefixes) {
  for (const char *Prefix : Prefixes)
    if (Args.hasOption(Prefix))
      return true;
  return false;
}

static bool suitsPrebuilt(const Arguments &Args) {
  // The libraries are for this machine, and sanitizers must see all code.
  if (hasAny(Args, {"--target", "-target", "-m32", "-fsanitize="}))
    return false;
  if (Args.Goal == Arguments::Inspect)
    return Args.hasOption("-fsyntax-only");
  // Only a file of plain machine code can have them added.
  return Args.Goal == Arguments::Link ||
         !(hasAny(Args, {"-S", "-emit-", "-flto", "--precompile"}) ||
           Args.isRelocatable() || Args.valueOf("-o") == "-");
}

Command prebuiltDefinitions(const Arguments &Args) {
  if (!suitsPrebuilt(Args))
    return {};
  return {"-DCLAD_PREBUILT=" + std::to_string(CLAD_PREBUILT),
          "-DCLAD_PREBUILT_CUDA=" + std::to_string(CLAD_PREBUILT_CUDA)};
}

Command prebuiltLibraries(const Arguments &Args) {
  Command Flags;
  if (!suitsPrebuilt(Args))
    return Flags;
  // As options, they are not subject to the last -x.
  if (CLAD_PREBUILT_CUDA != 0 && Args.has(Argument::CudaSource))
    Flags += {"-Xlinker", libraryFolder() / "libcucladrt-cuda.a"};
  return Flags + Command{"-Xlinker", libraryFolder() / "libcucladrt-host.a"};
}

static std::vector<fs::path> objectFiles(const Arguments &Args) {
  if (Args.has(Argument::Output))
    return {Args.valueOf("-o")};
  std::vector<fs::path> Files;
  for (const Argument &Next : Args.List)
    if (Next.Is == Argument::CudaSource || Next.Is == Argument::OtherInput)
      Files.push_back(
          fs::path(Next.Words[0]).filename().replace_extension(".o"));
  return Files;
}

static bool mentionsNamespaceClad(const fs::path &Object) {
  std::ostringstream Bytes;
  if (std::error_code Ignored; fs::is_regular_file(Object, Ignored))
    Bytes << std::ifstream(Object, std::ios::binary).rdbuf();
  return Bytes.str().find("4clad") != std::string::npos;
}

int embedRuntime(const Arguments &Args) {
  if (Args.Goal != Arguments::Compile || !suitsPrebuilt(Args) ||
      Args.hasOption("-###"))
    return 0;
  for (const fs::path &Object : objectFiles(Args)) {
    if (!mentionsNamespaceClad(Object))
      continue;
    const std::string Joined = Object.string() + ".cuclad";
    const int Status = runCompiler(Command{clangProgram(), "-r", "-o", Joined,
                                           "-Xlinker", fs::path(".") / Object} +
                                   prebuiltLibraries(Args));
    std::error_code Error;
    if (Status == 0)
      fs::rename(Joined, Object, Error);
    if (Status != 0 || Error) {
      // A build system must not take it for finished.
      fs::remove(Object, Error);
      return reportError("cannot add the run time to " + Object.string());
    }
  }
  return 0;
}

} // namespace cuclad::driver
