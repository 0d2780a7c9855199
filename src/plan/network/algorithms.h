// The algorithms between nodes. Each plans the part of one lane, or of one rank.
#pragma once

#include "plan/network/lane.h"

namespace rondo::plan {

void plan_doubling(Lane& lane);
void plan_double_tree(Lane& lane);
void plan_node_ring(Lane& lane);
void plan_chain(Lane& lane);
void plan_node_tree(Lane& lane);
void plan_ordered(Lane& lane);

void plan_scan(Wiring& wiring);
void plan_pairwise(Wiring& wiring);
void plan_aggregated(Wiring& wiring);

// Each step after the first adds a chunk's time to a pipeline, and each chunk has a fixed cost.
constexpr uint64_t chunks_for_steps(uint64_t steps) { return 6 * steps - 4; }
constexpr uint64_t kChunksOfDoubleTree = 16;

// The levels of a binary heap above the one at `position`.
inline int depth_in_heap(int position) {
  int depth = 0;
  for (; position > 0; position = (position - 1) / 2) ++depth;
  return depth;
}

}  // namespace rondo::plan
