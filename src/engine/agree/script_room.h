// How much of its GPU a rank offers to a script.
#pragma once

#include "engine/agree/descriptor.h"
#include "plan/script.h"

namespace rondo::engine {

// The blocks of all ranks on a GPU are to be resident together, in so many percent of it.
inline uint64_t resident_script_blocks(const cuda::Context& context, uint64_t percent) {
  const uint64_t resident =
      uint64_t{context.multiprocessors()} * kernels::kScriptBlocksPerMultiprocessor;
  return std::clamp<uint64_t>(resident * percent / 100 / context.concurrent_ranks(), 1,
                              kernels::kMostScriptBlocks);
}

// A kernel on a stream cannot pause, and holds its multiprocessors until a late peer comes. Under
// MPS that peer may first have to run a kernel that needs whole multiprocessors, as matrix products
// do. The GPU spreads blocks over all that it has, so each rank gets no more blocks than its share.
inline uint64_t script_blocks_on_stream(const cuda::Context& context) {
  return resident_script_blocks(context, 100 / kernels::kScriptBlocksPerMultiprocessor);
}

// The slots of all ranks on a GPU are to stay in its cache.
inline uint64_t slot_bytes_in_cache(const cuda::Context& context, uint64_t blocks) {
  constexpr uint64_t kLeastForABlock = 32 << 10;
  return std::max(context.cache_bytes() * 2 / 3 / context.concurrent_ranks(),
                  blocks * kLeastForABlock);
}

// A call that is not blocking leaves most of the GPU to the program. 0 if the rank's kernels must
// not wait for others.
inline uint64_t script_blocks(const cuda::Context& context, const Call& call) {
  if (!parameters.device_sync || context.is_time_sliced()) return 0;
  return resident_script_blocks(
      context, call.blocking() ? 100 : static_cast<uint64_t>(parameters.nonblocking_share));
}

// With the positions before them. No script has slots for more than twice the data.
inline uint64_t slot_bytes_wanted(const cuda::Context& context, const Call& call,
                                  const Header& header) {
  const uint64_t in_cache = slot_bytes_in_cache(context, header.room.blocks);
  const uint64_t data =
      std::max<uint64_t>(call.inputs.size(), 1) * round_up(header.largest_block, 8 << 10);
  return ScriptRoom::kPositionBytes + std::min(2 * data, in_cache);
}

}  // namespace rondo::engine
