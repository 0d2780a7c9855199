// A call across nodes, as one rank sees it: what all ranks know, and the blocks on its own node.
//
// In the nested layout a rank works on the buffers of its whole node, through CUDA IPC. In the flat
// layout every rank counts as a node, and touches only its own. In between, a group of ranks counts
// as a node: see layout.h.
#pragma once

#include "plan/family.h"
#include "plan/network/node_map.h"
#include "plan/range.h"
#include "plan/shape.h"

namespace rondo::plan {

// The bytes of a call's largest buffer, from its shared size, which for some is that of one block.
constexpr uint64_t volume_of(Collective collective, uint64_t shared_bytes, int ranks) {
  const bool per_block = collective == Collective::kReduceScatterBlock ||
                         collective == Collective::kAllgather ||
                         collective == Collective::kGather || collective == Collective::kScatter ||
                         collective == Collective::kAlltoall;
  return per_block ? shared_bytes * static_cast<uint64_t>(ranks) : shared_bytes;
}

// One move reads every input of a node and writes every output.
constexpr size_t kMostRanksPerNode = 90;

struct Job {
  const NodeMap& nodes;
  Collective collective;
  uint64_t volume;  // 0 where the ranks share no size
  int root;
  bool flat;
  uint64_t chunk_bytes;  // bounds a message, unless it is 0
  bool ordered = false;  // a reduction must take the ranks in their order

  Family family() const { return family_of(collective); }
  uint64_t largest_chunk() const { return chunk_bytes != 0 ? chunk_bytes : uint64_t{2} << 20; }
  // A size that cuts `bytes` into so many chunks, if those are neither too large nor too small:
  // below 256 KiB a message's fixed cost is more than pipelining gains.
  uint64_t chunk_for(uint64_t bytes, uint64_t chunks) const {
    const uint64_t wanted = std::max(divide_up(bytes, chunks), uint64_t{256} << 10);
    return round_up(std::min(wanted, largest_chunk()), Range::kGrain);
  }
};

struct Site {
  Job job;
  int rank;
  Span<const RankShape> shapes;  // of the ranks on its node, in order
  int first_local;               // what operands and waits call the first of those
  // Where a neighbourhood collective's single input goes; their bytes are not used.
  Span<const BlockShape> destinations;

  int node() const { return job.nodes.node_of(rank); }
  bool is_local(int other) const { return job.nodes.node_of(other) == node(); }
  Span<const int> locals() const { return job.nodes.ranks_on(node()); }
  const RankShape& shape_of(int local) const { return shapes[job.nodes.index_of(local)]; }
  const RankShape& own() const { return shape_of(rank); }
  // See relay.h.
  bool is_relayed() const {
    const auto uses_scratch = [](const RankShape& shape) { return shape.uses_scratch(); };
    return shapes.size() > 1 && std::any_of(shapes.begin(), shapes.end(), uses_scratch);
  }
};

}  // namespace rondo::plan
