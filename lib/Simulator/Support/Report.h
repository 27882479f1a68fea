// Messages on standard error.

#ifndef CUCLAD_SIMULATOR_SUPPORT_REPORT_H
#define CUCLAD_SIMULATOR_SUPPORT_REPORT_H

#include <sstream>
#include <string>
#include <vector>

namespace cuclad::sim {

template <class... Parts> std::string concat(const Parts &...Items) {
  std::ostringstream Text;
  (Text << ... << Items);
  return Text.str();
}

/// Prints one line, after whatever the program has printed so far.
void printLine(const std::string &Text);

/// Prints an error and an indented line for each note.
void printError(const std::string &Message,
                const std::vector<std::string> &Notes = {});

/// Prints an error and ends the process with status 1.
[[noreturn]] void fail(const std::string &Message,
                       const std::vector<std::string> &Notes = {});

} // namespace cuclad::sim

#endif
