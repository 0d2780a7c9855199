// Every script gives the result of its plan, with no race on a slot and no deadlock.
#include <gtest/gtest.h>

#include <set>

#include "plan/selection.h"
#include "scenario.h"
#include "script_checker.h"

namespace rondo::test {
namespace {

plan::Room room_of(uint32_t blocks, int ranks, uint64_t slot_bytes, uint64_t packet_bytes) {
  return {blocks, std::vector<uint64_t>(ranks, slot_bytes),
          std::vector<uint64_t>(ranks, packet_bytes)};
}

TEST(Scripts, AreRightForRandomCalls) {
  int with_packets = 0;
  int with_credits = 0;
  int reusing_one_set = 0;
  int lagging = 0;
  std::set<Kind> in_a_ring;
  for (unsigned seed = 0; seed < 9000; ++seed) {
    std::mt19937 random(seed);
    const auto kind = static_cast<Kind>(seed % 3 == 0 ? 0 : random() % 8);
    const bool in_place = random() % 2 == 0;
    Scenario scenario(kind, draw_gpus(random, 7), in_place, 1 + random() % 70, random);
    if (random() % 2 == 0) scenario.draw_links(random);
    const int ranks = scenario.call.size();
    const plan::CallShape call = plan::for_scripts(scenario.call);
    const plan::Topology apart = plan::each_rank_apart(scenario.topology, ranks);
    const auto forced =
        static_cast<Algorithm>(random() % static_cast<unsigned>(Algorithm::kDirect));
    const Algorithm algorithm = plan::select(call, apart, {forced}).algorithm;
    const plan::Room room = room_of(1 + random() % 4, ranks, uint64_t{8 << 10} << random() % 4,
                                    random() % 3 == 0 ? 256 << 10 : 0);
    const auto scripts = plan::write_scripts(call, apart, algorithm, room);
    const bool has_data = std::any_of(call.ranks.begin(), call.ranks.end(),
                                      [](const auto& rank) { return rank.largest_block != 0; });
    if (!scripts && (!has_data || (in_place && kind == Kind::kReduceScatter))) continue;
    ASSERT_TRUE(scripts) << "seed " << seed;
    const bool in_rank_order = algorithm != Algorithm::kRing && algorithm != Algorithm::kTree;
    ASSERT_EQ(scenario.check_with(ScriptChecker(scenario.memory, *scripts), in_rank_order), "")
        << "seed " << seed << ", " << name_of(algorithm);

    ASSERT_LE(scripts->blocks, room.blocks);
    lagging += scripts->lag != 0 ? 1 : 0;
    if (algorithm == Algorithm::kRing) in_a_ring.insert(kind);
    with_packets += scripts->packets ? 1 : 0;
    reusing_one_set += scripts->depth == 1 && scripts->turns() > 1 ? 1 : 0;
    for (const plan::Script::Step& step : (*scripts)[0].steps) {
      for (const plan::Script::Wait& wait : step.waits) with_credits += wait.lag != 0 ? 1 : 0;
    }
  }
  EXPECT_GT(std::min({with_packets, with_credits, reusing_one_set, lagging}), 100);
  EXPECT_EQ(in_a_ring.size(), 5U);
}

// Four ranks, and one thread block that takes six windows.
class ScriptsOfFour : public testing::Test {
 protected:
  plan::Scripts lowered(Algorithm algorithm) {
    plan::Scripts scripts{{}, 4 * kCellBytes, 6, 1};
    EXPECT_TRUE(plan::lower(scenario_.call, scenario_.topology, algorithm, scripts));
    return scripts;
  }
  std::string check(const plan::Scripts& scripts) const {
    return scenario_.check_with(ScriptChecker(scenario_.memory, scripts), false);
  }

  std::mt19937 random_{1};
  Scenario scenario_{Kind::kAllreduce, {0, 1, 2, 3}, false, 24, random_};
};

// The other GPUs share the work only if the message is long.
TEST(Scripts, OfALongReduceAreRight) {
  std::mt19937 random(1);
  const Scenario scenario(Kind::kReduce, {0, 1, 2, 3}, true, 4099, random);
  const auto scripts = plan::write_scripts(scenario.call, scenario.topology, Algorithm::kDirect,
                                           room_of(3, 4, 1 << 20, 0));
  ASSERT_TRUE(scripts);
  EXPECT_EQ(scenario.check_with(ScriptChecker(scenario.memory, *scripts), true), "");
  EXPECT_EQ(scenario.check(scenario.plans(Algorithm::kDirect, 0), true), "");
}

TEST_F(ScriptsOfFour, TwoShotHasThreeStepsAndSlotsForOneWindow) {
  const plan::Scripts scripts = lowered(Algorithm::kTwoShot);
  EXPECT_EQ(scripts.depth, 1U);
  for (const plan::Script& script : scripts.ranks) {
    EXPECT_EQ(script.steps.size(), 3U);
    EXPECT_EQ(script.slot_bytes, scripts.window_bytes);
  }
}

TEST_F(ScriptsOfFour, TheCheckerFindsASlotThatIsFilledAgainWithoutItsCredit) {
  // In a Bcast, no data comes back to tell the root that its slots are empty.
  scenario_ = Scenario(Kind::kBcast, {0, 1, 2, 3}, false, 24, random_);
  const int root = scenario_.call.root;
  plan::Scripts scripts = lowered(Algorithm::kDirect);
  ASSERT_EQ(check(scripts), "");
  ASSERT_EQ(scripts[root].steps[0].waits.size(), 3U);
  scripts.ranks[root].steps[0].waits.pop_back();
  EXPECT_NE(check(scripts).find("races"), std::string::npos);
}

TEST_F(ScriptsOfFour, TheCheckerFindsALaggingMoveWhoseLastTurnIsMissing) {
  scenario_ = Scenario(Kind::kBcast, {0, 1, 2, 3}, false, 24, random_);
  plan::Scripts scripts = lowered(Algorithm::kTwoShot);
  ASSERT_EQ(check(scripts), "");
  scripts.lag = 0;
  EXPECT_NE(check(scripts).find("wrong data"), std::string::npos);
}

TEST_F(ScriptsOfFour, TheCheckerFindsThatOneShotNeedsTwoSetsOfSlots) {
  plan::Scripts scripts = lowered(Algorithm::kOneShot);
  ASSERT_EQ(check(scripts), "");
  scripts.depth = 1;
  EXPECT_NE(check(scripts).find("races"), std::string::npos);
}

TEST_F(ScriptsOfFour, TheCheckerFindsAMissingWaitAndADeadlock) {
  plan::Scripts scripts = lowered(Algorithm::kTwoShot);
  scripts.ranks[3].steps[1].waits.pop_back();
  EXPECT_NE(check(scripts).find("races"), std::string::npos);
  scripts = lowered(Algorithm::kTwoShot);
  scripts.ranks[0].steps[0].waits.push_back({1, 1, 0});
  EXPECT_NE(check(scripts).find("for ever"), std::string::npos);
}

TEST_F(ScriptsOfFour, NoneIsWrittenOverALinkThatWorksOnlyOneWay) {
  scenario_.topology.cut(0, 1);
  plan::Scripts scripts{{}, 4 * kCellBytes, 6, 1};
  EXPECT_FALSE(plan::lower(scenario_.call, scenario_.topology, Algorithm::kRing, scripts));
}

}  // namespace
}  // namespace rondo::test
