//===- KnownFunctions.cpp - What a declaration tells ----------------------===//

#include "Frontend/KnownFunctions.h"

#include "Frontend/Nameability.h"
#include "Frontend/Program.h"

#include "clang/AST/Attr.h"
#include "clang/AST/DeclTemplate.h"
#include "clang/Basic/FileManager.h"
#include "clang/Basic/SourceManager.h"
#include "llvm/Support/Path.h"

namespace cuclad {

/// Whether \p Path is a header of the compiler, of CUDA, or of the C or the C++
/// library. Others may share their folders, so its name must tell.
static bool isToolchainHeader(StringRef Path, FileManager &Files) {
  const StringRef Name = llvm::sys::path::filename(Path);
  if (Path.contains("/c++/") || Name.starts_with("__clang_cuda_") ||
      llvm::is_contained({"cuda.h", "cuda_runtime.h", "cuda_runtime_api.h",
                          "cuda_profiler_api.h", "cuda_fp16.h", "cuda_bf16.h",
                          "cuda_fp8.h", "cuda_fp6.h", "cuda_fp4.h",
                          "NvccBuiltins.h"},
                         Name))
    return true;
  // A library may have a math.h of its own.
  return llvm::is_contained({"assert.h", "complex.h", "malloc.h", "math.h",
                             "stdio.h", "stdlib.h", "string.h", "unistd.h"},
                            Name) &&
         llvm::all_of(std::array{"errno.h", "unistd.h"}, [&](StringRef Other) {
           return Files
               .getOptionalFileRef((Path.drop_back(Name.size()) + Other).str())
               .has_value();
         });
}

bool isToolchain(const Decl *D) {
  if (const auto *F = dyn_cast<FunctionDecl>(D); F && F->getBuiltinID())
    return true;
  const SourceManager &Sources = D->getASTContext().getSourceManager();
  return llvm::any_of(D->redecls(), [&](const Decl *Each) {
    // What such a header includes is part of it.
    SourceLocation Loc = Each->getLocation();
    if (Loc.isInvalid())
      return true;
    while (Loc.isValid() && Sources.isInSystemHeader(Loc)) {
      const PresumedLoc Place = Sources.getPresumedLoc(Loc);
      if (isToolchainHeader(Place.getFilename(), Sources.getFileManager()))
        return true;
      Loc = Place.getIncludeLoc();
    }
    return false;
  });
}

static bool returnsClass(const FunctionDecl *Decl, StringRef Name) {
  const CXXRecordDecl *Result =
      Decl->getReturnType().getNonReferenceType()->getAsCXXRecordDecl();
  return Result && identifierOf(Result) == Name && Result->isInStdNamespace();
}

SmallVector<QualType, 2> lookupTypesOf(const FunctionDecl *Decl) {
  const auto *Map =
      dyn_cast<ClassTemplateSpecializationDecl>(Decl->getParent());
  if (!Map || !Map->isInStdNamespace() || !Decl->getNumParams() ||
      !llvm::is_contained({"map", "unordered_map"}, Map->getName()) ||
      !llvm::is_contained({"find", "count", "contains", "at", "operator[]"},
                          Decl->getNameAsString()))
    return {};
  return {Map->getTemplateArgs()[0].getAsType(),
          Map->getTemplateArgs()[1].getAsType()};
}

bool isSink(const FunctionDecl *Decl) {
  static constexpr StringRef Names[] = {"printf",
                                        "fprintf",
                                        "sprintf",
                                        "snprintf",
                                        "vprintf",
                                        "vfprintf",
                                        "vsprintf",
                                        "vsnprintf",
                                        "puts",
                                        "fputs",
                                        "putchar",
                                        "fflush",
                                        "fwrite",
                                        "perror",
                                        "to_string",
                                        "__trap",
                                        "__assert_fail",
                                        "cudaMemPrefetchAsync",
                                        "cudaMemAdvise",
                                        "cudaPointerGetAttributes",
                                        "cudaStreamAttachMemAsync"};
  StringRef Name = identifierOf(Decl);
  Name.consume_front("__builtin_");
  return Decl->isNoReturn() || ((llvm::is_contained(Names, Name) ||
                                 returnsClass(Decl, "basic_ostream")) &&
                                isToolchain(Decl));
}

bool takesScratch(const FunctionDecl *Decl) {
  const SourceManager &Sources = Decl->getASTContext().getSourceManager();
  auto IsUsers = [&](const clang::Decl *D) {
    return !Sources.isInSystemHeader(D->getLocation());
  };
  return Decl->getNumParams() > 2 && Decl->isStatic() &&
         identifierOf(Decl->getParamDecl(0)) == "d_temp_storage" &&
         !IsUsers(Decl) && !mentionsTag(Decl, IsUsers);
}

/// A pointer to a structure that only its library knows. Streams and events
/// hold no data.
static bool isHandle(QualType T) {
  const RecordDecl *Record =
      T->isPointerType() ? T->getPointeeType()->getAsRecordDecl() : nullptr;
  return Record && !Record->getDefinition() &&
         !isa<ClassTemplateSpecializationDecl>(Record) &&
         !llvm::is_contained({"CUstream_st", "CUevent_st"},
                             identifierOf(Record));
}

/// One that is given data either makes a handle, or has nowhere else to put it.
static bool keepsDataInHandle(const FunctionDecl *Decl) {
  bool Makes = isHandle(Decl->getReturnType()), Takes = false;
  bool HasBytes = false, HasNumbers = false;
  for (const ParmVarDecl *Param : Decl->parameters()) {
    QualType T = Param->getType();
    if (!T->isPointerType())
      continue;
    Takes |= isHandle(T);
    Makes |= isHandle(T->getPointeeType());
    HasBytes |= T->isVoidPointerType();
    HasNumbers |=
        T->getPointeeType()->getBaseElementTypeUnsafe()->isArithmeticType();
  }
  return Makes ? HasBytes || HasNumbers : Takes && HasBytes && !HasNumbers;
}

unsigned channelsOf(const FunctionDecl *Decl, bool IsSystem) {
  // For another library, a name is only a ground for caution where there is no
  // body to read.
  IsSystem &= !Decl->hasBody() || isToolchain(Decl);
  if (IsSystem && identifierOf(Decl).starts_with("cudaMemcpy") &&
      identifierOf(Decl).contains("ToArray"))
    return ThroughHandles | WritesArrays;
  if (!Decl->hasBody() && keepsDataInHandle(Decl))
    return ThroughHandles;
  if (!IsSystem)
    return 0;
  StringRef Name = identifierOf(Decl);
  Name.consume_front("__builtin_");
  auto Is = [&](std::initializer_list<StringRef> Names) {
    return llvm::is_contained(Names, Name);
  };
  if (Is({"cudaCreateTextureObject", "cudaBindTexture", "cudaBindTexture2D"}) ||
      (Name.starts_with("surf") && Name.ends_with("write")))
    return ThroughHandles;
  if (Is({"fprintf", "sprintf", "snprintf", "vfprintf", "vsprintf", "vsnprintf",
          "fwrite", "write", "pwrite", "to_string", "to_chars"}) ||
      returnsClass(Decl, "basic_ostream"))
    return WritesOut;
  if (Is({"fscanf", "sscanf", "fread", "read", "pread", "atof", "strtof",
          "strtod", "strtold", "stof", "stod", "stold", "from_chars"}) ||
      (returnsClass(Decl, "basic_istream") &&
       Decl->getOverloadedOperator() == OO_GreaterGreater))
    return ReadsBack;
  return 0;
}

/// The folder of \p Decl's header, or the header itself if that folder is known
/// to serve many libraries. Empty for the languages' own.
static StringRef libraryOf(const FunctionDecl *Decl) {
  const SourceManager &Sources = Decl->getASTContext().getSourceManager();
  const StringRef Header = Sources.getFilename(
      Sources.getFileLoc(Decl->getFirstDecl()->getLocation()));
  const StringRef Folder = llvm::sys::path::parent_path(Header);
  if (Decl->getBuiltinID() || Header.contains("/c++/") ||
      Folder.ends_with("/bits") ||
      llvm::is_contained({"stdio.h", "stdlib.h", "string.h"},
                         llvm::sys::path::filename(Header)))
    return "";
  for (const char *Neighbour : {"/stdlib.h", "/cuda_runtime.h"})
    if (Sources.getFileManager().getOptionalFileRef(Folder.str() + Neighbour))
      return Header;
  return Folder;
}

static bool isNumbers(QualType T) {
  const clang::Type *Element = T->getBaseElementTypeUnsafe();
  return Element->isRealFloatingType() ||
         (T->isPointerType() && T->getPointeeType()->isVoidType()) ||
         ((T->isPointerType() || T->isReferenceType()) &&
          isNumbers(T->getPointeeType()));
}

void addLibrary(const FunctionDecl *Decl, Callee &Into) {
  if (Decl->hasBody() || Decl->hasAttr<CUDADeviceAttr>())
    return;
  const StringRef Library = libraryOf(Decl);
  if (Library.empty())
    return;
  if (isNumbers(Decl->getReturnType()))
    Into.GetsFrom.insert(Library);
  for (const ParmVarDecl *Param : Decl->parameters()) {
    const QualType T = Param->getType(), Pointee = T->getPointeeType();
    if (!isNumbers(T))
      continue;
    Into.GivesTo.insert(Library);
    if (!Pointee.isNull() && !Pointee.isConstQualified())
      Into.GetsFrom.insert(Library);
  }
}

} // namespace cuclad
