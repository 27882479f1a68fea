//===- RuleFinder.h - Choosing among the rules of one name ------*- C++ -*-===//

#ifndef CUCLAD_FRONTEND_RULEFINDER_H
#define CUCLAD_FRONTEND_RULEFINDER_H

#include "Frontend/Rules.h"

namespace cuclad {

inline bool takesThis(const FunctionDecl *F) {
  const auto *Method = dyn_cast<CXXMethodDecl>(F);
  return Method && Method->isImplicitObjectMemberFunction();
}

/// The parameters that a rule is called with.
struct Signature {
  SmallVector<QualType> Types;
  SmallVector<std::string> Names;

  Signature() = default;
  /// \p F's own, after a pointer to the object if there is one.
  explicit Signature(const FunctionDecl *F) {
    if (takesThis(F))
      add(cast<CXXMethodDecl>(F)->getThisType(), "self");
    for (const ParmVarDecl *Param : F->parameters())
      add(Param->getType(), Param->getIdentifier()
                                ? Param->getName().str()
                                : "p" + std::to_string(Types.size()));
  }

  void add(QualType T, std::string Name) {
    Types.push_back(T);
    Names.push_back(std::move(Name));
  }

  std::string spell(const std::string &Function,
                    const PrintingPolicy &Policy) const {
    std::string Text = Function + "(";
    llvm::raw_string_ostream OS(Text);
    llvm::interleaveComma(llvm::zip(Types, Names), OS, [&](const auto &Each) {
      std::get<0>(Each).print(OS, Policy, std::get<1>(Each));
    });
    return Text + ")";
  }
};

class RuleFinder {
public:
  RuleFinder(Program &P, const FunctionDecl *F, Rule &Made)
      : P(P), F(F), Made(Made) {}
  /// Returns the one that was chosen, if any.
  const FunctionDecl *findPullback(ArrayRef<NamedDecl *> Candidates);
  /// The same, with no error if none fits.
  FunctionDecl *choosePullback(ArrayRef<NamedDecl *> Candidates);
  std::string findHelper(StringRef Suffix, QualType Returned);

  // Pushforwards.cpp
  FunctionDecl *choosePushforward(ArrayRef<NamedDecl *> Candidates) const;
  const FunctionDecl *findPushforward(ArrayRef<NamedDecl *> Candidates);
  /// How text calls a pullback that is made of \p Pushforward. Empty unless the
  /// function takes only numbers, and returns a real.
  std::string transpose(const FunctionDecl *Pushforward) const;
  /// Sets Rule::State too, which the pullback must then take.
  const FunctionDecl *findReverseForward(ArrayRef<NamedDecl *> Candidates);

private:
  Signature pushforwardSignature() const;
  Signature signature(bool TakesCall) const;
  Signature pullbackSignature() const;
  Problem misfit(const NamedDecl *Candidate, const std::string &Returned,
                 const Signature &Wanted) const;

  Program &P;
  const FunctionDecl *F;
  Rule &Made;
  QualType State;
};

/// What the qualified name \p Steps stands for.
DeclContextLookupResult lookUp(ASTContext &AST, ArrayRef<std::string> Steps);

/// Overload resolution among rules for \p F. One may need template arguments of
/// \p F's that no parameter reveals.
FunctionDecl *choose(Sema &S, ArrayRef<NamedDecl *> Candidates,
                     const FunctionDecl *F, ArrayRef<QualType> Types);

/// How generated text calls the rule \p Chosen.
std::string nameOfRule(Program &P, const FunctionDecl *Chosen);

} // namespace cuclad

#endif
