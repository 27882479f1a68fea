#include "Options.h"

#include "Support/Compatibility.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

namespace cuclad::gen {

const char *const Usage =
    R"(Usage: cuclad-gen INPUT -o OUTPUT [options] [-- compiler flags]

Writes gradients as source that nvcc or g++ compiles without the plugin. OUTPUT
includes INPUT, and takes its place in the build. It answers the input's calls
of clad::gradient, and defines a function for each --function.

  -o FILE          The source to write
  --function F     A function, kernel or member function to differentiate, as
                   C++ names it: solve, 'lib::step<float>', Model::energy
  --wrt X,Y        Its parameters that get adjoints (default: all)
  --name NAME      The name of its gradient (default: solve_grad)
  --header FILE    Where those are declared (default: OUTPUT, ending in .h)
  -p PATH          Take flags from this compile_commands.json, or this folder's
  --depfile FILE   List the files that were read, for Make or Ninja
  --version        Print the version
  --help           Print this text

--function may be repeated. The flags after -- are nvcc's or g++'s.
)";

fs::path resolved(const fs::path &Path) {
  std::error_code Ignored;
  fs::path Whole = fs::absolute(Path, Ignored);
  fs::path Real = fs::weakly_canonical(Whole, Ignored);
  return Real.empty() ? Whole : Real;
}

static bool isIdentifier(StringRef Name) {
  return !Name.empty() && !llvm::isDigit(Name[0]) &&
         llvm::all_of(Name, [](char C) {
           return llvm::isAlnum(C) || C == '_' || !llvm::isASCII(C);
         });
}

static llvm::Error set(Options &All, StringRef Option, StringRef Value) {
  if (Option == "-o")
    All.Output = Value.str();
  else if (Option == "--header")
    All.Header = Value.str();
  else if (Option == "--depfile")
    All.Dependencies = Value.str();
  else if (Option == "-p")
    All.Database = Value.str();
  else if (!llvm::json::isUTF8(Value) || Value.contains('\n'))
    return failure(Option + " takes one line of UTF-8");
  else if (Option == "--function")
    All.Functions.push_back({Value.trim().str(), "", ""});
  else if (All.Functions.empty())
    return failure(Option + " must follow the --function that it is about");
  else if (Option == "--name" && !isIdentifier(Value))
    return failure("--name takes an identifier, not '" + Value + "'");
  else if (Options::Function &Last = All.Functions.back();
           !std::exchange(Option == "--name" ? Last.Name : Last.Selection,
                          Value.str())
                .empty())
    return failure(Option + " is given twice for '" + Last.Expression + "'");
  return llvm::Error::success();
}

static llvm::Error complete(Options &All) {
  std::error_code Fault;
  if (All.Input.empty())
    return failure("there is no input file; see --help");
  if (All.Input == "-")
    return failure("the output includes the input, so that must be a file");
  if (!fs::is_regular_file(All.Input, Fault))
    return failure("cannot read '" + All.Input.string() +
                   "': " + (Fault ? Fault.message() : "it is not a file"));
  if (All.Output.empty() || All.Output == "-")
    return failure("name the file to write with -o");
  if (All.Header.empty() && !All.Functions.empty())
    All.Header = fs::path(All.Output).replace_extension(".h");

  std::vector<fs::path> Seen;
  for (const fs::path &Each :
       {All.Input, All.Output, All.Header, All.Dependencies}) {
    if (!Each.empty() && llvm::is_contained(Seen, resolved(Each)))
      return failure("'" + Each.string() + "' is named for two purposes");
    if (!Each.empty())
      Seen.push_back(resolved(Each));
  }
  return llvm::Error::success();
}

llvm::Expected<Options> parseOptions(llvm::ArrayRef<const char *> Given) {
  Options All;
  while (!Given.empty()) {
    StringRef Word = takeFront(Given);
    auto [Option, Value] = Word.split('=');
    if (Word == "--") {
      All.Flags.assign(Given.begin(), Given.end());
      break;
    }
    if (llvm::is_contained({"-o", "-p", "--function", "--wrt", "--name",
                            "--header", "--depfile"},
                           Option)) {
      if (Option == Word && !Given.empty())
        Value = takeFront(Given);
      if (Value.empty())
        return failure(Option + " needs a value");
      if (llvm::Error Fault = set(All, Option, Value))
        return Fault;
    } else if (Word == "--help" || Word == "-h") {
      All.Help = true;
    } else if (Word == "--version") {
      All.Version = true;
    } else if (Word.starts_with("-") && Word != "-") {
      return failure("there is no option '" + Word +
                     "'; a compiler's flags go after '--'");
    } else if (!std::exchange(All.Input, Word.str()).empty()) {
      return failure("there can be only one input file");
    }
  }
  if (!All.Help && !All.Version)
    if (llvm::Error Fault = complete(All))
      return Fault;
  return All;
}

} // namespace cuclad::gen
