//===- Kernels.h - How generated code names a kernel ------------*- C++ -*-===//

#ifndef CUCLAD_IR_KERNELS_H
#define CUCLAD_IR_KERNELS_H

#include "IR/IR.h"

#include "llvm/ADT/StringExtras.h"

namespace cuclad {

/// Whether the run time can follow the pointers in an array of \p Element: it
/// knows where they are, and they lead to no further ones.
inline bool isFlatTable(const Type *Element) {
  constexpr uint64_t MaxScalars = 1024;
  return Element->Size && Element->countScalars() <= MaxScalars &&
         !Element->contains([](const Type &Part) {
           return Part.IsUnion || Part.IsVirtualTable ||
                  (Part.isPointer() &&
                   Part.Element->contains([](const Type &T) {
                     return T.isPointer() || T.isNarrow();
                   }));
         });
}

/// The type of a pointer to \p Kernel, as a pattern.
inline std::string typeOfKernel(const Callee &Kernel) {
  SmallVector<std::string> Types;
  for (const Parameter &Param : Kernel.Parameters)
    Types.push_back(escapePattern(
        (Param.How == Passing::Copy ? Param.Ty->Element : Param.Ty)->spell()));
  return "void (*)(" + llvm::join(Types, ", ") + ")";
}

/// Where a name may stand for several kernels, its type picks one.
inline std::string addressOfKernel(Callee &Kernel) {
  return Kernel.IsOverloaded ? "static_cast<" + typeOfKernel(Kernel) + ">(" +
                                   Kernel.pattern() + ")"
                             : Kernel.pattern();
}

} // namespace cuclad

#endif
