#include "plan/network/selection.h"

namespace rondo::plan {
namespace {

bool applies(Algorithm algorithm, const Job& job) {
  // It never cuts a block.
  constexpr uint64_t kLargestAggregatedBlock = uint64_t{1} << 20;
  if (algorithm == Algorithm::kAggregated) {
    return !job.flat && job.nodes.most_on_a_node() > 1 &&
           job.volume / static_cast<uint64_t>(job.nodes.ranks()) <= kLargestAggregatedBlock;
  }
  // With fewer nodes it is no shorter than the chain, and its trees pay no heed to hosts.
  if (algorithm == Algorithm::kDoubleTree && has_root(job.family()))
    return job.nodes.nodes() > 3 && job.nodes.most_nodes_on_a_host() == 1;
  // A Reduce_scatter in place is flat, and only the ring's order of writes is safe for it.
  return algorithm != Algorithm::kDoubleTree || job.family() != Family::kReduceScatter || !job.flat;
}

}  // namespace

Selection select(const Job& job, const Preferences& preferences) {
  // A scan is in order anyway.
  const bool may_be_ordered =
      traits_of(job.collective).reduces() && job.family() != Family::kScan &&
      (job.nodes.is_in_rank_order() || job.family() != Family::kReduceScatter);
  if (may_be_ordered && (job.ordered || preferences.forced == Algorithm::kOrdered)) {
    return {Algorithm::kOrdered, preferences.chunk_size};
  }
  const Demand demand{job.family(),
                      true,
                      job.volume,
                      static_cast<uint64_t>(job.nodes.ranks()),
                      0,
                      static_cast<uint64_t>(job.nodes.nodes())};
  return choose(demand, preferences, [&](Algorithm algorithm) { return applies(algorithm, job); });
}

}  // namespace rondo::plan
