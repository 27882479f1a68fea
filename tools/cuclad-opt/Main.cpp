//===- Main.cpp - Runs passes on the IR's text ----------------------------===//

#include "Driver/JobText.h"
#include "Session.h"

#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/raw_ostream.h"

using namespace cuclad;
using namespace cuclad::opt;

static int fail(const llvm::Twine &Message) {
  llvm::errs() << "cuclad-opt: " << Message << "\n";
  return 1;
}

/// Goes on after an error, so that one file can test many.
static bool processAll(const Options &Given, StringRef Text) {
  const std::string Separator = "\n" + ModuleSeparator.str();
  bool Succeeded = true;
  for (unsigned Line = 1; !Text.empty();) {
    if (Text.starts_with(ModuleSeparator))
      llvm::outs() << Text.split('\n').first << "\n";
    const StringRef Own =
        Text.take_front(std::min(Text.find(Separator), Text.size()) + 1);
    Succeeded &= process(Given, Own, Line);
    Line += Own.count('\n');
    Text = Text.drop_front(Own.size());
  }
  return Succeeded;
}

int main(int Count, const char **Arguments) {
  llvm::Expected<Options> Given =
      parseOptions(ArrayRef(Arguments, Count).drop_front());
  if (!Given)
    return fail(llvm::toString(Given.takeError()));
  if (Given->Prints == Output::Help) {
    llvm::outs() << HelpText;
    return 0;
  }
  if (Given->Prints == Output::List) {
    for (const StringRef Name : passNames())
      llvm::outs() << Name << "\n";
    return 0;
  }
  const auto Input = llvm::MemoryBuffer::getFileOrSTDIN(Given->Input);
  if (!Input)
    return fail("cannot read '" + Given->Input +
                "': " + Input.getError().message());
  return processAll(*Given, (*Input)->getBuffer()) ? 0 : 1;
}
