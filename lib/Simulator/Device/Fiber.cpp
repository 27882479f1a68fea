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
  new (&Other) boost::context::fiber(
      std::allocator_arg, Lender,
      [this](boost::context::fiber &&Caller) -> boost::context::fiber {
        Other = std::move(Caller);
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

void Fiber::resume() { Other = std::move(Other).resume(); }

void Fiber::suspend() { Other = std::move(Other).resume(); }

void Fiber::abandon() {
  restart();
  idleFibers().push_back(this);
}

} // namespace cuclad::sim
