// Bcast and Reduce, pipelined along a binary tree of nodes from or to the root's. It takes
// log2(nodes) steps, and a parent's links carry the message twice.
#include "plan/network/algorithms.h"

namespace rondo::plan {

void plan_node_tree(Lane& lane) {
  const int nodes = lane.nodes();
  const auto node_at = [&](int place) {
    return place < nodes ? (place + lane.root_node()) % nodes : kNobody;
  };
  const int place = (lane.node() + nodes - lane.root_node()) % nodes;
  const Hop hop = hop_along_tree(lane.family(), place == 0 ? kNobody : node_at((place - 1) / 2),
                                 {node_at(2 * place + 1), node_at(2 * place + 2)});
  const Range slice = lane.slice();
  const auto steps = static_cast<uint64_t>(depth_in_heap(nodes - 1));
  const uint64_t size = lane.job().chunk_for(slice.bytes(), chunks_for_steps(steps));
  for (uint64_t index = 0; index < divide_up(slice.bytes(), size); ++index) {
    lane.hop(slice.chunk(index, size), hop);
  }
}

}  // namespace rondo::plan
