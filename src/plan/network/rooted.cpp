// Bcast and Reduce, pipelined along a tree of nodes from or to the root's. In a chain, which is the
// ring less one link, each link carries the message once, in nodes - 1 steps. A binary tree takes
// log2(nodes) steps, and a parent's links carry the message twice.
#include "plan/network/algorithms.h"

namespace rondo::plan {
namespace {

void plan_along_tree(Lane& lane, int fan_out) {
  const int nodes = lane.nodes();
  const auto node_at = [&](int place) {
    return place < nodes ? (place + lane.root_node()) % nodes : kNobody;
  };
  const int place = (lane.node() + nodes - lane.root_node()) % nodes;
  const bool at_root = place == 0;
  const int parent = at_root ? kNobody : node_at((place - 1) / fan_out);
  const Nodes children(node_at(fan_out * place + 1),
                       fan_out == 1 ? kNobody : node_at(fan_out * place + 2));
  const Hop hop =
      lane.family() == Family::kBcast
          ? Hop{parent, at_root ? Adds::kInputs : Adds::kNothing, Keeps::kOutputs, children}
          : Hop{children, Adds::kInputs, at_root ? Keeps::kOutputs : Keeps::kNothing, parent};

  const int steps = fan_out == 1 ? nodes - 1 : depth_in_heap(nodes - 1);
  const Range slice = lane.slice();
  const uint64_t size =
      lane.job().chunk_for(slice.bytes(), chunks_for_steps(static_cast<uint64_t>(steps)));
  for (uint64_t index = 0; index < divide_up(slice.bytes(), size); ++index) {
    lane.hop(slice.chunk(index, size), hop);
  }
}

}  // namespace

void plan_chain(Lane& lane) { plan_along_tree(lane, 1); }

void plan_node_tree(Lane& lane) { plan_along_tree(lane, 2); }

}  // namespace rondo::plan
