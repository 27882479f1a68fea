//===- Rules.h - What users and libraries say about a function --*- C++ -*-===//
//
// Rules live in `clad::custom_derivatives`, in namespaces that mirror the
// function's own. A member's class counts as a namespace, or the rule may be in
// `class_functions`.
//
//===----------------------------------------------------------------------===//

#ifndef CUCLAD_FRONTEND_RULES_H
#define CUCLAD_FRONTEND_RULES_H

#include <string>

namespace clang {
class FunctionDecl;
class Sema;
} // namespace clang

namespace cuclad {

/// The qualified name of `f_pullback`, or nothing.
std::string findPullback(const clang::FunctionDecl *F);

/// The definition of `f_model`, which is differentiated in place of \p F's. It
/// takes the same parameters, after a pointer to the object if there is one.
const clang::FunctionDecl *findModel(clang::Sema &S,
                                     const clang::FunctionDecl *F);

} // namespace cuclad

#endif
