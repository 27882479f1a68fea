//===- Pushforwards.cpp - Rules that run in a function's place ------------===//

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

/// Whether \p Rule returns a `value` of type \p T and a \p Second like it, or
/// nothing for `void`.
static bool returnsPair(Program &P, FunctionDecl *Rule, QualType T,
                        const char *Second) {
  P.S.MarkFunctionReferenced(Rule->getLocation(), Rule);
  instantiatePending(P.S);
  if (T->isVoidType())
    return Rule->getReturnType()->isVoidType();
  const CXXRecordDecl *Pair = Rule->getReturnType()->getAsCXXRecordDecl();
  return Pair &&
         P.S.isCompleteType(Rule->getLocation(), Rule->getReturnType()) &&
         !Pair->getNumBases() &&
         llvm::equal(Pair->fields(), std::array{"value", Second},
                     [&](const FieldDecl *Half, StringRef Name) {
                       return identifierOf(Half) == Name &&
                              Half->getType()->isReferenceType() ==
                                  T->isReferenceType() &&
                              fits(P.AST, Half->getType(), T);
                     });
}

static std::string spellPair(Program &P, const std::string &Name, QualType T) {
  const std::string Half = T.getAsString(P.AST.getPrintingPolicy());
  return T->isVoidType() ? Half
                         : "clad::" + Name + "<" + Half + ", " + Half + ">";
}

/// What \p F returns or constructs.
static QualType productOf(const FunctionDecl *F) {
  return isa<CXXConstructorDecl>(F)
             ? canonicalTypeOf(cast<CXXMethodDecl>(F)->getParent())
             : F->getReturnType();
}

const FunctionDecl *
RuleFinder::findPushforward(ArrayRef<NamedDecl *> Candidates) {
  const QualType Returned = productOf(F);
  FunctionDecl *Found = choosePushforward(Candidates);
  if (Found && returnsPair(P, Found, Returned, "pushforward"))
    return Found;
  Made.PushforwardFault =
      misfit(Candidates[0], spellPair(P, "ValueAndPushforward", Returned),
             pushforwardSignature());
  return nullptr;
}

/// \p T without `const` on what it refers or points to.
static QualType adjointOf(ASTContext &AST, QualType T) {
  if (T->isReferenceType())
    return AST.getLValueReferenceType(T->getPointeeType().getUnqualifiedType());
  return T->isPointerType()
             ? AST.getPointerType(T->getPointeeType().getUnqualifiedType())
             : T;
}

const FunctionDecl *
RuleFinder::findReverseForward(ArrayRef<NamedDecl *> Candidates) {
  const Signature Own(F);
  Signature Wanted = Own;
  const bool Constructs = isa<CXXConstructorDecl>(F);
  if (Constructs) {
    Wanted.Types[0] = tagOf(P, cast<CXXMethodDecl>(F));
    Wanted.Names[0].clear();
  }
  for (auto [T, Name] :
       llvm::drop_begin(llvm::zip(Own.Types, Own.Names), Constructs))
    Wanted.add(adjointOf(P.AST, T), "d_" + Name);
  FunctionDecl *Found = choose(P.S, Candidates, F, Wanted.Types);
  SmallVector<QualType> Types = Wanted.Types;
  for (NamedDecl *Each : Candidates) {
    const FunctionDecl *Other = Each->getUnderlyingDecl()->getAsFunction();
    if (Found || !Other)
      continue;
    Types = Wanted.Types;
    // Takes the next parameter, if it refers to a class of that name.
    auto Take = [&](StringRef Name) {
      if (Types.size() >= Other->getNumParams())
        return QualType();
      const QualType T = Other->getParamDecl(Types.size())->getType();
      const CXXRecordDecl *Class = T->getPointeeCXXRecordDecl();
      return Class && identifierOf(Class) == Name &&
                     P.S.isCompleteType(F->getLocation(), T->getPointeeType())
                 ? Types.emplace_back(T)
                 : QualType();
    };
    const QualType Kept = Take("pullback_state");
    Take("restore_tracker");
    if (Kept.isNull() || !Kept->getPointeeType().isDestructedType())
      Found = choose(P.S, Each, F, Types);
    if (Found && !Kept.isNull())
      Made.State = P.type((State = Kept)->getPointeeType());
  }
  if (Found && Found->getNumParams() == Types.size() &&
      llvm::all_of(llvm::zip(Wanted.Types, Found->parameters()),
                   [&](auto Two) {
                     return fits(P.AST, std::get<0>(Two),
                                 std::get<1>(Two)->getType());
                   }) &&
      returnsPair(P, Found, productOf(F), "adjoint"))
    return Found;
  Made.PullbackFault = misfit(
      Candidates[0], spellPair(P, "ValueAndAdjoint", productOf(F)), Wanted);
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
