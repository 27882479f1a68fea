//===- Printer.h - From the IR to its text ----------------------*- C++ -*-===//

#ifndef CUCLAD_IR_PRINTER_H
#define CUCLAD_IR_PRINTER_H

#include "IR/Module.h"

namespace cuclad {

class Writer;

struct PrintHooks {
  /// The attributes of a function, which are the driver's affair.
  llvm::function_ref<std::string(Function &, Writer &)> Attributes = nullptr;
  /// A comment on where an operation came from.
  llvm::function_ref<std::string(Location)> Place = nullptr;
};

/// Text that parseModule reads back. docs/ir.md describes it.
std::string printModule(const Module &M, const PrintHooks &Hooks = {});

/// \p F alone, without the declarations of what it refers to.
std::string dump(Function &F);

} // namespace cuclad

#endif
