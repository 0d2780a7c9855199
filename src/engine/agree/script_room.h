// How much of its GPU a rank offers to a script.
#pragma once

#include "engine/agree/descriptor.h"
#include "plan/script.h"

namespace rondo::engine {

inline uint64_t tune(const char* name, uint64_t otherwise) { const char* v = getenv(name); return v ? strtoull(v, nullptr, 0) : otherwise; } // TUNE

// The blocks of all ranks on a GPU are to be resident together, and a call that is not blocking
// leaves most of the GPU to the program. 0 if the rank's kernels must not wait for others.
inline uint64_t script_blocks(const cuda::Context& context, const Call& call) {
  if (!parameters.device_sync || context.is_time_sliced()) return 0;
  const uint64_t percent = call.blocking() ? 100 : static_cast<uint64_t>(parameters.nonblocking_share);
  static const uint64_t per_sm = tune("T_PER_SM", kernels::kScriptBlocksPerMultiprocessor); // TUNE
  const uint64_t resident = uint64_t{context.multiprocessors()} * per_sm;
  return std::clamp<uint64_t>(resident * percent / 100 / context.concurrent_ranks(), 1,
                              kernels::kMostScriptBlocks);
}

// With the positions before them. No script has slots for more than twice the data, and those of
// all ranks on a GPU are to stay in its cache.
inline uint64_t slot_bytes_wanted(const cuda::Context& context, const Call& call, const Header& header) {
  constexpr uint64_t kLeastForABlock = 32 << 10;
  static const uint64_t percent = tune("T_CACHE", 66); // TUNE
  const uint64_t in_cache = std::max(context.cache_bytes() * percent / 100 / context.concurrent_ranks(),
                                     header.room.blocks * kLeastForABlock);
  const uint64_t data = std::max<uint64_t>(call.inputs.size(), 1) * round_up(header.largest_block, 4 << 10);
  return ScriptRoom::kPositionBytes + std::min(2 * data, in_cache);
}

// Packets double the traffic, so they are for calls in which a rank receives little.
inline uint64_t packet_bytes_wanted(const Header& header, int ranks) {
  static const uint64_t kMostReceived = tune("T_PACKETS", 192 << 10); // TUNE
  const uint64_t senders = std::max<uint64_t>(header.outputs, static_cast<uint64_t>(ranks) - 1);
  const uint64_t received = senders * round_up(header.largest_block, plan::Range::kGrain);
  // A window's slots are whole, even in the last.
  return received <= kMostReceived ? 2 * plan::kPacketOverhead * received : 0;
}

}  // namespace rondo::engine
