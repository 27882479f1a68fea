//===- Options.cpp - The command line of cuclad-opt -----------------------===//

#include "Options.h"

#include "IR/Reader.h"

namespace cuclad::opt {

const char *const HelpText = R"(Usage: cuclad-opt [FILE] [OPTION...]

Reads IR from FILE or the standard input, runs passes on each function in the
order given, and prints the result. A line that starts with "// -----" begins
another module.

  --PASS                  one of the passes that --list names
  --prepare, --differentiate, --optimize, --lower
                          all the passes of that stage, as the plugin runs them
  --emit=ir               print IR (the default)
  --emit=cuda             print CUDA
  --emit=gradient         print the gradient that the plugin would generate,
                          with its kernels
  --remarks               say what the passes did, as -Rpass=clad does
  --inline-threshold=N    inline all functions of fewer than N operations
  --part-size=N           outline parts of about N instructions
  --list, --help
)";

static constexpr std::pair<StringRef, Stage> Stages[] = {
    {"prepare", Stage::Prepare},
    {"differentiate", Stage::Differentiate},
    {"optimize", Stage::Optimize},
    {"lower", Stage::Lower}};

static constexpr std::pair<StringRef, Output> Outputs[] = {
    {"emit=ir", Output::IR},
    {"emit=cuda", Output::CUDA},
    {"emit=gradient", Output::Gradient},
    {"help", Output::Help},
    {"list", Output::List}};

template <class T, size_t N>
static std::optional<T> lookUp(const std::pair<StringRef, T> (&Table)[N],
                               StringRef Name) {
  for (auto [Each, Meaning] : Table)
    if (Each == Name)
      return Meaning;
  return std::nullopt;
}

static bool parseOption(StringRef Name, Options &Into) {
  if (const std::optional<Pass> One = passNamed(Name))
    Into.Steps.push_back(*One);
  else if (const std::optional<Stage> Several = lookUp(Stages, Name))
    Into.Steps.push_back(*Several);
  else if (const std::optional<Output> Prints = lookUp(Outputs, Name))
    Into.Prints = *Prints;
  else if (Name == "remarks")
    Into.ShowsRemarks = true;
  else if (Name.consume_front("part-size="))
    return !Name.getAsInteger(10, Into.PartSize);
  else
    return Name.consume_front("inline-threshold=") &&
           !Name.getAsInteger(10, Into.InlineThreshold);
  return true;
}

llvm::Expected<Options> parseOptions(ArrayRef<const char *> Arguments) {
  Options Found;
  unsigned Inputs = 0;
  for (const StringRef Argument : Arguments) {
    const StringRef Name = Argument.ltrim('-');
    if (Name == Argument || Argument == "-") {
      Found.Input = Argument;
      ++Inputs;
    } else if (!parseOption(Name, Found)) {
      const std::string Advice = suggest(Name, passNames());
      return llvm::createStringError(
          "unknown option '" + Argument + "'" +
          (Advice.empty() ? "; see --help" : Advice));
    }
  }
  if (Inputs > 1)
    return llvm::createStringError("give only one file");
  return Found;
}

} // namespace cuclad::opt
