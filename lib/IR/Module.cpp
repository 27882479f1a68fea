//===- Module.cpp - Functions, with all that they refer to ----------------===//

#include "IR/Module.h"

#include "IR/Fields.h"

#include "llvm/ADT/StringExtras.h"

using namespace cuclad;

static std::string patternByName(const Callee &Target) {
  if (Target.IsKernel)
    return escapePattern(Target.Name);
  SmallVector<std::string> Holes;
  for (auto [I, P] : llvm::enumerate(Target.Parameters))
    Holes.push_back((P.How == Passing::Scalar ? "$" : "@") + std::to_string(I));
  return escapePattern(Target.Name) + "(" + llvm::join(Holes, ", ") + ")";
}

// No pass reads the body of a sink, such as all that printing takes.
PlainCallee::PlainCallee(Callee &Other)
    : Callee(Other), Body(Other.IsSink ? nullptr : Other.body()),
      Pattern(Other.pattern()), Identity(Other.identity()),
      Dispatcher(Other.dispatcher()) {
  if (Pattern == patternByName(*this))
    Pattern.clear();
  if (Identity == Name)
    Identity.clear();
}

std::string PlainCallee::pattern() {
  return Pattern.empty() ? patternByName(*this) : Pattern;
}

template <class T> void Module::addReferences(const T &From) {
  if constexpr (std::is_same_v<T, Callee *>) {
    if (From)
      Callees.insert(From);
  } else if constexpr (std::is_same_v<T, const Symbol *>) {
    if (From)
      Globals.insert(From);
  } else if constexpr (std::is_same_v<T, const Rule *>) {
    if (From)
      addReferences(*From);
  } else if constexpr (IsList<T>) {
    for (const auto &Each : From)
      addReferences(Each);
  } else if constexpr (IsRecord<T>) {
    describe(Tag<T>(),
             [&](StringRef, auto Member) { addReferences(From.*Member); });
  }
}

void Module::addBody(Function &F) {
  walk(*F.Body, [&](Op &O) { addReferences<OpAttributes>(O); });
}

void Module::add(Function &F) {
  Functions.push_back(&F);
  size_t Next = Callees.size();
  addBody(F);
  for (; Next < Callees.size(); ++Next) {
    const PlainCallee Whole(*Callees[Next]);
    addReferences(Whole);
    if (Whole.Body)
      addBody(*Whole.Body);
  }
}
