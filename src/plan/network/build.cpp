#include "plan/network/build.h"

#include "plan/network/algorithms.h"
#include "plan/network/relay.h"

namespace rondo::plan {
namespace {

void plan_lane(Lane& lane, Algorithm algorithm) {
  switch (algorithm) {
    case Algorithm::kDoubling: return plan_doubling(lane);
    case Algorithm::kDoubleTree:
      return has_root(lane.family()) ? plan_rooted_double_tree(lane) : plan_double_tree(lane);
    case Algorithm::kNodeRing: return plan_node_ring(lane);
    case Algorithm::kNodeTree: return plan_node_tree(lane);
    case Algorithm::kOrdered: return plan_ordered(lane);
    default: return plan_chain(lane);
  }
}

void plan_lanes(Wiring& wiring, Algorithm algorithm) {
  const Site& site = wiring.site();
  // Each step of this one cuts the data differently, and a lane can pass on only what it fetched.
  const bool one_lane =
      algorithm == Algorithm::kDoubling && site.job.family() == Family::kAllgather;
  const int lanes = one_lane ? 1 : lanes_for(site.job);
  for (int index = 0; index < lanes; ++index) {
    if (carrier_of(site.job.nodes, site.node(), index, lanes) != site.rank) continue;
    Lane lane(wiring, index, lanes);
    plan_lane(lane, algorithm);
  }
}

std::vector<Plan> plans_of_node(Site site, Algorithm algorithm) {
  std::vector<Plan> plans;
  for (const int rank : site.locals()) {
    site.rank = rank;
    Wiring wiring(site, plans.emplace_back());
    plan_lanes(wiring, algorithm);
  }
  return plans;
}

}  // namespace

void build(const Site& site, Algorithm algorithm, Plan& plan) {
  Wiring wiring(site, plan);
  if (site.job.family() == Family::kScan) {
    plan_scan(wiring);
  } else if (algorithm == Algorithm::kPairwise) {
    plan_pairwise(wiring);
  } else if (algorithm == Algorithm::kAggregated) {
    plan_aggregated(wiring);
  } else if (site.is_relayed()) {
    relay(site, plans_of_node(site, algorithm), plan);
  } else {
    plan_lanes(wiring, algorithm);
  }
  wiring.finish();
}

std::vector<int> peers_of(const Plan& plan) {
  std::vector<int> peers;
  for (const auto* transfers : {&plan.sends, &plan.receives}) {
    for (const Transfer& transfer : *transfers) {
      if (peers.empty() || peers.back() != transfer.peer) peers.push_back(transfer.peer);
    }
  }
  std::sort(peers.begin(), peers.end());
  peers.erase(std::unique(peers.begin(), peers.end()), peers.end());
  return peers;
}

}  // namespace rondo::plan
