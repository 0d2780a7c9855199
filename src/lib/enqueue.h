// The way of every _enqueue call: to the component's kernels or, failing that, to MPI's blocking
// call once the stream's work has finished.
#pragma once

#include <functional>

#include "mpi/arguments.h"

namespace rondo::lib {

// Makes the blocking call with these buffers and this operator.
using BlockingCall = std::function<int(void* send, void* receive, MPI_Op op)>;

int enqueue(const char* function, RondoArguments arguments, MPI_Comm comm,
            const BlockingCall& blocking);

}  // namespace rondo::lib
