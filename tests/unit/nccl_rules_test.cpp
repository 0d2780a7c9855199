// Which calls go to NCCL, on hardware that no test machine has.
#include "engine/exec/nccl_rules.h"

#include <gtest/gtest.h>

#include "engine/exec/nccl_hardware.h"

namespace rondo::engine {
namespace {

struct NcclMachine {
  int nodes;
  int ranks_per_node;
  uint64_t flags;
  uint64_t nvlink_domains = 0;
  int ranks_per_gpu = 1;
  uint64_t flags_that_one_lacks = 0;

  bool wants(uint64_t mebibytes, Collective collective = Collective::kAllreduce,
             const plan::Preferences& preferences = {}) const {
    std::vector<int> node_of_rank;
    std::vector<NcclHardware> ranks;
    for (int rank = 0; rank < nodes * ranks_per_node; ++rank) {
      const int node = node_of_rank.emplace_back(rank / ranks_per_node);
      const uint64_t domain =
          nvlink_domains == 0 ? 0 : 1 + static_cast<uint64_t>(node) % nvlink_domains;
      ranks.push_back({static_cast<uint64_t>(rank / ranks_per_gpu), domain, flags});
    }
    ranks.back().flags &= ~flags_that_one_lacks;
    Signature call;
    call.bytes = mebibytes << 20;
    call.collective = collective;
    if (traits_of(collective).reduces()) call.reduction = {Operator::kSum, Element::kFloat};
    const auto gpus = static_cast<uint64_t>(nodes == 1 ? ranks_per_node / ranks_per_gpu : 0);
    const NcclJob job{ranks.size(), static_cast<uint64_t>(nodes),
                      static_cast<uint64_t>(ranks_per_node), gpus};
    const bool wanted =
        wants_nccl(call, job, site_of(ranks, plan::NodeMap(node_of_rank)), preferences);
    // Or the ranks would never tell each other about their hardware.
    EXPECT_TRUE(!wanted || wants_nccl(call, job, {}, preferences));
    return wanted;
  }
};

constexpr uint64_t kMulticast = NcclHardware::kMulticast;
constexpr uint64_t kRdma = NcclHardware::kRdmaForUcx;
constexpr uint64_t kMps = NcclHardware::kUnderMps;

TEST(NcclRules, InsideANodeOnlyMulticastCounts) {
  const NcclMachine switched{1, 8, kMulticast};
  EXPECT_TRUE(switched.wants(64));
  EXPECT_FALSE(switched.wants(63));
  EXPECT_FALSE(switched.wants(256, Collective::kBcast));
  EXPECT_FALSE((NcclMachine{1, 4, kMulticast}.wants(256)));
  EXPECT_FALSE((NcclMachine{1, 8, 0}.wants(256)));
  EXPECT_FALSE((NcclMachine{1, 8, kMulticast, 0, 1, kMulticast}.wants(256)));
}

TEST(NcclRules, BetweenNodesTheFabricCounts) {
  EXPECT_TRUE((NcclMachine{2, 1, 0}.wants(1)));
  EXPECT_FALSE((NcclMachine{2, 4, kRdma}.wants(256)));
  EXPECT_TRUE((NcclMachine{2, 4, kRdma, 0, 1, kRdma}.wants(1)));
  EXPECT_TRUE((NcclMachine{2, 8, kRdma | kMulticast}.wants(64)));
  EXPECT_TRUE((NcclMachine{2, 4, kRdma, 1}.wants(1, Collective::kAlltoall)));
  EXPECT_FALSE((NcclMachine{2, 4, kRdma, 2}.wants(1, Collective::kAlltoall)));

  constexpr uint64_t kPluggedIn = NcclHardware::kLibfabric | NcclHardware::kPlugIn;
  EXPECT_TRUE((NcclMachine{2, 4, kPluggedIn | kRdma}.wants(1)));
  EXPECT_FALSE((NcclMachine{2, 4, kPluggedIn, 0, 1, NcclHardware::kPlugIn}.wants(1)));
}

TEST(NcclRules, RanksThatShareAGpuMustAskAndNeedMps) {
  const plan::Preferences forced{Algorithm::kNccl};
  for (const int nodes : {1, 2}) {
    const NcclMachine shared{nodes, 16, kMulticast | kMps, 0, 2};
    EXPECT_FALSE(shared.wants(256));
    EXPECT_TRUE(shared.wants(256, Collective::kAllreduce, forced));
    EXPECT_FALSE((NcclMachine{nodes, 16, kMps, 0, 2, kMps}.wants(1, Collective::kBcast, forced)));
  }
}

TEST(NcclRules, TheUsersChoiceComesBeforeTheDefault) {
  const NcclMachine tcp{2, 1, 0};
  for (const Algorithm own : {Algorithm::kNodeRing, Algorithm::kOrdered})
    EXPECT_FALSE(tcp.wants(8, Collective::kAllreduce, {own}));
  EXPECT_TRUE(tcp.wants(8, Collective::kAllreduce, {Algorithm::kChain}));

  const plan::Rule rules[] = {{plan::Family::kBcast, Algorithm::kChain, 4 << 20},
                              {plan::Family::kBcast, Algorithm::kNccl, 8 << 20}};
  const plan::Preferences tuned{Algorithm::kAuto, 0, {rules, std::size(rules)}};
  const NcclMachine rdma{2, 1, kRdma};
  EXPECT_FALSE(tcp.wants(4, Collective::kBcast, tuned));
  EXPECT_TRUE(rdma.wants(8, Collective::kBcast, tuned));
  EXPECT_FALSE(rdma.wants(9, Collective::kBcast, tuned));
  EXPECT_TRUE((NcclMachine{1, 2, 0}.wants(1, Collective::kBcast, tuned)));
}

}  // namespace
}  // namespace rondo::engine
