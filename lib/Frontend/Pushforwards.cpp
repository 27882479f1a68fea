//===- Pushforwards.cpp - The rules of forward mode -----------------------===//

#include "Frontend/RuleFinder.h"
#include "IR/Errors.h"

#include "clang/Sema/Sema.h"

namespace cuclad {

/// `clad::Tag<C>`, for the constructor \p F of C.
static QualType tagOf(Program &P, const CXXMethodDecl *F) {
  return choose(P.S, lookUp(P.AST, {"clad", "detail", "tagOf"}).front(), F,
                F->getThisType())
      ->getReturnType();
}

Signature RuleFinder::pushforwardSignature() const {
  Signature Own(F), Found;
  const bool Constructs = isa<CXXConstructorDecl>(F);
  if (Constructs)
    Found.add(tagOf(P, cast<CXXMethodDecl>(F)), "");
  for (const char *Prefix : {"", "d_"})
    for (size_t I = Constructs; I < Own.Types.size(); ++I)
      Found.add(Own.Types[I], Prefix + Own.Names[I]);
  return Found;
}

/// Whether the forward pass can turn a \p From into a \p To. It converts only
/// numbers, and copies no objects.
static bool fits(ASTContext &AST, QualType From, QualType To) {
  const QualType Given = From.getNonReferenceType(),
                 Taken = To.getNonReferenceType();
  if (Given->isArithmeticType() && Taken->isArithmeticType())
    return true;
  if (Taken->isRecordType() && From->isReferenceType() &&
      !To->isReferenceType() && Taken.isDestructedType())
    return false;
  return AST.hasCvrSimilarType(Given, Taken) ||
         (Given->isPointerType() && Taken->isVoidPointerType());
}

FunctionDecl *
RuleFinder::choosePushforward(ArrayRef<NamedDecl *> Candidates) const {
  if (Candidates.empty() || F->isVariadic())
    return nullptr;
  const Signature Wanted = pushforwardSignature();
  FunctionDecl *Found = choose(P.S, Candidates, F, Wanted.Types);
  return Found && llvm::equal(Wanted.Types, Found->parameters(),
                              [&](QualType T, const ParmVarDecl *Param) {
                                return fits(P.AST, T, Param->getType());
                              })
             ? Found
             : nullptr;
}

/// Whether \p Rule returns the like of a clad::ValueAndPushforward<T, T>.
static bool isPairOf(Program &P, const FunctionDecl *Rule, QualType T) {
  const CXXRecordDecl *Pair = Rule->getReturnType()->getAsCXXRecordDecl();
  return Pair &&
         P.S.isCompleteType(Rule->getLocation(), Rule->getReturnType()) &&
         !Pair->getNumBases() &&
         llvm::equal(Pair->fields(), std::array{"value", "pushforward"},
                     [&](const FieldDecl *Half, StringRef Name) {
                       return identifierOf(Half) == Name &&
                              Half->getType()->isReferenceType() ==
                                  T->isReferenceType() &&
                              fits(P.AST, Half->getType(), T);
                     });
}

const FunctionDecl *
RuleFinder::findPushforward(ArrayRef<NamedDecl *> Candidates) {
  const QualType Returned =
      isa<CXXConstructorDecl>(F)
          ? canonicalTypeOf(cast<CXXMethodDecl>(F)->getParent())
          : F->getReturnType();
  if (FunctionDecl *Found = choosePushforward(Candidates)) {
    P.S.MarkFunctionReferenced(F->getLocation(), Found);
    instantiatePending(P.S);
    if (Returned->isVoidType() ? Found->getReturnType()->isVoidType()
                               : isPairOf(P, Found, Returned))
      return Found;
  }
  Made.PushforwardFault =
      misfit(Candidates[0], P.AST.VoidTy, pushforwardSignature());
  if (!Returned->isVoidType()) {
    const std::string Half = Returned.getAsString(P.AST.getPrintingPolicy());
    std::string &Advice = Made.PushforwardFault->Advice;
    Advice.replace(Advice.find("void"), 4,
                   "clad::ValueAndPushforward<" + Half + ", " + Half + ">");
  }
  return nullptr;
}

std::string RuleFinder::transpose(const FunctionDecl *Pushforward) const {
  if (!Pushforward || takesThis(F) || !F->getNumParams() ||
      !F->getReturnType()->isRealFloatingType())
    return "";
  std::string Types = P.nameOf(F->getReturnType().getUnqualifiedType());
  for (const ParmVarDecl *Param : F->parameters()) {
    const QualType Number = Param->getType().getNonReferenceType();
    if (!(Number->isRealFloatingType() || Number->isIntegerType()) ||
        Number->isEnumeralType() ||
        (Param->getType()->isReferenceType() && !Number.isConstQualified()))
      return "";
    Types += ", " + P.nameOf(Number.getUnqualifiedType());
  }
  return "clad::Transposed<" + Types + ">::pullback<" + P.nameOf(Pushforward) +
         ">";
}

} // namespace cuclad
