// Operators that MPI knows as a user's, but for which Rondo has a kernel. Any thread may call
// these.
#pragma once

#include <mpi.h>

#include <optional>

#include "base/reduction.h"

namespace rondo::mpi {

// Those of librondo, which says what they are.
void name_reduction(MPI_Op op, MPI_Datatype type, Reduction reduction);
std::optional<Reduction> named_reduction(MPI_Op op, MPI_Datatype type);

// A program's own on a 2-byte type. The first call for a pair runs the operator on test values, and
// so must not hold the engine's lock: the operator may wait for a lock of the program's.
std::optional<Reduction> recognize(MPI_Op op, MPI_Datatype type);

}  // namespace rondo::mpi
