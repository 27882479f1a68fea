//===- Program.h - The IR's view of a translation unit ----------*- C++ -*-===//

#ifndef CUCLAD_FRONTEND_PROGRAM_H
#define CUCLAD_FRONTEND_PROGRAM_H

#include "Frontend/Versions.h"
#include "IR/Rule.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/DeclCXX.h"
#include "clang/AST/TypeOrdering.h"

namespace clang {
class Sema;
} // namespace clang

namespace cuclad {

// The IR's own names hide Clang's, as they are declared in this namespace.
using namespace clang;

class PortableNames;

class Builder;

/// The forms in which a function's body is lowered.
enum class Form {
  AsWritten,
  /// It puts aside what it throws, and returns: see LowerTry.cpp.
  Attempted,
  /// It works on copies of the containers that it takes by value.
  Copying
};

/// A call through a pointer, which is its first operand.
struct PointerCall {
  std::string Pattern;
  /// The type of the function, unless that is a member.
  QualType Signature;
  SmallVector<const Type *> Operands;
  const Type *Result;
  Side Where;
  Location At;
};

/// Gives each type, function and static variable its counterpart in the IR,
/// and a name by which generated text can refer to it.
class Program {
public:
  /// \p IsMath tells whether the calculus has a rule for a library function.
  Program(Sema &S, ASTContext &AST, Context &Ctx, bool (*IsMath)(StringRef));
  virtual ~Program() = default;

  Sema &S;
  ASTContext &AST;
  Context &Ctx;
  bool (*IsMath)(StringRef);
  PrintingPolicy Policy;
  /// Set if the text is for another compiler.
  PortableNames *Portable = nullptr;

  /// A reference becomes a pointer.
  const Type *type(QualType T);
  const Type *pointerTo(QualType T);
  /// Whether \p T is a class that the IR keeps in memory.
  bool isObject(QualType T) { return type(T)->isRecord(); }
  /// `__half`, `__nv_bfloat16` or a pair of either.
  static bool isNarrowClass(const RecordDecl *Decl);
  const Type *virtualTableType();
  /// The position of a field or a direct base in Type::Fields.
  static unsigned indexOf(const FieldDecl *Field);
  unsigned indexOf(const CXXRecordDecl *Derived, QualType Base) const;

  /// With \p Dispatches, a virtual call whose target is not known.
  Callee *callee(const FunctionDecl *Decl, bool Dispatches = false,
                 Form As = Form::AsWritten);
  /// Instantiates \p Decl, which the program itself may never use.
  const FunctionDecl *defined(const FunctionDecl *Decl);
  /// Whether an object of type \p T may own reals.
  bool isContainer(QualType T);
  /// Null if \p Class cannot be copied.
  const CXXConstructorDecl *copyConstructorOf(const CXXRecordDecl *Class);
  /// A host function that launches \p Kernel, and has its rule if it has one.
  Callee *launcher(const FunctionDecl *Kernel);
  Rule &newRule() { return Rules.emplace_back(); }
  /// A callee without a body, which \p Pattern calls.
  Callee *opaqueCallee(std::string Name, std::string Pattern);
  Parameter parameter(std::string Name, QualType T);
  /// Whether generated code can refer to \p Decl itself.
  static bool hasSymbol(const VarDecl *Decl);
  const Symbol *symbol(const VarDecl *Decl);

  /// A function that initialises a static local, unless that has been done.
  std::string initializerOf(const VarDecl *Local);

  /// \p Base and the classes derived from it, or all with virtual functions.
  SmallVector<const CXXRecordDecl *> familyOf(const CXXRecordDecl *Base) const;
  /// Gives what \p Part points to, at \p Offset in a whole \p Class. Null if
  /// text cannot name it.
  Callee *virtualTable(const CXXRecordDecl *Class, const CXXRecordDecl *Part,
                       CharUnits Offset);

  // Lowering builds on all the rest, so LoweredProgram supplies these two.
  virtual Function &lower(const FunctionDecl *Definition,
                          const Callee &Signature, Form As) = 0;
  /// See Callee::dispatcher.
  virtual Callee *dispatcher(const CXXMethodDecl *Method) = 0;

  // FunctionPointers.cpp
  Callee *indirectCallee(PointerCall Call);
  /// The functions that this translation unit names without calling them.
  ArrayRef<const FunctionDecl *> addressedFunctions();
  Value *addressOf(Builder &B, const FunctionDecl *F, const Type *Ty);

  // LowerTry.cpp
  bool mayThrow(const FunctionDecl *Decl);
  bool mayThrow(const Stmt *Root);

  // Names.cpp
  std::string nameOf(QualType T);
  /// Leads to \p Decl, and to none of its overloads.
  std::string nameOf(const NamedDecl *Decl);
  /// The same, for what follows `object.` in a call.
  std::string memberNameOf(const CXXMethodDecl *Method);
  /// Its qualified name, whether or not the text may use that.
  std::string pathOf(const NamedDecl *Decl);

  /// The user's rules, by the name of the function that each is for.
  std::optional<llvm::StringMap<SmallVector<NamedDecl *, 2>>> UsersRules;

  bool isSystem(const Decl *D) const;
  static bool isNonDifferentiable(const Decl *D);
  static Location locate(SourceLocation Loc) { return {Loc.getRawEncoding()}; }

private:
  const Type *recordType(QualType T, const RecordDecl *Decl);
  bool hasRealHeirs(const CXXRecordDecl *Class);
  Type &newType(QualType T, Type::Kind Kind);
  std::string nameOf(const TemplateArgument &Argument);
  std::string declareAlias(QualType T);
  std::string declareAlias(const NamedDecl *Decl);
  /// Without the scope, and with a function's template arguments.
  std::string shortNameOf(const NamedDecl *Decl);

  DenseMap<QualType, const Type *> Types;
  DenseMap<QualType, std::string> TypeNames;
  DenseMap<std::pair<const Decl *, unsigned>, Callee *> Callees;
  DenseMap<const Decl *, const Symbol *> Symbols;
  DenseMap<Callee *, Callee *> Launchers;
  std::vector<std::unique_ptr<Callee>> Owned;
  std::deque<Rule> Rules;
  DenseMap<const Decl *, std::string> Aliases;
  Symbol *DynamicShared = nullptr;
  DenseMap<const VarDecl *, std::string> Initializers;
  DenseMap<std::pair<const Decl *, int64_t>, Callee *> Tables;
  std::optional<std::vector<const FunctionDecl *>> Addressed;
  DenseMap<const FunctionDecl *, bool> Throwers;
  const Type *TableType = nullptr;
  /// For each class, those that are derived from it directly.
  DenseMap<const Decl *, SmallVector<const CXXRecordDecl *, 2>> Heirs;
};

/// What \p T, or each element of it, stands for.
Resource resourceOf(QualType T);

/// The alignment that \p Var asks for beyond its type's, or zero.
uint64_t extraAlignmentOf(const VarDecl *Var);

/// The pattern of a call that puts aside what \p Pattern throws.
std::string attempted(const std::string &Pattern);

/// See Callee::identity.
std::string identityOf(const FunctionDecl *Decl);

/// The name of \p D if it is a plain identifier, else empty.
inline StringRef identifierOf(const NamedDecl *D) {
  return D->getIdentifier() ? D->getName() : "";
}

} // namespace cuclad

#endif
