//===- KnownFunctions.cpp - What a declaration tells ----------------------===//

#include "Frontend/KnownFunctions.h"

#include "Frontend/Program.h"

#include "clang/AST/DeclTemplate.h"

namespace cuclad {

static bool returnsClass(const FunctionDecl *Decl, StringRef Name) {
  const CXXRecordDecl *Result =
      Decl->getReturnType().getNonReferenceType()->getAsCXXRecordDecl();
  return Result && identifierOf(Result) == Name;
}

bool isSink(const FunctionDecl *Decl) {
  static constexpr StringRef Names[] = {"printf",
                                        "fprintf",
                                        "sprintf",
                                        "snprintf",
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
                                        "cudaHostRegister",
                                        "cudaHostUnregister",
                                        "cudaStreamAttachMemAsync"};
  StringRef Name = identifierOf(Decl);
  Name.consume_front("__builtin_");
  return Decl->isNoReturn() || llvm::is_contained(Names, Name) ||
         returnsClass(Decl, "basic_ostream");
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
  if (Is({"__double2hiint", "__double2loint"}))
    return ThroughBits;
  if (Is({"fprintf", "sprintf", "snprintf", "fwrite", "write", "pwrite",
          "to_string", "to_chars"}) ||
      returnsClass(Decl, "basic_ostream"))
    return WritesOut;
  if (Is({"fscanf", "sscanf", "fread", "read", "pread", "atof", "strtof",
          "strtod", "strtold", "stof", "stod", "stold", "from_chars"}) ||
      (returnsClass(Decl, "basic_istream") &&
       Decl->getOverloadedOperator() == OO_GreaterGreater))
    return ReadsBack;
  return 0;
}

} // namespace cuclad
