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

// A Bcast's hop down a tree or a chain, or a Reduce's up it.
inline Hop hop_along_tree(Family family, int parent, Nodes children) {
  const bool at_root = parent == kNobody;
  return family == Family::kBcast
             ? Hop{parent, at_root ? Adds::kInputs : Adds::kNothing, Keeps::kOutputs, children}
             : Hop{children, Adds::kInputs, at_root ? Keeps::kOutputs : Keeps::kNothing, parent};
}

// What one lane writes in a beat, another may read so many beats later: see relay.h.
constexpr int kBeatsToRelay = 2;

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
