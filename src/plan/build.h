// Puts together one rank's whole plan: the algorithm's rounds, the copies through scratch around
// them, and the final wait for the GPUs that work on this rank's buffers.
#pragma once

#include "base/algorithm.h"
#include "plan/plan.h"
#include "plan/shape.h"
#include "plan/topology.h"

namespace rondo::plan {

// Scratch strides are multiples of this, which makes room for two aligned windows.
constexpr uint64_t kScratchGrain = 512;

// Throws Error if the sizes of blocks that pair up differ.
void build(const CallShape& call, const Topology& topology, Algorithm algorithm,
           uint64_t chunk_bytes, int rank, Plan& plan);

}  // namespace rondo::plan
