// Splits the text of an inline assembly statement into PTX statements.

#ifndef CUCLAD_SIMULATOR_PTX_PARSER_H
#define CUCLAD_SIMULATOR_PTX_PARSER_H

#include <cstdint>
#include <string>
#include <vector>

namespace cuclad::sim::ptx {

/// The names or numbers in one operand: several for `{a, b}` and `d|p`, and a
/// base with an optional offset for `[a+4]`.
using Operand = std::vector<std::string>;

struct Statement {
  enum Kind : uint8_t { Instruction, Registers, Label, OpenScope, CloseScope };

  Kind What = Instruction;
  /// The opcode with its modifiers, or the label.
  std::string Name;
  /// "p" or "!p", if the instruction is predicated.
  std::string Guard;
  /// For Registers, one operand lists the names.
  std::vector<Operand> Operands;
};

/// Operands of the assembly statement come back as "$0", "$1" and so on. Text
/// that makes no sense becomes an instruction that nothing knows.
std::vector<Statement> parse(const std::string &Assembly);

} // namespace cuclad::sim::ptx

#endif
