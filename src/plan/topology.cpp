#include "plan/topology.h"

#include <algorithm>

namespace rondo::plan {

void Topology::assign(const std::vector<int>& gpu_of_rank) {
  cuts_.clear();
  gpu_of_rank_ = gpu_of_rank;
  gpus_ = *std::max_element(gpu_of_rank.begin(), gpu_of_rank.end()) + 1;
  ranks_on_gpu_.resize(std::max(ranks_on_gpu_.size(), static_cast<size_t>(gpus_)));
  for (std::vector<int>& ranks : ranks_on_gpu_) ranks.clear();
  for (size_t rank = 0; rank < gpu_of_rank.size(); ++rank) {
    if (gpu_of_rank[rank] == kNoGpu) continue;
    ranks_on_gpu_[static_cast<size_t>(gpu_of_rank[rank])].push_back(static_cast<int>(rank));
  }
}

bool Topology::reaches(int gpu, int other) const {
  return std::find(cuts_.begin(), cuts_.end(), std::pair(gpu, other)) == cuts_.end();
}

}  // namespace rondo::plan
