// Recursive doubling: log2(nodes) steps, in each of which what a node holds covers twice as many
// nodes. It has the fewest steps, and for Allreduce sends the whole message in each.
#include "plan/network/algorithms.h"

namespace rondo::plan {
namespace {

// Partners swap their partial results, and both reduce them in the same order. The nodes beyond the
// largest power of two hand theirs to a partner first, and get the result from it last.
void allreduce(Lane& lane, Range chunk) {
  int core = 1;
  while (2 * core <= lane.nodes()) core *= 2;
  const int node = lane.node();
  if (node >= core) {
    lane.hop(chunk, {{}, Adds::kInputs, Keeps::kNothing, node - core});
    lane.hop(chunk, {node - core, Adds::kNothing, Keeps::kOutputs, {}});
    return;
  }
  const int extra = node + core < lane.nodes() ? node + core : kNobody;
  lane.hop(chunk, {extra, Adds::kInputs, Keeps::kPartial, node ^ 1});
  for (int distance = 1; distance < core; distance *= 2) {
    const bool last = 2 * distance == core;
    lane.hop(chunk, {node ^ distance, Adds::kPartial, last ? Keeps::kOutputs : Keeps::kPartial,
                     last ? extra : node ^ (2 * distance)});
  }
}

// The blocks of `count` nodes, which may wrap round.
std::vector<Range> chunks_of_nodes(const Lane& lane, int first, int count) {
  const int unwrapped = std::min(count, lane.nodes() - first);
  std::vector<Range> chunks;
  for (const Range blocks :
       {lane.slice_of_nodes(first, first + unwrapped), lane.slice_of_nodes(0, count - unwrapped)}) {
    const uint64_t size = lane.job().chunk_for(blocks.bytes(), 1);
    for (uint64_t index = 0; index < divide_up(blocks.bytes(), size); ++index) {
      chunks.push_back(blocks.chunk(index, size));
    }
  }
  return chunks;
}

// Bruck's order serves any number of nodes: each holds the blocks of the next `distance` nodes,
// itself included, and passes them to the node that far before it.
void allgather(Lane& lane) {
  constexpr size_t kSendsAhead = Wiring::kWindow / 2;
  const int node = lane.node();
  const int nodes = lane.nodes();
  for (int distance = 1; distance < nodes; distance *= 2) {
    const int count = std::min(distance, nodes - distance);
    const int from = (node + distance) % nodes;
    const int to = (node + nodes - distance) % nodes;
    const std::vector<Range> sends = chunks_of_nodes(lane, node, count);
    const std::vector<Range> receives = chunks_of_nodes(lane, from, count);
    const Keeps own_blocks = distance == 1 ? Keeps::kOutputs : Keeps::kNothing;
    for (size_t i = 0; i < std::max(sends.size(), receives.size() + kSendsAhead); ++i) {
      if (i < sends.size()) lane.hop(sends[i], {{}, Adds::kInputs, own_blocks, to});
      if (i < kSendsAhead || i - kSendsAhead >= receives.size()) continue;
      lane.hop(receives[i - kSendsAhead], {from, Adds::kNothing, Keeps::kOutputs, {}});
    }
  }
}

}  // namespace

void plan_doubling(Lane& lane) {
  if (lane.family() == Family::kAllgather) return allgather(lane);
  const Range slice = lane.slice();
  const uint64_t size = lane.job().chunk_for(slice.bytes(), 1);
  for (uint64_t index = 0; index < divide_up(slice.bytes(), size); ++index) {
    allreduce(lane, slice.chunk(index, size));
  }
}

}  // namespace rondo::plan
