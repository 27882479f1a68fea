# The compiler's layers. All are linked into the plugin, which gets Clang's and
# LLVM's symbols from the compiler that loads it.
function(add_layers target)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  add_library(${target} OBJECT ${sources})
  target_include_directories(${target} PUBLIC
    "${CMAKE_CURRENT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/include")
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden)
endfunction()

add_layers(cuclad-compiler IR Analysis Normalize AD/Rules AD/Forward AD/Reverse Optimize Emit Lower Driver)
add_layers(cuclad-frontend Frontend Export)

# Parsing these would be most of the time that each file takes.
target_precompile_headers(cuclad-compiler PRIVATE
  <deque> <functional> <map> <optional> <set> <string> <vector>
  <llvm/ADT/DenseMap.h> <llvm/ADT/DenseSet.h> <llvm/ADT/MapVector.h>
  <llvm/ADT/STLExtras.h> <llvm/ADT/SetVector.h> <llvm/ADT/SmallPtrSet.h>
  <llvm/ADT/StringExtras.h> <llvm/ADT/simple_ilist.h> <llvm/Support/raw_ostream.h>)
target_precompile_headers(cuclad-frontend PRIVATE
  <clang/AST/ASTContext.h> <clang/AST/Attr.h> <clang/AST/DeclTemplate.h>
  <clang/AST/ExprCXX.h> <clang/AST/StmtCXX.h> <clang/Basic/SourceManager.h>
  <clang/Sema/Sema.h>)
