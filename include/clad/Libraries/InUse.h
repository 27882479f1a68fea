// The rules for the libraries whose headers have been included so far.

#include "../Runtime/Config.h"

#ifdef MPI_VERSION
#include "MPI.h"
#endif
#if CLAD_HAS_CUDA && defined(CUBLAS_V2_H_)
#include "Cublas.h"
#include "CublasTangents.h"
#endif
#if CLAD_HAS_CUDA && defined(NCCL_MAJOR)
#include "NCCL.h"
#endif
#if CLAD_HAS_CUDA && defined(THRUST_VERSION)
#include "Thrust.h"
#include "ThrustComplex.h"
#endif
