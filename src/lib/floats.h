#pragma once

#include <mpi.h>

namespace rondo::lib {

// Open MPI's bindings refuse its own operators on the library's types. This gives the library's
// operator in place of such a one, and any other as it is.
MPI_Op operator_for(MPI_Op op, MPI_Datatype type);

}  // namespace rondo::lib
