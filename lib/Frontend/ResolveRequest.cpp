//===- ResolveRequest.cpp - What a request asks for -----------------------===//

#include "Frontend/Diagnostics.h"
#include "Frontend/Requests.h"
#include "IR/Errors.h"

#include "clang/AST/Attr.h"
#include "llvm/ADT/StringExtras.h"

namespace cuclad {

/// The position of the parameter that any declaration of \p F calls \p Name.
static std::optional<unsigned> findParameter(const FunctionDecl *F,
                                             StringRef Name) {
  for (const FunctionDecl *Each : llvm::concat<const FunctionDecl *const>(
           ArrayRef(F), llvm::to_vector_of<const FunctionDecl *>(F->redecls())))
    for (const ParmVarDecl *Param : Each->parameters())
      if (identifierOf(Param) == Name)
        return Param->getFunctionScopeIndex();
  return std::nullopt;
}

static std::string suggestParameter(const FunctionDecl *F, StringRef Name) {
  SmallVector<std::string> All;
  for (const ParmVarDecl *Param : F->parameters()) {
    StringRef Own = identifierOf(Param);
    if (Own.size() > 2 &&
        Own.edit_distance_insensitive(Name) <= 1 + Own.size() / 5)
      return "; did you mean '" + Own.str() + "'?";
    if (!Own.empty())
      All.push_back("'" + Own.str() + "'");
  }
  return All.empty() ? "" : "; it has " + llvm::join(All, ", ");
}

/// Reads "x, y" or "0, 1" into \p Chosen. Returns what is wrong, if anything.
static std::string readSelection(const FunctionDecl *F, StringRef Text,
                                 MutableArrayRef<bool> Chosen) {
  std::string Function = "'" + F->getNameAsString() + "'";
  SmallVector<StringRef> Items;
  Text.split(Items, ',');
  for (StringRef Item : Items) {
    Item = Item.trim();
    unsigned Index = 0;
    if (Item.empty())
      return "a parameter is missing in \"" + Text.str() + "\"";
    if (Item.contains('[') || Item.contains('.'))
      return "a part of a parameter cannot be requested; name all of '" +
             Item.take_front(Item.find_first_of("[.")).str() + "'";
    if (!Item.getAsInteger(10, Index)) {
      if (Index >= Chosen.size())
        return "there is no parameter " + Item.str() + ", as " + Function +
               " has " + std::to_string(Chosen.size()) +
               " and they count from 0";
    } else if (std::optional<unsigned> Named = findParameter(F, Item)) {
      Index = *Named;
    } else {
      return Function + " has no parameter '" + Item.str() + "'" +
             suggestParameter(F, Item);
    }
    if (std::exchange(Chosen[Index], true))
      return "parameter '" + Item.str() + "' is requested twice";
  }
  return "";
}

static bool mayBeOverridden(const FunctionDecl *F) {
  const auto *Method = dyn_cast<CXXMethodDecl>(F);
  return Method && Method->isVirtual() && !Method->hasAttr<FinalAttr>() &&
         !Method->getParent()->isEffectivelyFinal();
}

static bool checkTarget(Program &P, const FunctionDecl *F, SourceLocation Loc) {
  std::string Name = "'" + F->getNameAsString() + "'";
  if (!F->hasBody() && !mayBeOverridden(F))
    reportError(P.AST, Loc, ErrorId::NoDefinition,
                "cannot differentiate " + Name +
                    ", whose definition is not known here");
  else if (P.isObject(F->getReturnType()) ||
           F->getReturnType()->isReferenceType())
    reportError(
        P.AST, Loc, ErrorId::ResultType,
        Name + " returns '" + F->getReturnType().getAsString() +
            "', but only a number can be seeded; write the result through a "
            "pointer, and request that");
  else
    return true;
  return false;
}

/// Clad's users declare `f_grad` beside `f`, and call it directly.
static std::optional<Request::Declaration>
findDeclaration(const FunctionDecl *F, StringRef Name, unsigned Parameters) {
  const DeclContext *Scope = F->getDeclContext()->getRedeclContext();
  if (!Scope->isFileContext())
    return std::nullopt;
  for (const NamedDecl *Each :
       Scope->lookup(&F->getASTContext().Idents.get(Name))) {
    const auto *Declared = dyn_cast<FunctionDecl>(Each);
    if (!Declared || Declared->isDefined() ||
        !Declared->getReturnType()->isVoidType() ||
        Declared->getNumParams() != Parameters)
      continue;
    Request::Declaration Found;
    for (; !Scope->isTranslationUnit(); Scope = Scope->getParent())
      if (const auto *Space = dyn_cast<NamespaceDecl>(Scope)) {
        Found.Opening.insert(
            0, (Space->isInline() ? "inline namespace " : "namespace ") +
                   Space->getName().str() + " {\n");
        Found.Closing += "}\n";
      }
    if (Declared->hasAttr<CUDAHostAttr>())
      Found.Attributes += "__host__ ";
    if (Declared->hasAttr<CUDADeviceAttr>())
      Found.Attributes += "__device__ ";
    return Found;
  }
  return std::nullopt;
}

std::optional<Request> resolve(Program &P, const FoundRequest &Found) {
  const FunctionDecl *F = Found.Target->getDefinition()
                              ? Found.Target->getDefinition()
                              : Found.Target;
  bool IsWhole = StringRef(Found.Selection).trim().empty();
  SmallVector<bool> Chosen(F->getNumParams(), IsWhole);
  if (!checkTarget(P, F, Found.Call->getArg(0)->getExprLoc()))
    return std::nullopt;
  if (std::string Fault =
          IsWhole ? "" : readSelection(F, Found.Selection, Chosen);
      !Fault.empty()) {
    reportError(P.AST, Found.Call->getArg(1)->getExprLoc(),
                ErrorId::RequestedParameters, Fault);
    return std::nullopt;
  }

  Request R;
  R.Target =
      mayBeOverridden(F) ? P.dispatcher(cast<CXXMethodDecl>(F)) : P.callee(F);
  R.Where = Program::locate(Found.Call->getBeginLoc());
  R.IsWhole = IsWhole;
  R.Entry = Found.Entry;
  R.OnHost = Found.OnHost;
  R.OnDevice = Found.OnDevice;
  R.Name =
      (F->getIdentifier() ? F->getName().str() : "operator_call") + "_grad";
  if (llvm::is_contained(Chosen, false))
    for (auto [I, IsChosen] : llvm::enumerate(Chosen))
      R.Name += IsChosen ? "_" + std::to_string(I) : "";
  // What a lambda captures is constant, but an object has an adjoint.
  if (R.Target->Parameters.size() > Chosen.size())
    R.Requested.push_back(!cast<CXXMethodDecl>(F)->getParent()->isLambda() &&
                          R.Target->Parameters[0].Ty->reachesReals());
  llvm::append_range(R.Requested, Chosen);
  R.Declared =
      findDeclaration(F, R.Name, Chosen.size() + llvm::count(Chosen, true));
  return R;
}

} // namespace cuclad
