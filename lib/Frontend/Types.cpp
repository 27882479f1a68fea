//===- Types.cpp - Clang's types in the IR, and their names ---------------===//

#include "Frontend/PortableNames.h"

#include "clang/AST/Attr.h"
#include "clang/AST/DeclTemplate.h"
#include "clang/AST/ExprCXX.h"
#include "clang/AST/RecordLayout.h"
#include "clang/Basic/SourceManager.h"
#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/Support/Path.h"

#include <set>

namespace cuclad {

Program::Program(Sema &S, ASTContext &AST, Context &Ctx,
                 bool (*IsMath)(StringRef))
    : S(S), AST(AST), Ctx(Ctx), IsMath(IsMath), Policy(AST.getLangOpts()) {
  Policy.SuppressUnwrittenScope = true;
  Policy.SuppressTagKeyword = true;
  Policy.FullyQualifiedName = true;
  printCanonically(Policy);
}

Resource resourceOf(QualType T) {
  while (const ArrayType *Array = T->getAsArrayTypeUnsafe())
    T = Array->getElementType();
  while (const auto *Alias = T->getAs<TypedefType>()) {
    StringRef Name = identifierOf(Alias->getDecl());
    if (Name == "cudaTextureObject_t" || Name == "CUtexObject")
      return Resource::Texture;
    if (Name == "cudaSurfaceObject_t" || Name == "CUsurfObject")
      return Resource::Surface;
    T = Alias->desugar();
  }
  return Resource::None;
}

bool Program::isSystem(const Decl *D) const {
  if (const auto *F = dyn_cast<FunctionDecl>(D); F && F->getBuiltinID())
    return true;
  SourceLocation Loc = D->getCanonicalDecl()->getLocation();
  return Loc.isInvalid() || AST.getSourceManager().isInSystemHeader(Loc);
}

/// The clad::Tag that CLAD_NONDIFFERENTIABLE_TYPE has made for \p Class, if
/// any.
static const Decl *tagOf(const CXXRecordDecl *Class) {
  ASTContext &AST = Class->getASTContext();
  const auto *Space = AST.getTranslationUnitDecl()
                          ->lookup(&AST.Idents.get("clad"))
                          .find_first<NamespaceDecl>();
  auto *Tag = Space ? Space->lookup(&AST.Idents.get("Tag"))
                          .find_first<ClassTemplateDecl>()
                    : nullptr;
  void *Unused = nullptr;
  return Tag ? Tag->findSpecialization(TemplateArgument(canonicalTypeOf(Class)),
                                       Unused)
             : nullptr;
}

bool Program::isNonDifferentiable(const Decl *D) {
  if (const auto *Own = dyn_cast<CXXRecordDecl>(D))
    if (const Decl *Tag = tagOf(Own); Tag && isNonDifferentiable(Tag))
      return true;
  for (const auto *Note :
       D->getMostRecentDecl()->specific_attrs<AnnotateAttr>())
    if (Note->getAnnotation() == "non_differentiable")
      return true;
  const auto *Class = dyn_cast<RecordDecl>(D->getDeclContext());
  return Class && isNonDifferentiable(Class);
}

Type &Program::newType(QualType T, Type::Kind Kind) {
  Type &New = Ctx.newType();
  New.TheKind = Kind;
  if (!T->isIncompleteType() && !T->isFunctionType() && T->isConstantSizeType())
    New.Size = AST.getTypeSizeInChars(T).getQuantity();
  New.Namer = [this, T] { return nameOf(T); };
  New.Describer = [this, T] { return T.getAsString(Policy); };
  Types[T] = &New;
  return New;
}

const Type *Program::pointerTo(QualType T) {
  QualType Element = AST.getBaseElementType(T);
  return Ctx.pointerTo(type(T), Element.isConstQualified(),
                       Element.isVolatileQualified());
}

/// A pointer to something that has no layout: a function, or a stream.
static bool isHandle(QualType Pointee) {
  const RecordDecl *Record = Pointee->getAsRecordDecl();
  return Pointee->isFunctionType() ||
         (Record && !Record->getDefinition() &&
          !isa<ClassTemplateSpecializationDecl>(Record));
}

const Type *Program::type(QualType T) {
  T = T.getCanonicalType().getUnqualifiedType();
  if (const Type *Known = Types.lookup(T))
    return Known;
  if (T->isReferenceType())
    return T->getPointeeType()->isFunctionType()
               ? type(AST.getPointerType(T->getPointeeType()))
               : pointerTo(T->getPointeeType());
  if (T->isPointerType() && !isHandle(T->getPointeeType()))
    return pointerTo(T->getPointeeType());
  if (T->isNullPtrType())
    return Ctx.pointerTo(Ctx.Void);
  if (T->isVoidType())
    return Ctx.Void;
  if (T->isBooleanType())
    return Ctx.Bool;
  if (const ArrayType *Array = AST.getAsArrayType(T)) {
    const auto *Sized = dyn_cast<ConstantArrayType>(Array);
    return Ctx.arrayOf(type(Array->getElementType()),
                       Sized ? Sized->getZExtSize() : 0);
  }
  if (const RecordDecl *Record = T->getAsRecordDecl()) {
    if (isNarrowClass(Record) && !Record->getName().ends_with("2"))
      return Types[T] = Ctx.namedType(Type::Real, Record->getName().str(), 2);
    return recordType(T, Record->getDefinition());
  }
  if (const EnumDecl *Enum = dyn_cast_or_null<EnumDecl>(T->getAsTagDecl())) {
    Type &New = newType(T, Type::Int);
    New.IsEnum = true;
    New.Signed = T->isSignedIntegerOrEnumerationType();
    if (!Enum->getParentFunctionOrMethod() && !Enum->isCXXClassMember())
      for (const EnumConstantDecl *Item : Enum->enumerators())
        New.Enumerators.emplace(
            Item->getInitVal().extOrTrunc(64).getZExtValue(), nameOf(Item));
    return &New;
  }
  bool IsReal = T == AST.FloatTy || T == AST.DoubleTy || T == AST.LongDoubleTy;
  if (IsReal ||
      (T->isBuiltinType() && T->isIntegerType() && AST.getTypeSize(T) <= 64))
    return Types[T] = Ctx.namedType(IsReal ? Type::Real : Type::Int, nameOf(T),
                                    AST.getTypeSizeInChars(T).getQuantity(),
                                    T->isSignedIntegerType());
  if (const auto *Complex = T->getAs<ComplexType>();
      Complex && type(Complex->getElementType())->isReal()) {
    const Type *Part = type(Complex->getElementType());
    Type &New = newType(T, Type::Record);
    New.Fields = {{"", Part, 0}, {"", Part, Part->Size}};
    return &New;
  }
  Type &New = newType(T, Type::Handle);
  New.HidesReal = T->hasFloatingRepresentation();
  return &New;
}

bool Program::isNarrowClass(const RecordDecl *Decl) {
  return llvm::is_contained(
             {"__half", "__half2", "__nv_bfloat16", "__nv_bfloat162"},
             identifierOf(Decl)) &&
         Decl->getParent()->getRedeclContext()->isTranslationUnit();
}

static bool hidesReal(const RecordDecl *Decl) {
  StringRef Name = identifierOf(Decl);
  return Name.starts_with("__nv_fp") ||
         (Name.starts_with("__") && Name.ends_with("_raw"));
}

const Type *Program::virtualTableType() {
  if (TableType)
    return TableType;
  Type &New = Ctx.newType();
  New.TheKind = Type::Handle;
  New.Size = Ctx.Size->Size;
  New.IsVirtualTable = true;
  New.Namer = [] { return "clad::VirtualTable"; };
  return TableType = &New;
}

/// Goes by template arguments too, as a library may keep its values as bytes.
static bool mentionsReals(QualType T,
                          llvm::SmallPtrSetImpl<const Decl *> &Seen) {
  const clang::Type *Bare = T.getNonReferenceType()
                                ->getPointeeOrArrayElementType()
                                ->getBaseElementTypeUnsafe();
  const CXXRecordDecl *Class = Bare->getAsCXXRecordDecl();
  if (!Class || !Class->hasDefinition() || !Seen.insert(Class).second)
    return Bare->isFloatingType();
  const auto *Instance = dyn_cast<ClassTemplateSpecializationDecl>(Class);
  return Program::isNarrowClass(Class) ||
         llvm::any_of(Class->fields(),
                      [&](const FieldDecl *F) {
                        return mentionsReals(F->getType(), Seen);
                      }) ||
         llvm::any_of(Class->bases(),
                      [&](const CXXBaseSpecifier &Base) {
                        return mentionsReals(Base.getType(), Seen);
                      }) ||
         (Instance && llvm::any_of(Instance->getTemplateArgs().asArray(),
                                   [&](const TemplateArgument &A) {
                                     return A.getKind() ==
                                                TemplateArgument::Type &&
                                            mentionsReals(A.getAsType(), Seen);
                                   }));
}

bool Program::hasRealHeirs(const CXXRecordDecl *Class) {
  if (Heirs.empty()) {
    Heirs[nullptr];
    for (const clang::Type *T : AST.getTypes())
      if (const CXXRecordDecl *Heir =
              isa<RecordType>(T) ? T->getAsCXXRecordDecl() : nullptr;
          Heir && Heir->hasDefinition() && !Heir->isDependentContext() &&
          !Heir->isInvalidDecl())
        for (const CXXBaseSpecifier &Base : Heir->bases())
          Heirs[Base.getType()->getAsCXXRecordDecl()->getCanonicalDecl()]
              .push_back(Heir);
  }
  return llvm::any_of(
      Heirs.lookup(Class->getCanonicalDecl()), [&](const CXXRecordDecl *Heir) {
        llvm::SmallPtrSet<const Decl *, 8> Seen;
        return mentionsReals(canonicalTypeOf(Heir), Seen) || hasRealHeirs(Heir);
      });
}

using Scalars = std::set<std::pair<uint64_t, const Type *>>;

static void addScalars(const Type *Ty, uint64_t Offset, Scalars &Into) {
  if (!Ty->isAggregate() || Ty->IsUnion)
    Into.emplace(Offset, Ty);
  else if (Ty->isArray())
    for (uint64_t I = 0; I < Ty->Count; ++I)
      addScalars(Ty->Element, Offset + I * Ty->Element->Size, Into);
  else
    for (const Field &Part : Ty->Fields)
      addScalars(Part.Ty, Offset + Part.Offset, Into);
}

/// The member of \p Union, if any, whose scalars the others only rename, as in
/// `union { float v[2]; struct { float x, y; }; }`.
static std::optional<Field> findWholeMember(const RecordDecl *Union,
                                            ArrayRef<Field> Members) {
  constexpr uint64_t MaxScalars = 4096;
  SmallVector<Scalars> Own;
  Scalars All;
  llvm::SmallPtrSet<const Type *, 2> Classes;
  for (auto [Decl, Member] : llvm::zip(Union->fields(), Members)) {
    if (Decl->isBitField() || Member.Ty->countScalars() > MaxScalars)
      return std::nullopt;
    addScalars(Member.Ty, 0, Own.emplace_back());
    All.insert(Own.back().begin(), Own.back().end());
    // Outside the union, a compiler takes two classes' fields to be apart.
    if (llvm::any_of(Member.Ty->innermost()->Fields,
                     [](const Field &F) {
                       return F.Ty->isAggregate() || !F.Name.empty();
                     }) &&
        !Own.back().empty())
      Classes.insert(Member.Ty->innermost());
  }
  const Scalars *Whole = llvm::find(Own, All);
  if (Whole == Own.end() || Classes.size() > 1)
    return std::nullopt;
  return Members[Whole - Own.begin()];
}

const Type *Program::recordType(QualType T, const RecordDecl *Decl) {
  Type &New = newType(T, Type::Record);
  const auto *Class = dyn_cast_or_null<CXXRecordDecl>(Decl);
  if (!Class || Class->isInvalidDecl())
    return &New;
  New.IsUnion = Class->isUnion();
  New.HidesReal = hidesReal(Class);
  // Nobody derives from a stream or an exception to keep reals in it.
  New.IsOpen = Class->isPolymorphic() && !Class->isEffectivelyFinal() &&
               !Class->isInStdNamespace();
  // Nor is an allocator or a tag ever cast down.
  New.HasRealHeirs = !(Class->isEmpty() && Class->isInStdNamespace()) &&
                     !Class->isPolymorphic() && hasRealHeirs(Class);
  New.HasMutableField = Class->hasMutableFields();
  New.IsAbstract = Class->isAbstract();
  auto LeavesAddress = [&](const CXXRecordDecl *Each) {
    return Each->lookup(AST.DeclarationNames.getCXXOperatorName(OO_Amp))
        .empty();
  };
  New.OverloadsAddress =
      !LeavesAddress(Class) || !Class->forallBases(LeavesAddress);
  New.HasDestructor = !Class->hasTrivialDestructor();
  New.IsPlain = Class->hasTrivialDefaultConstructor() &&
                Class->isTriviallyCopyable() && !Class->isLambda() &&
                !New.HasDestructor;

  const ASTRecordLayout &Layout = AST.getASTRecordLayout(Class);
  std::vector<Field> Fields;
  for (const CXXBaseSpecifier &Base : Class->bases()) {
    const CXXRecordDecl *Parent = Base.getType()->getAsCXXRecordDecl();
    CharUnits Offset = Base.isVirtual() ? Layout.getVBaseClassOffset(Parent)
                                        : Layout.getBaseClassOffset(Parent);
    Fields.push_back({"", type(Base.getType()),
                      static_cast<uint64_t>(Offset.getQuantity()),
                      /*IsBase=*/true});
  }
  // Its fields go by their offsets, so that they may alias their synonyms.
  const auto *Outer = dyn_cast<RecordDecl>(Class->getParent());
  const bool IsSynonym = Outer && Outer->isUnion() && !Class->getIdentifier();
  for (const FieldDecl *Member : Class->fields()) {
    // Generated code initialises members by assigning to them.
    bool Assignable =
        !Member->getType()->isReferenceType() &&
        !AST.getBaseElementType(Member->getType()).isConstQualified();
    uint64_t Bit = Layout.getFieldOffset(Member->getFieldIndex());
    // The standard library's own names would only be noise.
    bool IsHidden =
        IsSynonym ||
        (identifierOf(Member).starts_with("_M_") && isSystem(Member)) ||
        (Portable &&
         !(isPublic(Member) && isWritable(T) && isWritable(Member->getType())));
    if (Member->isBitField())
      Fields.push_back({"",
                        Ctx.arrayOf(type(AST.UnsignedCharTy),
                                    (Bit % 8 + bitWidthOf(Member) + 7) / 8),
                        Bit / 8});
    else
      Fields.push_back(
          {Assignable && !IsHidden ? identifierOf(Member).str() : "",
           type(Member->getType()), Bit / 8, /*IsBase=*/false,
           resourceOf(Member->getType())});
    New.IsPlain &= Assignable;
  }
  if (Class->isDynamicClass() && !Layout.getPrimaryBase())
    Fields.push_back({"", virtualTableType(), 0});
  New.IsPlain &=
      llvm::all_of(Fields, [](const Field &F) { return F.Ty->IsPlain; });
  New.IsPlain |= isNarrowClass(Class);
  if (std::optional<Field> Whole =
          New.IsUnion ? findWholeMember(Class, Fields) : std::nullopt) {
    Fields = {*Whole};
    New.IsUnion = false;
  }
  New.Fields = std::move(Fields);
  return &New;
}

unsigned Program::indexOf(const FieldDecl *Field) {
  return cast<CXXRecordDecl>(Field->getParent())->getNumBases() +
         Field->getFieldIndex();
}

unsigned Program::indexOf(const CXXRecordDecl *Derived, QualType Base) const {
  return llvm::find_if(Derived->bases(),
                       [&](const CXXBaseSpecifier &Candidate) {
                         return AST.hasSameUnqualifiedType(Candidate.getType(),
                                                           Base);
                       }) -
         Derived->bases_begin();
}

uint64_t extraAlignmentOf(const VarDecl *Var) {
  const ASTContext &AST = Var->getASTContext();
  const QualType T = Var->getType().getCanonicalType();
  if (T->isReferenceType() || T->isIncompleteType())
    return 0;
  const CharUnits Own = AST.getDeclAlign(Var, /*ForAlignof=*/true);
  return Own > AST.getTypeAlignInChars(T) ? Own.getQuantity() : 0;
}

bool Program::hasSymbol(const VarDecl *Decl) {
  if (!Decl->isStaticLocal() || Decl->hasAttr<CUDASharedAttr>())
    return Decl->hasGlobalStorage();
  const auto *Owner = dyn_cast<FunctionDecl>(Decl->getDeclContext());
  const auto *OnDevice = Owner ? Owner->getAttr<CUDADeviceAttr>() : nullptr;
  return Owner && !Owner->hasAttr<CUDAGlobalAttr>() &&
         (!OnDevice || OnDevice->isImplicit());
}

const Symbol *Program::symbol(const VarDecl *Decl) {
  Decl = Decl->getMostRecentDecl();
  if (Decl->hasAttr<CUDASharedAttr>() && Decl->hasExternalStorage()) {
    // All such arrays are one.
    if (!DynamicShared)
      DynamicShared = const_cast<Symbol *>(Ctx.newSymbol(
          {"_shared", Ctx.arrayOf(Ctx.Char, 0), Space::DynamicShared}));
    DynamicShared->Alignment = std::max<uint64_t>(
        DynamicShared->Alignment, AST.getDeclAlign(Decl, true).getQuantity());
    return DynamicShared;
  }
  if (const Symbol *Known = Symbols.lookup(Decl))
    return Known;
  Symbol S;
  QualType T = Decl->getType().getNonReferenceType();
  S.Ty = type(T);
  S.IsConst =
      AST.getBaseElementType(T).isConstQualified() && !S.Ty->hasMutable();
  S.Names = resourceOf(T);
  S.Alignment = extraAlignmentOf(Decl);
  S.MayBeAlias = Decl->getType()->isReferenceType() ||
                 Decl->hasAttr<AliasAttr>() || Decl->hasAttr<AsmLabelAttr>();
  auto IsWritten = [](const Attr *A) { return A && !A->isImplicit(); };
  if (Decl->hasAttr<CUDASharedAttr>())
    S.Where = Space::Shared;
  else if (IsWritten(Decl->getAttr<CUDAConstantAttr>()))
    S.Where = Space::Constant;
  else if (IsWritten(Decl->getAttr<CUDADeviceAttr>()))
    S.Where = Space::Device;
  // cuRAND's tables lack the 'const'.
  S.IsConst |= S.isOnDevice() && S.Ty->isArray() && isSystem(Decl) &&
               llvm::sys::path::filename(
                   AST.getSourceManager().getFilename(Decl->getLocation()))
                   .starts_with("curand_");
  S.Name = S.isShared() || (Portable && Decl->isStaticLocal())
               ? Decl->getNameAsString()
               : nameOf(Decl);
  const Symbol *Made = Symbols[Decl] = Ctx.newSymbol(std::move(S));
  if (Portable)
    Portable->examine(*Made, Decl);
  return Made;
}

} // namespace cuclad
