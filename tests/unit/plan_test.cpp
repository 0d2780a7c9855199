// Every plan delivers each rank's contribution exactly once, with no race and no deadlock.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "base/error.h"
#include "plan/build.h"
#include "plan/selection.h"
#include "plan_checker.h"

namespace rondo::test {
namespace {

using plan::BlockShape;

enum class Kind { kAllreduce, kReduce, kReduceScatter, kScan, kExscan, kAllgather, kAlltoall };

// A call, with what MPI says that each output must hold.
class Scenario {
 public:
  // `gpu_of_rank` is numbered as Topology wants it. Sizes are in cells, by pair of ranks.
  Scenario(Kind kind, const std::vector<int>& gpu_of_rank, bool in_place, uint64_t cells,
           std::mt19937& random)
      : kind_(kind), ranks_(static_cast<int>(gpu_of_rank.size())), in_place_(in_place) {
    constexpr Pattern kPatterns[] = {Pattern::kAllreduce, Pattern::kReduce, Pattern::kReduceScatter,
                                     Pattern::kScan,      Pattern::kExscan, Pattern::kExchange,
                                     Pattern::kExchange};
    topology.assign(gpu_of_rank);
    call.pattern = kPatterns[static_cast<size_t>(kind)];
    call.root = static_cast<int>(random() % ranks_);
    const bool uneven = kind == Kind::kReduceScatter || call.pattern == Pattern::kExchange;
    for (int i = 0; i < 2 * ranks_; ++i) {
      bytes_.push_back(kCellBytes * (uneven ? random() % (cells + 1) : cells));
    }
    inputs_.resize(ranks_);
    outputs_.resize(ranks_);
    for (int rank = 0; rank < ranks_; ++rank) add_rank(rank);
  }

  void use_scratch(int rank, bool inputs, bool outputs, uint64_t stride) {
    plan::RankShape& shape = call.ranks[rank];
    shape.inputs_in_scratch |= inputs;
    shape.outputs_in_scratch |= outputs;
    shape.scratch_stride = stride;
    memory[rank].scratch.bytes = stride * ((shape.inputs_in_scratch ? shape.inputs.size() : 0) +
                                           (shape.outputs_in_scratch ? shape.outputs.size() : 0));
  }

  std::vector<plan::Plan> plans(Algorithm algorithm, uint64_t chunk_bytes) const {
    std::vector<plan::Plan> all(ranks_);
    for (int rank = 0; rank < ranks_; ++rank) {
      plan::build(call, topology, algorithm, chunk_bytes, rank, all[rank]);
    }
    return all;
  }

  std::string check(std::vector<plan::Plan> all, bool in_rank_order) const {
    PlanChecker checker(memory, std::move(all));
    if (std::string fault = checker.run(); !fault.empty()) return fault;
    for (int rank = 0; rank < ranks_; ++rank) {
      for (size_t block = 0; block < outputs_[rank].size(); ++block) {
        for (uint64_t cell = 0; cell < outputs_[rank][block].bytes / kCellBytes; ++cell) {
          Value value = checker.output(rank, block, cell);
          // The same order of terms gives the same bits.
          if (kind_ == Kind::kAllreduce && value != checker.output(0, 0, cell))
            return "ranks differ";
          if (!in_rank_order) std::sort(value.begin(), value.end());
          if (value != expected(rank, block, cell)) return "wrong data on " + std::to_string(rank);
        }
      }
    }
    return {};
  }

  plan::Topology topology;
  plan::CallShape call;
  std::vector<RankMemory> memory;

 private:
  void add_blocks(int rank) {
    auto& inputs = inputs_[rank];
    auto& outputs = outputs_[rank];
    const bool per_peer_input = kind_ == Kind::kReduceScatter || kind_ == Kind::kAlltoall;
    if (!per_peer_input) inputs.push_back({bytes_[rank], plan::kEveryPeer, 0});
    for (int peer = 0; peer < ranks_; ++peer) {
      const uint64_t pair = in_place_ && peer == rank ? 0 : bytes_[rank + peer];
      if (kind_ == Kind::kReduceScatter) inputs.push_back({bytes_[peer], peer, 0});
      if (kind_ == Kind::kAlltoall) inputs.push_back({pair, peer, 0});
      if (kind_ == Kind::kAlltoall) outputs.push_back({pair, peer, 0});
      if (kind_ == Kind::kAllgather) outputs.push_back({bytes_[peer], peer, 0});
    }
    const bool no_result =
        (kind_ == Kind::kReduce && rank != call.root) || (kind_ == Kind::kExscan && rank == 0);
    if (call.pattern != Pattern::kExchange && !no_result) outputs.push_back({bytes_[rank], 0, 0});
  }

  void add_rank(int rank) {
    add_blocks(rank);
    plan::RankShape shape{inputs_[rank], outputs_[rank]};
    shape.in_place = in_place_;
    RankMemory& own = memory.emplace_back();
    own.place(shape.inputs, 0, own.inputs);
    const bool overlap = in_place_ && kind_ != Kind::kAllgather;
    own.place(shape.outputs, overlap ? 0 : own.scratch.address, own.outputs);
    for (const auto& blocks : {shape.inputs, shape.outputs}) {
      for (const BlockShape& block : blocks)
        shape.largest_block = std::max(shape.largest_block, block.bytes);
    }
    call.ranks.push_back(shape);
  }

  Value expected(int rank, size_t block, uint64_t cell) const {
    if (kind_ == Kind::kAllgather) return {{static_cast<int>(block), 0, cell}};
    if (kind_ == Kind::kAlltoall) return {{static_cast<int>(block), rank, cell}};
    const int end = kind_ == Kind::kScan ? rank + 1 : kind_ == Kind::kExscan ? rank : ranks_;
    Value value;
    value.reserve(end);
    for (int term = 0; term < end; ++term) {
      value.emplace_back(term, kind_ == Kind::kReduceScatter ? rank : 0, cell);
    }
    return value;
  }

  Kind kind_;
  int ranks_;
  bool in_place_;
  std::vector<uint64_t> bytes_;
  std::vector<std::vector<BlockShape>> inputs_;
  std::vector<std::vector<BlockShape>> outputs_;
};

std::vector<int> draw_gpus(std::mt19937& random, unsigned most_ranks) {
  std::vector<int> gpu_of_rank(1 + random() % most_ranks);
  const int most_gpus = static_cast<int>(1 + random() % 9);
  int gpus = 0;
  for (int& gpu : gpu_of_rank) {
    gpu = std::min(gpus, static_cast<int>(random() % most_gpus));
    if (gpu == gpus) ++gpus;
  }
  return gpu_of_rank;
}

TEST(Plans, AreRightForRandomCalls) {
  std::vector<int> used(static_cast<size_t>(Algorithm::kDirect) + 1);
  for (unsigned seed = 0; seed < 3000; ++seed) {
    std::mt19937 random(seed);
    const auto kind = static_cast<Kind>(seed % 2 == 0 ? 0 : random() % 7);
    const bool in_place = random() % 2 == 0;
    Scenario scenario(kind, draw_gpus(random, 12), in_place, 1 + random() % 20, random);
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
