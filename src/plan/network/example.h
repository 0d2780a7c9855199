// A call with equal blocks, made up from its size alone: for explaining and checking plans.
#pragma once

#include "plan/network/site.h"

namespace rondo::plan {

class Example {
 public:
  // For any collective but Barrier, Reduce_local and those among neighbours.
  Example(Collective collective, int ranks, uint64_t block_bytes, int root);

  // A call's largest buffer holds this many blocks.
  static uint64_t blocks_in_volume(Collective collective, int ranks);
  // The block of a call whose largest buffer has about so many bytes.
  static uint64_t block_for(Collective collective, int ranks, uint64_t bytes) {
    return std::max<uint64_t>(1, bytes / blocks_in_volume(collective, ranks));
  }

  Job job(const NodeMap& nodes, bool flat, uint64_t chunk_bytes) const;
  // Valid while the example is.
  RankShape shape_of(int rank) const;
  std::vector<RankShape> shapes_of(Span<const int> ranks) const;

 private:
  Span<const BlockShape> blocks_of(Blocks blocks, int rank) const;

  Collective collective_;
  int root_;
  BlockShape with_root_;
  BlockShape with_all_;
  std::vector<BlockShape> per_rank_;
};

}  // namespace rondo::plan
