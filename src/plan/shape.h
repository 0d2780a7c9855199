// A call as planning sees it: the blocks of every rank, without addresses or types.
#pragma once

#include <cstdint>
#include <vector>

#include "base/collective.h"
#include "base/span.h"
#include "plan/family.h"

namespace rondo::plan {

constexpr int32_t kEveryPeer = -1;

// In an exchange, an output comes from the input of `peer` that names this rank, or every peer, and
// has the same tag. Reductions pair blocks by position.
struct BlockShape {
  uint64_t bytes;
  int32_t peer;
  int32_t tag;
};

struct RankShape {
  Span<const BlockShape> inputs;
  Span<const BlockShape> outputs;
  uint64_t largest_block = 0;
  // Scratch stands in for blocks that peers cannot map, or that the call would overwrite early.
  // Each such block has `scratch_stride` bytes of it.
  bool inputs_in_scratch = false;
  bool outputs_in_scratch = false;
  uint64_t scratch_stride = 0;
  bool in_place = false;
  uint64_t scratch_bytes = 0;

  bool uses_scratch() const { return inputs_in_scratch || outputs_in_scratch; }
};

struct CallShape {
  Pattern pattern = Pattern::kAllreduce;
  int root = 0;
  std::vector<RankShape> ranks;
  bool ordered = false;    // a reduction must take the ranks in their order
  bool by_script = false;  // see script.h
  Family family = Family::kOther;

  int size() const { return static_cast<int>(ranks.size()); }
  const RankShape& operator[](int rank) const { return ranks[static_cast<size_t>(rank)]; }
};

}  // namespace rondo::plan
