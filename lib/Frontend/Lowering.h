//===- Lowering.h - From one function's AST to the IR -----------*- C++ -*-===//
//
// Every variable becomes a Var, and every jump an Exit; later passes remove
// both. What is not understood becomes an Unsupported operation, which is an
// error only if the function is needed and the operation is not dead.
//
//===----------------------------------------------------------------------===//

#ifndef CUCLAD_FRONTEND_LOWERING_H
#define CUCLAD_FRONTEND_LOWERING_H

#include "Frontend/Program.h"
#include "IR/Builder.h"

#include "clang/AST/CurrentSourceLocExprScope.h"
#include "clang/AST/ExprCXX.h"
#include "clang/AST/StmtCXX.h"

namespace clang {
class OMPExecutableDirective;
} // namespace clang

namespace cuclad {

class Lowering {
public:
  Lowering(Program &P, const FunctionDecl *Decl, const Callee &Signature);
  Function &run(Form As);
  /// The body of a virtual function's dispatcher, in place of its own.
  Function &dispatch();

private:
  /// Points the builder at a place in the source or the IR, for a while.
  class Moved {
  public:
    Moved(Lowering &L, const Stmt *S);
    Moved(Lowering &L, Region &R);
    Moved(const Moved &) = delete;
    ~Moved() { L.B = Saved; }

  private:
    Lowering &L;
    Builder Saved;
  };

  struct Cleanup {
    Value *Object;
    QualType Ty;
    /// If set, a variable that says whether the object was constructed.
    Value *Flag = nullptr;
    /// If set, the clad::Guard that destroys it should an exception pass.
    Value *Guard = nullptr;
  };

  struct JumpTarget {
    Op *Scope = nullptr;
    size_t Cleanups = 0;
  };

  /// What a call of a library function gave, if it was recognised.
  using Lowered = std::optional<Value *>;

  // LowerFunction.cpp
  void bindParameters();
  void copyContainers();
  void initializeMembers(const CXXConstructorDecl *Constructor);
  void destroyMembers(const CXXRecordDecl *Class);
  Value *unsupported(const Stmt *S, ErrorId Id, const std::string &What,
                     const std::string &Advice);
  /// For C++ with no better way out than to move it into a function of its own.
  Value *unsupported(const Stmt *S, const std::string &What);
  SmallVector<Value *> mentionedIn(const Stmt *S);
  /// For a jump that could make code look dead, which would drop its errors.
  void refuseJump(const std::string &What);
  Value *variadic(const Expr *E);
  Value *unsupportedKind(const Stmt *S);
  std::string nameOf(const NamedDecl *D) const;

  // LowerStatement.cpp
  void statement(const Stmt *S);
  void block(llvm::function_ref<void()> Contents);
  void fullExpression(llvm::function_ref<void()> Contents);
  void scope(JumpTarget &Target, llvm::function_ref<void()> Contents);
  void jump(const JumpTarget &Target);
  void declare(const VarDecl *Var);
  void declareVariableLength(const VarDecl *Var);
  Value *condition(const Expr *E);
  void ifStatement(const IfStmt *S);
  void loop(const DeclStmt *Variable, const Expr *Test,
            llvm::function_ref<void()> Body, const Expr *Step,
            bool StepIsHarmless = false);
  void doStatement(const DoStmt *S);
  void switchStatement(const SwitchStmt *S);
  void returnStatement(const ReturnStmt *S);
  void assembly(const GCCAsmStmt *S);

  // LowerOpenMP.cpp
  void openMP(const OMPExecutableDirective *S);

  // LowerGoto.cpp
  /// With \p IsLoopBody, the jumps back to the first are seen to already.
  void sequence(ArrayRef<const Stmt *> Statements, bool IsLoopBody = false);

  // LowerTry.cpp
  void tryStatement(const CXXTryStmt *S);
  void handler(const CXXCatchStmt *S, Value *Caught, const JumpTarget &Done);
  void throwExpression(const CXXThrowExpr *E);
  void rethrow(Value *Caught);
  /// A call, and the jump to a handler should it throw.
  Value *invoke(const FunctionDecl *Called, bool Dispatches,
                SmallVector<Value *> Operands, const Type *Returned = nullptr);
  void unwindIfThrowing();

  // LowerStatic.cpp
  void declareStatic(const VarDecl *Var);

  // LowerConstant.cpp
  /// The value of \p E, read if it is a glvalue, if Clang can compute it.
  Value *constant(const Expr *E);
  Value *text(const StringLiteral *E);
  /// These two fail on what the IR cannot express.
  Value *scalar(const APValue &Known, const Type *Ty);
  bool storeConstant(Value *Object, QualType T, const APValue &Known);

  // LowerExpression.cpp
  /// The value of a prvalue, or the address of a glvalue. Null for void.
  Value *value(const Expr *E);
  void discard(const Expr *E);
  Value *variable(const DeclRefExpr *E);
  /// Where \p Field itself is, even if it is a reference.
  Value *addressOf(Value *Object, const FieldDecl *Field);
  Value *member(Value *Object, const FieldDecl *Field);
  Value *conversion(const CastExpr *E);
  Value *baseConversion(const CastExpr *E);
  Value *read(const Expr *E);
  Value *unary(const UnaryOperator *E);
  Value *binary(const BinaryOperator *E);
  Value *arithmetic(const BinaryOperator *E, BinaryOperatorKind Kind, Value *L,
                    Value *R);
  Value *branch(Value *Test, const Type *Result,
                llvm::function_ref<Value *(bool)> Arm);
  /// The condition, once `x ?: y` has been made to read as `x ? x : y`.
  Value *conditionOf(const AbstractConditionalOperator *E);
  Value *statementExpression(const StmtExpr *E);
  const Type *typeOf(const Expr *E);

  // LowerBits.cpp
  /// An address, and the bit-field whose bytes are there, if any.
  struct Place {
    Value *Address;
    const FieldDecl *Bits;
  };
  Place placeOf(const Expr *E);
  Value *load(const Place &From);
  void store(const Place &To, Value *V);
  /// What an assignment to \p To gives.
  Value *addressAfter(const Place &To);
  /// The low or the high word of a double, and the double of two words.
  Value *wordOf(Value *Double, bool IsHigh);
  Value *joinWords(Value *High, Value *Low, const Type *Ty);
  Value *memberPointer(const Expr *E, const Expr *Named);
  Value *throughMemberPointer(const BinaryOperator *E);

  // LowerComplex.cpp
  /// A real number has no imaginary part, which is not the same as a zero.
  struct Complex {
    Value *Real, *Imaginary;
  };
  Complex complexValue(const Expr *E);
  Complex loadComplex(Value *Address);
  void storeComplex(Value *Address, Complex Z);
  Complex complexArithmetic(BinaryOperatorKind Kind, Complex L, Complex R);
  std::optional<Complex> computeComplex(const Expr *E);
  /// An operation on complex numbers that gives a scalar or an address.
  Lowered complexOperation(const Expr *E);

  // LowerObject.cpp
  void initialize(Value *Object, const Expr *E);
  template <class List>
  void initializeList(Value *Object, const List *E, ArrayRef<Expr *> Items);
  void initializeField(Value *Object, const FieldDecl *Field, const Expr *E);
  void compareThreeWays(Value *Object, const BinaryOperator *E);
  void construct(Value *Object, const CXXConstructExpr *E);
  void destroy(Value *Object, QualType T);
  Value *guard(Value *Object, QualType T);
  void dismiss(Value *Guard);
  void runCleanups(size_t DownTo);
  void forEachElement(Value *First, Value *From, Value *To,
                      llvm::function_ref<void(Value *, Value *)> Visit);
  Value *scratch(const Type *Ty);
  Value *materialize(const Expr *E, bool Extended = false);
  Value *newExpression(const CXXNewExpr *E);
  void deleteExpression(const CXXDeleteExpr *E);

  // LowerHeap.cpp
  /// The C and C++ libraries' allocations that move or align memory.
  Lowered specialAllocation(const CallExpr *E, StringRef Name);
  Value *reallocation(const CallExpr *E);
  void releaseAligned(bool IsArray, Value *Pointer, Value *Alignment);

  // LowerVirtual.cpp
  /// See Program::virtualTable.
  Value *table(const CXXRecordDecl *Class, const CXXRecordDecl *Part,
               CharUnits Offset);
  Value *tableField(Value *Object, const CXXRecordDecl *Class);
  /// Makes \p Object a part of the class that is being made or destroyed.
  void setTables(Value *Object, const CXXRecordDecl *Part,
                 CharUnits Offset = {});

  // LowerCall.cpp
  /// \p Object receives the result if that is of class type.
  Value *call(const CallExpr *E, Value *Object = nullptr);
  Value *indirectCall(const CallExpr *E, Value *Object);
  Value *emitCall(Callee *Target, SmallVector<Value *> Operands,
                  const Type *Result = nullptr);
  SmallVector<Value *> arguments(const CallExpr *E);

  // LowerIntrinsic.cpp
  Lowered compilerBuiltin(const CallExpr *E, StringRef Name);
  Lowered modelIntrinsic(const CallExpr *E, StringRef Name, Value *Object);
  Value *laneId();
  Value *byScalars(const CallExpr *E, Opcode Code, const std::string &Name,
                   Value *Object);
  Lowered mathFunction(const CallExpr *E, StringRef Name);
  Lowered deviceIntrinsic(const CallExpr *E, StringRef Name, Value *Object);

  // LowerNarrow.cpp
  Lowered narrowFunction(const CallExpr *E, StringRef Spelling, Value *Object);
  Lowered narrowMember(const CallExpr *E, Value *Object);
  bool constructNarrow(Value *Object, const CXXConstructExpr *E);
  Value *narrowLane(StringRef Name, ArrayRef<Value *> In, const Type *Out);
  SmallVector<Value *> scalarsOf(const Expr *E);
  void storeScalars(Value *Object, ArrayRef<Value *> Scalars, bool AreBits);

  // LowerRuntime.cpp
  Lowered runtimeCall(const CallExpr *E, StringRef Name);
  Value *allocation(const CallExpr *E, MemoryCall Call);
  Value *hostAllocation(MemoryCall Call, ArrayRef<Value *> Arguments);
  void release(MemoryCall Call, Value *Pointer);
  Value *symbolCopy(const CallExpr *E, StringRef Name);
  Value *volumeCall(const CallExpr *E, StringRef Name);
  Value *symbolAddress(const Expr *E);
  Value *fieldOf(Value *Object, StringRef Name);
  Value *
  launch(const CallExpr *E, const Expr *Kernel, ArrayRef<Value *> Configuration,
         llvm::function_ref<Value *(unsigned, const Parameter &)> Argument);
  Value *launchThroughRuntime(const CallExpr *E);

  Program &P;
  Context &Ctx;
  ASTContext &AST;
  const FunctionDecl *Decl;
  const Callee &Signature;
  Function &F;
  Builder B;

  /// The address of each variable, or of what it refers to.
  DenseMap<const clang::Decl *, Value *> Addresses;
  DenseMap<const OpaqueValueExpr *, Value *> Opaques;
  /// The length of each variable-length array, by the expression that gave it.
  DenseMap<const Expr *, Value *> Lengths;
  Value *This = nullptr;
  Value *Result = nullptr;
  Value *ArrayIndex = nullptr;
  /// The object whose default member initialisers are being lowered.
  Value *Initializing = nullptr;
  /// The use of a default, whose place `__builtin_LINE` and its kin report.
  CurrentSourceLocExprScope Defaulted;
  using InDefault = CurrentSourceLocExprScope::SourceLocExprScopeGuard;

  /// Of variables, and of the temporaries of the expressions in progress.
  std::vector<Cleanup> Cleanups, Temporaries;
  /// Of the members of an object whose constructor has not finished.
  std::vector<Cleanup> Members;
  Region *StatementRegion = nullptr;
  JumpTarget Break, Continue, Return;
  /// Where an exception goes, if it may be caught, and the one in hand.
  JumpTarget Unwind;
  Value *Handled = nullptr;
  std::map<const LabelDecl *, JumpTarget> Labels;
};

} // namespace cuclad

#endif
