#include "engine/links.h"

#include <algorithm>

#include "topo/islands.h"

namespace rondo::engine {

int Links::index_of(const GpuName& gpu) {
  for (size_t index = 0; index < gpus_.size(); ++index) {
    if (gpus_[index].name == gpu) return static_cast<int>(index);
  }
  gpus_.push_back({gpu, 0, {}});
  for (Gpu& known : gpus_) known.links.resize(gpus_.size(), State::kUnprobed);
  return static_cast<int>(gpus_.size() - 1);
}

void Links::arrange(const std::vector<int>& index_of_rank, plan::Topology& topology) {
  if (index_of_rank == arranged_for_) return;
  arranged_for_ = index_of_rank;
  const auto place_of = [&](int index) { return std::find(ring_.begin(), ring_.end(), index); };
  ring_.clear();
  for (const int index : index_of_rank) {
    if (index != plan::kNoGpu && place_of(index) == ring_.end()) ring_.push_back(index);
  }
  sort_into_ring();

  std::vector<int> numbers = index_of_rank;
  for (int& gpu : numbers) {
    if (gpu != plan::kNoGpu) gpu = static_cast<int>(place_of(gpu) - ring_.begin());
  }
  topology.assign(numbers);
  for (size_t gpu = 0; gpu < ring_.size(); ++gpu) {
    for (size_t other = 0; other < ring_.size(); ++other) {
      if (state(ring_[gpu], ring_[other]) != State::kCut) continue;
      topology.cut(static_cast<int>(gpu), static_cast<int>(other));
    }
  }
}

void Links::sort_into_ring() {
  std::vector<uint64_t> positions;
  topo::Reach reach;
  for (const int index : ring_) {
    positions.push_back(gpus_[static_cast<size_t>(index)].position);
    reach.emplace_back();
    for (const int other : ring_) reach.back().push_back(state(index, other) != State::kCut);
  }
  std::vector<int> sorted = topo::ring_order(positions, reach);
  for (int& gpu : sorted) gpu = ring_[static_cast<size_t>(gpu)];
  ring_ = std::move(sorted);
}

bool Links::all_probed() const {
  for (const int index : ring_) {
    for (const int other : ring_) {
      if (index != other && state(index, other) == State::kUnprobed) return false;
    }
  }
  return true;
}

void Links::record_position(int gpu, uint64_t position) {
  gpus_[static_cast<size_t>(ring_[static_cast<size_t>(gpu)])].position = position;
  arranged_for_.clear();
}

void Links::record(int gpu, int other, bool works, net::Sequence call) {
  constexpr net::Sequence kCallsBeforeRetry = 4096;
  const auto index = [&](int number) {
    return static_cast<size_t>(ring_[static_cast<size_t>(number)]);
  };
  State& link = gpus_[index(gpu)].links[index(other)];
  if (!works) retry_at_ = call + kCallsBeforeRetry;
  if (link != State::kCut) link = works ? State::kWorks : State::kCut;
  arranged_for_.clear();
}

void Links::retry_if_due(net::Sequence call) {
  if (call < retry_at_) return;
  for (Gpu& gpu : gpus_) {
    std::replace(gpu.links.begin(), gpu.links.end(), State::kCut, State::kUnprobed);
  }
  retry_at_ = kNever;
  arranged_for_.clear();
}

}  // namespace rondo::engine
