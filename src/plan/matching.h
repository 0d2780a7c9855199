// Pairs the blocks of an exchange.
#pragma once

#include <string>

#include "base/error.h"
#include "plan/shape.h"

namespace rondo::plan {

// The index, among the sender's `inputs`, of the one that `output` of `rank` comes from. Throws
// Error unless there is one of the same size.
inline size_t matching_input(Span<const BlockShape> inputs, int rank, const BlockShape& output) {
  uint64_t sent = 0;
  // Starting at this rank's own position finds the block at once in all but neighbourhood calls.
  size_t index = static_cast<size_t>(rank) < inputs.size() ? static_cast<size_t>(rank) : 0;
  for (size_t tried = 0; tried < inputs.size(); ++tried) {
    const BlockShape& input = inputs[index];
    if (input.peer == kEveryPeer || (input.peer == rank && input.tag == output.tag)) {
      if (input.bytes == output.bytes) return index;
      sent = input.bytes;
      break;
    }
    if (++index == inputs.size()) index = 0;
  }
  throw Error(ErrorKind::kMismatch, "rank " + std::to_string(rank) + " expects " +
                                        std::to_string(output.bytes) + " bytes from rank " +
                                        std::to_string(output.peer) + ", which sends " +
                                        std::to_string(sent));
}

}  // namespace rondo::plan
