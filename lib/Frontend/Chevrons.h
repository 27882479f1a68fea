//===- Chevrons.h - Launches that are written with spaces -------*- C++ -*-===//

#ifndef CUCLAD_FRONTEND_CHEVRONS_H
#define CUCLAD_FRONTEND_CHEVRONS_H

namespace clang {
class Preprocessor;
} // namespace clang

namespace cuclad {

/// Has Clang read `kernel << <grid, block>> >(...)` as nvcc does. Visual Studio
/// formats launches so.
void acceptSplitChevrons(clang::Preprocessor &PP);

} // namespace cuclad

#endif
