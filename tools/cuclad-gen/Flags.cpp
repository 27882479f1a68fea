#include "Flags.h"

#include "Database.h"
#include "Support/Compatibility.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/StringSaver.h"

namespace cuclad::gen {
namespace {

class Translator {
public:
  /// Reads \p Line, whose relative paths start at \p Base.
  llvm::Error read(llvm::ArrayRef<std::string> Line, const fs::path &Base,
                   bool IsNvcc, unsigned Depth = 0);
  /// Takes note of the compiler that \p Line runs. Returns whether it is nvcc.
  bool readProgram(llvm::ArrayRef<std::string> Line, const fs::path &Base);
  Dialect finish();

  Dialect Result;

private:
  llvm::Error apply(StringRef Option, StringRef Value, const fs::path &Base,
                    bool IsNvcc, unsigned Depth);
  void addArchitectures(StringRef Text);

  /// Its C++ library is the one whose insides generated code will mention.
  std::string HostCompiler = "g++";
};

struct Spelling {
  StringRef Short, Long;
};

} // namespace

/// The options that take a value. Those that apply() ignores are here so that
/// their values are not taken for options.
static constexpr Spelling ValueOptions[] = {
    {"-I", "--include-path"},
    {"-D", "--define-macro"},
    {"-U", "--undefine-macro"},
    {"-isystem", "--system-include"},
    {"-iquote", ""},
    {"-idirafter", ""},
    {"-include", "--pre-include"},
    {"-imacros", ""},
    {"--sysroot", ""},
    {"--cuda-path", ""},
    {"-std", "--std"},
    {"-x", "--x"},
    {"-arch", "--gpu-architecture"},
    {"-gencode", "--generate-code"},
    {"--offload-arch", "--cuda-gpu-arch"},
    {"-rdc", "--relocatable-device-code"},
    {"-default-stream", "--default-stream"},
    {"-ccbin", "--compiler-bindir"},
    {"-Xcompiler", "--compiler-options"},
    {"-optf", "--options-file"},
    {"-Xptxas", "--ptxas-options"},
    {"-Xlinker", "--linker-options"},
    {"-Xnvlink", "--nvlink-options"},
    {"-Xfatbin", "--fatbin-options"},
    {"-Xcudafe", ""},
    {"-Xclang", ""},
    {"-o", "--output-file"}};

/// Flags without a value that change types, layouts or macros.
static bool bearsOnMeaning(StringRef Word) {
  static const llvm::Regex Kept(
      "^(-f(no-)?(exceptions|rtti|char8_t|(un)?signed-char|short-enums|"
      "short-wchar|pack-struct(=.*)?|ms-extensions|gpu-rdc)|"
      "-fgpu-default-stream=.*|-stdlib=.*|--gcc-(toolchain|install-dir)=.*|"
      "-pthread|-Rpass(-missed)?=clad)$");
  return Kept.match(Word);
}

static Words split(StringRef Text) {
  llvm::BumpPtrAllocator Memory;
  llvm::StringSaver Saver(Memory);
  llvm::SmallVector<const char *> Split;
  llvm::cl::TokenizeGNUCommandLine(Text, Saver, Split);
  return {Split.begin(), Split.end()};
}

/// nvcc takes lists, in which quotes or a backslash protect a comma.
static Words itemsOf(StringRef List) {
  Words Items(1);
  bool IsQuoted = false;
  for (size_t I = 0; I < List.size(); ++I) {
    IsQuoted ^= List[I] == '"';
    if (List.drop_front(I).starts_with("\\,"))
      Items.back() += List[++I];
    else if (List[I] == ',' && !IsQuoted)
      Items.emplace_back();
    else
      Items.back() += List[I];
  }
  return Items;
}

/// With -gencode, the virtual architecture comes first, and is what counts.
void Translator::addArchitectures(StringRef Text) {
  static const llvm::Regex Name("(arch=compute_|^compute_|^sm_)([0-9]+)(a?)");
  llvm::SmallVector<StringRef> Parts;
  unsigned Number = 0;
  if (Name.match(Text, &Parts) && llvm::to_integer(Parts[2], Number))
    Result.Architectures[10 * Number] = ("sm_" + Parts[2] + Parts[3]).str();
}

llvm::Error Translator::apply(StringRef Option, StringRef Value,
                              const fs::path &Base, bool IsNvcc,
                              unsigned Depth) {
  auto Is = [&](std::initializer_list<StringRef> Names) {
    return llvm::is_contained(Names, Option);
  };
  Words &Flags = Result.Flags;
  Words Items = IsNvcc ? itemsOf(Value) : Words{Value.str()};
  std::error_code Ignored;
  if (Is({"-I", "-isystem", "-iquote", "-idirafter"})) {
    for (const std::string &Item : Items)
      Flags.insert(Flags.end(), {Option.str(), Base / Item});
  } else if (Is({"-include", "-imacros"})) {
    for (const std::string &Item : Items)
      Flags.insert(Flags.end(), {Option.str(), fs::exists(Base / Item, Ignored)
                                                   ? (Base / Item).string()
                                                   : Item});
  } else if (Is({"-D", "-U"})) {
    for (const std::string &Item : Items)
      Flags.push_back(Option.str() + Item);
  } else if (Is({"--sysroot", "--cuda-path"})) {
    Flags.push_back(Option.str() + "=" + (Base / Value.str()).string());
  } else if (Option == "-std") {
    if (llvm::is_contained({"98", "03", "0x", "11", "1y", "14"},
                           Value.take_back(2)))
      return failure("generated source needs C++17 or later, not -std=" +
                     Value);
    Flags.push_back("-std=" + Value.str());
  } else if (Option == "-x") {
    Result.IsCuda = Value == "cu" || Value == "cuda";
  } else if (Is({"-arch", "-gencode", "--offload-arch"})) {
    addArchitectures(Value);
  } else if (Option == "-rdc" && Value == "true") {
    Flags.emplace_back("-fgpu-rdc");
  } else if (Option == "-default-stream" && Value == "per-thread") {
    Flags.emplace_back("-fgpu-default-stream=per-thread");
  } else if (Option == "-ccbin") {
    fs::path Path =
        Value.contains('/') ? Base / Value.str() : fs::path(Value.str());
    HostCompiler = fs::is_directory(Path, Ignored) ? Path / "g++" : Path;
  } else if (Option == "-Xcompiler") {
    return read(split(llvm::join(Items, " ")), Base, false, Depth);
  } else if (Option == "-optf") {
    for (const std::string &Item : Items) {
      auto File = llvm::MemoryBuffer::getFile((Base / Item).string());
      if (!File)
        return llvm::createFileError(Item, File.getError());
      if (Depth > 16)
        return failure("the flags in '" + Item + "' include themselves");
      if (llvm::Error Fault =
              read(split((*File)->getBuffer()), Base, IsNvcc, Depth + 1))
        return Fault;
    }
  }
  return llvm::Error::success();
}

llvm::Error Translator::read(llvm::ArrayRef<std::string> Line,
                             const fs::path &Base, bool IsNvcc,
                             unsigned Depth) {
  while (!Line.empty()) {
    StringRef Word = takeFront(Line);
    auto [Option, Value] = Word.split('=');
    const auto *Known =
        llvm::find_if(ValueOptions, [Option = Option](const Spelling &Each) {
          return !Option.empty() &&
                 (Option == Each.Short || Option == Each.Long);
        });
    if (Known != std::end(ValueOptions)) {
      if (Option == Word && Line.empty())
        return failure("the flag " + Word + " needs a value");
      if (Option == Word)
        Value = takeFront(Line);
      Option = Known->Short;
    } else if (Word.starts_with("@")) {
      std::tie(Option, Value) = std::pair("-optf", Word.drop_front());
    } else if (Word == "-dc" || Word == "--device-c") {
      std::tie(Option, Value) = std::pair("-rdc", "true");
    } else {
      Option = {};
      for (StringRef Joined : {"-I", "-D", "-U", "-isystem", "-iquote", "-x"})
        if (Word.starts_with(Joined))
          std::tie(Option, Value) =
              std::pair(Joined, Word.drop_front(Joined.size()));
      if (bearsOnMeaning(Word))
        Result.Flags.push_back(Word.str());
    }
    if (llvm::Error Fault = apply(Option, Value, Base, IsNvcc, Depth))
      return Fault;
  }
  return llvm::Error::success();
}

bool Translator::readProgram(llvm::ArrayRef<std::string> Line,
                             const fs::path &Base) {
  std::error_code Ignored;
  for (StringRef Word :
       Line.take_until([](StringRef Each) { return Each.starts_with("-"); })) {
    fs::path Path =
        Word.contains('/') ? Base / Word.str() : fs::path(Word.str());
    std::string Name = Path.filename();
    if (Name == "nvcc") {
      fs::path Toolkit = resolved(Path).parent_path().parent_path();
      if (fs::exists(Toolkit / "nvvm/libdevice", Ignored) &&
          fs::exists(Toolkit / "include/cuda_runtime.h", Ignored))
        Result.Flags.push_back("--cuda-path=" + Toolkit.string());
      return true;
    }
    if (StringRef(Name).contains("++"))
      HostCompiler = Path;
  }
  return false;
}

/// The folder of \p Compiler's own libraries, or nothing.
static std::string gccFolderOf(const std::string &Compiler) {
  llvm::ErrorOr<std::string> Program = llvm::sys::findProgramByName(Compiler);
  llvm::SmallString<128> Reply;
  if (!Program || llvm::sys::fs::createTemporaryFile("cuclad", "txt", Reply))
    return "";
  llvm::FileRemover Remover(Reply);
  llvm::sys::ExecuteAndWait(*Program, {*Program, "-print-libgcc-file-name"},
                            std::nullopt, {"", Reply.str(), ""});
  auto File = llvm::MemoryBuffer::getFile(Reply);
  if (!File)
    return "";
  fs::path Folder = fs::path((*File)->getBuffer().trim().str()).parent_path();
  std::error_code Ignored;
  return Folder.is_absolute() && fs::exists(Folder / "crtbegin.o", Ignored)
             ? resolved(Folder).string()
             : "";
}

Dialect Translator::finish() {
  if (llvm::none_of(Result.Flags,
                    [](StringRef Each) { return Each.starts_with("--gcc-"); }))
    if (std::string Folder = gccFolderOf(HostCompiler); !Folder.empty())
      Result.Flags.push_back("--gcc-install-dir=" + Folder);
  return Result;
}

llvm::Expected<Dialect> findDialect(const Options &Given) {
  Translator Flags;
  Flags.Result.IsCuda = Given.Input.extension() == ".cu" ||
                        Given.Input.extension() == ".cuh" ||
                        Given.Output.extension() == ".cu";
  if (!Given.Database.empty()) {
    llvm::Expected<Command> Found = findCommand(Given);
    if (!Found)
      return Found.takeError();
    bool IsNvcc = Flags.readProgram(Found->Line, Found->Folder);
    if (llvm::Error Fault = Flags.read(Found->Line, Found->Folder, IsNvcc))
      return Fault;
  }
  if (llvm::Error Fault = Flags.read(Given.Flags, "", Flags.Result.IsCuda))
    return Fault;
  return Flags.finish();
}

} // namespace cuclad::gen
