//===- Callees.cpp - Functions, as the IR calls them ----------------------===//

#include "Frontend/KnownFunctions.h"
#include "Frontend/PortableNames.h"
#include "Frontend/Rules.h"
#include "IR/Builder.h"
#include "IR/Kernels.h"
#include "IR/Runtime.h"

#include "clang/AST/Attr.h"
#include "clang/Sema/Sema.h"
#include "llvm/ADT/StringExtras.h"

namespace cuclad {
namespace {

class OpaqueCallee final : public Callee {
public:
  explicit OpaqueCallee(std::string Pattern) : Pattern(std::move(Pattern)) {}
  Function *body() override { return nullptr; }
  std::string pattern() override { return Pattern; }

private:
  std::string Pattern;
};

/// A launch as a host function of the operands that LaunchOperand lists, and
/// then of the kernel's parameters.
class Launcher final : public Callee {
public:
  Launcher(Context &Ctx, Callee &Kernel, Location Where);
  Function *body() override { return &Body; }
  std::string pattern() override;
  std::string identity() override { return Kernel.identity(); }

private:
  Callee &Kernel;
  Function &Body;
};

/// A lambda converts to a pointer to a function whose body only code generation
/// fills in. That stands for the lambda's own.
const FunctionDecl *forwardeeOf(const FunctionDecl *F) {
  const auto *Method = dyn_cast<CXXMethodDecl>(F);
  if (!Method || !Method->isLambdaStaticInvoker())
    return F;
  const CXXMethodDecl *Call = Method->getParent()->getLambdaCallOperator();
  FunctionTemplateDecl *Generic = Call->getDescribedFunctionTemplate();
  void *Unused = nullptr;
  return Generic ? Generic->findSpecialization(
                       F->getTemplateSpecializationArgs()->asArray(), Unused)
                 : Call;
}

class DeclCallee final : public Callee {
public:
  DeclCallee(Program &P, const FunctionDecl *Decl, bool Dispatches, Form As)
      : P(P), Decl(Decl), Dispatches(Dispatches), As(As) {}

  Function *body() override {
    if (Body || Dispatches || isHidden(Decl) || takesScratch(Decl))
      return Body;
    // A deleter may hold a pointer to one of these.
    if (isToolchain(Decl) && Decl->isExternC() &&
        llvm::is_contained({"free", "cudaFree", "cudaFreeHost", "cudaFreeArray",
                            "cudaStreamDestroy", "cudaEventDestroy",
                            "cudaHostUnregister"},
                           Name))
      return Body = &release();
    const FunctionDecl *Definition = findModel(P.S, Decl);
    if (!Definition && isMath())
      return Body = &math();
    if (Definition || forwardeeOf(Decl)->getBody(Definition))
      Body = &P.lower(Definition, *this, As);
    return Body;
  }

  std::string pattern() override {
    return As == Form::Attempted ? attempted(call()) : call();
  }

  std::string identity() override { return identityOf(Decl); }
  std::string qualifiedName() const override {
    return plainScopeOf(Decl) + Name;
  }
  std::string ruleName() const override { return placeOfRule(Decl); }

  Callee *dispatcher() override {
    if (IsKernel)
      return hasRule(P, Decl) ? P.launcher(Decl) : nullptr;
    return Dispatches ? P.dispatcher(cast<CXXMethodDecl>(Decl)) : nullptr;
  }

private:
  std::string call();
  std::string arguments(unsigned From, QualType Signature) const;
  QualType signature() const;
  Function &release();
  bool isMath() const;
  Function &math();

  Program &P;
  const FunctionDecl *Decl;
  bool Dispatches;
  Form As;
  Function *Body = nullptr;
};

} // namespace

Launcher::Launcher(Context &Ctx, Callee &Kernel, Location Where)
    : Kernel(Kernel), Body(Ctx.newFunction(Kernel.Name, Where)) {
  Name = Kernel.Name;
  IsNonDifferentiable = Kernel.IsNonDifferentiable;
  for (const char *Size :
       {"grid_x", "grid_y", "grid_z", "block_x", "block_y", "block_z"})
    Parameters.push_back({Size, Ctx.Unsigned});
  Parameters.push_back({"shared_bytes", Ctx.Size});
  Parameters.push_back(
      {"stream", Ctx.namedType(Type::Handle, "cudaStream_t", 8)});
  llvm::append_range(Parameters, Kernel.Parameters);

  Builder B(Ctx, Body.Body->yield());
  B.Where = Where;
  SmallVector<Value *> Operands;
  for (const Parameter &Param : Parameters) {
    Value *V = Body.addParam(Param);
    if (Param.How != Passing::Copy)
      Operands.push_back(V);
    else
      B.forEachScalar(
          V, [&](ArrayRef<Value *> At) { Operands.push_back(B.load(At[0])); });
  }
  B.create(Opcode::Launch, Operands).Target = &Kernel;
}

std::string Launcher::pattern() {
  SmallVector<std::string> Holes = {addressOfKernel(Kernel)};
  for (unsigned I = LaunchArguments; I < Parameters.size(); ++I)
    Holes.push_back((Parameters[I].How == Passing::Copy ? "@" : "$") +
                    std::to_string(I));
  return "clad::LaunchConfig{dim3($0, $1, $2), dim3($3, $4, $5), $6, "
         "$7}.launch(" +
         llvm::join(Holes, ", ") + ")";
}

std::string attempted(const std::string &Pattern) {
  return "clad::attempt([&] { return " + Pattern + "; })";
}

static std::string moved(const Parameter &P, unsigned Index) {
  return "static_cast<" +
         escapePattern(P.Ty->Element->spell("&&", P.Ty->PointsToConst)) +
         ">(@" + std::to_string(Index) + ")";
}

/// The type to call it by. An argument that is an object has been made already,
/// and one that cannot be moved would be copied once more. But the ABI passes
/// it by its address, just as it would a reference.
QualType DeclCallee::signature() const {
  const auto *Own = Decl->getType()->getAs<FunctionProtoType>();
  const auto *Method = dyn_cast<CXXMethodDecl>(Decl);
  if (P.Portable || IsConstructor ||
      (Method && Method->isVirtual() && !Dispatches))
    return Decl->getType();
  SmallVector<QualType> Types(Own->param_types());
  for (QualType &T : Types)
    if (const CXXRecordDecl *Class = T->getAsCXXRecordDecl();
        Class && Class->hasDefinition() && !Class->canPassInRegisters() &&
        !Class->hasMoveConstructor())
      T = P.AST.getLValueReferenceType(T);
  return P.AST.getFunctionType(Own->getReturnType(), Types,
                               Own->getExtProtoInfo());
}

std::string DeclCallee::arguments(unsigned From, QualType Signature) const {
  SmallVector<std::string> Holes;
  for (unsigned I = From; I < Parameters.size(); ++I) {
    const Parameter &Param = Parameters[I];
    // In the IR, a reference to a function and `nullptr` are plain pointers.
    const QualType Written =
        Signature->castAs<FunctionProtoType>()->getParamType(I - From);
    if (Written.getNonReferenceType()->isNullPtrType() &&
        (!Written->isLValueReferenceType() || Param.Ty->PointsToConst))
      Holes.push_back("nullptr");
    else if (Param.How == Passing::Scalar)
      Holes.push_back((Written->isReferenceType() ? "*$" : "$") +
                      std::to_string(I));
    else if (Written->isLValueReferenceType() || Param.Ty->Element->IsPlain)
      Holes.push_back(Param.How == Passing::RValueReference
                          ? moved(Param, I)
                          : "@" + std::to_string(I));
    else
      Holes.push_back(moved(Param, I));
  }
  return "(" + llvm::join(Holes, ", ") + (Decl->isVariadic() ? "$*)" : ")");
}

Function &DeclCallee::release() {
  Function &F = P.Ctx.newFunction(Name, Program::locate(Decl->getLocation()));
  Op &Free = Builder(P.Ctx, F.Body->yield())
                 .memoryCall(memoryCallNamed(Name), F.addParam(Parameters[0]),
                             P.type(Decl->getReturnType()));
  for (Value *V : Free.Results)
    F.Body->yield().addOperand(V);
  return F;
}

bool DeclCallee::isMath() const {
  const DeclContext *Scope = Decl->getParent()->getRedeclContext();
  auto IsNumber = [](const Parameter &Param) {
    return Param.Ty->isInt() || (Param.Ty->isReal() && !Param.Ty->isNarrow());
  };
  return (Scope->isTranslationUnit() || Scope->isStdNamespace()) &&
         Decl->getReturnType()->isRealFloatingType() &&
         llvm::all_of(Parameters, IsNumber) && P.IsMath(Name) &&
         isToolchain(Decl);
}

/// For a call through a pointer. Others have become operations already.
Function &DeclCallee::math() {
  Function &F = P.Ctx.newFunction(Name, Program::locate(Decl->getLocation()));
  for (const Parameter &Param : Parameters)
    F.addParam(Param);
  F.Body->yield().addOperand(
      Builder(P.Ctx, F.Body->yield())
          .math((Decl->isInStdNamespace() ? "std::" : "") + Name, F.Params,
                P.type(Decl->getReturnType())));
  return F;
}

std::string DeclCallee::call() {
  if (Decl->hasAttr<CUDAGlobalAttr>())
    return escapePattern(P.nameOf(Decl));
  if (IsDestructor && Dispatches)
    return "clad::destroy_whole($0)";
  // nvcc warns if a template for both sides destroys a class of the host's.
  if (IsDestructor)
    return P.Portable &&
                   !identifierOf(cast<CXXMethodDecl>(Decl)->getParent()).empty()
               ? "#0~" +
                     escapePattern(
                         cast<CXXMethodDecl>(Decl)->getParent()->getName()) +
                     "()"
               : "clad::destroy($0)";
  auto Construct = [&](const std::string &Arguments) {
    return "::new ((void *)$0) " +
           escapePattern(Parameters[0].Ty->Element->spell()) + Arguments;
  };
  if (IsConstructor)
    return Construct(arguments(1, Decl->getType()));

  bool ReturnsObject =
      !Parameters.empty() && Parameters[0].How == Passing::Result;
  unsigned Next = ReturnsObject;
  std::string Call;
  const auto *Method = dyn_cast<CXXMethodDecl>(Decl);
  const QualType Signature = signature();
  const bool IsRetyped = !P.AST.hasSameType(Signature, Decl->getType());
  if (Method && Method->isImplicitObjectMemberFunction()) {
    Call = Method->getRefQualifier() == RQ_RValue
               ? moved(Parameters[Next], Next) + "."
               : "#" + std::to_string(Next);
    if (std::string Pointer = P.Portable ? P.Portable->substituteFor(Decl) : "";
        !Pointer.empty())
      Call = "(" + Call + "*" + Pointer + ")";
    else if (IsRetyped)
      Call = "(" + Call + "*reinterpret_cast<" +
             P.nameOf(memberPointerType(Signature, Method->getParent())) +
             ">(static_cast<" +
             P.nameOf(memberPointerType(Decl->getType(), Method->getParent())) +
             ">(&" + escapePattern(P.pathOf(Decl)) + ")))";
    else
      Call += escapePattern(Method->isVirtual() && !Dispatches
                                ? P.nameOf(Decl)
                                : P.memberNameOf(Method));
    ++Next;
  } else if (Method && Method->isExplicitObjectMemberFunction()) {
    Call = "(&" + escapePattern(P.pathOf(Decl)) + ")";
  } else if (!Method && P.Portable &&
             (Decl->isOverloadedOperator() ||
              llvm::all_of(Decl->redecls(), [](const FunctionDecl *Each) {
                return Each->getFriendObjectKind();
              }))) {
    // Only argument-dependent lookup finds a friend.
    Call = escapePattern(Decl->getNameAsString());
  } else {
    Call = escapePattern(P.nameOf(Decl));
    if (IsRetyped)
      Call = "reinterpret_cast<" + P.nameOf(P.AST.getPointerType(Signature)) +
             ">(&" + Call + ")";
  }
  Call += arguments(Next, Signature);
  if (ReturnsObject)
    return Construct("(" + Call + ")");
  return Decl->getReturnType()->isReferenceType()
             ? "clad::address(" + Call + ")"
             : Call;
}

/// What our own models call. Like a library's insides, it is not the user's
/// code.
static bool isSupport(const FunctionDecl *Decl) {
  const auto *Space = dyn_cast<NamespaceDecl>(
      Decl->getDeclContext()->getEnclosingNamespaceContext());
  const auto *Outer =
      Space ? dyn_cast<NamespaceDecl>(Space->getParent()) : nullptr;
  return Outer && Outer->getName() == "clad" &&
         Space->getName() != "custom_derivatives";
}

Parameter Program::parameter(std::string Name, QualType T) {
  if (isObject(T))
    return {std::move(Name), Ctx.pointerTo(type(T)), Passing::Copy};
  Passing How = Passing::Scalar;
  if (T->isReferenceType() && !T->getPointeeType()->isFunctionType())
    How = T->isRValueReferenceType() ? Passing::RValueReference
                                     : Passing::Reference;
  return {std::move(Name), type(T), How, resourceOf(T)};
}

Callee *Program::callee(const FunctionDecl *Decl, bool Dispatches, Form As) {
  std::pair<const clang::Decl *, unsigned> Key(Decl->getCanonicalDecl(),
                                               Dispatches + 2 * unsigned(As));
  if (Callee *Known = Callees.lookup(Key))
    return Known;
  if (const FunctionDecl *Definition = Decl->getDefinition())
    Decl = Definition;
  Callee &C = *Owned.emplace_back(
      std::make_unique<DeclCallee>(*this, Decl, Dispatches, As));
  const auto *Method = dyn_cast<CXXMethodDecl>(Decl);
  C.Name = Method && Method->getParent()->isLambda() ? "lambda"
                                                     : Decl->getNameAsString();
  C.IsKernel = Decl->hasAttr<CUDAGlobalAttr>();
  C.IsSystem = isSystem(Decl) || isSupport(Decl);
  C.IsOverloaded = Decl->isTemplateInstantiation() ||
                   Decl->isOverloadedOperator() ||
                   !Decl->getDeclContext()
                        ->getRedeclContext()
                        ->lookup(Decl->getDeclName())
                        .isSingleResult();
  C.IsSink = isSink(Decl);
  C.IsNonDifferentiable = isNonDifferentiable(Decl);
  C.Channels = channelsOf(Decl, C.IsSystem);
  if (Portable)
    Portable->examine(C, Decl, Dispatches);
  C.IsConstructor = isa<CXXConstructorDecl>(Decl);
  C.IsDestructor = isa<CXXDestructorDecl>(Decl);

  if (StringRef(C.Name).starts_with("__nv_") ||
      (Decl->hasAttr<ConstAttr>() && Decl->getNumParams()))
    C.Effects = Decl->hasAttr<ConstAttr>() ? Effect::Pure : Effect::Writes;
  if (StringRef Name = C.Name;
      Name.consume_front("__nvvm_read_ptx_sreg_") &&
      (Name.starts_with("warpsize") || Name.starts_with("envreg")))
    C.Effects = Effect::Pure;
  if (llvm::is_contained(
          {"memcmp", "strcmp", "strncmp", "strlen", "_Hash_bytes"},
          stemOf(Decl)) &&
      isToolchain(Decl))
    C.Effects = Effect::Reads;
  if (C.IsSystem && C.Effects == Effect::Opaque && !isSupport(Decl))
    addLibrary(Decl, C);
  if (const auto *Bounds =
          Decl->getMostRecentDecl()->getAttr<CUDALaunchBoundsAttr>())
    C.LaunchBound =
        Bounds->getMaxThreads()->EvaluateKnownConstInt(AST).getZExtValue();

  if (isObject(Decl->getReturnType()))
    C.Parameters.push_back(
        {"", Ctx.pointerTo(type(Decl->getReturnType())), Passing::Result});
  if (Method && Method->isImplicitObjectMemberFunction())
    C.Parameters.push_back({"self", type(Method->getThisType()),
                            Passing::Reference, Resource::None,
                            /*Strays=*/false, /*IsThis=*/true});
  for (const ParmVarDecl *Param : Decl->parameters())
    C.Parameters.push_back(
        parameter(identifierOf(Param).str(), Param->getType()));
  SmallVector<QualType, 2> Mapped = lookupTypesOf(Decl);
  C.IsLookup = !Mapped.empty() && llvm::all_of(Mapped, [&](QualType T) {
    return type(T)->reachesReals();
  });
  if (takesScratch(Decl))
    C.Parameters[0].Ty = Ctx.pointerTo(Ctx.Char);
  Callees[Key] = &C;
  // A kernel's rule is its launcher's.
  if (!C.IsKernel && !Dispatches)
    attachRule(*this, Decl, C, [&](auto *Given) { return callee(Given); });
  return &C;
}

const CXXConstructorDecl *
Program::copyConstructorOf(const CXXRecordDecl *Class) {
  CXXConstructorDecl *Found = S.LookupCopyingConstructor(
      const_cast<CXXRecordDecl *>(Class), Qualifiers::Const);
  return Found && !Found->isDeleted() && Found->getNumParams() == 1 ? Found
                                                                    : nullptr;
}

const FunctionDecl *Program::defined(const FunctionDecl *Decl) {
  S.MarkFunctionReferenced(Decl->getLocation(),
                           const_cast<FunctionDecl *>(Decl));
  instantiatePending(S);
  return Decl;
}

bool Program::isContainer(QualType T) {
  return T.isDestructedType() && type(T)->reachesReals();
}

Callee *Program::launcher(const FunctionDecl *Kernel) {
  Callee *Launched = callee(Kernel);
  Callee *&Made = Launchers[Launched];
  if (Made)
    return Made;
  Made = Owned
             .emplace_back(std::make_unique<Launcher>(
                 Ctx, *Launched, locate(Kernel->getLocation())))
             .get();
  attachRule(*this, Kernel, *Made, [&](auto *Given) { return callee(Given); });
  return Made;
}

Callee *Program::opaqueCallee(std::string Name, std::string Pattern) {
  Callee &C =
      *Owned.emplace_back(std::make_unique<OpaqueCallee>(std::move(Pattern)));
  C.Name = std::move(Name);
  return &C;
}

} // namespace cuclad
