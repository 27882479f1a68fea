#include "Support/Report.h"

#include <cstdio>
#include <cstdlib>

namespace cuclad::sim {

void printLine(const std::string &Text) {
  std::fflush(stdout);
  std::fprintf(stderr, "cuclad-sim: %s\n", Text.c_str());
}

void printError(const std::string &Message,
                const std::vector<std::string> &Notes) {
  std::string Text = "error: " + Message;
  for (const std::string &Note : Notes)
    Text += "\n  " + Note;
  printLine(Text);
}

void fail(const std::string &Message, const std::vector<std::string> &Notes) {
  printError(Message, Notes);
  std::fflush(nullptr);
  // Static destructors would call a runtime that is halfway through its work.
  std::_Exit(1);
}

} // namespace cuclad::sim
