#include "plan/network/selection.h"

#include <algorithm>

namespace rondo::plan {
namespace {

constexpr uint64_t kAny = NetworkRule::kAny;
constexpr uint64_t kKiB = 1024;

// Rings and chains send the least, but need enough data per node to fill their long pipelines.
constexpr NetworkRule kRules[] = {
    {Family::kAllreduce, 512 * kKiB, 128 * kKiB, Algorithm::kDoubling},
    {Family::kAllreduce, kAny, 128 * kKiB, Algorithm::kDoubleTree},
    {Family::kAllreduce, kAny, kAny, Algorithm::kNodeRing},
    {Family::kAllgather, kAny, 32 * kKiB, Algorithm::kDoubling},
    {Family::kAllgather, kAny, kAny, Algorithm::kNodeRing},
    {Family::kReduceScatter, kAny, 32 * kKiB, Algorithm::kDoubleTree},
    {Family::kReduceScatter, kAny, kAny, Algorithm::kNodeRing},
    {Family::kBcast, kAny, 128 * kKiB, Algorithm::kNodeTree},
    {Family::kBcast, kAny, kAny, Algorithm::kChain},
    {Family::kReduce, kAny, 128 * kKiB, Algorithm::kNodeTree},
    {Family::kReduce, kAny, kAny, Algorithm::kChain},
    {Family::kScan, kAny, kAny, Algorithm::kChain},
    {Family::kAlltoall, kAny, 16 * kKiB, Algorithm::kAggregated},
    {Family::kAlltoall, kAny, kAny, Algorithm::kPairwise},
    {Family::kOther, kAny, kAny, Algorithm::kPairwise},
};

bool applies(Algorithm algorithm, const Job& job) {
  // It never cuts a block.
  constexpr uint64_t kLargestAggregatedBlock = 1024 * kKiB;
  if (algorithm == Algorithm::kAggregated) {
    return !job.flat && job.nodes.most_on_a_node() > 1 &&
           job.volume / static_cast<uint64_t>(job.nodes.ranks()) <= kLargestAggregatedBlock;
  }
  // A Reduce_scatter in place is flat, and only the ring's order of writes is safe for it.
  return algorithm != Algorithm::kDoubleTree || job.family() != Family::kReduceScatter || !job.flat;
}

}  // namespace

Span<const NetworkRule> network_rules() { return {kRules, std::size(kRules)}; }

const char* name_of(Family family) {
  constexpr const char* kNames[] = {"allreduce", "allgather(v)", "reduce_scatter(_block)",
                                    "bcast",     "reduce",       "scan, exscan",
                                    "alltoall",  "all others"};
  return kNames[static_cast<size_t>(family)];
}

bool needs_flat_layout(Collective collective, const NodeMap& nodes, bool ordered) {
  return family_of(collective) == Family::kScan || nodes.most_on_a_node() > kMostRanksPerNode ||
         (ordered && !nodes.is_in_rank_order());
}

Algorithm select(const Job& job, Algorithm forced) {
  // A scan is in order anyway.
  const bool may_be_ordered =
      traits_of(job.collective).reduces() && job.family() != Family::kScan &&
      (job.nodes.is_in_rank_order() || job.family() != Family::kReduceScatter);
  if (may_be_ordered && (job.ordered || forced == Algorithm::kOrdered)) return Algorithm::kOrdered;
  const auto serves = [&](const NetworkRule& rule) {
    return rule.family == job.family() && applies(rule.algorithm, job);
  };
  const auto is_forced = [&](const NetworkRule& rule) {
    return serves(rule) && rule.algorithm == forced;
  };
  const auto fits = [&](const NetworkRule& rule) {
    return serves(rule) && job.volume <= rule.up_to_volume &&
           job.volume / static_cast<uint64_t>(job.nodes.nodes()) <= rule.up_to_volume_per_node;
  };
  if (std::any_of(std::begin(kRules), std::end(kRules), is_forced)) return forced;
  // Every family's last rule fits any call.
  return std::find_if(std::begin(kRules), std::end(kRules), fits)->algorithm;
}

}  // namespace rondo::plan
