// A host's calls of functions with rules. This is compiled with and without
// CUDA, since one program may have both kinds of file.

#include "clad/Runtime/Call.h"

#if CLAD_HAS_CUDA
#include "DeviceCall.h"
#endif

#include <algorithm>
#include <deque>
#include <memory>
#include <vector>

namespace clad {
inline namespace CLAD_FLAVOUR {

#if CLAD_HAS_CUDA
using detail::DeviceCall;
#else
struct DeviceCall {
  explicit DeviceCall(Run &) {}
  bool locate(Operand &) { return false; }
  void prepare(const std::vector<Operand> &) {}
  void commit() {}
  void recall(std::vector<Operand> &) {}
  void conclude() {}
};
#endif

/// A rule's object of any type.
struct RuleState {
  const char *type;
  std::unique_ptr<void, void (*)(void *)> object;
};

/// The state behind a Call.
class CallRecord : detail::Immovable {
public:
  CallRecord(Run &owner, std::vector<RuleState> &ofAll, const char *site,
             const char *function, bool reversed)
      : device(owner), run(owner), common(ofAll), where(site), name(function),
        isReversed(reversed) {}

  std::vector<RuleState> &statesOf(Call::Owner owner) {
    return owner == Call::Owner::ThisCall ? own : common;
  }

  void add(Operand operand) {
    const bool asksForShadow =
        operand.primal && operand.adjoint == operand.primal;
    if (!device.locate(operand) &&
        (asksForShadow ||
         (operand.primal && !operand.adjoint && operand.wantsScratch))) {
      char *base = run.extentAround(operand.primal).base;
      operand.adjoint =
          base ? run.shadow(base) + (operand.primal - base) : nullptr;
      if (!base && asksForShadow && operand.isWorkspace && operand.isWritable)
        fail(ErrorId::MissingAdjoint,
             "a derivative flows through host memory that has no adjoint; add "
             "that parameter to those that "
             "clad::gradient is given");
    }
    operands.push_back(operand);
  }

  /// Operands in the same memory share a copy, and so alias as they did.
  void save(Operand &operand) {
    char *copy = nullptr;
    for (const Operand *other = operands.data(); other != &operand; ++other)
      if (other->changes && other->isRead && other->base == operand.base &&
          other->size == operand.size)
        copy = other->saved - (other->primal - other->base);
    if (!copy) {
      // One byte more, so that an empty copy has an address.
      copy = copies.emplace_back(operand.size + 1).data();
      std::copy_n(operand.base, operand.size, copy);
    }
    operand.saved = copy + (operand.primal - operand.base);
  }

  [[noreturn]] void fail(ErrorId id, const char *reason) const {
    detail::fail(id, {}, "%s: cannot differentiate the call of '%s': %s", where,
                 name, reason);
  }

  Call call{*this};
  DeviceCall device;
  Run &run;
  std::vector<RuleState> own, &common;
  const char *where, *name;
  bool isReversed;
  std::vector<Operand> operands;
  std::vector<std::vector<char>> copies;
};

CLAD_INLINE void Call::readsBytes(const volatile void *p, size_t bytes) {
  bool isArgument = false;
  for (Operand &operand : record.operands) {
    if (!p || operand.primal != p)
      continue;
    isArgument = true;
    if (record.isReversed) {
      operand.size = std::max(operand.isRead ? operand.size : 0, bytes);
      operand.base = operand.primal;
      operand.isRead = true;
    }
  }
  if (p && !isArgument)
    record.fail(ErrorId::RuleMemory,
                "its rule reads a pointer that is not one of its arguments");
}

CLAD_INLINE void Call::writes(const volatile void *p) {
  Operand operand(p);
  operand.isWritten = true;
  if (record.device.locate(operand))
    record.operands.push_back(operand);
}

CLAD_INLINE void Call::writesBytes(const volatile void *p, size_t bytes) {
  writes(p);
  for (Operand &operand : record.operands)
    if (operand.primal == p)
      operand.writtenBytes = std::max(operand.writtenBytes, bytes);
}

CLAD_INLINE void *Call::adjoint(const volatile void *p) const {
  for (const Operand &operand : record.operands)
    if (operand.primal == p && operand.adjoint)
      return operand.adjoint;
  return nullptr;
}

CLAD_INLINE void Call::fail(const char *reason) const {
  record.fail(ErrorId::RuleFailed, reason);
}

CLAD_INLINE void Call::readsAll() {
  for (Operand &operand : record.operands) {
    operand.isRead = record.isReversed && operand.primal;
    if (!operand.isRead || !operand.changes || operand.primalIn || operand.base)
      continue;
    const detail::Extent whole = record.run.extentAround(operand.primal);
    if (!whole.base)
      record.fail(
          ErrorId::RuleMemory,
          "it is given host memory that may change; say how much of it to "
          "save, in the rule's '_effects'");
    operand.within(whole.base, whole.bytes);
  }
}

CLAD_INLINE void Call::start() {
  record.device.prepare(record.operands);
  for (Operand &operand : record.operands)
    if (!operand.changes)
      operand.saved = operand.primal;
    else if (operand.isRead && !operand.primalIn)
      record.save(operand);
}

CLAD_INLINE void *Call::primalAt(size_t i) const {
  return record.operands[i].saved;
}
CLAD_INLINE void *Call::adjointAt(size_t i) const {
  return record.operands[i].adjoint;
}

CLAD_INLINE void *Call::find(Owner owner, const char *type) const {
  for (const RuleState &state : record.statesOf(owner))
    if (state.type == type)
      return state.object.get();
  return nullptr;
}

CLAD_INLINE void *Call::adopt(Owner owner, const char *type, void *object,
                              void (*deleter)(void *)) {
  record.statesOf(owner).push_back({type, {object, deleter}});
  return object;
}

#if CLAD_HAS_CUDA
CLAD_INLINE void Call::on(cudaStream_t stream) { record.device.on(stream); }
CLAD_INLINE cudaStream_t Call::stream() const {
  return record.device.userStream();
}

CLAD_INLINE bool Call::isOnDevice(const volatile void *p) const {
  return record.run.session.allocations.known(p);
}

CLAD_INLINE void Call::acquire(void *adjoint, cudaStream_t on) {
  record.device.acquire(adjoint, on);
}
CLAD_INLINE void *Call::scratchBytes(size_t bytes, cudaStream_t on) {
  return record.device.scratch(bytes, on);
}
CLAD_INLINE void *Call::stage(void *value, size_t bytes) {
  return record.device.stage(value, bytes);
}
#endif

struct Calls::Stack {
  std::vector<RuleState> common;
  std::deque<CallRecord> waiting;
};

CLAD_INLINE Calls::Calls(Run &owner) : run(owner), stack(new Stack) {
#if CLAD_HAS_CUDA
  run.session.hasRules = true;
#endif
}

CLAD_INLINE Calls::~Calls() {
  // An exception is passing, and deferred releases must wait for our work.
  run.abandon();
  while (!stack->waiting.empty())
    stack->waiting.pop_back();
  // In the order in which they came, which std::vector does not promise.
  for (RuleState &state : stack->common)
    state.object.reset();
  delete stack;
}

CLAD_INLINE Call *Calls::begin(const char *where, const char *function,
                               bool isReversed,
                               std::initializer_list<Operand> operands) {
  run.at(where);
  CallRecord &record = stack->waiting.emplace_back(run, stack->common, where,
                                                   function, isReversed);
  for (const Operand &operand : operands)
    record.add(operand);
  return &record.call;
}

CLAD_INLINE void Calls::end() {
  CallRecord &record = stack->waiting.back();
  record.device.commit();
  run.at(nullptr);
  if (!record.isReversed)
    stack->waiting.pop_back();
}

CLAD_INLINE Call *Calls::reverse() {
  CallRecord &record = stack->waiting.back();
  run.at(record.where);
  record.device.recall(record.operands);
  return &record.call;
}

CLAD_INLINE void Calls::finish() {
  stack->waiting.back().device.conclude();
  run.at(nullptr);
  stack->waiting.pop_back();
}

} // namespace CLAD_FLAVOUR
} // namespace clad
