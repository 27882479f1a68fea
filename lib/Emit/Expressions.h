//===- Expressions.h - Values as C++ expressions ----------------*- C++ -*-===//

#ifndef CUCLAD_EMIT_EXPRESSIONS_H
#define CUCLAD_EMIT_EXPRESSIONS_H

#include "Emit/Variables.h"

namespace cuclad {

/// C++'s levels, loosest first.
enum class Precedence {
  Conditional,
  LogicalOr,
  LogicalAnd,
  BitOr,
  BitXor,
  BitAnd,
  Equality,
  Relation,
  Shift,
  Sum,
  Product,
  Prefix,
  Postfix
};

struct Expression {
  std::string Text;
  Precedence Binds = Precedence::Postfix;

  /// The text, in parentheses if it binds less tightly than \p Least.
  std::string at(Precedence Least) const {
    return Binds < Least ? "(" + Text + ")" : Text;
  }
};

Expression spellLiteral(const Value *V);

/// An expression has the type of its value, except that a pointer may lack a
/// `const` that the IR gave it.
class Expressions {
public:
  Expressions(const Placement &Places, const Variables &Named)
      : Places(Places), Named(Named) {}

  /// Addresses that are spelled as the object there: local objects, and
  /// parameters that are references or copies.
  DenseMap<const Value *, std::string> Objects;
  /// Local objects that are held in a clad::Storage.
  DenseMap<const Value *, std::string> Stored;
  DenseMap<const Symbol *, std::string> SharedNames;

  Expression value(Value *V);
  /// For an assignment to \p V's type, which converts by itself.
  Expression assigned(Value *V);
  Expression condition(Value *V, bool Holds = true);
  Expression object(Value *Address);
  /// What \p O computes or does, even if it is a statement.
  Expression compute(Op &O);
  std::string expand(StringRef Pattern, Op &O);

  /// `Target = V`, or `Target += ...` if \p IsTarget accepts \p Source's first
  /// operand. \p Source may be null.
  std::string assignment(const std::string &Target, Value *V, Op *Source,
                         llvm::function_ref<bool(Value *)> IsTarget);
  /// `Target += V`, or `Target -= ...`.
  std::string increment(const std::string &Target, Value *V);

private:
  Op *inlined(Value *V, Opcode Code) const;
  bool isObject(Value *Address) const;
  bool lacksConst(Value *Address) const;
  std::string memberPrefix(Value *Address);
  Expression beside(Value *V, Value *Other);
  Expression index(Value *V);
  Expression binary(Opcode Code, Value *L, Value *R);
  Expression choice(Value *Test, Value *Then, Value *Else);
  Expression conversion(Op &Cast);
  Expression fieldByOffset(Op &Member);
  Expression call(const std::string &Name, Op &O);
  std::string hole(char Sign, unsigned Index, Op &O);

  const Placement &Places;
  const Variables &Named;
};

} // namespace cuclad

#endif
