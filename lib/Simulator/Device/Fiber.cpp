#include "Device/Fiber.h"

#include "Support/Report.h"

#include <sys/mman.h>
#include <vector>

namespace cuclad::sim {

namespace {
/// Lends Boost a stack that the fiber owns.
struct BorrowedStack {
  boost::context::stack_context Stack;

  boost::context::stack_context allocate() const { return Stack; }
  void deallocate(boost::context::stack_context & /*Unused*/) const {}
};
} // namespace

/// Where the host's own stack waits while fibers run.
static boost::context::fiber &hostContinuation() {
  static auto *Continuation = new boost::context::fiber;
  return *Continuation;
}

/// A context's continuation reaches the side that it switches to, which must
/// store it here.
static boost::context::fiber *Leaving = nullptr;

static void transfer(boost::context::fiber &From, boost::context::fiber &To) {
  Leaving = &From;
  boost::context::fiber Left = std::move(To).resume();
  Leaving->swap(Left);
}

static std::vector<Fiber *> &idleFibers() {
  static auto *Idle = new std::vector<Fiber *>;
  return *Idle;
}

Fiber::Fiber() {
  void *Range =
      mmap(nullptr, GuardBytes + Bytes, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (Range == MAP_FAILED || mprotect(Range, GuardBytes, PROT_NONE) != 0)
    fail("cannot map a stack for a device thread");
  Bottom = static_cast<char *>(Range) + GuardBytes;
  restart();
}

void Fiber::restart() {
  // Equally aligned stacks would all fall into the same few cache sets.
  constexpr size_t Step = 256;
  constexpr size_t Steps = 251;
  static size_t Started = 0;
  BorrowedStack Lender;
  Lender.Stack.size = Bytes - (Started++ % Steps * Step);
  Lender.Stack.sp = Bottom + Lender.Stack.size;

  // Assigning would destroy the old context, which unwinds it.
  new (&Continuation) boost::context::fiber(
      std::allocator_arg, Lender,
      [this](boost::context::fiber &&Caller) -> boost::context::fiber {
        Leaving->swap(Caller);
        while (true) {
          Work(Context);
          idleFibers().push_back(this);
          suspend();
        }
      });
}

Fiber &Fiber::take(Job Work, void *Context) {
  std::vector<Fiber *> &Idle = idleFibers();
  if (Idle.empty())
    Idle.push_back(new Fiber);
  Fiber &Taken = *Idle.back();
  Idle.pop_back();
  Taken.Work = Work;
  Taken.Context = Context;
  return Taken;
}

void Fiber::resume() { transfer(hostContinuation(), Continuation); }

void Fiber::suspend() { transfer(Continuation, hostContinuation()); }

void Fiber::switchTo(Fiber &Next) {
  if (&Next != this)
    transfer(Continuation, Next.Continuation);
}

void Fiber::abandon() {
  restart();
  idleFibers().push_back(this);
}

} // namespace cuclad::sim
