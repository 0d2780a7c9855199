// Where the benchmark's buffers on the GPU come from: the allocators that programs use.
#pragma once

#include <cstddef>

#include "tools/bench/gpu.h"

namespace rondo::bench {

enum class Allocator { kMalloc, kExact, kPool, kAsync, kVirtual, kExportable, kManaged };

// It must outlive the memory that it hands out.
class Heap {
 public:
  // `gpu` may be null if nothing is allocated. Only Allocator::kPool uses `pool_size`.
  Heap(const Gpu* gpu, Allocator allocator, size_t pool_size = 0)
      : gpu_(gpu), allocator_(allocator), pool_size_(pool_size) {}

  // Room for a buffer of `bytes` that starts `offset` bytes into it.
  Memory allocate(size_t offset, size_t bytes);

  // How much of the pool such a buffer takes.
  static size_t pool_share(size_t offset, size_t bytes);

 private:
  Memory take_from_pool(size_t bytes);

  const Gpu* gpu_;
  Allocator allocator_;
  size_t pool_size_;
  Memory pool_;
  size_t pool_used_ = 0;
};

}  // namespace rondo::bench
