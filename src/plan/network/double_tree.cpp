// Double binary tree: chunks are reduced up a tree and the result is sent down it. Two trees take
// the chunks in turn. One is the other's mirror, so a node with children in one is a leaf of the
// other, and every node sends about twice the message, in 2 log2(nodes) steps.
//
// For Reduce_scatter each node keeps only its own blocks of what comes down.
#include "plan/network/algorithms.h"

namespace rondo::plan {
namespace {

// All lanes order their hops by one clock, on which a chunk takes this long from one level to the
// next. That keeps chunks under way on every link, and within the slots.
constexpr uint64_t kLag = 2;

struct Tree {
  Tree(const Lane& lane, bool mirrored) {
    const int last = lane.nodes() - 1;
    const auto node_at = [&](int place) {
      return place > last ? kNobody : mirrored ? last - place : place;
    };
    const int place = node_at(lane.node());
    if (place != 0) parent = node_at((place - 1) / 2);
    children = {node_at(2 * place + 1), node_at(2 * place + 2)};
    up_at = kLag * static_cast<uint64_t>(depth_in_heap(last) - depth_in_heap(place));
    down_at = kLag * static_cast<uint64_t>(depth_in_heap(last) + depth_in_heap(place));
  }

  int parent = kNobody;
  Nodes children;
  uint64_t up_at;  // the time of the first chunk's hop
  uint64_t down_at;
};

}  // namespace

void plan_double_tree(Lane& lane) {
  const Range slice = lane.slice();
  const uint64_t size = lane.job().chunk_for(slice.bytes(), kChunksOfDoubleTree);
  const uint64_t pairs = divide_up(slice.bytes(), 2 * size);
  const std::array<Tree, 2> trees = {Tree(lane, false), Tree(lane, true)};

  for (uint64_t time = 0; time < pairs + std::max(trees[0].down_at, trees[1].down_at); ++time) {
    for (uint64_t which = 0; which < trees.size(); ++which) {
      const Tree& tree = trees[which];
      const auto chunk_due = [&](uint64_t start) {
        return time < start ? Range{} : slice.chunk(2 * (time - start) + which, size);
      };
      if (tree.parent == kNobody) {
        lane.hop(chunk_due(tree.up_at),
                 {tree.children, Adds::kInputs, Keeps::kOutputs, tree.children});
        continue;
      }
      lane.hop(chunk_due(tree.up_at), {tree.children, Adds::kInputs, Keeps::kNothing, tree.parent});
      lane.hop(chunk_due(tree.down_at),
               {tree.parent, Adds::kNothing, Keeps::kOutputs, tree.children});
    }
  }
}

}  // namespace rondo::plan
