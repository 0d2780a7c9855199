// How much of its GPU a rank offers to a script.
#pragma once

#include "engine/agree/descriptor.h"
#include "plan/script.h"

namespace rondo::engine {

// The blocks of all ranks on a GPU are to be resident together, and a call that is not blocking
// leaves most of the GPU to the program. 0 if the rank's kernels must not wait for others.
inline uint64_t script_blocks(const cuda::Context& context, const Call& call) {
  if (!parameters.device_sync || context.is_time_sliced()) return 0;
  const uint64_t percent =
      call.blocking() ? 100 : static_cast<uint64_t>(parameters.nonblocking_share);
  const uint64_t resident =
      uint64_t{context.multiprocessors()} * kernels::kScriptBlocksPerMultiprocessor;
  return std::clamp<uint64_t>(resident * percent / 100 / context.concurrent_ranks(), 1,
                              kernels::kMostScriptBlocks);
}

// With the positions before them. No script has slots for more than twice the data, and those of
// all ranks on a GPU are to stay in its cache.
inline uint64_t slot_bytes_wanted(const cuda::Context& context, const Call& call,
                                  const Header& header) {
  constexpr uint64_t kLeastForABlock = 32 << 10;
  const uint64_t in_cache = std::max(context.cache_bytes() * 2 / 3 / context.concurrent_ranks(),
                                     header.room.blocks * kLeastForABlock);
  const uint64_t data =
      std::max<uint64_t>(call.inputs.size(), 1) * round_up(header.largest_block, 8 << 10);
  return ScriptRoom::kPositionBytes + std::min(2 * data, in_cache);
}

// Packets double the traffic, so they are for calls in which a rank receives little.
inline uint64_t packet_bytes_wanted(const Header& header, int ranks) {
  constexpr uint64_t kMostReceived = 384 << 10;
  const uint64_t senders = std::max<uint64_t>(header.outputs, static_cast<uint64_t>(ranks) - 1);
  const uint64_t block = round_up(header.largest_block, plan::Range::kGrain);
  if (senders * block > kMostReceived) return 0;
  // The last window has as many slots as the others, however short it is.
  return plan::kPacketOverhead * senders * (block + std::min<uint64_t>(block, 8 << 10));
}

}  // namespace rondo::engine
