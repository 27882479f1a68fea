//===- LowerVirtual.cpp - Objects with virtual functions ------------------===//
//
// The pointer to a class's table is a field like any other. Constructors store
// the real one, so that code which stays a call can use the object. A virtual
// call that carries a derivative compares it:
//
//   p->f(x)   =>   table(p) == A's ? A::f(p, x) : table(p) == B's ? B::f(p, x)
//                                               : clad::unknown_override("f")
//
//===----------------------------------------------------------------------===//

#include "Frontend/Lowering.h"
#include "IR/Errors.h"
#include "IR/Runtime.h"

#include "clang/AST/Mangle.h"
#include "clang/AST/RecordLayout.h"
#include "clang/AST/VTableBuilder.h"
#include "clang/Sema/Sema.h"
#include "llvm/ADT/MapVector.h"

namespace cuclad {
namespace {

/// An address in a class's table. C++ has no name for it, but the linker has.
class Table final : public Callee {
public:
  Table(Program &P, const CXXRecordDecl *Class, std::string Symbol,
        size_t Index)
      : P(P), Class(Class), Symbol(std::move(Symbol)), Index(Index) {
    Name = "the virtual table of " + Class->getNameAsString();
    Effects = Effect::Pure;
    IsSystem = true;
  }

  Function *body() override { return nullptr; }

  std::string pattern() override {
    // The original, which would have it emitted, may never be called.
    if (!P.AST.getLangOpts().CUDAIsDevice && P.S.VTablesUsed.contains(Class))
      P.S.MarkVTableUsed(Class->getLocation(),
                         const_cast<CXXRecordDecl *>(Class), true);
    // Weak, as a program that makes no such object has no table.
    return "[] { extern const void *const " + Symbol + "[] __asm__(\"" +
           Symbol + "\") __attribute__((__weak__)); return " + Symbol + " + " +
           std::to_string(Index) + "; }()";
  }

private:
  Program &P;
  const CXXRecordDecl *Class;
  std::string Symbol;
  size_t Index;
};

} // namespace

/// All the subobjects of a whole \p Class, itself first.
static SmallVector<BaseSubobject> partsOf(const CXXRecordDecl *Class) {
  const ASTContext &AST = Class->getASTContext();
  SmallVector<BaseSubobject> Parts = {{Class, CharUnits::Zero()}};
  for (const CXXBaseSpecifier &Base : Class->vbases()) {
    const CXXRecordDecl *Parent = Base.getType()->getAsCXXRecordDecl();
    Parts.emplace_back(
        Parent, AST.getASTRecordLayout(Class).getVBaseClassOffset(Parent));
  }
  for (size_t I = 0; I < Parts.size(); ++I)
    for (const CXXBaseSpecifier &Base : Parts[I].getBase()->bases()) {
      const CXXRecordDecl *Parent = Base.getType()->getAsCXXRecordDecl();
      if (!Base.isVirtual())
        Parts.emplace_back(Parent,
                           Parts[I].getBaseOffset() +
                               AST.getASTRecordLayout(Parts[I].getBase())
                                   .getBaseClassOffset(Parent));
    }
  return Parts;
}

/// Where \p Base is in a whole \p Class, if it is there just once.
static std::optional<CharUnits> offsetOf(const CXXRecordDecl *Base,
                                         const CXXRecordDecl *Class) {
  SmallVector<BaseSubobject> Parts = partsOf(Class);
  llvm::erase_if(Parts, [&](BaseSubobject Part) {
    return !declaresSameEntity(Part.getBase(), Base);
  });
  if (Parts.size() != 1)
    return std::nullopt;
  return Parts[0].getBaseOffset();
}

SmallVector<const CXXRecordDecl *>
Program::familyOf(const CXXRecordDecl *Base) const {
  llvm::SetVector<const CXXRecordDecl *, SmallVector<const CXXRecordDecl *>>
      Found;
  for (const clang::Type *T : AST.getTypes()) {
    const CXXRecordDecl *Class =
        isa<RecordType>(T) ? T->getAsCXXRecordDecl() : nullptr;
    if (Class && Class->hasDefinition() && !Class->isDependentContext() &&
        !Class->isInvalidDecl() && Class->isDynamicClass() &&
        (!Base || declaresSameEntity(Class, Base) ||
         Class->isDerivedFrom(Base)))
      Found.insert(Class->getDefinition());
  }
  return Found.takeVector();
}

/// The linker's name for the table, or nothing if that has a number in it which
/// code generation has yet to choose: for a lambda, or for local namesakes.
static std::string symbolOfTable(Program &P, const CXXRecordDecl *Class) {
  std::string Name;
  llvm::raw_string_ostream OS(Name);
  std::unique_ptr<MangleContext>(P.AST.createMangleContext())
      ->mangleCXXVTable(Class, OS);
  auto IsNamesake = [&](const CXXRecordDecl *Other) {
    return Other != Class && Other->getDeclName() == Class->getDeclName() &&
           Other->isLocalClass() == Class->isLocalClass();
  };
  bool IsNumbered =
      StringRef(Name).contains('$') ||
      (Class->isLocalClass() && llvm::any_of(P.familyOf(nullptr), IsNamesake));
  return IsNumbered ? "" : Name;
}

Callee *Program::virtualTable(const CXXRecordDecl *Class,
                              const CXXRecordDecl *Part, CharUnits Offset) {
  auto [Known, IsNew] = Tables.try_emplace({Class, Offset.getQuantity()});
  auto *Itanium = dyn_cast<ItaniumVTableContext>(AST.getVTableContext());
  if (!IsNew || !Itanium || Itanium->isRelativeLayout())
    return Known->second;
  std::string Symbol = symbolOfTable(*this, Class);
  if (Symbol.empty())
    return nullptr;
  const VTableLayout &Layout = Itanium->getVTableLayout(Class);
  auto [Which, Index] = Layout.getAddressPoint({Part, Offset});
  return Known->second = Owned
                             .emplace_back(std::make_unique<Table>(
                                 *this, Class->getCanonicalDecl(), Symbol,
                                 Layout.getVTableOffset(Which) + Index))
                             .get();
}

Value *Lowering::table(const CXXRecordDecl *Class, const CXXRecordDecl *Part,
                       CharUnits Offset) {
  Callee *Target = P.virtualTable(Class, Part, Offset);
  if (!Target)
    return nullptr;
  // The operand only tells passes the class.
  Value *Tag = Ctx.constant(P.pointerTo(canonicalTypeOf(Class)), 0);
  Op &Address = B.create(Opcode::Call, Tag, P.virtualTableType());
  Address.Target = Target;
  Address.Effects = Effect::Pure;
  return Address.result();
}

Value *Lowering::tableField(Value *Object, const CXXRecordDecl *Class) {
  const CXXRecordDecl *Primary = AST.getASTRecordLayout(Class).getPrimaryBase();
  if (!Primary)
    return B.member(Object, Object->Ty->Element->Fields.size() - 1);
  QualType Base = canonicalTypeOf(Primary);
  unsigned Index = P.indexOf(Class, Base);
  return tableField(Index < Class->getNumBases()
                        ? B.member(Object, Index)
                        : B.cast(Object, P.pointerTo(Base)),
                    Primary);
}

void Lowering::setTables(Value *Object, const CXXRecordDecl *Part,
                         CharUnits Offset) {
  if (!Part->isDynamicClass())
    return;
  const ASTRecordLayout &Layout = AST.getASTRecordLayout(Part);
  for (auto [Index, Base] : llvm::enumerate(Part->bases())) {
    const CXXRecordDecl *Parent = Base.getType()->getAsCXXRecordDecl();
    setTables(B.member(Object, Index), Parent,
              Offset + Layout.getBaseClassOffset(Parent));
  }
  if (Layout.getPrimaryBase())
    return;
  if (Value *Own = table(cast<CXXMethodDecl>(Decl)->getParent(), Part, Offset))
    B.store(tableField(Object, Part), Own);
  else
    unsupported(Decl->getBody(), ErrorId::VirtualCall,
                "a constructor or destructor of a class that has virtual "
                "functions and no name",
                "name the class, and give it no lambda as a template argument");
}

/// Whether a pointer that \p Override returns needs no adjusting.
static bool returnsAlike(const CXXMethodDecl *Override,
                         const CXXMethodDecl *Method) {
  const CXXRecordDecl *Own =
                          Override->getReturnType()->getPointeeCXXRecordDecl(),
                      *Base =
                          Method->getReturnType()->getPointeeCXXRecordDecl();
  return !Own || declaresSameEntity(Own, Base) ||
         offsetOf(Base, Own) == CharUnits::Zero();
}

Function &Lowering::dispatch() {
  const auto *Method = cast<CXXMethodDecl>(Decl);
  const CXXRecordDecl *Base = Method->getParent();
  for (const Parameter &Param : Signature.Parameters)
    F.addParam(Param);
  unsigned Self = P.isObject(Method->getReturnType());
  const Type *Returned = Self ? Ctx.Void : P.type(Method->getReturnType());
  Value *Own = B.load(tableField(F.Params[Self], Base));

  // For each override and its distance from `this`, whether it is the one.
  llvm::MapVector<std::pair<const CXXMethodDecl *, int64_t>, Value *> Cases;
  for (const CXXRecordDecl *Class : P.familyOf(Base)) {
    // Until an object is made, a template's members need not even compile.
    if (Class->getTemplateInstantiationPattern() &&
        !P.S.VTablesUsed.contains(Class->getCanonicalDecl()))
      continue;
    std::optional<CharUnits> From = offsetOf(Base, Class);
    const CXXMethodDecl *Override =
        From ? Method->getCorrespondingMethodInClass(Class) : nullptr;
    if (!Override || Override->isPureVirtual() ||
        !returnsAlike(Override, Method))
      continue;
    std::optional<CharUnits> To = offsetOf(Override->getParent(), Class);
    Value *Theirs = To ? table(Class, Base, *From) : nullptr;
    if (!Theirs)
      continue;
    Value *&Test = Cases[{Override, (*To - *From).getQuantity()}];
    Value *IsClass = B.binary(Opcode::Eq, Own, Theirs);
    Test = Test ? B.binary(Opcode::Or, Test, IsClass) : IsClass;
    P.S.MarkFunctionReferenced(Override->getLocation(),
                               const_cast<CXXMethodDecl *>(Override));
  }
  instantiatePending(P.S);
  if (Cases.empty())
    B.unsupported(
        ErrorId::VirtualCall,
        "the virtual call of '" + Signature.Name +
            "', as no class that overrides it is defined here",
        "include the definitions of the classes that the object may have");

  std::function<Value *(size_t)> From = [&](size_t I) -> Value * {
    if (I == Cases.size()) {
      B.runtime(RuntimeCall::UnknownOverride).Message = Signature.Name;
      return Returned->isVoid() ? nullptr : Ctx.constant(Returned, 0);
    }
    const auto &Case = Cases.begin()[I];
    return branch(Case.second, Returned, [&](bool Holds) {
      if (!Holds)
        return From(I + 1);
      auto [Override, Distance] = Case.first;
      SmallVector<Value *> Operands(F.Params.begin(), F.Params.end());
      if (Distance)
        Operands[Self] =
            B.offset(B.cast(Operands[Self], Ctx.pointerTo(Ctx.Char)),
                     Ctx.constant(Ctx.Long, Distance));
      return emitCall(P.callee(Override), Operands,
                      Self ? nullptr : P.type(Override->getReturnType()));
    });
  };
  if (Value *V = From(0))
    F.Body->yield().addOperand(V);
  return F;
}

} // namespace cuclad
