//===- Lines.h - Indented text that wraps -----------------------*- C++ -*-===//

#ifndef CUCLAD_EMIT_LINES_H
#define CUCLAD_EMIT_LINES_H

#include "llvm/ADT/StringRef.h"

#include <string>
#include <vector>

namespace cuclad {

/// Statements, each with its depth of nesting.
class Lines {
public:
  /// A line break in \p Text is one that must be made if \p Text is too long.
  void add(std::string Text) { All.push_back({0, std::move(Text)}); }
  void addIndented(const Lines &Inner);
  /// Adds \p Inner, with \p Prefix before its first line.
  void addAfter(const std::string &Prefix, const Lines &Inner);

  bool empty() const { return All.empty(); }
  /// Whether this is one `if`, with any `else` that belongs to it.
  bool isOneIf() const;
  std::string str() const;

private:
  struct Line {
    unsigned Depth;
    std::string Text;
  };
  std::vector<Line> All;
};

} // namespace cuclad

#endif
