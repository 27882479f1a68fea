// The start and the end of the process.

#ifndef CUCLAD_SIMULATOR_API_PROCESS_H
#define CUCLAD_SIMULATOR_API_PROCESS_H

namespace cuclad::sim {

/// Only the first call does anything.
void startProcess();

/// Whether the program's own code, destructors included, is over.
bool hasProgramEnded();

} // namespace cuclad::sim

#endif
