// Turns a crash in a kernel, or on a device address, into a report.

#ifndef CUCLAD_SIMULATOR_DEVICE_SIGNALS_H
#define CUCLAD_SIMULATOR_DEVICE_SIGNALS_H

namespace cuclad::sim {

/// Any other crash goes to the handler that was there before.
void installSignalHandlers();

/// Gives this host thread a stack on which to report a fiber's overflow.
void prepareThreadForSignals();

} // namespace cuclad::sim

#endif
