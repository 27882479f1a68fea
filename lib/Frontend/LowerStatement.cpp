//===- LowerStatement.cpp - Statements and declarations -------------------===//

#include "Frontend/Lowering.h"
#include "Frontend/Throwing.h"
#include "IR/Errors.h"
#include "IR/Runtime.h"

#include "clang/AST/Attr.h"
#include "clang/AST/StmtOpenMP.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SaveAndRestore.h"

namespace cuclad {

void Lowering::block(llvm::function_ref<void()> Contents) {
  size_t Depth = Cleanups.size();
  Contents();
  runCleanups(Depth);
  Cleanups.resize(Depth);
}

void Lowering::fullExpression(llvm::function_ref<void()> Contents) {
  llvm::SaveAndRestore InRegion(StatementRegion, B.Before->Parent);
  const Shelved Outer(Temporaries, Cleanups);
  Contents();
  block([&] { llvm::append_range(Cleanups, Temporaries); });
}

void Lowering::scope(JumpTarget &Target, llvm::function_ref<void()> Contents) {
  Op &Scope = B.create(Opcode::Scope);
  llvm::SaveAndRestore Jumps(Target, JumpTarget{&Scope, Cleanups.size()});
  Moved Inside(*this, Ctx.addRegion(Scope));
  block(Contents);
}

void Lowering::jump(const JumpTarget &Target) {
  runCleanups(Target.Cleanups);
  B.create(Opcode::Exit).Leaves = Target.Scope;
}

/// It lives on the heap, where the reverse sweep can still find it.
void Lowering::declareVariableLength(const VarDecl *Var) {
  const VariableArrayType *Array = AST.getAsVariableArrayType(Var->getType());
  QualType T = Array->getElementType();
  if (T->isVariablyModifiedType() || T.isDestructedType() ||
      AST.getDeclAlign(Var).getQuantity() > 16) {
    Addresses[Var] = Ctx.undefined(P.pointerTo(Var->getType()));
    B.unsupported(ErrorId::UnsupportedCpp,
                  "a variable-length array of such arrays, or of objects with "
                  "destructors or extended alignment",
                  "use a 'std::vector'");
    return;
  }
  Value *Length = Lengths[Array->getSizeExpr()] =
      B.cast(condition(Array->getSizeExpr()), Ctx.Size);
  Value *First =
      B.cast(hostAllocation(MemoryCall::Calloc,
                            {Length, Ctx.constant(Ctx.Size, P.type(T)->Size)}),
             Ctx.pointerTo(P.type(T)));
  First->Name = nameOf(Var);
  Cleanups.push_back({First, Var->getType()});
  if (const auto *Made = dyn_cast_or_null<CXXConstructExpr>(Var->getInit()))
    forEachElement(First, Ctx.constant(Ctx.Size, 0), Length,
                   [&](Value *Each, Value *) { construct(Each, Made); });
  Addresses[Var] = B.cast(First, P.pointerTo(Var->getType()));
}

void Lowering::declare(const VarDecl *Var) {
  QualType T = Var->getType();
  if (Var->hasAttr<CUDASharedAttr>() && Var->hasExternalStorage()) {
    const Type *Element = P.type(T)->Element;
    Value *First = B.cast(B.decay(B.global(P.symbol(Var))),
                          Ctx.pointerTo(Element ? Element : Ctx.Char));
    First->Name = nameOf(Var);
    Addresses[Var] = B.cast(First, P.pointerTo(T));
    return;
  }
  // Others with static storage are lowered where they are used. A constant
  // has no state, and text could not name it.
  if (Var->hasGlobalStorage() && !(Var->isStaticLocal() && T.isConstant(AST) &&
                                   Var->hasConstantInitialization())) {
    llvm::SaveAndRestore At(B.Where, Program::locate(Var->getLocation()));
    return declareStatic(Var);
  }
  if (Var->hasAttr<CleanupAttr>())
    B.unsupported(ErrorId::UnsupportedCpp,
                  "a variable with a 'cleanup' attribute", "use a destructor");
  if (T->isVariableArrayType())
    return declareVariableLength(Var);

  if (T->isReferenceType()) {
    fullExpression([&] { Addresses[Var] = value(Var->getInit()); });
  } else {
    Value *Object = Addresses[Var] = B.var(P.type(T), nameOf(Var));
    Object->Def->Alignment = extraAlignmentOf(Var);
    if (Var->getInit())
      fullExpression([&] { initialize(Object, Var->getInit()); });
    if (T.isDestructedType()) {
      llvm::SaveAndRestore InRegion(StatementRegion, B.Before->Parent);
      Cleanups.push_back({Object, T, nullptr, guard(Object, T)});
    }
  }
  if (const auto *Group = dyn_cast<DecompositionDecl>(Var))
    for (const BindingDecl *Binding : Group->bindings()) {
      if (Binding->isParameterPack())
        B.unsupported(ErrorId::UnsupportedCpp,
                      "a structured binding that makes a pack",
                      "give each binding a name");
      else if (const VarDecl *Holder = Binding->getHoldingVar())
        declare(Holder);
    }
}

Value *Lowering::condition(const Expr *E) {
  Value *Test = nullptr;
  fullExpression([&] { Test = value(E); });
  return Test;
}

void Lowering::ifStatement(const IfStmt *S) {
  if (S->isConsteval())
    return statement(S->isNegatedConsteval() ? S->getThen() : S->getElse());
  statement(S->getInit());
  statement(S->getConditionVariableDeclStmt());
  branch(condition(S->getCond()), nullptr, [&](bool Holds) {
    block([&] { statement(Holds ? S->getThen() : S->getElse()); });
    return nullptr;
  });
}

/// EndsInStep is set if its body ends in a Scope with the step, which may
/// then run after a `break` too. That keeps the counter an induction variable.
void Lowering::loop(const DeclStmt *Variable, const Expr *Test,
                    llvm::function_ref<void()> Body, const Expr *Step,
                    bool StepIsHarmless) {
  scope(Break, [&] {
    Op &Loop = B.createLoop();
    Region &Head = *Loop.Regions[0];
    // Nothing may jump out of a loop's test.
    bool TestsInBody = Variable || (Test && Unwind.Scope && P.mayThrow(Test));
    if (Test && !TestsInBody) {
      Moved Inside(*this, Head);
      Head.yield().setOperand(0, condition(Test));
    }
    Moved Inside(*this, Loop.body());
    block([&] {
      if (TestsInBody) {
        statement(Variable);
        Moved Else(*this, *B.createIf(condition(Test)).Regions[1]);
        jump(Break);
      }
      scope(Continue, Body);
      if (!StepIsHarmless)
        statement(Step);
    });
    if (StepIsHarmless) {
      Loop.EndsInStep = true;
      JumpTarget Unused;
      scope(Unused, [&] { statement(Step); });
    }
  });
}

/// Whether the step only moves an integer or a pointer that dies with the loop.
static bool hasHarmlessStep(const ForStmt *S, const ASTContext &AST) {
  const auto *Declarations = dyn_cast_or_null<DeclStmt>(S->getInit());
  if (!Declarations || !S->getInc())
    return false;
  const Expr *Step = S->getInc()->IgnoreParens(), *Counter = nullptr;
  if (const auto *Unary = dyn_cast<UnaryOperator>(Step))
    Counter = Unary->getSubExpr();
  else if (const auto *Binary = dyn_cast<CompoundAssignOperator>(Step);
           Binary && Binary->getRHS()->isEvaluatable(AST))
    Counter = Binary->getLHS();
  const auto *Reference = dyn_cast_or_null<DeclRefExpr>(Counter);
  return Reference && Reference->getType()->isScalarType() &&
         !Reference->getDecl()->getType()->isReferenceType() &&
         llvm::is_contained(Declarations->decls(), Reference->getDecl());
}

void Lowering::doStatement(const DoStmt *S) {
  scope(Break, [&] {
    auto Body = [&] { scope(Continue, [&] { statement(S->getBody()); }); };
    if (Value *Known = constant(S->getCond()); Known && Known->equals(0))
      return Body();
    Moved Inside(*this, B.createLoop().body());
    Body();
    Moved Else(*this, *B.createIf(condition(S->getCond())).Regions[1]);
    jump(Break);
  });
}

/// Numbers the stretches between labels. Each runs if the switch entered at or
/// before it, which gives fallthrough.
void Lowering::switchStatement(const SwitchStmt *S) {
  statement(S->getInit());
  statement(S->getConditionVariableDeclStmt());
  Value *Key = condition(S->getCond());

  SmallVector<SmallVector<const Stmt *>> Stretches(1);
  SmallVector<std::pair<const SwitchCase *, unsigned>> Cases;
  const Stmt *Body = S->getBody();
  SmallVector<const Stmt *> Children = {Body};
  if (const auto *Block = dyn_cast<CompoundStmt>(Body))
    Children.assign(Block->body_begin(), Block->body_end());
  for (const Stmt *Child : Children) {
    if (isa<SwitchCase>(Child))
      Stretches.emplace_back();
    while (const auto *Label = dyn_cast<SwitchCase>(Child)) {
      Cases.emplace_back(Label, Stretches.size() - 1);
      Child = Label->getSubStmt();
    }
    Stretches.back().push_back(Child);
  }

  Value *Entry = Ctx.constant(Ctx.Int, Stretches.size());
  for (auto [Label, Stretch] : Cases)
    if (isa<DefaultStmt>(Label))
      Entry = Ctx.constant(Ctx.Int, Stretch);
  for (auto [Label, Stretch] : llvm::reverse(Cases)) {
    const auto *Case = dyn_cast<CaseStmt>(Label);
    if (!Case)
      continue;
    auto Compare = [&](Opcode Code, const Expr *Bound) {
      return B.binary(Code, Key, B.cast(value(Bound), Key->Ty));
    };
    Value *Matches =
        Compare(Case->getRHS() ? Opcode::Ge : Opcode::Eq, Case->getLHS());
    if (Case->getRHS())
      Matches =
          B.binary(Opcode::And, Matches, Compare(Opcode::Le, Case->getRHS()));
    Entry = B.select(Matches, Ctx.constant(Ctx.Int, Stretch), Entry);
  }
  if (!Entry->isLiteral())
    Entry->Name = "_case";

  scope(Break, [&] {
    for (auto [Index, Stretch] : llvm::enumerate(Stretches)) {
      Value *Runs = B.binary(Opcode::Le, Entry, Ctx.constant(Ctx.Int, Index));
      Moved Inside(*this,
                   *B.createIf(Index ? Runs : Ctx.boolean(false)).Regions[0]);
      for (const Stmt *Child : Stretch)
        statement(Child);
    }
  });
}

void Lowering::returnStatement(const ReturnStmt *S) {
  if (const Expr *E = S->getRetValue())
    fullExpression([&] {
      if (!Result)
        discard(E);
      else if (Decl->getReturnType()->isReferenceType())
        B.store(Result, value(E));
      else
        initialize(Result, E);
    });
  jump(Return);
}

void Lowering::assembly(const GCCAsmStmt *S) {
  std::string Instruction = textOf(S);
  llvm::erase_if(Instruction,
                 [](char C) { return llvm::isSpace(C) || C == ';'; });
  if (Instruction == "mov.u32%0,%%laneid")
    return B.store(value(S->getOutputExpr(0)), laneId());
  // How programs split a double for a shuffle, and join it again.
  auto IsWord = [&](const Expr *E) { return E->getType()->isIntegerType(); };
  if (Instruction == "mov.b64{%0,%1},%2" && S->getNumInputs() == 1 &&
      llvm::all_of(S->outputs(), IsWord)) {
    Value *Whole = value(S->getInputExpr(0));
    for (unsigned I : {0, 1})
      B.store(value(S->getOutputExpr(I)), wordOf(Whole, I));
    return;
  }
  if (Instruction == "mov.b64%0,{%1,%2}" && S->getNumInputs() == 2 &&
      llvm::all_of(S->inputs(), IsWord)) {
    Value *Low = value(S->getInputExpr(0)), *High = value(S->getInputExpr(1));
    Value *Whole = value(S->getOutputExpr(0));
    return B.store(Whole, joinWords(High, Low, Whole->Ty->Element));
  }
  SmallVector<Value *> Operands;
  SmallVector<std::string> Outputs, Inputs, Clobbers;
  auto Add = [&](StringRef Constraint, const Expr *E) {
    Operands.push_back(value(E));
    return escapePattern(quote(Constraint)) + (E->isGLValue() ? "(@" : "($") +
           std::to_string(Operands.size() - 1) + ")";
  };
  for (unsigned I = 0; I < S->getNumOutputs(); ++I)
    Outputs.push_back(Add(S->getOutputConstraint(I), S->getOutputExpr(I)));
  for (unsigned I = 0; I < S->getNumInputs(); ++I)
    Inputs.push_back(Add(S->getInputConstraint(I), S->getInputExpr(I)));
  for (unsigned I = 0; I < S->getNumClobbers(); ++I)
    Clobbers.push_back(escapePattern(quote(S->getClobber(I))));

  std::string Code = textOf(S);
  Callee *Target = P.opaqueCallee(
      "inline assembly",
      std::string(S->isVolatile() ? "asm volatile(" : "asm(") +
          escapePattern(quote(Code)) + " : " + llvm::join(Outputs, ", ") +
          " : " + llvm::join(Inputs, ", ") +
          (Clobbers.empty() ? "" : " : " + llvm::join(Clobbers, ", ")) + ")");
  Target->IsAssembly = true;
  bool ReadsLane = StringRef(Code).starts_with("mov.u32 %0, %") &&
                   StringRef(Code).contains("%lane");
  if (ReadsLane || (!S->isVolatile() && Clobbers.empty() && !Outputs.empty()))
    Target->Effects = Effect::Writes;
  emitCall(Target, Operands);
}

/// Gives the loop that \p S has become, just before \p Next, its request for
/// unrolling.
static void keepPragma(const AttributedStmt *S, Op &Next, ASTContext &AST) {
  if (Next.getIterator() == Next.Parent->Ops.begin())
    return;
  Op &Scope = *std::prev(Next.getIterator());
  if (!Scope.is(Opcode::Scope) || !Scope.body().Ops.front().is(Opcode::Loop))
    return;
  unsigned &Count = Scope.body().Ops.front().Unrolling;
  for (const Attr *Each : S->getAttrs())
    if (const auto *Hint = dyn_cast<LoopHintAttr>(Each)) {
      if (Hint->getOption() == LoopHintAttr::UnrollCount)
        Count = Hint->getValue()->EvaluateKnownConstInt(AST).getZExtValue();
      else if (Hint->getOption() == LoopHintAttr::Unroll)
        Count = Hint->getState() == LoopHintAttr::Disable ? 1 : UnrollFully;
    }
}

void Lowering::statement(const Stmt *S) {
  if (!S)
    return;
  Moved Here(*this, S);
  if (const auto *E = dyn_cast<Expr>(S))
    return fullExpression([&] { discard(E); });
  if (const auto *Directive = dyn_cast<OMPExecutableDirective>(S))
    return openMP(Directive);

  switch (S->getStmtClass()) {
  case Stmt::NullStmtClass:
    return;
  case Stmt::CompoundStmtClass:
    return block(
        [&] { sequence(llvm::to_vector_of<const Stmt *>(S->children())); });
  case Stmt::AttributedStmtClass:
    statement(cast<AttributedStmt>(S)->getSubStmt());
    return keepPragma(cast<AttributedStmt>(S), *B.Before, AST);
  case Stmt::LabelStmtClass:
    return statement(cast<LabelStmt>(S)->getSubStmt());
  case Stmt::DeclStmtClass:
    for (const clang::Decl *D : cast<DeclStmt>(S)->decls())
      if (const auto *Var = dyn_cast<VarDecl>(D))
        declare(Var);
      else if (const auto *Alias = dyn_cast<TypedefNameDecl>(D);
               Alias && Alias->getUnderlyingType()->isVariablyModifiedType())
        B.unsupported(ErrorId::UnsupportedCpp,
                      "a name for a variable-length array's type",
                      "write the type where it is used");
    return;
  case Stmt::IfStmtClass:
    return block([&] { ifStatement(cast<IfStmt>(S)); });
  case Stmt::WhileStmtClass: {
    const auto *While = cast<WhileStmt>(S);
    return loop(
        While->getConditionVariableDeclStmt(), While->getCond(),
        [&] { statement(While->getBody()); }, nullptr);
  }
  case Stmt::ForStmtClass:
    return block([&, For = cast<ForStmt>(S)] {
      statement(For->getInit());
      loop(
          For->getConditionVariableDeclStmt(), For->getCond(),
          [&] { statement(For->getBody()); }, For->getInc(),
          hasHarmlessStep(For, AST));
    });
  case Stmt::CXXForRangeStmtClass:
    return block([&, For = cast<CXXForRangeStmt>(S)] {
      statement(For->getInit());
      statement(For->getRangeStmt());
      statement(For->getBeginStmt());
      statement(For->getEndStmt());
      auto Body = [&] {
        statement(For->getLoopVarStmt());
        statement(For->getBody());
      };
      loop(nullptr, For->getCond(), Body, For->getInc());
    });
  case Stmt::DoStmtClass:
    return doStatement(cast<DoStmt>(S));
  case Stmt::SwitchStmtClass:
    return block([&] { switchStatement(cast<SwitchStmt>(S)); });
  case Stmt::BreakStmtClass:
    return jump(Break);
  case Stmt::ContinueStmtClass:
    return jump(Continue);
  case Stmt::ReturnStmtClass:
    return returnStatement(cast<ReturnStmt>(S));
  case Stmt::GCCAsmStmtClass:
    if (cast<GCCAsmStmt>(S)->isAsmGoto())
      break;
    return fullExpression([&] { assembly(cast<GCCAsmStmt>(S)); });
  case Stmt::CXXTryStmtClass:
    return tryStatement(cast<CXXTryStmt>(S));
  case Stmt::GotoStmtClass:
    if (JumpTarget Target = Labels[cast<GotoStmt>(S)->getLabel()]; Target.Scope)
      return jump(Target);
    return refuseJump("a 'goto' that leads into a block or a loop");
  case Stmt::CaseStmtClass:
  case Stmt::DefaultStmtClass:
    return refuseJump("a 'case' label inside another statement");
  default:
    break;
  }
  unsupportedKind(S);
}

} // namespace cuclad
