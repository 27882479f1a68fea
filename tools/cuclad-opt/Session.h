//===- Session.h - One module, from text to text ----------------*- C++ -*-===//

#ifndef CUCLAD_CUCLAD_OPT_SESSION_H
#define CUCLAD_CUCLAD_OPT_SESSION_H

#include "Options.h"

namespace cuclad::opt {

/// Does what \p Given asks to the module in \p Text, which starts at that line
/// of the input. Returns whether there were no errors.
bool process(const Options &Given, StringRef Text, unsigned FirstLine);

} // namespace cuclad::opt

#endif
