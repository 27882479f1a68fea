//===- Prototypes.cpp - Gradients as plain functions ----------------------===//

#include "Export/Prototypes.h"

#include "Frontend/Diagnostics.h"
#include "Frontend/PortableNames.h"
#include "IR/Errors.h"

#include "clang/AST/DeclTemplate.h"
#include "clang/Basic/SourceManager.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

namespace cuclad {

/// \p Text, in the namespaces of \p D that other files can see.
static std::string beside(const Decl *D, std::string Text) {
  for (const DeclContext *Scope = D->getDeclContext(); Scope;
       Scope = Scope->getParent())
    if (const auto *Space = dyn_cast<NamespaceDecl>(Scope);
        Space && !Space->isAnonymousNamespace())
      Text = (Twine(Space->isInline() ? "inline namespace " : "namespace ") +
              Space->getName() + " {\n" + Text + "}\n")
                 .str();
  return Text;
}

/// Makes \p Tag known to the header, if that can be done.
static bool provide(const TagDecl *Tag, const NvccView &View, Prototype &Into) {
  const SourceManager &Sources = Tag->getASTContext().getSourceManager();
  const Decl *Defined = Tag->getDefinition() ? Tag->getDefinition() : Tag;
  SourceLocation Loc = Sources.getExpansionLoc(Defined->getLocation());
  if (Tag->isInAnonymousNamespace())
    return false;
  if (Sources.isInMainFile(Loc)) {
    Into.Classes.insert(beside(Tag, Tag->getKindName().str() + " " +
                                        Tag->getNameAsString() + ";\n"));
    return isa<RecordDecl>(Tag) && Tag->getIdentifier() &&
           !isa<ClassTemplateSpecializationDecl>(Tag) &&
           Tag->getParent()->getRedeclContext()->isFileContext();
  }
  if (!Sources.isInSystemHeader(Loc)) {
    Into.Headers.insert(Sources.getFilename(Loc).str());
    return true;
  }
  // A library's inner headers are not for including.
  const std::string *Public = nullptr;
  for (; !Public && Loc.isValid() && Sources.isInSystemHeader(Loc);
       Loc = Sources.getIncludeLoc(Sources.getFileID(Loc)))
    if (auto Known = View.Spellings.find(
            Sources.getFileEntryForID(Sources.getFileID(Loc)));
        Known != View.Spellings.end())
      Public = &Known->second;
  Into.Libraries.insert(Public ? *Public : "cuda_runtime.h");
  return true;
}

namespace {

struct Signature {
  void add(QualType T, std::string Name) {
    while (!Names.insert(Name).second)
      Name += "_";
    Parameters.push_back(declare(T, Name));
    Arguments.push_back(T->isRValueReferenceType() || T->isRecordType()
                            ? "std::move(" + Name + ")"
                            : Name);
  }

  std::string declare(QualType T, std::string Declarator) const {
    T.getCanonicalType().getAsStringInternal(Declarator, Policy);
    return Declarator;
  }

  const PrintingPolicy &Policy;
  SmallVector<std::string> Parameters = {}, Arguments = {};
  llvm::StringSet<> Names = {};
};

} // namespace

static QualType adjointOf(ASTContext &AST, QualType T) {
  Qualifiers Dropped;
  return AST.getPointerType(AST.getUnqualifiedArrayType(
      T->isPointerType() ? T->getPointeeType() : T.getNonReferenceType(),
      Dropped));
}

std::optional<Prototype> makePrototype(Program &P, const NvccView &View,
                                       const FoundRequest &Found,
                                       const Request &R, std::string Name,
                                       SourceLocation Loc) {
  const FunctionDecl *F = Found.Target->getDefinition();
  std::string Address = P.Portable->addressOf(F);
  if (Address.empty()) {
    reportError(P.AST, Loc, ErrorId::ExportName,
                "other files have no way to name this function");
    return std::nullopt;
  }
  SmallVector<std::pair<QualType, std::string>> Own;
  if (const auto *Method = dyn_cast<CXXMethodDecl>(F);
      Method && Method->isImplicitObjectMemberFunction())
    Own.emplace_back(Method->getFunctionObjectParameterReferenceType(), "self");
  for (const ParmVarDecl *Param : F->parameters())
    Own.emplace_back(Param->getType().getCanonicalType().getUnqualifiedType(),
                     Param->getIdentifier() ? Param->getName().str()
                                            : "_" + std::to_string(Own.size()));

  Prototype Made;
  Signature All{P.Policy};
  if (R.Target->IsKernel) {
    Made.Libraries.insert("cuda_runtime.h");
    All.Parameters = {"dim3 _grid", "dim3 _block", "size_t _sharedBytes",
                      "cudaStream_t _stream"};
    All.Arguments = {"_grid", "_block", "_sharedBytes", "_stream"};
    All.Names.insert(All.Arguments.begin(), All.Arguments.end());
  }
  auto IsMissing = [&](const TagDecl *Tag) {
    if (provide(Tag, View, Made))
      return false;
    reportError(P.AST, Tag->getLocation(), ErrorId::ExportName,
                "the generated header cannot declare '" +
                    Tag->getNameAsString() +
                    "'; move it into a header, outside any unnamed namespace");
    return true;
  };
  if (mentionsTag(F->getReturnType(), IsMissing))
    return std::nullopt;
  for (const auto &[T, Word] : Own) {
    if (mentionsTag(T, IsMissing))
      return std::nullopt;
    All.add(T, Word);
  }
  for (auto [Param, IsRequested] : llvm::zip(Own, R.Requested))
    if (IsRequested)
      All.add(adjointOf(P.AST, Param.first), "_d_" + Param.second);

  if (Name.empty())
    Name =
        (F->getIdentifier() ? F->getName().str() : "operator_call") + "_grad";
  std::string Heading = All.declare(
      F->getReturnType(), Name + "(" + llvm::join(All.Parameters, ", ") + ")");
  Made.Declaration = beside(F, Heading + ";\n");
  Made.Definition =
      beside(F, Heading + " {\n  return ::clad::gradient(" + Address + ", " +
                    quote(Found.Selection) + ")\n      .execute" +
                    (R.Target->IsKernel ? "_kernel(" : "(") +
                    llvm::join(All.Arguments, ", ") + ");\n}\n");
  return Made;
}

} // namespace cuclad
