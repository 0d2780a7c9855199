// What a team has learnt about its GPUs: which can use each other's memory, and where they sit.
// Every rank is told the same things at the same call.
#pragma once

#include <string>

#include "cuda/context.h"
#include "net/channel.h"
#include "plan/topology.h"

namespace rondo::engine {

// With coll_rondo_test_gpus, one GPU counts as several.
using GpuName = std::pair<cuda::GpuId, int>;

class Links {
 public:
  // GPUs have an index here for good, and a number in each call's topology.
  int index_of(const GpuName& gpu);

  // Takes each rank's GPU by index, or kNoGpu. Numbers the GPUs in ring order, and marks the cuts.
  void arrange(const std::vector<int>& index_of_rank, plan::Topology& topology);
  // These speak of the last arrangement, in its numbers.
  bool all_probed() const;
  void record_position(int gpu, uint64_t position);
  void record(int gpu, int other, bool works, net::Sequence call);

  bool has_cuts() const { return retry_at_ != kNever; }
  // The cause of a cut may have been one allocation, or a passing lack of address space.
  void retry_if_due(net::Sequence call);

 private:
  enum class State : uint8_t { kUnprobed, kWorks, kCut };
  static constexpr net::Sequence kNever = UINT64_MAX;

  struct Gpu {
    GpuName name;
    uint64_t position;
    std::vector<State> links;  // to each GPU, by index
  };

  State state(int index, int other) const {
    return gpus_[static_cast<size_t>(index)].links[static_cast<size_t>(other)];
  }
  void sort_into_ring();

  std::vector<Gpu> gpus_;
  net::Sequence retry_at_ = kNever;
  std::vector<int> arranged_for_;  // empty if the arrangement is out of date
  std::vector<int> ring_;          // the index of each number
};

}  // namespace rondo::engine
