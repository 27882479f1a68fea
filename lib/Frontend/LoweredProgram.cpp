//===- LoweredProgram.cpp - A Program whose functions have bodies ---------===//

#include "Frontend/LoweredProgram.h"

#include "Frontend/Lowering.h"

namespace cuclad {
namespace {

class Dispatcher final : public Callee {
public:
  Dispatcher(Program &P, const CXXMethodDecl *Method, Callee &Virtual)
      : P(P), Method(Method), Virtual(Virtual) {
    Name = Virtual.Name;
    Parameters = Virtual.Parameters;
    IsSystem = Virtual.IsSystem;
  }

  Function *body() override {
    return Body ? Body : Body = &Lowering(P, Method, *this).dispatch();
  }
  std::string pattern() override { return Virtual.pattern(); }
  std::string identity() override { return Virtual.identity(); }

private:
  Program &P;
  const CXXMethodDecl *Method;
  Callee &Virtual;
  Function *Body = nullptr;
};

} // namespace

Function &LoweredProgram::lower(const FunctionDecl *Definition,
                                const Callee &Signature, Form As) {
  return Lowering(*this, Definition, Signature).run(As);
}

Callee *LoweredProgram::dispatcher(const CXXMethodDecl *Method) {
  Callee *Virtual = callee(Method, /*Dispatches=*/true);
  std::unique_ptr<Callee> &Made = Dispatchers[Virtual];
  if (!Made)
    Made = std::make_unique<Dispatcher>(*this, Method, *Virtual);
  return Made.get();
}

} // namespace cuclad
