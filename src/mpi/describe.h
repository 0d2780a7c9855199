// Turns MPI's arguments into the engine's inputs and outputs.
#pragma once

#include "mpi/summary.h"

namespace rondo::mpi {

// If the call meets on only some of the ranks, `members` lists them in ascending order, and peers
// are named by their places in it. Needs the engine's lock.
engine::Call describe(const RondoArguments& arguments, Summary& summary, Communicator& communicator,
                      Span<const int> members);

}  // namespace rondo::mpi
