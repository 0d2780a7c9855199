#include "plan/topology.h"

#include <algorithm>

namespace rondo::plan {

void Topology::assign(const std::vector<int>& gpu_of_rank) {
  if (gpu_of_rank == gpu_of_rank_) return;
  gpu_of_rank_ = gpu_of_rank;
  gpus_ = *std::max_element(gpu_of_rank.begin(), gpu_of_rank.end()) + 1;
  ranks_on_gpu_.resize(std::max(ranks_on_gpu_.size(), static_cast<size_t>(gpus_)));
  for (std::vector<int>& ranks : ranks_on_gpu_) ranks.clear();
  for (size_t rank = 0; rank < gpu_of_rank.size(); ++rank) {
    if (gpu_of_rank[rank] == kNoGpu) continue;
    ranks_on_gpu_[static_cast<size_t>(gpu_of_rank[rank])].push_back(static_cast<int>(rank));
  }
}

bool Topology::reaches(int gpu, int other_gpu) const {
  return std::none_of(cuts_.begin(), cuts_.end(), [&](const std::pair<int, int>& cut) {
    return gpu_of(cut.first) == gpu && gpu_of(cut.second) == other_gpu;
  });
}

void Topology::order_as_ring() {
  std::vector<int> ring = {0};
  int budget = 1000;
  if (!extend_ring(ring, budget)) return;
  std::vector<int> renumbered = gpu_of_rank_;
  for (int& gpu : renumbered) {
    if (gpu != kNoGpu)
      gpu = static_cast<int>(std::find(ring.begin(), ring.end(), gpu) - ring.begin());
  }
  assign(renumbered);
}

bool Topology::extend_ring(std::vector<int>& ring, int& budget) const {
  if (ring.size() == static_cast<size_t>(gpus_)) return reaches(ring.front(), ring.back());
  for (int gpu = 1; gpu < gpus_ && budget > 0; ++gpu) {
    if (std::count(ring.begin(), ring.end(), gpu) != 0 || !reaches(gpu, ring.back())) continue;
    --budget;
    ring.push_back(gpu);
    if (extend_ring(ring, budget)) return true;
    ring.pop_back();
  }
  return false;
}

}  // namespace rondo::plan
