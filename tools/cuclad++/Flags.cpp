#include "Flags.h"

#include "Installation.h"
#include "Prebuilt.h"
#include "Process.h"

#include <set>
#include <sstream>

namespace fs = std::filesystem;

namespace cuclad::driver {

/// The oldest that CUDA 13 supports. Its PTX runs on every newer card.
constexpr const char *PortableArchitecture = "sm_75";
/// What the simulator's devices say that they are.
constexpr const char *SimulatedArchitecture = "sm_80";

static fs::path besideClang(const char *Tool) {
  return clangProgram().parent_path() / Tool;
}

std::string cudaRoot(const Arguments &Args) {
  return Args.CudaPath.empty() ? cudaToolkit().string() : Args.CudaPath;
}

Command quietly(const Command &Flags) {
  return Command{"--start-no-unused-arguments"} + Flags +
         Command{"--end-no-unused-arguments"};
}

static Command localArchitectures() {
  // Starting the driver is slow, so ask only where there is one.
  if (!fs::exists("/dev/nvidiactl") && !fs::exists("/dev/dxg"))
    return {};
  std::istringstream Lines(outputOf({besideClang("nvptx-arch")}));
  std::set<std::string> Flags;
  for (std::string Name; Lines >> Name;)
    if (Name.rfind("sm_", 0) == 0)
      Flags.insert("--offload-arch=" + Name);
  return {Flags.begin(), Flags.end()};
}

static Command architectureFlags(const Arguments &Args) {
  if (Args.has(Argument::Architecture))
    return {};
  const std::string Option = "--offload-arch=";
  if (Args.Simulated)
    return {Option + SimulatedArchitecture};
  const Command Local = localArchitectures();
  return Local.empty()
             ? Command{Option + PortableArchitecture, "--cuda-include-ptx=all"}
             : Local;
}

static bool hasCSource(const Arguments &Args) {
  for (const Argument &Next : Args.List)
    if (Next.Is == Argument::OtherInput && Next.InLanguage == "c")
      return true;
  return false;
}

Command compiler(const Arguments &Args) {
  Command Flags = {"-I" + includeFolder().string()};
  Flags += prebuiltDefinitions(Args);
  if (!hasCSource(Args))
    Flags.emplace_back("-std=c++17");
  if (Args.Plugin)
    Flags.push_back("-fplugin=" + (libraryFolder() / "clad.so").string());
  if (showsColors())
    Flags.emplace_back("-fcolor-diagnostics");
  // The simulator's reports name source lines.
  if (Args.Simulated)
    Flags += {"-gline-tables-only", "-DCUCLAD_SIMULATOR=1"};

  // Clang's driver takes this option for CUDA, but passes it on only for HIP.
  if (Args.valueOf("-fgpu-default-stream=") == "per-thread")
    Flags += {"-Xclang", "-fgpu-default-stream=per-thread",
              "-DCUDA_API_PER_THREAD_DEFAULT_STREAM=1"};

  // Only this driver links device code, and Clang 19 does not default to it.
  if (Args.isRelocatable())
    Flags.emplace_back("--offload-new-driver");

  const std::string Cuda = cudaRoot(Args);
  if (!Cuda.empty()) {
    // Clang does not know that CUDA 13 moved CUB and Thrust to cccl.
    Flags += {"--cuda-path=" + Cuda, "-Wno-unknown-cuda-version", "-isystem",
              Cuda + "/include/cccl"};
    // Clang would prefer another toolkit's headers in /usr/local/include. But
    // /usr/include must stay behind the C++ library's folders.
    std::error_code Ignored;
    if (!fs::equivalent(Cuda + "/include", "/usr/include", Ignored))
      Flags += {"-isystem", Cuda + "/include"};
    if (Args.has(Argument::CudaSource))
      Flags += architectureFlags(Args);
  }
  return Command{clangProgram()} + quietly(Flags);
}

static Command linkIfUsed(const fs::path &Folder, const std::string &Library) {
  return {"-L" + Folder.string(),
          "-Xlinker",
          "-rpath",
          "-Xlinker",
          Folder,
          "-Wl,--push-state,--as-needed",
          Library,
          "-Wl,--pop-state"};
}

static Command cudaLibraries(const Arguments &Args) {
  const fs::path Cuda = cudaRoot(Args);
  if (Cuda.empty())
    return {};
  if (Args.Simulated) {
    // GNU ld would read all of LLVM's symbols to check the simulator's, which
    // takes most of a second. They were checked when it was linked.
    return linkIfUsed(libraryFolder(), "-lcucladsim") +
           Command{"-Wl,--allow-shlib-undefined", "-lpthread"};
  }

  const fs::path Folder = Cuda / (fs::exists(Cuda / "lib64") ? "lib64" : "lib");
  Command Flags =
      linkIfUsed(Folder, Args.SharedRuntime ? "-lcudart" : "-lcudart_static");
  // Debian packages this tool apart from Clang, and only relocatable device
  // code needs it.
  if (!fs::exists(besideClang("clang-linker-wrapper")) && !Args.isRelocatable())
    Flags += quietly({"--no-offload-new-driver"});
  return Flags + Command{"-ldl", "-lrt", "-lpthread"};
}

Command linkFlags(const Arguments &Args) {
  return prebuiltLibraries(Args) + cudaLibraries(Args);
}

} // namespace cuclad::driver
