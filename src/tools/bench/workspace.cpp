#include "tools/bench/workspace.h"

#include <algorithm>
#include <string>

namespace rondo::bench {

Workspace::Workspace(const Options& options, const Gpu* gpu, size_t bytes, int rank)
    : heap_(gpu, options.allocator, options.pool_size) {
  while (sets_.size() < options.buffer_sets) sets_.emplace_back(options, gpu, heap_, bytes, rank);
  if (options.paired && options.residency == Residency::kDevice) {
    Options by_hand = options;
    by_hand.residency = Residency::kStaged;
    staged_.emplace(by_hand, gpu, heap_, bytes, rank);
  }
}

void Workspace::check_pool_size(const Options& options, size_t bytes) {
  if (std::count(options.allocators.begin(), options.allocators.end(), Allocator::kPool) == 0) {
    return;
  }
  const size_t offset = *std::max_element(options.offsets.begin(), options.offsets.end());
  const size_t buffers = 2 * (options.buffer_sets + (options.paired ? 1 : 0));
  const size_t needed = buffers * Heap::pool_share(offset * options.type->size, bytes);
  if (needed > options.pool_size) {
    throw UsageError("--pool-size: the buffers need " + std::to_string(needed) + " bytes");
  }
}

}  // namespace rondo::bench
