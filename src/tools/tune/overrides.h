// Forces an algorithm through MPI_T, on the communicators that are created afterwards.
#pragma once

#include "base/algorithm.h"

namespace rondo::tune {

// MPI_T must be initialised. Throws if Rondo does not take the values.
void force(Algorithm algorithm, uint64_t chunk_size);

// The value of coll_rondo_nccl.
bool nccl_is_enabled();

}  // namespace rondo::tune
