#include "Installation.h"

#include "Process.h"

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <unistd.h>

namespace fs = std::filesystem;

namespace cuclad::driver {

static std::string environment(const char *Name) {
  const char *Value = std::getenv(Name);
  return Value ? Value : "";
}

static bool isThere(const fs::path &Path) {
  return access(Path.c_str(), F_OK) == 0;
}

/// A build folder is laid out as an installed tree is, with a link for the
/// headers.
static fs::path partOfTree(const char *Name) {
  std::error_code Ignored;
  return fs::weakly_canonical(
      fs::read_symlink("/proc/self/exe").parent_path().parent_path() / Name,
      Ignored);
}

fs::path libraryFolder() { return partOfTree("lib"); }

fs::path includeFolder() { return partOfTree("include"); }

/// Returns the program in the folder where it really is, beside its tools. Its
/// own name stays, since Clang takes its mode from that.
static fs::path findProgram(const fs::path &Name) {
  std::istringstream Folders(Name.has_parent_path() ? "."
                                                    : environment("PATH"));
  for (std::string Folder; std::getline(Folders, Folder, ':');) {
    std::error_code Error;
    const fs::path Given = (Folder / Name).lexically_normal();
    const fs::path Real = fs::canonical(Given, Error);
    if (Error || !fs::is_regular_file(Real) || access(Real.c_str(), X_OK) != 0)
      continue;
    const fs::path Driver = Real.parent_path() / "clang++";
    return fs::equivalent(Driver, Real, Error) ? Driver : fs::absolute(Given);
  }
  return {};
}

static fs::path findClang() {
  if (const std::string Named = environment("CUCLAD_CLANG"); !Named.empty())
    return findProgram(Named);
  if (isThere(CUCLAD_CLANGXX))
    return CUCLAD_CLANGXX;
  const fs::path Versioned = findProgram("clang++-" CUCLAD_CLANG_MAJOR);
  return Versioned.empty() ? findProgram("clang++") : Versioned;
}

const fs::path &clangProgram() {
  static const fs::path Found = findClang();
  return Found;
}

std::string findClangFault() {
  // Asking takes time, and the plugin would notice if this one had changed.
  if (clangProgram() == CUCLAD_CLANGXX)
    return "";
  const std::string Needs = "this cuclad needs Clang " CUCLAD_CLANG_MAJOR;
  const std::string Advice =
      "; install Clang " CUCLAD_CLANG_MAJOR
      ", and set CUCLAD_CLANG to its clang++ if that is not on the PATH";
  const std::string Named = environment("CUCLAD_CLANG");
  if (clangProgram().empty())
    return Needs + ", but " + (Named.empty() ? "none" : "no '" + Named + "'") +
           " was found" + Advice;

  const std::string Banner = outputOf({clangProgram(), "--version"});
  const std::string Marker = "clang version ";
  const size_t At = Banner.find(Marker);
  const std::string Major =
      At == std::string::npos ? ""
                              : std::to_string(std::strtol(
                                    &Banner[At + Marker.size()], nullptr, 10));
  if (Major == CUCLAD_CLANG_MAJOR)
    return "";
  return Needs + ", but " + clangProgram().string() + " is " +
         (Major.empty() ? "not Clang" : "Clang " + Major) + Advice;
}

// cmake/CucladToolkit.cmake searches likewise.
static fs::path findToolkit() {
  std::error_code Ignored;
  const fs::path Assembler = fs::canonical(findProgram("ptxas"), Ignored);
  for (const fs::path &Root : std::initializer_list<fs::path>{
           environment("CUDA_HOME"), environment("CUDA_PATH"), CUCLAD_CUDA_ROOT,
           "/usr/local/cuda", "/opt/cuda",
           Assembler.parent_path().parent_path()})
    if (!Root.empty() && isThere(Root / "include/cuda_runtime.h") &&
        isThere(Root / "nvvm/libdevice"))
      return Root;
  return {};
}

const fs::path &cudaToolkit() {
  static const fs::path Found = findToolkit();
  return Found;
}

/// Empty if the toolkit does not say.
static std::string majorVersionOf(const fs::path &Toolkit) {
  std::ifstream Header(Toolkit / "include/cuda_runtime_api.h");
  for (std::string Line; std::getline(Header, Line);) {
    std::istringstream Words(Line);
    std::string Directive, Name;
    int Version = 0;
    if (Words >> Directive >> Name >> Version && Directive == "#define" &&
        Name == "CUDART_VERSION")
      return std::to_string(Version / 1000);
  }
  return "";
}

std::string findSimulatorFault(const fs::path &Toolkit, bool Links) {
  if (Links && !isThere(libraryFolder() / "libcucladsim.so"))
    return "this cuclad has no simulator; build it with a CUDA toolkit and "
           "Boost.Context";
  // Structures and signatures change between major versions.
  const std::string Major = majorVersionOf(Toolkit);
  if (Major.empty() || Major == CUCLAD_CUDA_MAJOR)
    return "";
  return "this simulator needs CUDA " CUCLAD_CUDA_MAJOR ", but " +
         Toolkit.string() + " is CUDA " + Major + "; set CUDA_HOME";
}

} // namespace cuclad::driver
