#include "Support/Locations.h"

#include "Support/Options.h"
#include "Support/Report.h"

#include "llvm/DebugInfo/Symbolize/Symbolize.h"

#include <deque>
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>

namespace cuclad::sim {

static std::deque<std::string> &sites() {
  static auto *Sites = new std::deque<std::string>{"an unknown line"};
  return *Sites;
}

SiteId addSite(std::string Location) {
  if (sites().size() >> SiteBits)
    return 0;
  sites().push_back(std::move(Location));
  return static_cast<SiteId>(sites().size() - 1);
}

const std::string &describeSite(SiteId Site) { return sites()[Site]; }

bool isLibraryFile(std::string_view Path) {
  const llvm::StringRef Name = Path;
  return Name.starts_with(CUCLAD_CUDA_ROOT "/") ||
         Name.starts_with("/usr/include/") ||
         Name.starts_with("/usr/local/include/") ||
         Name.contains("/lib/clang/") || Name.contains("/include/c++/");
}

HostTrace HostTrace::capture() {
  HostTrace Trace;
  if (options().Check)
    backtrace(Trace.Frames.data(), static_cast<int>(Trace.Frames.size()));
  return Trace;
}

static const link_map *objectAt(const void *Address) {
  Dl_info Info;
  void *Object = nullptr;
  dladdr1(Address, &Info, &Object, RTLD_DL_LINKMAP);
  return static_cast<const link_map *>(Object);
}

std::string HostTrace::describe() const {
  constexpr unsigned MaxLines = 3;
  llvm::symbolize::LLVMSymbolizer Symbolizer;
  const link_map *Simulator = objectAt(CUCLAD_CUDA_ROOT);
  std::string Text;
  unsigned Lines = 0;
  for (const void *Frame : Frames) {
    const link_map *Object = Frame ? objectAt(Frame) : nullptr;
    if (!Object || Object == Simulator)
      continue;
    // A frame holds the address after its call.
    const uint64_t Offset =
        reinterpret_cast<uintptr_t>(Frame) - Object->l_addr - 1;
    auto Inlined = Symbolizer.symbolizeInlinedCode(
        *Object->l_name ? Object->l_name : "/proc/self/exe",
        {Offset, llvm::object::SectionedAddress::UndefSection});
    if (!Inlined) {
      llvm::consumeError(Inlined.takeError());
      continue;
    }
    for (uint32_t I = 0; I < Inlined->getNumberOfFrames(); ++I) {
      const llvm::DILineInfo &Line = Inlined->getFrame(I);
      if (Line.Line == 0 || isLibraryFile(Line.FileName) ||
          llvm::StringRef(Line.FunctionName).contains("__device_stub__"))
        continue;
      Text +=
          concat(Lines ? ", called from " : "", Line.FileName, ':', Line.Line);
      if (++Lines == MaxLines || Line.FunctionName == "main")
        return Text;
    }
  }
  return Lines ? Text : describeSite(0);
}

} // namespace cuclad::sim
