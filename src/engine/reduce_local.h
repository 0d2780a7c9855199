// MPI_Reduce_local: one launch, with nobody to agree with.
#pragma once

#include "engine/call.h"

namespace rondo::engine {

// The inputs are the two operands, and the output is the second of them. Needs the lock.
ErrorKind reduce_local(const Call& call, Previous& previous);

}  // namespace rondo::engine
