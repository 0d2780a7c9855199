#include "engine/wire_buffer.h"

#include <sys/mman.h>

#include "topo/machine.h"

namespace rondo::engine {

WireBuffer::WireBuffer(cuda::Context& context, net::Worker& worker, uint64_t bytes, bool on_device)
    : context_(context.shared_from_this()), worker_(worker), pages_(nullptr, {&context, bytes}) {
  // With its resources, a context can tell when it has been reset.
  context.resources();
  void* data = nullptr;
  if (on_device) {
    RONDO_CUDA_OR_DECLINE(memory, cuMemAlloc, &kernel_address_, bytes);
    device_memory_ = {context, kernel_address_, cuda::driver().cuMemFree};
    data = reinterpret_cast<void*>(kernel_address_);
  } else {
    data = pin_host_memory(bytes);
  }
  memory_ = worker.register_memory(data, bytes, on_device);
}

void* WireBuffer::pin_host_memory(uint64_t bytes) {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw Declined(Fallback::k_memory, "no host memory to send through");
  pages_.reset(pages);
  // A forked child must not make the parent copy pages that the GPU and the NIC go on using.
  madvise(pages, bytes, MADV_DONTFORK);
  madvise(pages, bytes, MADV_HUGEPAGE);
  if (const auto gpu = context_->address()) topo::Machine::here().place_near(*gpu, pages, bytes);
  RONDO_CUDA_OR_DECLINE(memory, cuMemHostRegister, pages, bytes, CU_MEMHOSTREGISTER_DEVICEMAP);
  pinning_ = {*context_, pages, cuda::driver().cuMemHostUnregister};
  RONDO_CUDA_OR_DECLINE(memory, cuMemHostGetDevicePointer, &kernel_address_, pages, 0);
  return pages;
}

// They must outlast their pinning, whose release is put off.
void WireBuffer::Unmap::operator()(void* pages) const {
  context->put_off([pages, length = bytes] { munmap(pages, length); });
}

}  // namespace rondo::engine
