#include "Simulated.h"

#include "Flags.h"
#include "Process.h"
#include "Simulator/Image.h"
#include "TemporaryFolder.h"

#include <filesystem>
#include <fstream>

namespace fs = std::filesystem;

namespace cuclad::driver {

static bool writeImage(const fs::path &Bitcode, const fs::path &Image) {
  std::error_code Error;
  sim::ImageHeader Header;
  Header.BitcodeBytes = fs::file_size(Bitcode, Error);
  std::ofstream File(Image, std::ios::binary);
  File.write(reinterpret_cast<const char *>(&Header), sizeof(Header));
  File << std::ifstream(Bitcode, std::ios::binary).rdbuf() << std::flush;
  return !Error && File.good();
}

/// \p Outputs says where the host's side goes.
static int compileCuda(const Arguments &Args, const std::string &Source,
                       const fs::path &Stem, const Command &Outputs) {
  const Command Common =
      compiler(Args) +
      quietly(Args.select({Argument::Option, Argument::Architecture})) +
      Command{"-x", "cuda", Source} + quietly({"-c"});
  const std::string Bitcode = Stem.string() + ".bc";
  const std::string Image = Stem.string() + ".image";

  // The simulator optimises for the host. Before that, its checks must see
  // each access of the source, and know its file by the name it was given.
  Command Device =
      Common + quietly({"-gline-tables-only", "-fdebug-compilation-dir=."}) +
      Command{"--cuda-device-only",   "-emit-llvm", "-Xclang",
              "-disable-llvm-passes", "-o",         Bitcode};
  if (const int Status = runCompiler(Device))
    return Status;
  if (!Args.hasOption("-###") && !writeImage(Bitcode, Image))
    return reportError("cannot write " + Image);
  return runCompiler(Common + Outputs +
                     Command{"--cuda-host-only", "-Xclang",
                             "-fcuda-include-gpubinary", "-Xclang", Image});
}

static bool isRealRuntime(const Argument &Next) {
  const std::string Joined =
      Next.Words.front() + (Next.Words.size() > 1 ? Next.Words[1] : "");
  return Joined == "-lcudart" || Joined == "-lcudart_static";
}

static const char *findObstacle(const Arguments &Args) {
  auto Count = [&](Argument::Role Role) { return Args.select({Role}).size(); };
  if (Args.isRelocatable())
    return "--cpu does not support relocatable device code";
  if (Count(Argument::Architecture) > 1)
    return "--cpu takes one --offload-arch at most";
  if (Args.Goal == Arguments::Compile && Args.has(Argument::Output) &&
      Count(Argument::CudaSource) + Count(Argument::OtherInput) > 1)
    return "cannot specify -o when generating multiple output files";
  return nullptr;
}

int buildSimulated(const Arguments &Args) {
  if (const char *Obstacle = findObstacle(Args))
    return reportError(Obstacle);
  const TemporaryFolder Folder;
  if (Folder.path().empty())
    return reportError("cannot make a temporary folder");

  const bool Links = Args.Goal == Arguments::Link;
  Command Rest;
  size_t Sources = 0;
  for (const Argument &Next : Args.List) {
    if (Next.Is == Argument::OtherInput) {
      Rest += Command{"-x", Next.InLanguage} + Next.Words;
    } else if (Next.Is == Argument::CudaSource) {
      const fs::path Stem = Folder.path() / std::to_string(Sources++);
      const std::string Object = Stem.string() + ".o";
      Command Outputs = Args.select({Argument::Dependencies});
      // The temporary object is no name for a rule.
      if (Links && !Outputs.empty() && Args.has(Argument::Output) &&
          !Args.hasOption("-MT") && !Args.hasOption("-MQ"))
        Outputs += {"-MQ", Args.valueOf("-o")};
      Outputs +=
          Links ? Command{"-o", Object} : Args.select({Argument::Output});
      if (const int Status =
              compileCuda(Args, Next.Words.front(), Stem, Outputs))
        return Status;
      if (Links && !Args.hasOption("-###"))
        Rest += {"-x", "none", Object};
    } else if (Next.Is != Argument::Language && !isRealRuntime(Next)) {
      Rest +=
          !Args.has(Argument::CudaSource) ? Next.Words : quietly(Next.Words);
    }
  }
  if (!Links && !Args.has(Argument::OtherInput))
    return 0;
  return runCompiler(compiler(Args) + Rest +
                     (Links ? linkFlags(Args) : Command{}));
}

} // namespace cuclad::driver
