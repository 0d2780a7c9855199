// Open MPI looks at buffer arguments even where it moves none of their data. With stream-ordered or
// virtual memory, 5.0.7 then pops the program's CUDA context.
#pragma once

#include "mpi/buffer_view.h"

namespace rondo::mpi {

// The same call, with no device address in a buffer argument that is empty or that MPI ignores.
RondoArguments without_unused_device_buffers(const RondoArguments& arguments,
                                             Communicator& communicator,
                                             bool (*is_on_device)(uint64_t address));

}  // namespace rondo::mpi
