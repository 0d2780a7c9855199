// Every plan delivers each rank's contribution exactly once, with no race and no deadlock.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "base/error.h"
#include "plan/build.h"
#include "plan/selection.h"
#include "scenario.h"

namespace rondo::test {
namespace {

TEST(Plans, AreRightForRandomCalls) {
  std::vector<int> used(static_cast<size_t>(Algorithm::kDirect) + 1);
  for (unsigned seed = 0; seed < 3000; ++seed) {
    std::mt19937 random(seed);
    const auto kind = static_cast<Kind>(seed % 2 == 0 ? 0 : random() % 8);
    const bool in_place = random() % 2 == 0;
    Scenario scenario(kind, draw_gpus(random, 12), in_place, 1 + random() % 20, random);
    if (random() % 2 == 0) scenario.draw_links(random);
    const bool some_unmappable = random() % 2 == 0;
    for (int rank = 0; rank < scenario.call.size(); ++rank) {
      const auto unmappable = [&] { return some_unmappable && random() % 3 == 0; };
      const bool inputs = unmappable() || (in_place && kind == Kind::kAlltoall);
      const bool outputs = unmappable() || (in_place && kind == Kind::kReduceScatter);
      scenario.use_scratch(rank, inputs, outputs, plan::kScratchGrain * (1 + random() % 12));
    }
    const auto forced =
        static_cast<Algorithm>(random() % static_cast<unsigned>(Algorithm::kDirect));
    const Algorithm algorithm = plan::select(scenario.call, scenario.topology, {forced}).algorithm;
    ++used[static_cast<size_t>(algorithm)];
    const bool in_rank_order = algorithm != Algorithm::kRing && algorithm != Algorithm::kTree;
    ASSERT_EQ(scenario.check(scenario.plans(algorithm, 256 * (random() % 5)), in_rank_order), "")
        << "seed " << seed << ", " << name_of(algorithm);
  }
  EXPECT_EQ(used[0], 0);
  for (size_t algorithm = 1; algorithm < used.size(); ++algorithm) EXPECT_GT(used[algorithm], 50);
}

TEST(Plans, ThatAreOrderedNeverFoldOrTakeARingOrTree) {
  std::mt19937 random(1);
  Scenario scenario(Kind::kAllreduce, {0, 1, 0, 2, 1}, false, 16 << 10, random);
  scenario.call.ordered = true;
  for (const Algorithm forced : {Algorithm::kRing, Algorithm::kTree}) {
    EXPECT_EQ(plan::select(scenario.call, scenario.topology, {forced}).algorithm,
              Algorithm::kTwoShot);
  }
  EXPECT_EQ(scenario.check(scenario.plans(Algorithm::kTwoShot, 0), true), "");
}

TEST(Plans, FoldLargeMessagesOnSharedGpus) {
  std::mt19937 random(1);
  for (const bool in_place : {false, true}) {
    const Scenario scenario(Kind::kAllreduce, {0, 1, 0, 2, 1}, in_place, 16 << 10, random);
    const auto plans = scenario.plans(Algorithm::kTwoShot, 0);
    EXPECT_EQ(plans[0].moves.size(), 3U);
    EXPECT_EQ(scenario.check(plans, false), "");
  }
}

TEST(Plans, ServeMoreRanksThanOneMoveHolds) {
  std::mt19937 random(1);
  std::vector<int> gpu_of_rank(256);
  for (size_t rank = 0; rank < gpu_of_rank.size(); ++rank)
    gpu_of_rank[rank] = static_cast<int>(rank % 8);
  const Scenario scenario(Kind::kAllreduce, gpu_of_rank, false, 9, random);
  for (const Algorithm forced : {Algorithm::kAuto, Algorithm::kRing, Algorithm::kTree}) {
    const Algorithm algorithm = plan::select(scenario.call, scenario.topology, {forced}).algorithm;
    EXPECT_EQ(scenario.check(scenario.plans(algorithm, 0), false), "") << name_of(algorithm);
  }
}

TEST(Plans, RefuseBlocksOfDifferentSizes) {
  const std::vector<BlockShape> sends = {{512, plan::kEveryPeer, 0}};
  const std::vector<BlockShape> expects = {{256, 0, 0}};
  plan::CallShape call{Pattern::kExchange, 0, {{sends, {}, 512}, {{}, expects, 256}}};
  plan::Topology topology;
  topology.assign({0, 0});
  plan::Plan plan;
  EXPECT_THROW(plan::build(call, topology, Algorithm::kFused, 0, 0, plan), Error);
}

class Checker : public testing::Test {
 protected:
  std::mt19937 random_{1};
  Scenario ring_{Kind::kAllreduce, {0, 1, 2}, true, 6, random_};
  std::vector<plan::Plan> plans_ = ring_.plans(Algorithm::kRing, 0);
};

TEST_F(Checker, FindsAMissingWait) {
  plans_[2].stages[1].waits = 0;
  EXPECT_NE(ring_.check(plans_, false).find("races"), std::string::npos);
}

TEST_F(Checker, FindsADeadlock) {
  for (plan::Plan& plan : plans_) plan.waits[0].tick = plan::kFinished;
  EXPECT_NE(ring_.check(plans_, false).find("for ever"), std::string::npos);
}

TEST_F(Checker, FindsAnEarlyReturn) {
  plans_[1].stages.back().waits = 0;
  EXPECT_NE(ring_.check(plans_, false).find("in use"), std::string::npos);
}

TEST_F(Checker, FindsAContributionCountedTwice) {
  plans_[1].operands[0] = plans_[1].operands[1];
  EXPECT_NE(ring_.check(plans_, false).find("wrong data"), std::string::npos);
}

TEST_F(Checker, FindsThatOneShotCannotWorkInPlace) {
  EXPECT_NE(ring_.check(ring_.plans(Algorithm::kOneShot, 0), false).find("races"),
            std::string::npos);
}

}  // namespace
}  // namespace rondo::test
