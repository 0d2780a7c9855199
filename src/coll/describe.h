// Turns MPI's arguments into the engine's inputs and outputs.
#pragma once

#include "coll/summary.h"

namespace rondo::coll {

// Peers are named by their ranks on `island`, if there is one. Needs the engine's lock.
void describe(const RondoArguments& arguments, Summary& summary, RondoCommunicator& communicator,
              const Island* island, engine::Call& call);

}  // namespace rondo::coll
