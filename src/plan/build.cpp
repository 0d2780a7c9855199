#include "plan/build.h"

#include "plan/algorithms.h"

namespace rondo::plan {
namespace {

struct Windows {
  uint64_t bytes;
  uint64_t count;
  bool through_scratch;
};

// The rank with the least scratch sets the window for all.
Windows windows_of(const CallShape& call) {
  uint64_t largest = 1;
  uint64_t window = UINT64_MAX;
  bool through_scratch = false;
  for (const RankShape& rank : call.ranks) {
    largest = std::max(largest, rank.largest_block);
    if (!rank.uses_scratch()) continue;
    through_scratch = true;
    if (rank.scratch_stride < rank.largest_block)
      window = std::min(window, rank.scratch_stride / 2);
  }
  window = std::min(window, largest);
  return {window, divide_up(largest, window), through_scratch};
}

}  // namespace

void build(const CallShape& call, const Topology& topology, Algorithm algorithm,
           uint64_t chunk_bytes, int rank, Plan& plan) {
  plan.clear();
  plan.interleaves = topology.gpus() > 1;
  const Windows windows = windows_of(call);
  const auto round_at = [&](uint64_t index) {
    return Round(call, topology, windows.bytes, index, plan);
  };
  const bool copies = call[rank].uses_scratch();
  const bool launches = topology.launches(rank);

  if (copies) round_at(0).copy_into_scratch(rank);
  for (uint64_t index = 0; (copies || launches) && index < windows.count; ++index) {
    Round round = round_at(index);
    if (copies && index + 1 < windows.count) round_at(index + 1).copy_into_scratch(rank);
    if (launches) {
      if (windows.through_scratch) round.await_scratch();
      planner_of(algorithm)(round, {topology.gpu_of(rank), chunk_bytes});
      if (windows.through_scratch) round.finish_launching();
    }
    if (copies) round.copy_out_of_scratch(rank);
  }
  round_at(windows.count).finish(rank);
}

}  // namespace rondo::plan
