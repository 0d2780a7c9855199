// Brings a rank's host buffers within reach of its kernels, for a call in which others are on a
// GPU. Pinned memory is used where it is. Any other is copied through a bounce buffer, and packed
// on the way: over PCIe, a kernel is slow at small pieces.
//
// Small managed buffers whose pages are on the host are copied likewise. A kernel would pull those
// pages over to the GPU, and the program back again, which takes far longer than the call.
#pragma once

#include "cuda/bounce_pool.h"
#include "engine/memory/residency.h"

namespace rondo::engine {

bool has_managed_data_on_host(const Call& call, const Residency& residency);

class HostBuffers {
 public:
  // `call` has its blocks. Throws NeedsFallback.
  HostBuffers(Call call, const Residency& residency, cuda::Context& context);

  // With the addresses that kernels use.
  const Call& call() const { return call_; }

  bool are_copied() const { return inputs_.buffer || outputs_.buffer; }
  // Due before and after each run.
  void copy_in() const { copy(inputs_, true); }
  void copy_out() const { copy(outputs_, false); }

 private:
  struct Bounced {
    cuda::Bounce buffer;
    std::vector<std::pair<Block, uint64_t>> blocks;  // as they were, with their offsets in it
  };

  Bounced redirect(std::vector<Block>& blocks, const Residency& residency, cuda::Context& context);
  void copy(const Bounced& bounced, bool to_bounce) const;

  Call call_;
  Bounced inputs_;
  Bounced outputs_;
};

}  // namespace rondo::engine
