#include "engine/team/links.h"

#include <algorithm>

#include "topo/islands.h"

namespace rondo::engine {

Arrangement Links::arrange(const std::vector<std::optional<GpuName>>& gpu_of_rank) const {
  Arrangement arrangement;
  std::vector<GpuName>& gpus = arrangement.gpus;
  const auto number_of = [&](const GpuName& gpu) {
    return static_cast<size_t>(std::find(gpus.begin(), gpus.end(), gpu) - gpus.begin());
  };
  for (const std::optional<GpuName>& gpu : gpu_of_rank) {
    if (gpu && number_of(*gpu) == gpus.size()) gpus.push_back(*gpu);
  }
  if (gpus.size() > 1) sort_into_ring(gpus);

  std::vector<int> numbers(gpu_of_rank.size(), plan::kNoGpu);
  for (size_t rank = 0; rank < numbers.size(); ++rank) {
    if (gpu_of_rank[rank]) numbers[rank] = static_cast<int>(number_of(*gpu_of_rank[rank]));
  }
  arrangement.topology.assign(numbers);
  for (size_t gpu = 0; gpu < gpus.size(); ++gpu) {
    for (size_t other = 0; other < gpus.size(); ++other) {
      const auto from = static_cast<int>(gpu);
      const auto to = static_cast<int>(other);
      const std::optional<bool> is_up = gpu == other ? true : works(gpus[gpu], gpus[other]);
      if (!is_up) arrangement.all_probed = false;
      if (is_up == false) arrangement.topology.cut(from, to);
      if (other < gpu) arrangement.topology.set_link(from, to, link(gpus[gpu], gpus[other]));
    }
  }
  return arrangement;
}

void Links::sort_into_ring(std::vector<GpuName>& gpus) const {
  std::vector<uint64_t> positions;
  topo::Reach reach;
  topo::Reach nvlink;
  for (const GpuName& gpu : gpus) {
    positions.push_back(place_of(gpu).position);
    reach.emplace_back();
    nvlink.emplace_back();
    for (const GpuName& other : gpus) {
      reach.back().push_back(works(gpu, other).value_or(true));
      nvlink.back().push_back(plan::is_fast(link(gpu, other)));
    }
  }
  const std::vector<GpuName> unsorted = std::exchange(gpus, {});
  for (const int index : topo::ring_order(positions, reach, nvlink)) {
    gpus.push_back(unsorted[static_cast<size_t>(index)]);
  }
}

std::optional<bool> Links::works(const GpuName& gpu, const GpuName& other) const {
  const auto link = links_.find({gpu, other});
  return link != links_.end() ? std::optional(link->second) : std::nullopt;
}

Links::Place Links::place_of(const GpuName& gpu) const {
  const auto place = places_.find(gpu);
  return place != places_.end() ? place->second : Place{};
}

// A busy GPU can make a fast link seem slow, but nothing makes a slow one seem fast.
plan::Link Links::link(const GpuName& gpu, const GpuName& other) const {
  if (slow_.count({gpu, other}) == 0 || slow_.count({other, gpu}) == 0) return plan::Link::kNvlink;
  return place_of(gpu).socket == place_of(other).socket ? plan::Link::kPcie
                                                        : plan::Link::kBetweenSockets;
}

void Links::record_place(const GpuName& gpu, Place place) {
  places_[gpu] = place;
  ++version_;
}

void Links::record(const GpuName& gpu, const GpuName& other, bool works, bool is_slow,
                   net::Sequence call) {
  if (!works) retry_at_ = call + kCallsBeforeRetry;
  slow_.erase({gpu, other});
  if (is_slow) slow_.insert({gpu, other});
  links_.try_emplace({gpu, other}, true).first->second &= works;
  ++version_;
}

void Links::retry_if_due(net::Sequence call) {
  if (call < retry_at_) return;
  for (auto link = links_.begin(); link != links_.end();) {
    link = link->second ? std::next(link) : links_.erase(link);
  }
  retry_at_ = kNever;
  ++version_;
}

}  // namespace rondo::engine
