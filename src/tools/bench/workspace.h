// All the buffers that a rank needs to measure points up to one size.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "tools/bench/buffers.h"

namespace rondo::bench {

class Workspace {
 public:
  Workspace(const Options& options, const Gpu* gpu, size_t bytes, int rank);

  // Throws UsageError, on every rank alike, if the pool could not hold some rank's buffers.
  static void check_pool_size(const Options& options, size_t bytes);

  const std::vector<Buffers>& sets() const { return sets_; }
  // For the calls without Rondo, if Options::paired.
  const Buffers& twin() const { return staged_ ? *staged_ : sets_.front(); }

 private:
  Heap heap_;
  std::vector<Buffers> sets_;
  std::optional<Buffers> staged_;
};

}  // namespace rondo::bench
