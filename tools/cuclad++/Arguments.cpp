#include "Arguments.h"

#include "NvccOptions.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iomanip>

namespace cuclad::driver {

static bool startsWith(const std::string &Text, const std::string &Prefix) {
  return Text.compare(0, Prefix.size(), Prefix) == 0;
}

static bool isOneOf(const std::string &Word,
                    std::initializer_list<const char *> Choices) {
  return std::find(Choices.begin(), Choices.end(), Word) != Choices.end();
}

/// Whether the next word belongs to this option, and so is no input.
static bool takesValue(const std::string &Option) {
  return startsWith(Option, "-Xarch_") || startsWith(Option, "-Xcuda-") ||
         isOneOf(Option, {"-o",
                          "-x",
                          "-I",
                          "-D",
                          "-U",
                          "-L",
                          "-l",
                          "-B",
                          "-u",
                          "-z",
                          "-T",
                          "-MF",
                          "-MT",
                          "-MQ",
                          "-MJ",
                          "-Xclang",
                          "-Xlinker",
                          "-Xassembler",
                          "-Xpreprocessor",
                          "-mllvm",
                          "-include",
                          "-include-pch",
                          "-imacros",
                          "-isystem",
                          "-iquote",
                          "-idirafter",
                          "-isysroot",
                          "--sysroot",
                          "-target",
                          "--param",
                          "-rpath",
                          "-resource-dir",
                          "--serialize-diagnostics"});
}

static Argument::Role roleOf(const std::string &Word,
                             const std::string &Language) {
  if (Word == "-" || !startsWith(Word, "-")) {
    const bool IsCuda = Language == "none"
                            ? std::filesystem::path(Word).extension() == ".cu"
                            : Language == "cuda" || Language == "cu";
    return IsCuda ? Argument::CudaSource : Argument::OtherInput;
  }
  if (startsWith(Word, "-o"))
    return Argument::Output;
  if (startsWith(Word, "-x"))
    return Argument::Language;
  if (startsWith(Word, "--offload-arch=") ||
      startsWith(Word, "--cuda-gpu-arch="))
    return Argument::Architecture;
  if (isOneOf(Word.substr(0, 3), {"-MD", "-MF", "-MT", "-MQ", "-MP"}) ||
      Word == "-MMD")
    return Argument::Dependencies;
  return Argument::Option;
}

static bool isHeader(const Argument &Input) {
  return Input.InLanguage == "none"
             ? isOneOf(std::filesystem::path(Input.Words[0]).extension(),
                       {".h", ".hh", ".hpp", ".hxx"})
             : Input.InLanguage.find("-header") != std::string::npos;
}

/// Returns false if \p Word is not one of the wrapper's own options.
static bool parseOwn(const std::string &Word, Arguments &Result) {
  if (Word == "--help" || Word == "-h")
    Result.Help = true;
  else if (Word == "--version")
    Result.Version = true;
  else if (Word == "--cpu")
    Result.Simulated = true;
  else if (Word == "--no-plugin")
    Result.Plugin = false;
  else if (Word == "--shared-cudart")
    Result.SharedRuntime = true;
  else if (startsWith(Word, "--cuda-path="))
    Result.CudaPath = Word.substr(Word.find('=') + 1);
  else
    return false;
  return true;
}

/// A response file may hold inputs, so it must be read here.
static Command expandResponseFiles(const Command &Words) {
  Command Expanded;
  for (const std::string &Word : Words) {
    std::ifstream File(startsWith(Word, "@") ? Word.substr(1) : "");
    if (!File)
      Expanded.push_back(Word);
    for (std::string Next; File >> std::quoted(Next);)
      Expanded.push_back(Next);
  }
  return Expanded;
}

static Command expandNvccOptions(const Command &Words) {
  const std::string Prefix = "--nvcc-options=";
  Command Expanded;
  for (const std::string &Word : Words)
    Expanded += startsWith(Word, Prefix)
                    ? translateNvccOptions(Word.substr(Prefix.size()))
                    : Command{Word};
  return Expanded;
}

Arguments parseArguments(const Command &Given) {
  const Command Words = expandNvccOptions(expandResponseFiles(Given));
  Arguments Result;
  std::string Language = "none";
  for (size_t I = 0; I < Words.size(); ++I) {
    const std::string &Word = Words[I];
    if (parseOwn(Word, Result))
      continue;
    if (Word == "--instead-of") {
      ++I;
      continue;
    }
    Argument Next = {roleOf(Word, Language), {Word}, Language};
    if (takesValue(Word) && I + 1 < Words.size())
      Next.Words.push_back(Words[++I]);
    if (Next.Is == Argument::Language)
      Language = Next.Words.size() > 1 ? Next.Words[1] : Word.substr(2);
    if (isOneOf(Word, {"-c", "-S"}))
      Result.Goal = std::min(Result.Goal, Arguments::Compile);
    if (isOneOf(Word, {"-E", "-M", "-MM", "-fsyntax-only", "--cuda-device-only",
                       "--offload-device-only"}))
      Result.Goal = Arguments::Inspect;
    // A header is precompiled, even without -c.
    if (Next.Is == Argument::OtherInput && isHeader(Next))
      Result.Goal = Arguments::Inspect;
    Result.List.push_back(std::move(Next));
  }
  return Result;
}

bool Arguments::has(Argument::Role Role) const {
  return std::any_of(List.begin(), List.end(),
                     [&](const Argument &Next) { return Next.Is == Role; });
}

bool Arguments::hasOption(const std::string &Prefix) const {
  return std::any_of(List.begin(), List.end(), [&](const Argument &Next) {
    return startsWith(Next.Words.front(), Prefix);
  });
}

std::string Arguments::valueOf(const std::string &Prefix) const {
  std::string Value;
  for (const Argument &Next : List)
    if (startsWith(Next.Words.front(), Prefix))
      Value = Next.Words.size() > 1 ? Next.Words[1]
                                    : Next.Words[0].substr(Prefix.size());
  return Value;
}

Command Arguments::select(std::initializer_list<Argument::Role> Roles) const {
  Command Words;
  for (const Argument &Next : List)
    if (std::find(Roles.begin(), Roles.end(), Next.Is) != Roles.end())
      Words += Next.Words;
  return Words;
}

Command Arguments::all() const {
  Command Words;
  for (const Argument &Next : List)
    Words += Next.Words;
  return Words;
}

} // namespace cuclad::driver
