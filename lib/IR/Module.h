//===- Module.h - Functions, with all that they refer to --------*- C++ -*-===//

#ifndef CUCLAD_IR_MODULE_H
#define CUCLAD_IR_MODULE_H

#include "IR/Rule.h"

namespace cuclad {

/// A callee that is given whole, as by text, with no front end behind it.
struct PlainCallee final : Callee {
  PlainCallee() = default;
  /// Takes all that \p Other would give on demand.
  explicit PlainCallee(Callee &Other);

  Function *body() override { return Body; }
  std::string pattern() override;
  std::string identity() override { return Identity.empty() ? Name : Identity; }
  Callee *dispatcher() override { return Dispatcher; }

  Function *Body = nullptr;
  /// If empty, it is called by its name.
  std::string Pattern;
  std::string Identity;
  Callee *Dispatcher = nullptr;
};

/// A closed set of functions, kernels and globals: none refers to anything
/// outside it. That is what is printed and parsed.
class Module {
public:
  explicit Module(Context &Ctx) : Ctx(Ctx) {}

  /// Adds \p F and all that it leads to, which lowers the bodies of those.
  void add(Function &F);

  Context &Ctx;
  /// What passes are run on.
  SmallVector<Function *> Functions;
  /// The functions and kernels that those call, launch or name.
  llvm::SetVector<Callee *> Callees;
  llvm::SetVector<const Symbol *> Globals;

  /// These live as long as the module.
  PlainCallee &newCallee() { return OwnCallees.emplace_back(); }
  Rule &newRule() { return OwnRules.emplace_back(); }
  StringRef save(std::string Text) {
    return OwnStrings.emplace_back(std::move(Text));
  }

private:
  void addBody(Function &F);
  template <class T> void addReferences(const T &From);

  std::deque<PlainCallee> OwnCallees;
  std::deque<Rule> OwnRules;
  std::deque<std::string> OwnStrings;
};

} // namespace cuclad

#endif
