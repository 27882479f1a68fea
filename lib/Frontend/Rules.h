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

/// What stands for \p F's name in those of its rules.
std::string stemOf(const FunctionDecl *F);

/// The folder of cuclad's headers that \p D is in, if any.
StringRef ourFolderOf(const Decl *D);

/// What has the name and the place of a rule for \p F, whether or not it fits.
SmallVector<NamedDecl *> rulesOf(const FunctionDecl *F, StringRef Suffix);

/// Whether the parameters of \p Given suit \p F, wherever it is declared.
bool isShapedFor(Program &P, NamedDecl *Given, const FunctionDecl *F);

/// Whether `f_model` is deleted, which says that \p F's body is not to be read.
bool isHidden(const FunctionDecl *F);

/// The definition of `f_model`, which is differentiated in place of \p F's. It
/// takes the same parameters, after a pointer to the object if there is one.
const FunctionDecl *findModel(Sema &S, const FunctionDecl *F);
/// The declaration that it would need.
std::string spellModel(const FunctionDecl *F);

// IgnoredRules.cpp

/// `a::b::`, without template arguments or inline namespaces.
std::string plainScopeOf(const FunctionDecl *F);
/// `clad::custom_derivatives::a::b::f`.
std::string placeOfRule(const FunctionDecl *F);

/// Whether \p Given is the rule of a user's function that has \p F's name.
bool servesUsersFunction(Program &P, NamedDecl *Given, const FunctionDecl *F);

/// Why a rule that looks meant for \p F, which has no pullback, is not used.
std::optional<Problem> findIgnoredRule(Program &P, const FunctionDecl *F);

// AttachRules.cpp

/// Whether \p F has a `_pullback`, `_effects` or `_forward`, is left to the
/// file that defines it, or has a rule that cannot be used.
bool hasRule(Program &P, const FunctionDecl *F);

/// Gives the callee of a rule whose body may be needed.
using CalleeMaker = llvm::function_ref<Callee *(const FunctionDecl *)>;

/// Sets \p C's Callee::Custom, if \p F has a rule.
void attachRule(Program &P, const FunctionDecl *F, Callee &C, CalleeMaker Make);

/// Whether this file must generate \p F's pullback for others to link to.
bool isExported(const FunctionDecl *F);
/// \p Target is \p F's callee, or its launcher if it is a kernel.
Request requestExport(const FunctionDecl *F, Callee &Target);

} // namespace cuclad

#endif
