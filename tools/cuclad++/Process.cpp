#include "Process.h"

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <functional>
#include <set>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace cuclad::driver {

int reportError(const std::string &Message) {
  std::fprintf(stderr, "cuclad++: error: %s\n", Message.c_str());
  return 1;
}

bool showsColors() {
  const char *Terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) && !std::getenv("NO_COLOR") && Terminal &&
         std::strcmp(Terminal, "dumb") != 0;
}

/// Gives \p Consume each line that the program writes to \p Descriptor. If that
/// is its standard output, its errors are dropped.
static int run(const Command &Words, int Descriptor,
               const std::function<void(const std::string &)> &Consume) {
  std::vector<char *> Pointers;
  for (const std::string &Word : Words)
    Pointers.push_back(const_cast<char *>(Word.c_str()));
  Pointers.push_back(nullptr);

  std::array<int, 2> Pipe{};
  if (pipe2(Pipe.data(), O_CLOEXEC) != 0)
    return reportError(std::strerror(errno));
  posix_spawn_file_actions_t Actions;
  posix_spawn_file_actions_init(&Actions);
  posix_spawn_file_actions_adddup2(&Actions, Pipe[1], Descriptor);
  if (Descriptor == STDOUT_FILENO)
    posix_spawn_file_actions_addopen(&Actions, STDERR_FILENO, "/dev/null",
                                     O_WRONLY, 0);
  pid_t Child = 0;
  const int Error = posix_spawn(&Child, Pointers.front(), &Actions, nullptr,
                                Pointers.data(), environ);
  posix_spawn_file_actions_destroy(&Actions);
  close(Pipe[1]);

  std::FILE *Stream = fdopen(Pipe[0], "r");
  char *Line = nullptr;
  size_t Capacity = 0;
  for (ssize_t Length = 0; (Length = getline(&Line, &Capacity, Stream)) > 0;)
    Consume(std::string(Line, Length));
  std::free(Line);
  std::fclose(Stream);

  if (Error != 0)
    return reportError("cannot run " + Words.front() + ": " +
                       std::strerror(Error));
  int Status = 0;
  waitpid(Child, &Status, 0);
  // Whoever read its output has seen enough, as `head` does.
  if (WIFSIGNALED(Status) && WTERMSIG(Status) == SIGPIPE)
    return 128 + SIGPIPE;
  return WIFEXITED(Status)
             ? WEXITSTATUS(Status)
             : reportError(Words.front() + " was ended by signal " +
                           std::to_string(WTERMSIG(Status)));
}

namespace {
/// Groups Clang's output into diagnostics, each with its notes, and prints
/// those that are new.
class DiagnosticFilter {
public:
  void add(const std::string &Line);
  void endPass();

private:
  void flush();

  /// The lines that say how the next diagnostic's file was included.
  std::string Includes;
  std::string Text;
  /// The text without those lines, which Clang prints only when they change.
  std::string Key;
  std::set<std::string> ThisPass;
  std::set<std::string> EarlierPasses;
  bool HasRepeats = false;
  bool HasNews = false;
};
} // namespace

static std::string withoutColors(std::string Line) {
  for (size_t At = Line.find('\x1b'); At != std::string::npos;
       At = Line.find('\x1b', At))
    Line.erase(At, Line.find('m', At) - At + 1);
  return Line;
}

void DiagnosticFilter::add(const std::string &Line) {
  const std::string Plain = withoutColors(Line);
  auto Has = [&](const char *Part) {
    return Plain.find(Part) != std::string::npos;
  };
  const bool IsSnippet = Plain.empty() || Plain.front() == ' ';
  if (Plain.rfind("In file included from ", 0) == 0) {
    Includes += Line;
  } else if (!IsSnippet && Has(" generated when compiling for ")) {
    flush();
    if (HasNews || !HasRepeats)
      std::fputs(Line.c_str(), stderr);
    endPass();
  } else if (!IsSnippet && (Has(": warning: ") || Has(": error: ") ||
                            Has(": fatal error: ") || Has(": remark: "))) {
    flush();
    Text = Includes + Line;
    Key = Plain;
    Includes.clear();
  } else if (!Key.empty() && (IsSnippet || Has(": note: "))) {
    Text += Includes + Line;
    Key += Plain;
    Includes.clear();
  } else {
    flush();
    std::fputs((Includes + Line).c_str(), stderr);
    Includes.clear();
  }
}

void DiagnosticFilter::flush() {
  if (Key.empty())
    return;
  const bool IsRepeat = EarlierPasses.count(Key) != 0;
  if (!IsRepeat)
    std::fputs(Text.c_str(), stderr);
  (IsRepeat ? HasRepeats : HasNews) = true;
  ThisPass.insert(Key);
  Key.clear();
}

void DiagnosticFilter::endPass() {
  flush();
  EarlierPasses.merge(ThisPass);
  HasRepeats = HasNews = false;
}

int runCompiler(const Command &Words) {
  static DiagnosticFilter Filter;
  const int Status = run(Words, STDERR_FILENO,
                         [](const std::string &Line) { Filter.add(Line); });
  Filter.endPass();
  return Status;
}

std::string outputOf(const Command &Words) {
  std::string Text;
  if (access(Words.front().c_str(), X_OK) != 0 ||
      run(Words, STDOUT_FILENO,
          [&](const std::string &Line) { Text += Line; }) != 0)
    return "";
  return Text;
}

} // namespace cuclad::driver
