#include "tools/bench/heap.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "base/span.h"

namespace rondo::bench {
namespace {

// The driver packs smaller allocations into shared blocks, which Rondo does not map.
constexpr size_t kLargePage = 2 << 20;

// The alignment of cudaMalloc's own results, which the pools of frameworks keep.
constexpr size_t kPoolAlignment = 512;

}  // namespace

Memory Heap::allocate(size_t offset, size_t bytes) {
  // The driver's mappings of other sizes are slower, which would be taken for the offset's cost.
  const size_t padded = round_up(offset, kLargePage) + bytes;
  switch (allocator_) {
    case Allocator::kMalloc: break;
    case Allocator::kExact: return Gpu::allocate_device(offset + bytes);
    case Allocator::kPool: return take_from_pool(pool_share(offset, bytes));
    case Allocator::kAsync: return gpu_->allocate_async(padded);
    case Allocator::kVirtual: return gpu_->allocate_virtual(padded, CU_MEM_HANDLE_TYPE_NONE);
    case Allocator::kExportable:
      return gpu_->allocate_virtual(padded, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
    case Allocator::kManaged: return gpu_->allocate_managed(padded);
  }
  return Gpu::allocate_device(std::max(padded, kLargePage));
}

size_t Heap::pool_share(size_t offset, size_t bytes) {
  return round_up(offset + bytes, kPoolAlignment);
}

// Parts are never reused, so letting go of one does nothing.
Memory Heap::take_from_pool(size_t bytes) {
  if (bytes > pool_size_ - pool_used_) throw std::runtime_error("the pool is used up");
  if (!pool_) pool_ = Gpu::allocate_device(pool_size_);
  return {pool_.get() + std::exchange(pool_used_, pool_used_ + bytes), [](std::byte* /*part*/) {}};
}

}  // namespace rondo::bench
