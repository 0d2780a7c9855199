#include "plan/rules.h"

#include <algorithm>

namespace rondo::plan {
namespace {

constexpr uint64_t kAnySize = 0;
constexpr uint64_t kKiB = 1024;

constexpr Rule by_script(Rule rule, uint64_t up_to) {
  rule.up_to_by_script = up_to;
  return rule;
}

constexpr Rule on(Interconnect links, Family family, Algorithm algorithm, uint64_t from) {
  return {family, algorithm, kAnySize, kAnySize, from, 0, 0, 0, 0, 0, links};
}

constexpr Rule kSituational[] = {
    // A ring takes more steps, but sends the data over each slow link only once for each phase.
    on(Interconnect::kUneven, Family::kAllreduce, Algorithm::kRing, 4096 * kKiB),
    on(Interconnect::kUneven, Family::kAllgather, Algorithm::kRing, 4096 * kKiB),
    on(Interconnect::kUneven, Family::kReduceScatter, Algorithm::kRing, 4096 * kKiB),
    on(Interconnect::kUneven, Family::kBcast, Algorithm::kRing, 4096 * kKiB),
    on(Interconnect::kUneven, Family::kReduce, Algorithm::kRing, 4096 * kKiB),
    // The root's link then carries the message once, and not once for each GPU.
    on(Interconnect::kEven, Family::kBcast, Algorithm::kTwoShot, 256 * kKiB),
    on(Interconnect::kUneven, Family::kBcast, Algorithm::kTwoShot, 256 * kKiB),
    // A script pays for the second shot with another wait for its peers.
    by_script({Family::kAllreduce, Algorithm::kOneShot}, 1536 * kKiB),
};

// Family, algorithm, up to, up to per node.
constexpr Rule kBuiltIn[] = {
    // Ring and tree need few links, so they serve where not every GPU reaches every other.
    {Family::kAllreduce, Algorithm::kFused},
    {Family::kAllreduce, Algorithm::kOneShot, 32 * kKiB},
    {Family::kAllreduce, Algorithm::kTwoShot},
    {Family::kAllreduce, Algorithm::kTree, 1024 * kKiB},
    {Family::kAllreduce, Algorithm::kRing},
    {Family::kAllreduce, Algorithm::kTree},
    {Family::kOther, Algorithm::kFused},
    {Family::kOther, Algorithm::kDirect},

    // Rings and chains send the least, but need enough data per node to fill their long pipelines.
    {Family::kAllreduce, Algorithm::kDoubling, 512 * kKiB, 128 * kKiB},
    {Family::kAllreduce, Algorithm::kDoubleTree, kAnySize, 128 * kKiB},
    {Family::kAllreduce, Algorithm::kNodeRing},
    {Family::kAllgather, Algorithm::kDoubling, kAnySize, 32 * kKiB},
    {Family::kAllgather, Algorithm::kNodeRing},
    {Family::kReduceScatter, Algorithm::kDoubleTree, kAnySize, 32 * kKiB},
    {Family::kReduceScatter, Algorithm::kNodeRing},
    {Family::kBcast, Algorithm::kNodeTree, kAnySize, 128 * kKiB},
    {Family::kBcast, Algorithm::kDoubleTree, kAnySize, 32768 * kKiB},
    {Family::kBcast, Algorithm::kChain},
    {Family::kReduce, Algorithm::kNodeTree, kAnySize, 128 * kKiB},
    {Family::kReduce, Algorithm::kDoubleTree, kAnySize, 32768 * kKiB},
    {Family::kReduce, Algorithm::kChain},
    {Family::kScan, Algorithm::kChain},
    {Family::kAlltoall, Algorithm::kAggregated, kAnySize, 16 * kKiB},
    {Family::kAlltoall, Algorithm::kPairwise},
    {Family::kOther, Algorithm::kPairwise},
};

}  // namespace

bool Rule::fits(const Demand& demand) const {
  const auto within = [](uint64_t value, uint64_t limit) { return limit == 0 || value <= limit; };
  const auto equals = [](uint64_t value, uint64_t wanted) {
    return wanted == 0 || value == wanted;
  };
  if (up_to_by_script != 0 &&
      (!demand.by_script || demand.bytes * (demand.ranks - 1) > up_to_by_script))
    return false;
  if (interconnect && *interconnect != demand.interconnect) return false;
  const bool is_nccl = algorithm == Algorithm::kNccl;
  if (is_nccl ? !demand.with_nccl : uses_network(algorithm) != demand.over_network) return false;
  // Inside a node, the rules for "others" cover all but Allreduce.
  const bool is_other = !demand.over_network && demand.family != Family::kAllreduce;
  return (family == demand.family || (family == Family::kOther && is_other)) &&
         demand.bytes >= from && within(demand.bytes, up_to) &&
         within(demand.bytes / demand.nodes, up_to_per_node) && equals(demand.ranks, ranks) &&
         equals(demand.gpus, gpus) && equals(demand.nodes, nodes);
}

Span<const Rule> built_in_rules() { return {kBuiltIn, std::size(kBuiltIn)}; }

Span<const Rule> situational_rules() { return {kSituational, std::size(kSituational)}; }

bool serves(Algorithm algorithm, Family family) {
  if (algorithm == Algorithm::kNccl) return family != Family::kScan;
  const auto pairs_them = [&](const Rule& rule) {
    return rule.family == family && rule.algorithm == algorithm;
  };
  return std::any_of(std::begin(kBuiltIn), std::end(kBuiltIn), pairs_them) ||
         std::any_of(std::begin(kSituational), std::end(kSituational), pairs_them);
}

}  // namespace rondo::plan
