#include "plan/selection.h"

#include <gtest/gtest.h>

#include "engine/team/links.h"

namespace rondo::plan {
namespace {

class Selecting : public testing::Test {
 protected:
  void place(const std::vector<int>& gpu_of_rank) {
    topology_.assign(gpu_of_rank);
    call_.ranks.resize(gpu_of_rank.size());
  }
  Selection select_for(uint64_t bytes, Algorithm forced = Algorithm::kAuto) {
    block_.bytes = bytes;
    for (RankShape& rank : call_.ranks) {
      rank.inputs = rank.outputs = {&block_, 1};
      rank.largest_block = bytes;
    }
    return select(call_, topology_, {forced, 0, tuned_});
  }

  BlockShape block_{};
  CallShape call_;
  Topology topology_;
  std::vector<Rule> tuned_;
};

TEST_F(Selecting, TunedRulesComeFirstWhereTheyFitAndApply) {
  Rule& rule = tuned_.emplace_back(Rule{Family::kAllreduce, Algorithm::kTree});
  rule.from = 100;
  rule.up_to = 200;
  rule.ranks = 3;
  rule.gpus = 2;
  rule.chunk_size = 512;
  place({0, 1, 1});
  for (const uint64_t bytes : {100, 200}) EXPECT_EQ(select_for(bytes).algorithm, Algorithm::kTree);
  for (const uint64_t bytes : {99, 201})
    EXPECT_EQ(select_for(bytes).algorithm, Algorithm::kOneShot);
  EXPECT_EQ(select_for(150).chunk_size, 512U);
  EXPECT_EQ(select(call_, topology_, {Algorithm::kAuto, 256, tuned_}).chunk_size, 256U);
  EXPECT_EQ(select_for(150, Algorithm::kRing).algorithm, Algorithm::kRing);

  call_.ordered = true;
  EXPECT_EQ(select_for(150).algorithm, Algorithm::kOneShot);
  call_.ordered = false;
  for (const std::vector<int>& other_shape : {std::vector{0, 1}, std::vector{0, 1, 2}}) {
    place(other_shape);
    EXPECT_EQ(select_for(150).algorithm, Algorithm::kOneShot);
  }
}

TEST_F(Selecting, OneGpuAlwaysTakesTheFusedKernel) {
  place({0, 0, 0});
  EXPECT_EQ(select_for(8).algorithm, Algorithm::kFused);
  EXPECT_EQ(select_for(1 << 30, Algorithm::kRing).algorithm, Algorithm::kFused);
}

TEST_F(Selecting, SeveralGpusGoBySize) {
  place({0, 1, 2, 3});
  EXPECT_EQ(select_for(8).algorithm, Algorithm::kOneShot);
  EXPECT_EQ(select_for(1 << 30).algorithm, Algorithm::kTwoShot);
  EXPECT_EQ(select_for(8, Algorithm::kTree).algorithm, Algorithm::kTree);
  call_.ranks[2].in_place = true;
  EXPECT_EQ(select_for(8, Algorithm::kOneShot).algorithm, Algorithm::kTwoShot);
}

TEST_F(Selecting, AvoidsLinksThatFailed) {
  place({0, 1, 2, 3});
  topology_.cut(1, 2);
  EXPECT_EQ(select_for(8).algorithm, Algorithm::kTree);
  EXPECT_EQ(select_for(1 << 30).algorithm, Algorithm::kRing);
  topology_.cut(2, 1);
  EXPECT_EQ(select_for(1 << 30).algorithm, Algorithm::kTree);
  topology_.cut(0, 2);
  EXPECT_EQ(select_for(8).fallback, Fallback::k_ipc);
  place({0, 1, 2, 3});
  EXPECT_EQ(select_for(8).algorithm, Algorithm::kOneShot);
}

engine::GpuName gpu_named(int number) { return {{}, number}; }

Topology arrange(const engine::Links& links, const std::vector<int>& gpu_of_rank) {
  std::vector<std::optional<engine::GpuName>> names(gpu_of_rank.size());
  std::transform(gpu_of_rank.begin(), gpu_of_rank.end(), names.begin(), gpu_named);
  return links.arrange(names).topology;
}

TEST_F(Selecting, FindsARingThatAvoidsThem) {
  engine::Links links;
  const std::vector<int> gpu_of_rank{0, 1, 2, 3, 1};
  call_.ranks.resize(gpu_of_rank.size());
  topology_ = arrange(links, gpu_of_rank);
  for (const auto& [gpu, other] : {std::pair(0, 1), {1, 0}, {2, 3}, {3, 2}}) {
    topology_.cut(gpu, other);
    links.record(gpu_named(gpu), gpu_named(other), false, false, 0);
  }
  EXPECT_EQ(select_for(1 << 30).fallback, Fallback::k_ipc);
  topology_ = arrange(links, gpu_of_rank);
  EXPECT_EQ(select_for(1 << 30).algorithm, Algorithm::kRing);
  EXPECT_EQ(topology_.gpu_of(1), topology_.gpu_of(4));
}

TEST_F(Selecting, NumbersGpusByWhereTheySit) {
  engine::Links links;
  for (const auto& [gpu, position] : {std::pair(0, 10), {1, 30}, {2, 20}, {3, 40}}) {
    links.record_place(gpu_named(gpu), {static_cast<uint64_t>(position), 0});
  }
  topology_ = arrange(links, {0, 1, 2, 3});
  EXPECT_EQ(topology_.launcher_of(1), 2);
  EXPECT_EQ(topology_.launcher_of(2), 1);
}

// Every pair works, and those that `is_slow` names have no NVLink.
template <class IsSlow>
engine::Links links_of_four(const IsSlow& is_slow, uint64_t sockets = 1) {
  engine::Links links;
  for (int gpu = 0; gpu < 4; ++gpu) {
    links.record_place(gpu_named(gpu), {0, static_cast<uint64_t>(gpu) * sockets / 4});
    for (int other = 0; other < 4; ++other)
      links.record(gpu_named(gpu), gpu_named(other), true, is_slow(gpu, other), 0);
  }
  return links;
}

TEST_F(Selecting, KeepsNvlinkPairsTogetherAndTakesARingBetweenThem) {
  call_.ranks.resize(4);
  topology_ = arrange(links_of_four([](int a, int b) { return a % 2 != b % 2; }), {0, 1, 2, 3});
  EXPECT_EQ(topology_.launcher_of(1), 2);
  EXPECT_EQ(topology_.islands(), (std::vector{0, 2, 4}));
  EXPECT_EQ(select_for(1 << 30).algorithm, Algorithm::kRing);
  EXPECT_EQ(select_for(1 << 20).algorithm, Algorithm::kTwoShot);
}

TEST_F(Selecting, TakesARingOnPcieOnlyAcrossSockets) {
  call_.ranks.resize(4);
  const auto always = [](int, int) { return true; };
  topology_ = arrange(links_of_four(always), {0, 1, 2, 3});
  EXPECT_EQ(select_for(1 << 30).algorithm, Algorithm::kTwoShot);
  topology_ = arrange(links_of_four(always, 2), {0, 1, 2, 3});
  EXPECT_EQ(topology_.link(1, 2), Link::kBetweenSockets);
  EXPECT_EQ(select_for(1 << 30).algorithm, Algorithm::kRing);
}

TEST_F(Selecting, BelievesTheFasterOfTwoFindings) {
  topology_ = arrange(links_of_four([](int gpu, int) { return gpu == 0; }), {0, 1, 2, 3});
  EXPECT_FALSE(topology_.has_link(Link::kPcie));
}

TEST_F(Selecting, DeclinesMoreRanksOnAGpuThanAKernelTakes) {
  place(std::vector<int>(96));
  EXPECT_EQ(select_for(8).algorithm, Algorithm::kFused);
  place(std::vector<int>(97));
  EXPECT_EQ(select_for(8).fallback, Fallback::k_limit);
}

}  // namespace
}  // namespace rondo::plan
