#include "engine/stream/arena.h"

#include "cuda/resources.h"
#include "engine/agree/script_room.h"

namespace rondo::engine {

Arena::Arena(cuda::Context& context, int rank, int ranks)
    : context_(context), rank_(rank), bases_(static_cast<size_t>(ranks)) {
  constexpr uint64_t kLeastSlotBytes = 1 << 20;
  own_.blocks = script_blocks_on_stream(context);
  own_.slot_bytes = std::max(
      std::min(slot_bytes_in_cache(context, own_.blocks), uint64_t{parameters.scratch_size} / 2),
      kLeastSlotBytes);
  const uint64_t slots_at = positions_at() + ScriptRoom::kPositionBytes;

  const cuda::Scope scope(context);
  CUdeviceptr address = 0;
  RONDO_CUDA_OR_FALL_BACK(memory, cuMemAlloc, &address,
                          round_up(slots_at + own_.slot_bytes, cuda::kGpuPage));
  const cuda::Allocation allocation = cuda::locate_own(context, address);
  memory_ = {context, address, cuda::driver().cuMemFree};
  bases_[static_cast<size_t>(rank)] = address;
  cuda::zero(context, address, slots_at);
  if (ranks > 1 && !context.exports().describe(allocation, cuda::Region::kForRequest, own_.region))
    throw NeedsFallback(Fallback::k_ipc, "cuIpcGetMemHandle failed");
}

void Arena::map(const std::vector<Description>& all) {
  const cuda::Scope scope(context_);
  std::vector<uint64_t> entries;
  for (size_t rank = 0; rank < all.size(); ++rank) {
    own_.blocks = std::min(own_.blocks, all[rank].blocks);
    own_.slot_bytes = std::min(own_.slot_bytes, all[rank].slot_bytes);
    if (static_cast<int>(rank) != rank_) {
      mappings_.push_back(context_.resources().mappings.open(all[rank].region));
      bases_[rank] = mappings_.back()->address();
    }
    entries.push_back(bases_[rank] + offsetof(kernels::Sequence, started) +
                      static_cast<uint64_t>(rank_) * sizeof(uint64_t));
  }
  CUstream stream = context_.streams().get(cuda::Stream::kIndependent);
  RONDO_CUDA(cuMemcpyHtoDAsync, sequence() + offsetof(kernels::Sequence, peers), entries.data(),
             entries.size() * sizeof(uint64_t), stream);
  RONDO_CUDA(cuStreamSynchronize, stream);
}

}  // namespace rondo::engine
