#include "Device/Signals.h"

#include "Device/Block.h"
#include "Machine/Memory.h"
#include "Support/Report.h"

#include <csignal>
#include <pthread.h>

namespace cuclad::sim {

static std::array<struct sigaction, NSIG> PreviousActions;
static pthread_t KernelThread;

[[noreturn]] static void reportKernelCrash(int Signal, const void *Address) {
  const Thread &Culprit = runningThread();
  const char *Fault = "bad address";
  if (Signal == SIGFPE)
    Fault = "integer division by zero";
  else if (Culprit.Stack->overflowedAt(Address))
    Fault = "stack overflow";
  std::vector<std::string> Notes = {"in " + Culprit.describe()};
  if (Signal != SIGFPE && !options().Check)
    Notes.emplace_back("set CUCLAD_SIM_CHECK=1 to find the line");
  fail(concat(Fault, " in kernel '", Culprit.Owner->launch().Code->Name, "'"),
       Notes);
}

// The reports are not async-signal-safe, but the process is lost either way.
static void handleSignal(int Signal, siginfo_t *Info, void * /*Context*/) {
  if (RunningThread && pthread_equal(pthread_self(), KernelThread))
    reportKernelCrash(Signal, Info->si_addr);
  if (Signal != SIGFPE && isSimulatedAddress(Info->si_addr)) {
    const Allocation *Buffer = findLive(Info->si_addr);
    fail(Buffer && Buffer->Kind == MemoryKind::Managed
             ? "host access to managed memory while a kernel may be running"
             : "host access to device memory",
         {"at " + HostTrace::capture().describe(),
          describeAddress(Info->si_addr)});
  }
  // A fault repeats on return, but a signal that someone sent does not.
  sigaction(Signal, &PreviousActions[Signal], nullptr);
  if (Info->si_code <= 0)
    raise(Signal);
}

void installSignalHandlers() {
  struct sigaction Action = {};
  Action.sa_sigaction = handleSignal;
  Action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (const int Signal : {SIGSEGV, SIGBUS, SIGFPE})
    sigaction(Signal, &Action, &PreviousActions[Signal]);
}

void prepareThreadForSignals() {
  // One stack serves all threads, since the first report ends the process.
  static std::array<char, size_t{1} << 20> Storage;
  static thread_local bool Prepared = false;
  KernelThread = pthread_self();
  if (Prepared)
    return;
  Prepared = true;
  stack_t Stack;
  if (sigaltstack(nullptr, &Stack) == 0 && (Stack.ss_flags & SS_DISABLE)) {
    Stack = {Storage.data(), 0, Storage.size()};
    sigaltstack(&Stack, nullptr);
  }
}

} // namespace cuclad::sim
