// The algorithms between nodes. Each plans the part of one lane, or of one rank.
#pragma once

#include "plan/network/lane.h"

namespace rondo::plan {

void plan_doubling(Lane& lane);
void plan_double_tree(Lane& lane);
void plan_node_ring(Lane& lane);
void plan_chain(Lane& lane);
void plan_node_tree(Lane& lane);
void plan_rooted_double_tree(Lane& lane);
void plan_ordered(Lane& lane);

void plan_scan(Wiring& wiring);
void plan_pairwise(Wiring& wiring);
void plan_aggregated(Wiring& wiring);

// What one lane writes in a beat, another may read so many beats later: see relay.h.
constexpr int kBeatsToRelay = 2;

// Each step after the first adds a chunk's time to a pipeline, and each chunk has a fixed cost.
constexpr uint64_t chunks_for_steps(uint64_t steps) { return 8 * steps - 6; }
constexpr uint64_t kChunksOfDoubleTree = 16;

// The levels of a binary heap above the one at `position`.
inline int depth_in_heap(int position) {
  int depth = 0;
  for (; position > 0; position = (position - 1) / 2) ++depth;
  return depth;
}

// A chunk passes a level of a rooted double tree in the time of so many: two messages and a kernel.
constexpr int kLevelOfDoubleTree = 4;
inline uint64_t chunks_for_rooted_double_tree(int nodes) {
  return chunks_for_steps(static_cast<uint64_t>(depth_in_heap(nodes - 2) * kLevelOfDoubleTree) + 1);
}

}  // namespace rondo::plan
