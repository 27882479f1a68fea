//===- Rules.h - What users and libraries say about a function --*- C++ -*-===//
//
// Rules live in `clad::custom_derivatives`, in namespaces that mirror the
// function's own. A member's class counts as a namespace, or the rule may be in
// `class_functions`.
//
//===----------------------------------------------------------------------===//

#ifndef CUCLAD_FRONTEND_RULES_H
#define CUCLAD_FRONTEND_RULES_H

#include "Frontend/Program.h"
#include "IR/Request.h"

namespace cuclad {

/// Whether \p F has a `_pullback`, `_effects` or `_forward`, or is left to the
/// file that defines it.
bool hasRule(const FunctionDecl *F);

/// Sets \p C's Callee::Custom, if \p F has a rule.
void attachRule(Program &P, const FunctionDecl *F, Callee &C);

/// Whether this file must generate \p F's pullback for others to link to.
bool isExported(const FunctionDecl *F);
Request requestExport(Program &P, const FunctionDecl *F);

/// Whether `f_model` is deleted, which says that \p F's body is not to be read.
bool isHidden(const FunctionDecl *F);

/// The definition of `f_model`, which is differentiated in place of \p F's. It
/// takes the same parameters, after a pointer to the object if there is one.
const FunctionDecl *findModel(Sema &S, const FunctionDecl *F);

} // namespace cuclad

#endif
