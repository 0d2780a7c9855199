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
  links_.assign(place_of(gpus_, 0), Link::kNvlink);
  for (int gpu = 0; gpu < gpus_; ++gpu) links_[place_of(gpu, gpu)] = Link::kSameGpu;
  pairs_with_ = {0, gpus_ * (gpus_ - 1) / 2, 0, 0};
}

void Topology::set_link(int gpu, int other, Link link) {
  if (gpu == other) return;
  --pairs_with_[static_cast<size_t>(this->link(gpu, other))];
  ++pairs_with_[static_cast<size_t>(link)];
  links_[place_of(gpu, other)] = links_[place_of(other, gpu)] = link;
}

bool Topology::has_link(Link link) const { return pairs_with_[static_cast<size_t>(link)] != 0; }

Interconnect Topology::interconnect() const {
  const bool has_fast = has_link(Link::kSameGpu) || has_link(Link::kNvlink);
  if (has_fast + has_link(Link::kPcie) + has_link(Link::kBetweenSockets) > 1)
    return Interconnect::kUneven;
  return gpus_ <= 1 || (has_fast && !has_link(Link::kNvlink)) ? Interconnect::kOneGpu
                                                              : Interconnect::kEven;
}

std::vector<int> Topology::islands() const {
  std::vector<int> firsts{0};
  for (int gpu = 1; gpu < gpus_; ++gpu) {
    bool belongs = true;
    for (int other = firsts.back(); other < gpu; ++other) belongs &= is_fast(link(gpu, other));
    if (!belongs) firsts.push_back(gpu);
  }
  firsts.push_back(gpus_);
  return firsts;
}

bool Topology::reaches(int gpu, int other) const {
  return std::find(cuts_.begin(), cuts_.end(), std::pair(gpu, other)) == cuts_.end();
}

}  // namespace rondo::plan
