// Which ranks share a GPU. The lowest rank of each GPU is its launcher, and works for them all.
#pragma once

#include <utility>
#include <vector>

#include "base/span.h"

namespace rondo::plan {

constexpr int kNoGpu = -1;

class Topology {
 public:
  // GPUs are numbered from 0, with no gaps. A rank with no data may have kNoGpu.
  void assign(const std::vector<int>& gpu_of_rank);

  int gpus() const { return gpus_; }
  int gpu_of(int rank) const { return gpu_of_rank_[static_cast<size_t>(rank)]; }
  Span<const int> ranks_on(int gpu) const { return ranks_on_gpu_[static_cast<size_t>(gpu)]; }
  int launcher_of(int gpu) const { return ranks_on(gpu)[0]; }
  bool launches(int rank) const {
    return gpu_of(rank) != kNoGpu && launcher_of(gpu_of(rank)) == rank;
  }

  // Marks a link as unusable, until the next assign(). A GPU's link to itself is that between the
  // ranks which share it.
  void cut(int gpu, int other) { cuts_.emplace_back(gpu, other); }
  bool has_cuts() const { return !cuts_.empty(); }
  bool reaches(int gpu, int other) const;

  bool operator==(const Topology& other) const {
    return gpu_of_rank_ == other.gpu_of_rank_ && cuts_ == other.cuts_;
  }

 private:
  int gpus_ = 0;
  std::vector<int> gpu_of_rank_;
  std::vector<std::vector<int>> ranks_on_gpu_;
  std::vector<std::pair<int, int>> cuts_;
};

}  // namespace rondo::plan
