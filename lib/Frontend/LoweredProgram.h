//===- LoweredProgram.h - A Program whose functions have bodies -*- C++ -*-===//

#ifndef CUCLAD_FRONTEND_LOWEREDPROGRAM_H
#define CUCLAD_FRONTEND_LOWEREDPROGRAM_H

#include "Frontend/Program.h"

namespace cuclad {

class LoweredProgram final : public Program {
public:
  using Program::Program;

  Function &lower(const FunctionDecl *Definition, const Callee &Signature,
                  Form As) override;
  Callee *dispatcher(const CXXMethodDecl *Method) override;

private:
  DenseMap<Callee *, std::unique_ptr<Callee>> Dispatchers;
};

} // namespace cuclad

#endif
