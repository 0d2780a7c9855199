// What a call means: for each block of a rank's buffers, what it holds before and after. Every rank
// has an endless stream of inputs that any other can compute, so checking needs no communication.
#pragma once

#include <cstdint>
#include <vector>

#include "model/call.h"
#include "model/group.h"

namespace rondo::test {

// A position in a rank's stream.
struct Origin {
  int world_rank;
  long first;
};

// The reduction of these, in this order; one alone is a copy.
using Content = std::vector<Origin>;

struct Block {
  long elements = 0;
  Content before;  // empty: filler
  Content after;   // empty: as before
  bool undefined_after = false;
  bool idle = false;  // MPI neither reads nor writes it
};

enum class Use : std::uint8_t { kIgnored, kInPlace, kBlocks };

struct BufferFlow {
  Use use = Use::kIgnored;
  std::vector<Block> blocks;

  [[nodiscard]] bool has_data() const;
};

struct Flow {
  BufferFlow send;
  BufferFlow receive;
  long uniform_elements = 0;  // the size to name for blocks of which the rank has none
  std::vector<long> shares;   // of Reduce_scatter(_block), by rank
  int root_argument = 0;
};

Flow flow_of(const Call& call, const Group& group, int rank);

// Packed. Each `round` has different inputs.
Bytes evaluate(const Call& call, int round, const Content& content, long elements);

}  // namespace rondo::test
