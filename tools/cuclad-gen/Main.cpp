// cuclad-gen writes gradients as source for compilers that cannot load the
// plugin. docs/nvcc.md is its manual.

#include "Compose.h"
#include "Outputs.h"

#include "llvm/Support/raw_ostream.h"

using namespace cuclad::gen;

static llvm::Error generate(const Options &Given) {
  for (const fs::path &Path : {Given.Output, Given.Header})
    if (llvm::Error Fault = checkReplaceable(Path, Banner))
      return Fault;
  if (llvm::Error Fault = checkReplaceable(Given.Dependencies, ""))
    return Fault;
  llvm::Expected<Dialect> Language = findDialect(Given);
  if (!Language)
    return Language.takeError();
  llvm::Expected<Passes> All = runPasses(Given, *Language);
  if (!All)
    return All.takeError();

  std::vector<Output> Files;
  if (!Given.Header.empty()) {
    llvm::Expected<std::string> Header = composeHeader(Given, All->Host);
    if (!Header)
      return Header.takeError();
    Files.push_back({Given.Header, *Header, /*KeepsDate=*/true});
  }
  if (!Given.Dependencies.empty())
    Files.push_back({Given.Dependencies, composeDependencies(Given, *All)});
  // Last, as its date tells a build that the work is done.
  llvm::Expected<std::string> Source = composeSource(Given, *All);
  if (!Source)
    return Source.takeError();
  Files.push_back({Given.Output, *Source});
  return writeAll(Files);
}

static llvm::Error run(llvm::ArrayRef<const char *> Arguments) {
  llvm::Expected<Options> Given = parseOptions(Arguments);
  if (!Given)
    return Given.takeError();
  if (!Given->Help && !Given->Version)
    return generate(*Given);
  if (Given->Help)
    llvm::outs() << Usage;
  else
    llvm::outs() << "cuclad-gen " CUCLAD_VERSION ", format " << Format << "\n";
  return llvm::Error::success();
}

int main(int Count, const char **Arguments) {
  llvm::Error Fault = run({Arguments + 1, Arguments + Count});
  if (!Fault)
    return 0;
  llvm::errs() << "cuclad-gen: error: " << llvm::toString(std::move(Fault))
               << "\n";
  return 1;
}
