#include "NvccOptions.h"

#include <algorithm>
#include <sstream>

namespace cuclad::driver {
namespace {

struct Translation {
  enum Shape { Flag, Value, List };
  Shape Takes;
  /// nvcc's names for it, without their dashes.
  const char *Names;
  /// A `$` stands for the value, or for each item of the list.
  const char *Words;
  /// Any other value is what Clang does anyway.
  const char *OnlyFor = nullptr;
};

} // namespace

static constexpr Translation Translations[] = {
    {Translation::List, "Xcompiler compiler-options", "$"},
    {Translation::List, "Xptxas ptxas-options", "-Xcuda-ptxas $"},
    {Translation::List, "define-macro", "-D$"},
    {Translation::List, "undefine-macro", "-U$"},
    {Translation::List, "include-path", "-I$"},
    {Translation::List, "system-include isystem", "-isystem $"},
    {Translation::List, "pre-include include", "-include $"},
    {Translation::Value, "maxrregcount", "-Xcuda-ptxas --maxrregcount=$"},
    {Translation::Value, "default-stream", "-fgpu-default-stream=$",
     "per-thread"},
    {Translation::Value, "fmad", "-ffp-contract=off", "false"},
    {Translation::Value, "ftz", "-fgpu-flush-denormals-to-zero", "true"},
    {Translation::Flag, "use_fast_math",
     "-fgpu-approx-transcendentals -fgpu-flush-denormals-to-zero"},
    {Translation::Flag, "lineinfo generate-line-info", "-gline-tables-only"},
    {Translation::Flag, "G device-debug", "-g"},
    // The target's properties say these.
    {Translation::Value,
     "arch gpu-architecture code gpu-code gencode generate-code cudart rdc "
     "relocatable-device-code",
     ""},
    {Translation::Value,
     "Werror Xcudafe Xfatbin Xnvlink ccbin compiler-bindir diag-error "
     "diag-suppress diag-warn prec-div prec-sqrt split-compile t threads",
     ""},
    {Translation::Flag,
     "Wno-deprecated-gpu-targets Wext-lambda-captures-this "
     "allow-unsupported-compiler display-error-number expt-extended-lambda "
     "expt-relaxed-constexpr extended-lambda extra-device-vectorization "
     "forward-unknown-to-host-compiler keep res-usage resource-usage restrict "
     "source-in-ptx src-in-ptx",
     ""}};

static Command split(const std::string &Text, char Separator) {
  Command Parts;
  std::istringstream Stream(Text);
  for (std::string Part; std::getline(Stream, Part, Separator);)
    if (!Part.empty())
      Parts.push_back(Part);
  return Parts;
}

static const Translation *lookUp(const std::string &Option) {
  const size_t Dashes = Option.find_first_not_of('-');
  if (Dashes == 0 || Dashes == std::string::npos)
    return nullptr;
  for (const Translation &Each : Translations)
    for (const std::string &Name : split(Each.Names, ' '))
      if (Name == Option.substr(Dashes))
        return &Each;
  return nullptr;
}

static Command spell(const Translation &Found, std::string Value) {
  Command Items = {Value}, Words;
  if (Found.OnlyFor && Value != Found.OnlyFor)
    return {};
  if (Found.Takes == Translation::List) {
    std::replace(Value.begin(), Value.end(), ' ', ',');
    Items = split(Value, ',');
  }
  for (const std::string &Item : Items)
    for (std::string Word : split(Found.Words, ' ')) {
      if (const size_t Hole = Word.find('$'); Hole != std::string::npos)
        Word.replace(Hole, 1, Item);
      Words.push_back(Word);
    }
  return Words;
}

Command translateNvccOptions(const std::string &Options) {
  const Command Given = split(Options, '\t');
  Command Words;
  for (size_t I = 0; I < Given.size(); ++I) {
    const size_t Equals = Given[I].find('=');
    const Translation *Found = lookUp(Given[I].substr(0, Equals));
    const bool HasNext = I + 1 < Given.size() &&
                         (Given[I] != "-Werror" || Given[I + 1].front() != '-');
    if (Found && Equals != std::string::npos)
      Words += spell(*Found, Given[I].substr(Equals + 1));
    else if (Found && Found->Takes == Translation::Flag)
      Words += spell(*Found, "");
    else if (Found && HasNext)
      Words += spell(*Found, Given[++I]);
    else
      Words.push_back(Given[I]);
  }
  return Words;
}

} // namespace cuclad::driver
