//===- ResolveRequest.cpp - What a request asks for -----------------------===//

#include "Frontend/Diagnostics.h"
#include "Frontend/Requests.h"
#include "Frontend/Rules.h"
#include "Frontend/Selection.h"
#include "IR/Errors.h"

#include "clang/AST/Attr.h"
#include "llvm/ADT/StringExtras.h"

namespace cuclad {

static bool mayBeOverridden(const FunctionDecl *F) {
  const auto *Method = dyn_cast<CXXMethodDecl>(F);
  return Method && Method->isVirtual() && !Method->hasAttr<FinalAttr>() &&
         !Method->getParent()->isEffectivelyFinal();
}

static std::string nameOf(const FoundRequest &Found) {
  return "clad::" + Found.Call->getDirectCallee()->getNameAsString();
}

/// What is wrong with \p F's result for a request of this kind, if anything.
static std::string objectionToResult(Program &P, const FunctionDecl *F,
                                     Request::Kind Kind) {
  const QualType Returned = F->getReturnType();
  const Type *Ty = P.type(Returned);
  if (Kind == Request::Derivative && Ty->isRecord())
    return Ty->contains([](const Type &Part) {
      return Part.isPointer() || Part.IsVirtualTable;
    })
               ? "only an object without pointers can hold its own tangents"
               : "";
  if (Kind == Request::Hessian && !Ty->isReal() && !Ty->isInt())
    return "only a number has a Hessian";
  if (Ty->isRecord() || Returned->isReferenceType())
    return Kind == Request::Gradient || Kind == Request::Hvp
               ? "only a number can be seeded"
               : "only a number's tangent can be returned";
  return (Kind == Request::Jvp || Kind == Request::Derivative) &&
                 Ty->isPointer()
             ? "only a number's tangent can be returned"
             : "";
}

static bool checkTarget(Program &P, const FunctionDecl *F,
                        const FoundRequest &Found) {
  const SourceLocation Loc = Found.Call->getArg(0)->getExprLoc();
  std::string Name = "'" + F->getNameAsString() + "'";
  if (!F->hasBody() && !mayBeOverridden(F))
    reportError(P.AST, Loc, ErrorId::NoDefinition,
                "cannot differentiate " + Name +
                    ", whose definition is not known here");
  else if (F->hasAttr<CUDAGlobalAttr>() &&
           (Found.TheKind >= Request::Derivative || Found.IsVectorMode))
    reportError(P.AST, Loc, ErrorId::RequestedFunction,
                nameOf(Found) + " takes no kernel; use clad::jvp or clad::hvp");
  else if (std::string Why = objectionToResult(P, F, Found.TheKind);
           !Why.empty())
    reportError(P.AST, Loc, ErrorId::ResultType,
                Name + " returns '" + F->getReturnType().getAsString() +
                    "', but " + Why +
                    "; write the result through a pointer, and request that");
  else
    return true;
  return false;
}

/// Puts one of the inputs into \p R. Returns what is wrong, if anything.
static std::string addInput(Request &R, Request::Part Input,
                            const FoundRequest &Found) {
  const Parameter &Param = R.Target->Parameters[Input.Parameter];
  const std::string Name = "'" + Input.Spelling + "'";
  if (R.TheKind == Request::Jacobian && !Input.Count) {
    if (!hasJacobian(Param) && !narrowToNumbers(Input))
      return R.IsWhole ? "" : Name + " is no number, and no array of numbers";
    R.Requested[Input.Parameter] =
        !StringRef(Param.Name).contains("_clad_out_");
    return "";
  }
  if (R.Assigns && !Input.Count && Param.How != Passing::Scalar &&
      Param.Ty->Element->isRecord())
    return "vector mode takes numbers and arrays, and " + Name +
           " is an object; leave it out, or use clad::gradient";
  R.Requested[Input.Parameter] = true;
  if (R.TheKind == Request::Derivative || R.TheKind == Request::Hessian) {
    if (!narrowToNumbers(Input))
      return nameOf(Found) + " takes numbers, and " + Name +
             " is none; name a part of it, as in '" + Input.Spelling +
             (Input.Ty->isRecord()            ? ".x'"
              : R.TheKind == Request::Hessian ? "[0:2]'"
                                              : "[0]'");
  } else if (!Input.Count) {
    return "";
  } else if (R.TheKind != Request::Gradient || R.Assigns ||
             R.Target->IsKernel) {
    return "a part of a parameter cannot be requested here; name all of '" +
           Param.Name + "'";
  }
  R.Parts.push_back(std::move(Input));
  return "";
}

/// Fills in Request::Requested and Request::Parts. Returns what is wrong, if
/// anything.
static std::string readInputs(Request &R, const FunctionDecl *F,
                              const FoundRequest &Found) {
  const unsigned Count = R.Target->Parameters.size();
  R.Requested.resize(Count);
  std::vector<Request::Part> Inputs;
  if (R.IsWhole)
    for (unsigned I = Count - F->getNumParams(); I < Count; ++I)
      Inputs.push_back(wholeParameter(*R.Target, I));
  else if (llvm::Error Fault =
               readSelection(F, *R.Target, Found.Selection).moveInto(Inputs))
    return llvm::toString(std::move(Fault));
  if (R.TheKind == Request::Derivative &&
      (Inputs.size() != 1 || Inputs[0].Count > 1))
    return "clad::differentiate takes one input; name one, or use "
           "clad::gradient or clad::jvp";
  if (R.TheKind == Request::Hessian && Inputs.empty())
    return "clad::hessian needs an input; name one";
  for (Request::Part &Each : Inputs)
    if (std::string Fault = addInput(R, std::move(Each), Found); !Fault.empty())
      return Fault;
  // What a lambda captures is constant, but an object has an adjoint.
  if (R.TheKind == Request::Gradient && !R.Assigns && Count > F->getNumParams())
    R.Requested[0] |= !cast<CXXMethodDecl>(F)->getParent()->isLambda() &&
                      R.Target->Parameters[0].Ty->reachesReals();
  return "";
}

/// The name that Clad gives to the answer, by which its users may declare it.
static std::string nameOfAnswer(const Request &R, const FunctionDecl *F) {
  const std::string Stem = stemOf(F).empty() ? "operator_call" : stemOf(F);
  const ArrayRef<bool> Chosen =
      ArrayRef(R.Requested).take_back(F->getNumParams());
  if (R.TheKind == Request::Derivative) {
    std::string Name =
        Stem + "_d" + (R.Order > 1 ? std::to_string(R.Order) : "") + "arg" +
        std::to_string(llvm::find(Chosen, true) - Chosen.begin());
    for (const char C : R.Parts[0].Access)
      if (C != ']')
        Name += C == '[' || C == '.' ? '_' : C;
    return Name;
  }
  static constexpr const char *Suffixes[] = {"_grad", "_jvp",     "_hvp",
                                             "",      "_hessian", "_jac"};
  std::string Name = Stem + (R.Assigns ? "_dvec" : Suffixes[R.TheKind]) +
                     (R.IsDiagonal ? "_diagonal" : "");
  if (!R.IsWhole && llvm::is_contained(Chosen, false))
    for (auto [I, IsChosen] : llvm::enumerate(Chosen))
      Name += IsChosen ? "_" + std::to_string(I) : "";
  return Name;
}

static bool declaresAnswer(const FunctionDecl *Declared, const Request &R,
                           const FunctionDecl *F) {
  const ASTContext &AST = F->getASTContext();
  const unsigned Outputs =
      R.TheKind == Request::Gradient ? llvm::count(R.Requested, true)
      : R.TheKind == Request::Jacobian
          ? llvm::count_if(R.Target->Parameters, hasJacobian)
          : R.TheKind == Request::Hessian;
  return !Declared->isDefined() &&
         Declared->getNumParams() == F->getNumParams() + Outputs &&
         AST.hasSameType(Declared->getReturnType(),
                         R.TheKind == Request::Derivative ? F->getReturnType()
                                                          : AST.VoidTy) &&
         llvm::all_of(
             llvm::zip(F->parameters(), Declared->parameters()), [&](auto Two) {
               return AST.hasSameUnqualifiedType(std::get<0>(Two)->getType(),
                                                 std::get<1>(Two)->getType());
             });
}

static std::string qualifiersOf(const FunctionDecl *F) {
  const auto *Own = F->getType()->castAs<FunctionProtoType>();
  static constexpr const char *References[] = {"", " &", " &&"};
  return std::string(Own->isConst() ? " const" : "") +
         (Own->isVolatile() ? " volatile" : "") +
         References[Own->getRefQualifier()] +
         (Own->isNothrow() ? " noexcept" : "");
}

/// Clad's users declare `f_grad` beside `f`, and call it directly.
static std::optional<Request::Declaration>
findDeclaration(const FunctionDecl *F, const Request &R) {
  const DeclContext *Scope = F->getDeclContext()->getRedeclContext();
  const auto *Method = dyn_cast<CXXMethodDecl>(F);
  if (R.TheKind == Request::Jvp || R.TheKind == Request::Hvp ||
      (Method && (!R.hasFixedSignature() || F->isTemplateInstantiation())))
    return std::nullopt;
  for (const NamedDecl *Each :
       Scope->lookup(&F->getASTContext().Idents.get(R.Name))) {
    const auto *Declared = dyn_cast<FunctionDecl>(Each);
    if (!Declared || !declaresAnswer(Declared, R, F) ||
        (Method && (Declared->isStatic() != F->isStatic() ||
                    cast<CXXMethodDecl>(Declared)->getMethodQualifiers() !=
                        Method->getMethodQualifiers())))
      continue;
    Request::Declaration Found;
    for (; !Scope->isTranslationUnit(); Scope = Scope->getParent())
      if (const auto *Space = dyn_cast<NamespaceDecl>(Scope)) {
        Found.Opening.insert(
            0, (Space->isInline() ? "inline namespace " : "namespace ") +
                   Space->getName().str() + " {\n");
        Found.Closing += "}\n";
      } else if (const auto *Class = dyn_cast<RecordDecl>(Scope)) {
        Found.Owner.insert(0, Class->getName().str() + "::");
      } else if (Scope->isFunctionOrMethod()) {
        return std::nullopt;
      }
    if (Declared->hasAttr<CUDAHostAttr>())
      Found.Attributes += "__host__ ";
    if (Declared->hasAttr<CUDADeviceAttr>())
      Found.Attributes += "__device__ ";
    Found.Qualifiers = qualifiersOf(Declared);
    Found.TakesThis = Method && !Method->isStatic();
    return Found;
  }
  return std::nullopt;
}

std::optional<Request> resolve(Program &P, const FoundRequest &Found) {
  const FunctionDecl *F = Found.Target->getDefinition()
                              ? Found.Target->getDefinition()
                              : Found.Target;
  if (!checkTarget(P, F, Found))
    return std::nullopt;
  Request R;
  R.TheKind = Found.TheKind;
  R.Order = Found.Order;
  R.IsDiagonal = Found.IsDiagonal;
  R.Assigns = Found.IsVectorMode;
  R.Target =
      mayBeOverridden(F) ? P.dispatcher(cast<CXXMethodDecl>(F)) : P.callee(F);
  auto CanBeCopied = [&](const ParmVarDecl *Param) {
    QualType T = Param->getType();
    return !P.isContainer(T) || P.copyConstructorOf(T->getAsCXXRecordDecl());
  };
  if (!mayBeOverridden(F) && llvm::all_of(F->parameters(), CanBeCopied))
    R.Copying = P.callee(F, /*Dispatches=*/false, Form::Copying);
  R.Where = Program::locate(Found.Call->getBeginLoc());
  R.IsWhole = StringRef(Found.Selection).trim().empty();
  R.Entry = Found.Entry;
  R.OnHost = Found.OnHost;
  R.OnDevice = Found.OnDevice;
  if (std::string Fault = readInputs(R, F, Found); !Fault.empty()) {
    reportError(P.AST, Found.Call->getArg(!R.IsWhole)->getExprLoc(),
                ErrorId::RequestedParameters, Fault);
    return std::nullopt;
  }
  R.Name = nameOfAnswer(R, F);
  R.Declared = findDeclaration(F, R);
  return R;
}

} // namespace cuclad
