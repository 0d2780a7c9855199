#include "topo/islands.h"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace rondo::topo {
namespace {

using Gpus = std::vector<size_t>;

Gpus all_of(size_t count) {
  Gpus gpus(count);
  std::iota(gpus.begin(), gpus.end(), 0);
  return gpus;
}

Gpus peers_among(const Gpus& gpus, size_t gpu, const Reach& reach) {
  Gpus peers;
  for (const size_t other : gpus) {
    if (other != gpu && reach[gpu][other] && reach[other][gpu]) peers.push_back(other);
  }
  return peers;
}

Gpus by_island_and_position(const std::vector<uint64_t>& positions,
                            const std::vector<int>& islands) {
  std::vector<uint64_t> island_positions(positions.size(), UINT64_MAX);
  const auto island_position = [&](size_t gpu) -> uint64_t& {
    return island_positions[static_cast<size_t>(islands[gpu])];
  };
  Gpus order = all_of(positions.size());
  for (const size_t gpu : order) {
    island_position(gpu) = std::min(island_position(gpu), positions[gpu]);
  }
  const auto key = [&](size_t gpu) {
    return std::tuple(island_position(gpu), islands[gpu], positions[gpu], gpu);
  };
  std::sort(order.begin(), order.end(), [&](size_t a, size_t b) { return key(a) < key(b); });
  return order;
}

// Depth first, trying GPUs in the preferred order, so that this order is the result if it works.
class RingSearch {
 public:
  RingSearch(const Gpus& preferred, const std::vector<int>& islands, const Reach& reach)
      : preferred_(preferred), islands_(islands), reach_(reach), taken_(preferred.size()) {}

  // Empty if none is found.
  Gpus run(bool whole_islands) {
    constexpr int kMostSteps = 10000;
    whole_islands_ = whole_islands;
    steps_left_ = kMostSteps;
    extend();
    return ring_;
  }

 private:
  bool island_is_unfinished() const {
    return std::any_of(preferred_.begin(), preferred_.end(), [&](size_t gpu) {
      return !taken_[gpu] && islands_[gpu] == islands_[ring_.back()];
    });
  }

  bool extend() {
    if (ring_.size() == preferred_.size()) return reach_[ring_.front()][ring_.back()];
    const bool stays = whole_islands_ && !ring_.empty() && island_is_unfinished();
    for (const size_t gpu : preferred_) {
      if (taken_[gpu] || (!ring_.empty() && !reach_[gpu][ring_.back()])) continue;
      if (stays && islands_[gpu] != islands_[ring_.back()]) continue;
      if (--steps_left_ < 0) return false;
      ring_.push_back(gpu);
      taken_[gpu] = true;
      if (extend()) return true;
      ring_.pop_back();
      taken_[gpu] = false;
    }
    return false;
  }

  const Gpus& preferred_;
  const std::vector<int>& islands_;
  const Reach& reach_;
  std::vector<bool> taken_;
  Gpus ring_;
  bool whole_islands_ = true;
  int steps_left_ = 0;
};

}  // namespace

// An island grows by the GPU that leaves it the most candidates, so that a single link between two
// islands does not cut both into pieces.
std::vector<int> islands_of(const Reach& reach) {
  constexpr int kNone = -1;
  std::vector<int> islands(reach.size(), kNone);
  Gpus free = all_of(reach.size());
  for (int island = 0; !free.empty(); ++island) {
    islands[free.front()] = island;
    Gpus candidates = peers_among(free, free.front(), reach);
    while (!candidates.empty()) {
      size_t best = candidates.front();
      Gpus remaining;
      for (const size_t gpu : candidates) {
        Gpus peers = peers_among(candidates, gpu, reach);
        if (peers.size() <= remaining.size()) continue;
        best = gpu;
        remaining = std::move(peers);
      }
      islands[best] = island;
      candidates = std::move(remaining);
    }
    const auto placed = [&](size_t gpu) { return islands[gpu] != kNone; };
    free.erase(std::remove_if(free.begin(), free.end(), placed), free.end());
  }
  return islands;
}

std::vector<int> ring_order(const std::vector<uint64_t>& positions, const Reach& reach) {
  const std::vector<int> islands = islands_of(reach);
  const Gpus preferred = by_island_and_position(positions, islands);
  if (preferred.size() > 2) {
    RingSearch search(preferred, islands, reach);
    for (const bool whole_islands : {true, false}) {
      const Gpus ring = search.run(whole_islands);
      if (!ring.empty()) return {ring.begin(), ring.end()};
    }
  }
  return {preferred.begin(), preferred.end()};
}

std::vector<int> ring_order(const std::vector<uint64_t>& positions, const Reach& reach,
                            const Reach& nvlink) {
  const std::vector<int> islands = islands_of(reach);
  const bool all_reach = std::all_of(islands.begin(), islands.end(), [](int n) { return n == 0; });
  return ring_order(positions, all_reach ? nvlink : reach);
}

}  // namespace rondo::topo
