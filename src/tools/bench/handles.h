// The datatype and the operator that MPI is given for Options::type and Options::op: Open MPI's
// where it has the type, otherwise librondo's, or with Options::own_operator the program's own.
#pragma once

#include <mpi.h>

#include "tools/bench/options.h"

namespace rondo::bench {

// Both are valid until MPI_Finalize.
MPI_Datatype datatype_handle(const Options& options);
MPI_Op operator_handle(const Options& options);

}  // namespace rondo::bench
