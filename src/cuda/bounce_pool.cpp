#include "cuda/bounce_pool.h"

#include <sys/mman.h>

#include <algorithm>

#include "cuda/resources.h"
#include "topo/machine.h"

namespace rondo::cuda {
namespace {

// Few distinct sizes, so that buffers are reused. A large one wastes an eighth at most.
uint64_t size_class_of(uint64_t bytes) {
  constexpr uint64_t kLarge = uint64_t{16} << 20;
  uint64_t power = uint64_t{64} << 10;
  while (power < bytes) power *= 2;
  return power <= kLarge ? power : round_up(bytes, power / 16);
}

}  // namespace

BounceBuffer::BounceBuffer(Context& context, uint64_t size, BounceKind its_kind)
    : bytes(size), kind(its_kind), pages(nullptr, {&context, size}) {
  const Scope scope(context);
  if (kind == BounceKind::kWireOnDevice) {
    RONDO_CUDA_OR_FALL_BACK(memory, cuMemAlloc, &kernel_address, bytes);
    device_memory = {context, kernel_address, driver().cuMemFree};
    data = reinterpret_cast<void*>(kernel_address);
    return;
  }
  data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) throw NeedsFallback(Fallback::k_memory, "no host memory to copy through");
  pages.reset(data);
  // A forked child must not make the parent copy pages that the GPU and the NIC go on using.
  madvise(data, bytes, MADV_DONTFORK);
  madvise(data, bytes, MADV_HUGEPAGE);
  // Only a job that uses the network has loaded hwloc, which is slow.
  const auto gpu = kind == BounceKind::kWireOnHost ? context.address() : std::nullopt;
  if (gpu) topo::Machine::here().place_near(*gpu, data, bytes);
  RONDO_CUDA_OR_FALL_BACK(memory, cuMemHostRegister, data, bytes, CU_MEMHOSTREGISTER_DEVICEMAP);
  pinning = {context, data, driver().cuMemHostUnregister};
  RONDO_CUDA_OR_FALL_BACK(memory, cuMemHostGetDevicePointer, &kernel_address, data, 0);
}

// They must outlast their pinning, whose release is put off.
void BounceBuffer::Unmap::operator()(void* pages) const {
  context->put_off([pages, length = bytes] { munmap(pages, length); });
}

void ReturnToPool::operator()(BounceBuffer* buffer) const {
  context->resources().bounce.give_back(std::unique_ptr<BounceBuffer>(buffer));
}

Bounce BouncePool::take(uint64_t bytes, BounceKind kind) {
  bytes = size_class_of(bytes);
  const ReturnToPool home{context_.shared_from_this()};
  for (auto buffer = idle_.rbegin(); buffer != idle_.rend(); ++buffer) {
    if ((*buffer)->bytes != bytes || (*buffer)->kind != kind) continue;
    Bounce found(buffer->release(), home);
    idle_.erase(std::next(buffer).base());
    return found;
  }
  // Staging can do without. The network's buffers come in few sizes, and so do not pile up.
  if (kind == BounceKind::kStaging && context_.has_backlog() && overflows(kind))
    throw NeedsFallback(Fallback::k_busy, "too much memory is pinned");
  return {new BounceBuffer(context_, bytes, kind), home};
}

bool BouncePool::overflows(BounceKind kind) const {
  constexpr size_t kMostIdleBuffers = 64;
  const uint64_t most_bytes = uint64_t{kind == BounceKind::kStaging ? 512U : 64U} << 20;
  uint64_t bytes = 0;
  size_t buffers = 0;
  for (const auto& buffer : idle_) {
    if (buffer->kind != kind) continue;
    bytes += buffer->bytes;
    ++buffers;
  }
  // The network keeps its last buffer, however large.
  return buffers > kMostIdleBuffers ||
         (bytes > most_bytes && (kind == BounceKind::kStaging || buffers > 1));
}

void BouncePool::give_back(std::unique_ptr<BounceBuffer> buffer) {
  const BounceKind kind = idle_.emplace_back(std::move(buffer))->kind;
  // While the context is too busy for memory to be freed, it may as well be used again.
  if (context_.has_backlog()) return;
  const auto is_of_kind = [&](const auto& idle) { return idle->kind == kind; };
  while (overflows(kind)) idle_.erase(std::find_if(idle_.begin(), idle_.end(), is_of_kind));
}

}  // namespace rondo::cuda
