// NCCL's communicators in one context: one for each group of ranks, whatever MPI communicators that
// group has. They stay until the end, since NCCL can free one only while the contexts of all its
// ranks on the node are idle.
#pragma once

#include <vector>

#include "base/random.h"
#include "cuda/nccl_communicator.h"

namespace rondo::cuda {

struct NcclPool {
  // Held from a rank's proposal to the end of its call. NCCL's kernels wait for their peers, so two
  // calls that threads launch in opposite orders on two ranks could wait for each other.
  class Claim {
   public:
    explicit Claim(NcclPool& pool) : pool_(pool) { pool.is_claimed = true; }
    ~Claim() { pool_.is_claimed = false; }
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;

   private:
    NcclPool& pool_;
  };

  NcclPool() = default;
  // All ranks then destroy them in the order in which they made them together.
  ~NcclPool() {
    for (auto& entry : groups) entry.second.reset();
  }
  NcclPool(const NcclPool&) = delete;
  NcclPool& operator=(const NcclPool&) = delete;

  // Tells this context from those of all other processes.
  uint64_t token() {
    if (token_ == 0) token_ = random_token();
    return token_;
  }

  // By the digest of the ranks' tokens. One that has failed stays, so that it is not tried again.
  std::vector<std::pair<uint64_t, std::shared_ptr<NcclCommunicator>>> groups;
  bool is_claimed = false;
  // When a call may next wait for the context to fall idle, and the last call that did.
  Clock::time_point next_wait;
  uint64_t last_to_wait = 0;

 private:
  uint64_t token_ = 0;
};

}  // namespace rondo::cuda
