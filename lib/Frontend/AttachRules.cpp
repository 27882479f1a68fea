//===- AttachRules.cpp - Giving a callee its rule -------------------------===//

#include "Frontend/KnownFunctions.h"
#include "Frontend/RuleFinder.h"
#include "Frontend/Trackers.h"
#include "IR/Errors.h"

#include "clang/AST/Attr.h"
#include "clang/Sema/Sema.h"

namespace cuclad {

static bool isAnnotated(const Decl *D, StringRef Word) {
  return llvm::any_of(
      D->getMostRecentDecl()->specific_attrs<AnnotateAttr>(),
      [&](const AnnotateAttr *Note) { return Note->getAnnotation() == Word; });
}

static void setSides(const FunctionDecl *F, bool &OnHost, bool &OnDevice) {
  OnDevice = F->hasAttr<CUDADeviceAttr>();
  OnHost = !OnDevice || F->hasAttr<CUDAHostAttr>();
}

static bool isImported(const FunctionDecl *F) {
  return isAnnotated(F, "differentiable") && !F->isDefined();
}

static std::string exportedName(const FunctionDecl *F) {
  return stemOf(F) + "_pullback_" + fingerprint(identityOf(F));
}

static SmallVector<NamedDecl *> pullbacksOf(Program &P, const FunctionDecl *F) {
  SmallVector<NamedDecl *> Found = rulesOf(F, "_pullback");
  // The run time's are for the copies that the compiler lowers itself. And a
  // built-in function is not meant by the rule of a user's namesake.
  llvm::erase_if(Found, [&](NamedDecl *Each) {
    return ourFolderOf(Each) == "Runtime" ||
           (isToolchain(F) && !isShapedFor(P, Each, F) &&
            servesUsersFunction(P, Each, F));
  });
  return Found;
}

/// The built-in ones for the math library are there for users' rules to call.
static SmallVector<NamedDecl *> pushforwardsOf(const FunctionDecl *F) {
  SmallVector<NamedDecl *> Found = rulesOf(F, "_pushforward");
  llvm::erase_if(Found,
                 [](NamedDecl *Each) { return ourFolderOf(Each) == "Models"; });
  return Found;
}

/// A functor may have its pullback as a member, if that runs where it does.
static const FunctionDecl *memberPullbackOf(const FunctionDecl *F) {
  const auto *Method = dyn_cast<CXXMethodDecl>(F);
  if (!Method || F->getOverloadedOperator() != OO_Call)
    return nullptr;
  const auto *Found =
      Method->getParent()
          ->lookup(&F->getASTContext().Idents.get("operator_call_pullback"))
          .find_first<CXXMethodDecl>();
  return Found && Found->isConst() &&
                 Found->getNumParams() == 2 * F->getNumParams() + 2 &&
                 Found->hasAttr<CUDADeviceAttr>() ==
                     F->hasAttr<CUDADeviceAttr>()
             ? Found
             : nullptr;
}

static bool fitsReverseForward(Program &P, NamedDecl *Given,
                               const FunctionDecl *F) {
  Rule Trial;
  return RuleFinder(P, F, Trial).findReverseForward(Given);
}

/// Whether \p Given has the tag of \p Class, but fits none of its constructors.
static bool fitsNoConstructor(Program &P, NamedDecl *Given,
                              const CXXRecordDecl *Class) {
  const auto *Function = dyn_cast<FunctionDecl>(Given);
  if (!Function || Function->param_empty())
    return false;
  const auto *Tag = dyn_cast_or_null<ClassTemplateSpecializationDecl>(
      Function->getParamDecl(0)->getType()->getAsCXXRecordDecl());
  return Tag && identifierOf(Tag) == "Tag" &&
         Tag->getTemplateArgs()[0].getKind() == TemplateArgument::Type &&
         declaresSameEntity(
             Tag->getTemplateArgs()[0].getAsType()->getAsCXXRecordDecl(),
             Class) &&
         llvm::none_of(Class->ctors(), [&](const FunctionDecl *Each) {
           return fitsReverseForward(P, Given, Each);
         });
}

/// Without a pullback, a visible body shows all that a `_reverse_forw` could.
static SmallVector<NamedDecl *> reverseForwardsOf(Program &P,
                                                  const FunctionDecl *F) {
  if (F->isDefined() && pullbacksOf(P, F).empty())
    return {};
  SmallVector<NamedDecl *> Found = rulesOf(F, "_reverse_forw");
  if (const auto *Constructor = dyn_cast<CXXConstructorDecl>(F))
    llvm::erase_if(Found, [&](NamedDecl *Each) {
      return !fitsReverseForward(P, Each, F) &&
             !fitsNoConstructor(P, Each, Constructor->getParent());
    });
  return Found;
}

static Problem refuseTracker(const FunctionDecl *Given) {
  return {
      {},
      ErrorId::UnusedRule,
      "'" + Given->getQualifiedNameAsString() +
          "' may use its 'restore_tracker' for more than storing its arguments",
      "keep what the pullback needs in a 'clad::pullback_state', or make a "
      "tracker of your own"};
}

bool hasRule(Program &P, const FunctionDecl *F) {
  // The rules of all constructors have one name, so only one that fits counts.
  if (Rule Trial; isa<CXXConstructorDecl>(F))
    return !F->isTrivial() &&
           (RuleFinder(P, F, Trial).choosePushforward(pushforwardsOf(F)) ||
            RuleFinder(P, F, Trial).choosePullback(pullbacksOf(P, F)));
  return isImported(F) || !pullbacksOf(P, F).empty() || memberPullbackOf(F) ||
         !reverseForwardsOf(P, F).empty() || !rulesOf(F, "_effects").empty() ||
         !rulesOf(F, "_forward").empty() || findIgnoredRule(P, F);
}

void attachRule(Program &P, const FunctionDecl *F, Callee &C,
                CalleeMaker Make) {
  C.Communicates = isAnnotated(F, "communicates");
  if (!hasRule(P, F))
    return;
  Rule &Made = P.newRule();
  C.Custom = &Made;
  Made.MaySeeDevice = P.AST.getLangOpts().CUDA;
  Made.IsLaunched = F->hasAttr<CUDAGlobalAttr>();
  RuleFinder Finder(P, F, Made);
  Made.Effects = Finder.findHelper("_effects", P.AST.VoidTy);
  if (!Made.IsLaunched)
    Made.Forward = Finder.findHelper("_forward", F->getReturnType());

  const FunctionDecl *Pushforward = nullptr;
  if (SmallVector<NamedDecl *> Candidates = pushforwardsOf(F);
      !Candidates.empty() && !Made.IsLaunched)
    Pushforward = Finder.findPushforward(Candidates);
  if (Pushforward) {
    Made.Pushforward = Make(Pushforward);
    Made.SkipsConstants = isAnnotated(Pushforward, "skips_constants");
    setSides(Pushforward, Made.PushesOnHost, Made.PushesOnDevice);
  }
  if (SmallVector<NamedDecl *> Candidates = reverseForwardsOf(P, F);
      !Candidates.empty())
    if (const FunctionDecl *Found = Finder.findReverseForward(Candidates)) {
      if (isAnnotated(Found, "elidable_reverse_forw"))
        Made.FindsOwnAdjoint = P.type(F->getReturnType())->isPointer();
      else
        Made.ReverseForward = Make(Found);
      if (Made.ReverseForward && needsTracker(Found))
        Made.PullbackFault = refuseTracker(Found);
    }

  if (SmallVector<NamedDecl *> Candidates = pullbacksOf(P, F);
      !Candidates.empty()) {
    if (const FunctionDecl *Found = Finder.findPullback(Candidates)) {
      Made.Pullback = nameOfRule(P, Found);
      if (isa<CXXConstructorDecl>(F))
        Made.Pullback = "clad::constructor_rule<" + Made.Pullback + ", " +
                        std::to_string(F->getNumParams()) + ">";
      Made.IsThreadSafe = isAnnotated(Found, "thread_safe");
      C.Communicates = isAnnotated(Found, "communicates");
      setSides(Found, Made.OnHost, Made.OnDevice);
      if (Made.OnDevice)
        Made.Written = Make(Found);
    }
  } else if (const FunctionDecl *Member = memberPullbackOf(F)) {
    P.S.MarkFunctionReferenced(F->getLocation(),
                               const_cast<FunctionDecl *>(Member));
    instantiatePending(P.S);
    Made.Pullback = "clad::member_rule<&" + P.pathOf(Member) + ">";
    setSides(Member, Made.OnHost, Made.OnDevice);
    Made.Written = Make(Member);
  } else if (Made.FindsOwnAdjoint) {
    Made.Pullback = "clad::no_pullback";
    Made.IsThreadSafe = Made.OnDevice = true;
  } else if (isImported(F)) {
    Made.Pullback = exportedName(F);
    Made.IsImported = Made.IsBrief = Made.IsThreadSafe = true;
    setSides(F, Made.OnHost, Made.OnDevice);
  } else if (Made.Pullback = Finder.transpose(Pushforward);
             !Made.Pullback.empty()) {
    Made.IsThreadSafe = true;
    setSides(Pushforward, Made.OnHost, Made.OnDevice);
  } else if (!Made.PullbackFault) {
    Made.PullbackFault = findIgnoredRule(P, F);
    if (!Pushforward && !Made.PushforwardFault)
      Made.PushforwardFault = Made.PullbackFault;
  }
  // A kernel's pullback calls it again. Its rule vouches that it only computes.
  if (!F->isDefined() && F->hasAttr<CUDADeviceAttr>() &&
      (!F->hasAttr<CUDAHostAttr>() || P.AST.getLangOpts().CUDAIsDevice))
    C.Effects = std::min(C.Effects, Effect::Writes);
}

bool isExported(const FunctionDecl *F) {
  return F->hasAttrs() && isAnnotated(F, "differentiable") &&
         F->isExternallyVisible() && !F->isInlined() &&
         !F->isTemplateInstantiation();
}

Request requestExport(const FunctionDecl *F, Callee &Target) {
  Request R;
  R.IsExport = true;
  R.Target = &Target;
  R.Where = Program::locate(F->getLocation());
  R.Name = exportedName(F);
  R.Entry = "_clad_" + R.Name;
  setSides(F, R.OnHost, R.OnDevice);
  Rule Brief;
  Brief.IsBrief = true;
  for (const Parameter &Param : R.Target->Parameters)
    R.Requested.push_back(Brief.hasAdjointFor(Param.Ty));
  return R;
}

} // namespace cuclad
