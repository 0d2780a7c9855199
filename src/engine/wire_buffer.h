// The memory behind a plan's wire slots, which both kernels and UCX use. It is pinned host memory
// near the GPU, or the GPU's own where UCX can send from there.
//
// UCX never sees a user's buffer. So registrations are few and never stale, any allocator and
// datatype works, and a transfer that cannot be cancelled harms nobody.
#pragma once

#include "cuda/context.h"
#include "net/worker.h"

namespace rondo::engine {

class WireBuffer {
 public:
  // Needs the context to be current. Throws Declined.
  WireBuffer(cuda::Context& context, net::Worker& worker, uint64_t bytes, bool on_device);
  ~WireBuffer() { worker_.deregister(memory_); }
  WireBuffer(const WireBuffer&) = delete;
  WireBuffer& operator=(const WireBuffer&) = delete;

  const cuda::Context& context() const { return *context_; }
  uint64_t bytes() const { return memory_.bytes; }
  uint64_t kernel_address() const { return kernel_address_; }
  net::Memory part(uint64_t offset, uint64_t bytes) const {
    return {static_cast<std::byte*>(memory_.data) + offset, bytes, memory_.registration,
            memory_.on_device};
  }

 private:
  struct Unmap {
    cuda::Context* context;
    size_t bytes;
    void operator()(void* pages) const;
  };

  void* pin_host_memory(uint64_t bytes);

  std::shared_ptr<cuda::Context> context_;
  net::Worker& worker_;
  std::unique_ptr<void, Unmap> pages_;
  cuda::Owned<void*> pinning_;
  cuda::Owned<CUdeviceptr> device_memory_;
  CUdeviceptr kernel_address_ = 0;
  net::Memory memory_{};
};

}  // namespace rondo::engine
