// Reductions in rank order, for nodes whose ranks are consecutive. Chunks climb a chain from the
// first node to the last, and each node adds its ranks' inputs to what it receives. The results
// come back down the chain (Allreduce), or go straight to the node that wants them.
//
// That is up to 2 (nodes - 1) steps, in which a node sends the message at most twice.
#include "plan/network/algorithms.h"

namespace rondo::plan {
namespace {

// All nodes follow one timetable, in which a message is read this many beats after it was written.
// So none waits for a later beat, which rules out deadlock, and kernels overlap transfers.
constexpr int64_t kBeatsPerStep = 2;

struct Chunk {
  Range range;
  int owner;  // the node that wants it, unless all do
};

std::vector<Chunk> chunks_of(const Lane& lane) {
  const auto steps = 2 * static_cast<uint64_t>(lane.nodes() - 1);
  const uint64_t size = lane.job().chunk_for(lane.slice().bytes(), chunks_for_steps(steps));
  std::vector<Chunk> chunks;
  const auto add = [&](Range range, int owner) {
    for (uint64_t index = 0; index < divide_up(range.bytes(), size); ++index) {
      chunks.push_back({range.chunk(index, size), owner});
    }
  };
  if (lane.family() == Family::kReduceScatter) {
    for (int node = 0; node < lane.nodes(); ++node) add(lane.slice_of_nodes(node, node + 1), node);
  } else {
    add(lane.slice(), lane.family() == Family::kReduce ? lane.root_node() : kNobody);
  }
  return chunks;
}

}  // namespace

void plan_ordered(Lane& lane) {
  const std::vector<Chunk> chunks = chunks_of(lane);
  const auto count = static_cast<int64_t>(chunks.size());
  const int node = lane.node();
  const int last = lane.nodes() - 1;
  const int below = node == 0 ? kNobody : node - 1;
  const bool for_all = lane.family() == Family::kAllreduce;

  if (node == last) {
    for (const Chunk& chunk : chunks) {
      const bool keeps = for_all || chunk.owner == node;
      lane.hop(chunk.range, {below, Adds::kInputs, keeps ? Keeps::kOutputs : Keeps::kNothing,
                             for_all ? below
                             : keeps ? kNobody
                                     : chunk.owner});
    }
    return;
  }
  const int64_t round_trip = kBeatsPerStep * (last - node + (for_all ? last - node : 1));
  for (int64_t beat = 0; beat < count + round_trip; ++beat) {
    if (beat < count) {
      lane.hop(chunks[static_cast<size_t>(beat)].range,
               {below, Adds::kInputs, Keeps::kNothing, node + 1});
    }
    if (beat < round_trip) continue;
    const Chunk& result = chunks[static_cast<size_t>(beat - round_trip)];
    if (for_all) {
      lane.hop(result.range, {node + 1, Adds::kNothing, Keeps::kOutputs, below});
    } else if (result.owner == node) {
      lane.hop(result.range, {last, Adds::kNothing, Keeps::kOutputs, {}});
    }
  }
}

}  // namespace rondo::plan
