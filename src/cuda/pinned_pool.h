// Pinned host buffers for staging. Pinning takes longer than the copy, so idle ones are kept.
#pragma once

#include <vector>

#include "cuda/context.h"

namespace rondo::cuda {

struct PinnedBuffer {
  Owned<void*> memory;
  uint64_t bytes = 0;
};

class PinnedPool {
 public:
  explicit PinnedPool(Context& context) : context_(context) {}

  // Empty if the memory cannot be pinned, or too much is pinned already.
  PinnedBuffer take(uint64_t bytes);
  void give_back(PinnedBuffer buffer);

 private:
  bool overflows() const;

  Context& context_;
  std::vector<PinnedBuffer> idle_;  // oldest first
  uint64_t idle_bytes_ = 0;
};

}  // namespace rondo::cuda
