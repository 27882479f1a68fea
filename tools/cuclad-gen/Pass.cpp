#include "Pass.h"

#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"

namespace json = llvm::json;

namespace cuclad::gen {

/// For flags that name none, or only say `all` or `native`.
static constexpr unsigned UsualArchitectures[] = {75, 80, 86, 89, 90, 100, 120};

static bool fromJSON(const json::Value &From, Gradient &To, json::Path Where) {
  json::ObjectMapper M(From, Where);
  return M && M.map("name", To.Name) && M.map("id", To.Id) &&
         M.map("test", To.Test) && M.map("hasKey", To.HasKey) &&
         M.map("kernels", To.Kernels) && M.map("functions", To.Functions) &&
         M.map("entry", To.Entry) && M.map("offered", To.Offered) &&
         M.map("hostUsesKernels", To.HostUsesKernels);
}

static bool fromJSON(const json::Value &From, Prototype &To, json::Path Where) {
  json::ObjectMapper M(From, Where);
  return M && M.map("declaration", To.Declaration) &&
         M.map("definition", To.Definition) &&
         M.map("libraries", To.Libraries) && M.map("headers", To.Headers) &&
         M.map("classes", To.Classes);
}

static bool fromJSON(const json::Value &From, Pass &To, json::Path Where) {
  json::ObjectMapper M(From, Where);
  return M && M.map("gradients", To.Gradients) &&
         M.map("prototypes", To.Prototypes) &&
         M.map("declarations", To.Declarations) && M.map("macros", To.Macros) &&
         M.map("files", To.Files) &&
         M.map("readsArchitecture", To.ReadsArchitecture);
}

/// Clang only parses, so that a fault in the generated text shows here.
static llvm::Expected<Pass>
runPass(const Options &Given, const Dialect &Language, const Words &Side) {
  llvm::SmallString<128> Path;
  int Descriptor = 0;
  if (std::error_code Fault = llvm::sys::fs::createTemporaryFile(
          "cuclad", "json", Descriptor, Path))
    return failure("cannot make a temporary file: " + Fault.message());
  llvm::FileRemover Remover(Path);
  json::Array Wanted;
  for (const Options::Function &Each : Given.Functions)
    Wanted.push_back(json::Array{Each.Expression, Each.Selection, Each.Name});
  llvm::raw_fd_ostream(Descriptor, /*shouldClose=*/true)
      << json::Value(std::move(Wanted));

  fs::path Compiler = resolved("/proc/self/exe").replace_filename("cuclad++");
  // Warnings are for the build's own compiler to give.
  Words Line = {Compiler,
                "-fsyntax-only",
                "-w",
                "-Xclang",
                "-plugin-arg-clad",
                "-Xclang",
                "-export=" + Path.str().str(),
                "-DCLAD_EXPORTING",
                "-include",
                "clad/Differentiator/Differentiator.h"};
  llvm::append_range(Line, Language.Flags);
  llvm::append_range(Line, Side);
  Line.insert(Line.end(),
              {"-x", Language.IsCuda ? "cuda" : "c++", Given.Input});
  std::string Why;
  int Status = llvm::sys::ExecuteAndWait(
      Compiler.string(), std::vector<StringRef>(Line.begin(), Line.end()),
      std::nullopt, {}, 0, 0, &Why);
  if (Status < 0)
    return failure("cannot run " + Compiler.string() + ": " + Why);
  if (Status)
    return failure("'" + Given.Output.string() + "' was not written");

  auto File = llvm::MemoryBuffer::getFile(Path);
  if (!File)
    return llvm::createFileError(Path, File.getError());
  return json::parse<Pass>((*File)->getBuffer(), "the plugin's reply");
}

llvm::Expected<Passes> runPasses(const Options &Given,
                                 const Dialect &Language) {
  std::map<unsigned, std::string> Architectures = Language.Architectures;
  if (Architectures.empty())
    for (unsigned Number : UsualArchitectures)
      Architectures[10 * Number] = "sm_" + std::to_string(Number);
  if (!Language.IsCuda)
    Architectures.clear();

  // What suits the oldest suits all, unless the input itself tells them apart.
  Passes All;
  for (const auto &[Number, Name] : Architectures) {
    llvm::Expected<Pass> Device =
        runPass(Given, Language,
                {"--cuda-device-only", "--offload-arch=" + Name,
                 "--no-cuda-version-check"});
    if (!Device)
      return Device.takeError();
    Device->Architecture = Number;
    if (!All.Devices.emplace_back(std::move(*Device)).ReadsArchitecture)
      break;
  }
  llvm::Expected<Pass> Host = runPass(
      Given, Language, Language.IsCuda ? Words{"--cuda-host-only"} : Words{});
  if (!Host)
    return Host.takeError();
  All.Host = std::move(*Host);
  return All;
}

} // namespace cuclad::gen
