//===- FunctionPointers.cpp - What a pointer to a function may be ---------===//
//
// Where a call that carries a derivative cannot be traced to its function, as
// in a `std::function`, it tries all of that type whose addresses the file
// takes:
//
//   p(x)   =>   p == f ? f(x) : p == g ? g(x) : clad::unknown_function()
//
//===----------------------------------------------------------------------===//

#include "Frontend/Program.h"
#include "IR/Builder.h"
#include "IR/Runtime.h"

#include "clang/AST/Attr.h"
#include "clang/AST/DeclFriend.h"
#include "clang/AST/DeclTemplate.h"
#include "clang/AST/ExprCXX.h"

namespace cuclad {
namespace {

class AddressFinder {
public:
  void search(const Decl *D);

  llvm::SetVector<const FunctionDecl *> Found;

private:
  void search(const Stmt *Root);

  llvm::DenseSet<const Decl *> Seen;
};

class Dispatcher final : public Callee {
public:
  explicit Dispatcher(Function &Body) : Body(Body) {}
  Function *body() override { return &Body; }
  std::string pattern() override { llvm_unreachable("it is always inlined"); }

private:
  Function &Body;
};

class IndirectCallee final : public Callee {
public:
  IndirectCallee(Program &P, PointerCall Call) : P(P), Call(std::move(Call)) {}
  Function *body() override { return nullptr; }
  std::string pattern() override { return Call.Pattern; }
  Callee *dispatcher() override;

private:
  bool mayBe(const FunctionDecl *F) const;
  Value *dispatch(Builder B, Function &Body,
                  ArrayRef<const FunctionDecl *> Targets);

  Program &P;
  PointerCall Call;
  std::optional<Dispatcher> Made;
};

} // namespace

/// To request a function's gradient is not to call it by pointer.
static bool isOurs(const FunctionDecl *F) {
  const auto *Space = dyn_cast<NamespaceDecl>(F->getDeclContext());
  return Space && Space->getName() == "clad";
}

void AddressFinder::search(const Stmt *Root) {
  for (SmallVector<const Stmt *> Work = {Root}; !Work.empty();) {
    const Stmt *Next = Work.pop_back_val();
    if (!Next)
      continue;
    if (const auto *Call = dyn_cast<CallExpr>(Next);
        Call && Call->getDirectCallee() &&
        isa<DeclRefExpr>(Call->getCallee()->IgnoreParenImpCasts())) {
      if (!isOurs(Call->getDirectCallee()))
        llvm::append_range(Work, Call->arguments());
    } else if (const auto *Lambda = dyn_cast<LambdaExpr>(Next)) {
      llvm::append_range(Work, Lambda->capture_inits());
      search(Lambda->getLambdaClass());
    } else if (const auto *Reference = dyn_cast<DeclRefExpr>(Next)) {
      if (const auto *F = dyn_cast<FunctionDecl>(Reference->getDecl()))
        Found.insert(F->getCanonicalDecl());
    } else if (const auto *Default = dyn_cast<CXXDefaultArgExpr>(Next)) {
      Work.push_back(Default->getExpr());
    } else {
      llvm::append_range(Work, Next->children());
    }
  }
}

void AddressFinder::search(const Decl *D) {
  if (!D || D->isInvalidDecl() || !Seen.insert(D).second)
    return;
  auto SearchAll = [&](auto Range) {
    for (const Decl *Each : Range)
      search(Each);
  };
  if (const auto *Class = dyn_cast<ClassTemplateDecl>(D))
    return SearchAll(Class->specializations());
  if (const auto *Generic = dyn_cast<FunctionTemplateDecl>(D))
    return SearchAll(Generic->specializations());
  if (const auto *Variable = dyn_cast<VarTemplateDecl>(D))
    return SearchAll(Variable->specializations());
  if (D->isTemplated())
    return;
  if (const auto *Constructor = dyn_cast<CXXConstructorDecl>(D))
    for (const CXXCtorInitializer *Init : Constructor->inits())
      search(Init->getInit());
  if (const auto *Var = dyn_cast<VarDecl>(D))
    search(Var->getInit());
  else if (const auto *Member = dyn_cast<FieldDecl>(D))
    search(Member->getInClassInitializer());
  else if (const auto *Friend = dyn_cast<FriendDecl>(D))
    search(Friend->getFriendDecl());
  else if (const auto *Scope = dyn_cast<DeclContext>(D))
    SearchAll(Scope->decls());
  if (const auto *F = dyn_cast<FunctionDecl>(D);
      F && F->doesThisDeclarationHaveABody())
    search(F->getBody());
}

ArrayRef<const FunctionDecl *> Program::addressedFunctions() {
  if (!Addressed) {
    AddressFinder Finder;
    Finder.search(AST.getTranslationUnitDecl());
    Addressed.emplace(Finder.Found.begin(), Finder.Found.end());
  }
  return *Addressed;
}

bool IndirectCallee::mayBe(const FunctionDecl *F) const {
  const auto *Method = dyn_cast<CXXMethodDecl>(F);
  F = F->getMostRecentDecl();
  bool OnDevice = F->hasAttr<CUDADeviceAttr>();
  return !(Method && Method->isInstance()) && !F->hasAttr<CUDAGlobalAttr>() &&
         (Call.Where == Side::Device
              ? OnDevice
              : !OnDevice || F->hasAttr<CUDAHostAttr>()) &&
         P.AST.hasSameFunctionTypeIgnoringExceptionSpec(F->getType(),
                                                        Call.Signature);
}

Value *IndirectCallee::dispatch(Builder B, Function &Body,
                                ArrayRef<const FunctionDecl *> Targets) {
  bool HasResult = Call.Result && !Call.Result->isVoid();
  if (Targets.empty()) {
    B.runtime(RuntimeCall::UnknownFunction);
    return HasResult ? P.Ctx.constant(Call.Result, 0) : nullptr;
  }
  Value *Pointer = Body.Params[0];
  Op &If = B.createIf(
      B.binary(Opcode::Eq, Pointer, P.addressOf(B, Targets[0], Pointer->Ty)));
  Builder Then = B.atEnd(*If.Regions[0]);
  Callee *Target = P.callee(Targets[0]);
  SmallVector<Value *> Arguments;
  for (auto [V, Param] :
       llvm::zip(llvm::drop_begin(Body.Params), Target->Parameters))
    Arguments.push_back(Then.cast(V, Param.Ty));
  Op &Direct = Then.create(Opcode::Call, Arguments, Call.Result);
  Direct.Target = Target;
  Value *Other = dispatch(B.atEnd(*If.Regions[1]), Body, Targets.drop_front());
  return HasResult ? B.merge(If, Direct.result(), Other) : nullptr;
}

Callee *IndirectCallee::dispatcher() {
  if (Made || Call.Signature.isNull())
    return Made ? &*Made : nullptr;
  SmallVector<const FunctionDecl *> Targets;
  llvm::copy_if(P.addressedFunctions(), std::back_inserter(Targets),
                [&](const FunctionDecl *F) { return mayBe(F); });
  if (Targets.empty())
    return nullptr;
  Function &Body = P.Ctx.newFunction(Name, Call.At);
  Made.emplace(Body);
  Made->Name = Name;
  // It is no step in the chain of calls that an error shows.
  Made->IsSystem = true;
  for (const Type *Ty : Call.Operands)
    Body.addParam(Made->Parameters.emplace_back(Parameter{"", Ty}));
  if (Value *V = dispatch(Builder(P.Ctx, Body.Body->yield()), Body, Targets))
    Body.Body->yield().addOperand(V);
  return &*Made;
}

Callee *Program::indirectCallee(PointerCall Call) {
  Callee &C = *Owned.emplace_back(
      std::make_unique<IndirectCallee>(*this, std::move(Call)));
  C.Name = "a call through a function pointer";
  C.IsIndirect = true;
  return &C;
}

Value *Program::addressOf(Builder &B, const FunctionDecl *F, const Type *Ty) {
  Op &Reference =
      B.create(Opcode::FunctionRef, {}, Ty,
               "static_cast<" + Ty->spell() + ">(" + nameOf(F) + ")");
  Reference.Target = callee(F);
  return Reference.result();
}

} // namespace cuclad
