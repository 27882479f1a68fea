#include "Outputs.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

#include <list>

namespace cuclad::gen {

using llvm::sys::fs::TempFile;

namespace {

/// A new file, which is removed unless it has taken the place of Path.
struct Replacement {
  Replacement(TempFile File, std::string Path)
      : File(std::move(File)), Path(std::move(Path)) {}
  ~Replacement() { llvm::consumeError(File.discard()); }

  TempFile File;
  std::string Path;
};

} // namespace

llvm::Error checkReplaceable(const fs::path &Path, StringRef Mark) {
  std::error_code Ignored;
  if (!fs::exists(Path, Ignored))
    return llvm::Error::success();
  if (!fs::is_regular_file(Path, Ignored))
    return failure("cannot write '" + Path.string() + "': it is not a file");
  auto Old = llvm::MemoryBuffer::getFile(Path.string());
  if (!Old)
    return llvm::createFileError(Path.string(), Old.getError());
  if ((*Old)->getBufferSize() && !(*Old)->getBuffer().starts_with(Mark))
    return failure("'" + Path.string() +
                   "' exists, and cuclad-gen did not write it; remove it, or "
                   "choose another name");
  return llvm::Error::success();
}

llvm::Error writeAll(llvm::ArrayRef<Output> Files) {
  std::list<Replacement> Pending;
  for (const Output &Each : Files) {
    std::string Path = resolved(Each.Path);
    if (auto Old = llvm::MemoryBuffer::getFile(Path);
        Each.KeepsDate && Old && (*Old)->getBuffer() == Each.Text)
      continue;
    // In the same folder, so that it can be renamed.
    llvm::Expected<TempFile> New = TempFile::create(Path + ".%%%%%%");
    if (!New)
      return llvm::createFileError(Each.Path.string(), New.takeError());
    llvm::raw_fd_ostream OS(Pending.emplace_back(std::move(*New), Path).File.FD,
                            /*shouldClose=*/false);
    OS << Each.Text;
    OS.flush();
    if (std::error_code Fault = OS.error()) {
      OS.clear_error();
      return llvm::createFileError(Each.Path.string(), Fault);
    }
  }
  for (Replacement &Each : Pending)
    if (llvm::Error Fault = Each.File.keep(Each.Path))
      return llvm::createFileError(Each.Path, std::move(Fault));
  return llvm::Error::success();
}

} // namespace cuclad::gen
