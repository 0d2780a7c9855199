#include "cuda/pinned_pool.h"

#include "base/span.h"

namespace rondo::cuda {
namespace {

constexpr uint64_t kMostIdleBytes = uint64_t{512} << 20;
constexpr size_t kMostIdleBuffers = 64;

// Few distinct sizes, so that buffers are reused; at most 32 MiB are wasted.
uint64_t size_class_of(uint64_t bytes) {
  uint64_t step = uint64_t{64} << 10;
  while (step < bytes && step < uint64_t{32} << 20) step *= 2;
  return round_up(bytes, step);
}

}  // namespace

bool PinnedPool::overflows() const {
  return idle_bytes_ > kMostIdleBytes || idle_.size() > kMostIdleBuffers;
}

PinnedBuffer PinnedPool::take(uint64_t bytes) {
  bytes = size_class_of(bytes);
  for (auto buffer = idle_.rbegin(); buffer != idle_.rend(); ++buffer) {
    if (buffer->bytes != bytes) continue;
    PinnedBuffer found = std::move(*buffer);
    idle_.erase(std::next(buffer).base());
    idle_bytes_ -= bytes;
    return found;
  }
  if (overflows() && context_.has_backlog()) return {};
  const Scope scope(context_);
  void* memory = nullptr;
  if (driver().cuMemAllocHost(&memory, bytes) != CUDA_SUCCESS) return {};
  return {{context_, memory, driver().cuMemFreeHost}, bytes};
}

void PinnedPool::give_back(PinnedBuffer buffer) {
  // While the context is too busy for memory to be freed, it may as well be used again.
  const bool may_free = !context_.has_backlog();
  if (may_free && buffer.bytes > kMostIdleBytes) return;
  idle_bytes_ += buffer.bytes;
  idle_.push_back(std::move(buffer));
  while (may_free && overflows()) {
    idle_bytes_ -= idle_.front().bytes;
    idle_.erase(idle_.begin());
  }
}

}  // namespace rondo::cuda
