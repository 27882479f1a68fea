//===- LowerCall.cpp - Calls ----------------------------------------------===//

#include "Frontend/KnownFunctions.h"
#include "Frontend/Lowering.h"
#include "Frontend/Rules.h"

#include "clang/AST/Attr.h"
#include "llvm/ADT/StringExtras.h"

namespace cuclad {

SmallVector<Value *> Lowering::arguments(const CallExpr *E) {
  SmallVector<Value *> Values;
  for (const Expr *Argument : E->arguments())
    Values.push_back(value(Argument));
  return Values;
}

Value *Lowering::emitCall(Callee *Target, SmallVector<Value *> Operands,
                          const Type *Returned) {
  for (auto [V, Param] : llvm::zip(Operands, Target->Parameters))
    V = B.cast(V, Param.Ty);
  // What a handler calls may rethrow the exception in hand.
  if (Handled)
    B.verbatim("#0enter()", Handled);
  Op &Call = B.create(Opcode::Call, Operands, Returned);
  Call.Target = Target;
  if (Handled)
    B.verbatim("#0leave()", Handled);
  return Call.Results.empty() ? nullptr : Call.result();
}

Value *Lowering::indirectCall(const CallExpr *E, Value *Object) {
  const Expr *Called = E->getCallee()->IgnoreParens();
  if (const auto *Destructor = dyn_cast<CXXPseudoDestructorExpr>(Called)) {
    discard(Destructor->getBase());
    return nullptr;
  }
  const auto *Bound =
      isa<CXXMemberCallExpr>(E) ? cast<BinaryOperator>(Called) : nullptr;
  Value *Self = Bound ? value(Bound->getLHS()) : nullptr;
  // After the pointer, the operands are those of a direct call.
  SmallVector<Value *> Operands = {value(Bound ? Bound->getRHS() : Called)};
  if (Object)
    Operands.push_back(Object);
  auto Hole = [&](Value *V, bool ByAddress, bool Moves) {
    const std::string Index = std::to_string(Operands.size());
    Operands.push_back(V);
    return Moves ? "clad::moved(@" + Index + ")"
                 : (ByAddress ? "@" : "$") + Index;
  };
  std::string Pattern = "$0";
  if (Bound) {
    const bool Moves = Bound->getLHS()->isXValue();
    Pattern = "(" + Hole(Self, false, Moves) + (Moves ? ".*$0)" : "->*$0)");
  }
  SmallVector<std::string> Holes;
  for (const Expr *Argument : E->arguments()) {
    const bool IsCopy =
        Argument->isPRValue() && P.isObject(Argument->getType());
    Holes.push_back(
        Hole(value(Argument), Argument->isGLValue() || IsCopy,
             Argument->isXValue() || (IsCopy && !typeOf(Argument)->IsPlain)));
  }
  Pattern += "(" + llvm::join(Holes, ", ") + ")";
  if (Object)
    Pattern = "::new ((void *)$1) " +
              escapePattern(Object->Ty->Element->spell()) + "(" + Pattern + ")";
  else if (E->isGLValue())
    Pattern = "clad::address(" + Pattern + ")";

  bool OnlyOnDevice =
      Decl->hasAttr<CUDAGlobalAttr>() ||
      (Decl->hasAttr<CUDADeviceAttr>() &&
       (!Decl->hasAttr<CUDAHostAttr>() || AST.getLangOpts().CUDAIsDevice));
  const bool Attempts = Unwind.Scope || Handled;
  PointerCall Call{Attempts ? attempted(Pattern) : Pattern,
                   Bound ? QualType() : Called->getType()->getPointeeType(),
                   {},
                   Object ? nullptr : typeOf(E),
                   OnlyOnDevice ? Side::Device : Side::Host,
                   B.Where};
  for (Value *V : Operands)
    Call.Operands.push_back(V->Ty);
  Value *Returned = emitCall(P.indirectCallee(Call), Operands, Call.Result);
  if (Attempts)
    unwindIfThrowing();
  return Returned;
}

Value *Lowering::call(const CallExpr *E, Value *Object) {
  if (const auto *Launch = dyn_cast<CUDAKernelCallExpr>(E)) {
    // The device's own launches are configured by another function. All that is
    // done with them is to refuse them.
    if (Launch->getConfig()->getNumArgs() != 4 ||
        !Launch->getConfig()->getArg(0)->getType()->isRecordType()) {
      SmallVector<Value *> Unknown(LaunchArguments,
                                   Ctx.undefined(Ctx.Unsigned));
      B.create(Opcode::Launch, Unknown).Target = P.opaqueCallee("a kernel", "");
      return nullptr;
    }
    launch(E, E->getCallee(), arguments(Launch->getConfig()),
           [&](unsigned I, const Parameter &) { return value(E->getArg(I)); });
    return nullptr;
  }
  const FunctionDecl *Called = E->getDirectCallee();
  if (!Called)
    return indirectCall(E, Object);
  if (E->isPRValue() && (Called->isConstexpr() || Called->getBuiltinID()))
    if (Value *Known = constant(E))
      return Known;

  if (Lowered V = modelIntrinsic(E, identifierOf(Called), Object))
    return *V;
  // A model of a built-in function may call that function.
  auto HasModel = [&] {
    const FunctionDecl *Model = findModel(P.S, Called);
    return Model && Model != Decl;
  };
  if (isToolchain(Called) && !P.callee(Called)->Custom && !HasModel()) {
    std::string Spelling = Called->getNameAsString();
    if (Lowered V = compilerBuiltin(E, Spelling))
      return *V;
    if (Lowered V = deviceIntrinsic(E, Spelling, Object))
      return *V;
    if (Lowered V = narrowFunction(E, Spelling, Object))
      return *V;
    if (Lowered V = mathFunction(E, Spelling))
      return *V;
    if (Called->getDeclContext()->getRedeclContext()->isTranslationUnit())
      if (Lowered V = runtimeCall(E, Spelling))
        return *V;
  }

  // Its declaration does not say what it takes and gives.
  if (Called->getBuiltinID() && Called->getReturnType()->isVoidType() &&
      !E->getType()->isVoidType())
    return unsupported(E, "'" + Called->getNameAsString() + "'");

  SmallVector<Value *> Operands;
  bool Dispatches = false;
  const auto *Method = dyn_cast<CXXMethodDecl>(Called);
  if (const auto *MemberCall = dyn_cast<CXXMemberCallExpr>(E))
    Operands.push_back(value(MemberCall->getImplicitObjectArgument()));
  if (Method && Method->isVirtual()) {
    const auto *Member = dyn_cast<MemberExpr>(E->getCallee()->IgnoreParens());
    const Expr *Base = Member ? Member->getBase() : E->getArg(0);
    Dispatches = !(Member && Member->hasQualifier()) &&
                 Method->getDevirtualizedMethod(Base, false) != Method;
  }
  if (const auto *Operator = dyn_cast<CXXOperatorCallExpr>(E);
      Operator && Operator->isAssignmentOp()) {
    Value *Right = value(E->getArg(1));
    Operands = {value(E->getArg(0)), Right};
  } else {
    llvm::append_range(Operands, arguments(E));
    if (Operator && Called->isStatic() && Method)
      Operands.erase(Operands.begin());
  }

  if (Method && Method->isTrivial()) {
    if (isa<CXXDestructorDecl>(Method))
      return nullptr;
    B.copyObject(Operands[0], Operands[1]);
    return Operands[0];
  }
  if (Object)
    Operands.insert(Operands.begin(), Object);
  Value *Returned = invoke(Called, Dispatches, Operands,
                           Object ? nullptr : P.type(Called->getReturnType()));
  return Returned ? B.cast(Returned, typeOf(E)) : nullptr;
}

} // namespace cuclad
