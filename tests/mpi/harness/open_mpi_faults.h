// Calls that Open MPI by itself gets wrong on host buffers. Rondo's host and staged paths give
// Open MPI's result, so these are left out there; on the kernel path they are tested.
#pragma once

#include "model/call.h"
#include "model/group.h"

namespace rondo::test {

// The same answer on every rank of the call.
bool open_mpi_gets_wrong(const Call& call, const Group& group, bool involves_a_gpu);

}  // namespace rondo::test
