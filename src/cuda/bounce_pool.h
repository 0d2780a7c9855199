// Bounce buffers: the memory that kernels share with the host or with UCX. Pinning and registering
// take longer than the copy, so idle ones are kept.
#pragma once

#include <vector>

#include "cuda/context.h"
#include "net/worker.h"

namespace rondo::cuda {

enum class BounceKind : uint8_t {
  kStaging,      // pinned host memory
  kWireOnHost,   // the same, near the GPU
  kWireOnDevice  // the GPU's own, where UCX can send from there
};

struct BounceBuffer {
  // Throws NeedsFallback.
  BounceBuffer(Context& context, uint64_t size, BounceKind its_kind);

  struct Unmap {
    Context* context;
    size_t bytes;
    void operator()(void* pages) const;
  };

  const uint64_t bytes;
  const BounceKind kind;
  void* data = nullptr;
  CUdeviceptr kernel_address = 0;
  // These are released from the last to the first.
  std::unique_ptr<void, Unmap> pages;
  Owned<void*> pinning;
  Owned<CUdeviceptr> device_memory;
  std::shared_ptr<net::Memory> registration;  // with UCX, once it has been used there
};

struct ReturnToPool {
  std::shared_ptr<Context> context;
  void operator()(BounceBuffer* buffer) const;
};
using Bounce = std::unique_ptr<BounceBuffer, ReturnToPool>;

class BouncePool {
 public:
  explicit BouncePool(Context& context) : context_(context) {}

  // Throws NeedsFallback.
  Bounce take(uint64_t bytes, BounceKind kind);
  void drop_idle() { idle_.clear(); }

 private:
  friend struct ReturnToPool;

  void give_back(std::unique_ptr<BounceBuffer> buffer);
  bool overflows(BounceKind kind) const;

  Context& context_;
  std::vector<std::unique_ptr<BounceBuffer>> idle_;  // oldest first
};

}  // namespace rondo::cuda
