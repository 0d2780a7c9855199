// The GPU memory through which the calls on one stream pass: a rank's own, and its peers' as they
// are mapped here. It is the communicator's for life, since a graph may replay a call at any time.
#pragma once

#include "cuda/mappings.h"
#include "engine/agree/descriptor.h"

namespace rondo::engine {

class Arena {
 public:
  // What a rank tells its peers.
  struct Description {
    cuda::Region region;
    uint64_t blocks;  // that it may have resident
    uint64_t slot_bytes;
  };

  // All of it throws NeedsFallback or Error.
  Arena(cuda::Context& context, int rank, int ranks);
  const Description& description() const { return own_; }
  void map(const std::vector<Description>& all);

  // What every rank has.
  uint32_t blocks() const { return static_cast<uint32_t>(own_.blocks); }
  uint64_t slot_bytes() const { return own_.slot_bytes; }

  uint64_t sequence() const { return base_of(rank_); }
  uint64_t block_counter() const { return sequence() + sizeof(kernels::Sequence); }
  uint64_t flags_of(int rank) const { return base_of(rank) + kFlagsAt; }
  uint64_t positions_of(int rank) const { return base_of(rank) + positions_at(); }

 private:
  static constexpr uint64_t kFlagsAt = 4096;

  uint64_t base_of(int rank) const { return bases_[static_cast<size_t>(rank)]; }
  uint64_t positions_at() const {
    return kFlagsAt + ScriptRoom::flag_bytes(static_cast<int>(bases_.size())) +
           2 * uint64_t{kernels::kPacketAreaBytes};
  }

  cuda::Context& context_;
  int rank_;
  Description own_{};
  cuda::Owned<CUdeviceptr> memory_;
  std::vector<cuda::Mapping> mappings_;
  std::vector<uint64_t> bases_;
};

}  // namespace rondo::engine
