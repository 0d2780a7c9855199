// Plans across nodes deliver each contribution exactly once, with no race and no deadlock, and a
// rank's share of the work grows as its algorithm says.
#include <gtest/gtest.h>

#include <cstdlib>
#include <numeric>
#include <random>

#include "base/random.h"
#include "network_checker.h"
#include "plan/network/build.h"
#include "plan/network/cost.h"
#include "plan/network/example.h"
#include "plan/network/layout.h"
#include "plan/network/relay.h"
#include "plan/network/selection.h"

namespace rondo::test {
namespace {

using plan::Family;

class JobOnPaper {
 public:
  JobOnPaper(Collective collective, const plan::NodeMap& nested, uint64_t cells, int root = 0,
             bool ordered = false)
      : collective_(collective),
        nested_(nested),
        flattened_(nested.flattened(ordered)),
        ranks_(nested.ranks()),
        root_(root),
        example_(collective, ranks_, cells * kCellBytes, root),
        ordered_(ordered),
        flat(plan::needs_flat_layout(collective, nested, ordered)) {
    for (int rank = 0; rank < ranks_; ++rank) shapes_.push_back(example_.shape_of(rank));
  }

  // For the v-forms. Each pair of ranks gets its own size, the same both ways.
  void draw_sizes(std::mt19937& random, uint64_t most_cells) {
    std::vector<uint64_t> sizes(2 * static_cast<size_t>(ranks_));
    for (uint64_t& size : sizes) size = kCellBytes * (random() % (most_cells + 1));
    for (int rank = 0; rank < ranks_; ++rank) {
      for (Span<const plan::BlockShape>* blocks : {&shapes_[rank].inputs, &shapes_[rank].outputs}) {
        auto& own = storage_.emplace_back(blocks->begin(), blocks->end());
        for (plan::BlockShape& block : own) {
          const int owner = block.peer == plan::kEveryPeer ? rank : block.peer;
          block.bytes = sizes[traits_of(collective_).size == Size::kShared ? owner : rank + owner];
        }
        *blocks = own;
      }
    }
  }

  // As the engine does, this makes the layout flat where a rank's blocks overwrite others.
  void work_in_place() {
    const CollectiveTraits& traits = traits_of(collective_);
    if (!traits.reduces() && traits.send != Blocks::kPerPeer) return;
    flat |= traits.send != Blocks::kOne;
    for (int rank = 0; rank < ranks_; ++rank) {
      plan::RankShape& shape = shapes_[rank];
      shape.in_place = true;
      if (traits.reduces()) continue;
      auto& own = storage_.emplace_back(shape.outputs.begin(), shape.outputs.end());
      own[rank].bytes = 0;
      shape.inputs = shape.outputs = own;
    }
  }

  void make_unmappable(int rank, bool inputs, bool outputs) {
    shapes_[rank].inputs_in_scratch = inputs;
    shapes_[rank].outputs_in_scratch = shapes_[rank].in_place ? inputs : outputs;
  }

  // As in the engine, the layout becomes flat if scratch is needed and cannot be used.
  Algorithm make_plans(Algorithm forced, uint64_t chunk_bytes) {
    const plan::NodeMap nodes = flat ? flattened_ : nested_.split(group);
    plan::Job job = example_.job(nodes, flat, chunk_bytes);
    job.ordered = ordered_;
    const Algorithm algorithm = plan::select(job, {forced}).algorithm;
    for (plan::RankShape& shape : shapes_) {
      if (flat || !shape.uses_scratch()) continue;
      flat = !plan::can_be_relayed(job, algorithm);
      if (flat) return make_plans(forced, chunk_bytes);
      shape.scratch_bytes =
          plan::relay_bytes(job, shape.inputs_in_scratch, shape.outputs_in_scratch);
    }
    plans.resize(ranks_);
    teams_.clear();
    for (int rank = 0; rank < ranks_; ++rank) {
      teams_.push_back(nested_.ranks_on(nested_.node_of(rank)));
      std::vector<plan::RankShape> local;
      for (const int member : teams_.back()) local.push_back(shapes_[member]);
      const plan::Site site = plan::site_of(job, rank, local, nested_.index_of(rank), {});
      is_relayed |= site.is_relayed();
      plan::build(site, algorithm, plans[rank]);
    }
    return algorithm;
  }

  std::string check() const {
    if (touches_what_it_cannot_map()) return "a rank touches memory that it cannot map";
    const std::vector<RankMemory> memory = lay_out();
    NetworkChecker checker(memory, plans, teams_);
    if (std::string fault = checker.run(); !fault.empty()) return fault;
    std::vector<uint64_t> sums;
    for (int rank = 0; rank < ranks_; ++rank) {
      for (size_t block = 0; block < shapes_[rank].outputs.size(); ++block) {
        const uint64_t cells = shapes_[rank].outputs[block].bytes / kCellBytes;
        expect(rank, block, cells, sums);
        for (uint64_t cell = 0; cell < cells; ++cell) {
          const Symbol& value = checker.output(rank, block, cell);
          if (value.sum != sums[cell]) return "wrong data on " + std::to_string(rank);
          if (ordered_ && value.order != rank_order(rank, cell)) return "out of order";
          if (collective_ == Collective::kAllreduce &&
              value.order != checker.output(0, 0, cell).order) {
            return "ranks differ";
          }
        }
      }
    }
    return {};
  }

 private:
  std::vector<RankMemory> lay_out() const {
    std::vector<RankMemory> memory(ranks_);
    for (int rank = 0; rank < ranks_; ++rank) {
      RankMemory& own = memory[rank];
      own.place(shapes_[rank].inputs, 0, own.inputs);
      own.place(shapes_[rank].outputs, shapes_[rank].in_place ? 0 : own.scratch.address,
                own.outputs);
      own.scratch.bytes = shapes_[rank].scratch_bytes;
    }
    return memory;
  }

  bool touches_what_it_cannot_map() const {
    for (int rank = 0; rank < ranks_; ++rank) {
      for (const plan::Operand& operand : plans[rank].operands) {
        const int owner = teams_[rank][operand.rank];
        if (owner != rank &&
            ((operand.space == plan::Space::kInput && shapes_[owner].inputs_in_scratch) ||
             (operand.space == plan::Space::kOutput && shapes_[owner].outputs_in_scratch))) {
          return true;
        }
      }
    }
    return false;
  }

  // That of ((rank 0, rank 1), rank 2), and so on.
  uint32_t rank_order(int rank, uint64_t cell) const {
    const Pattern pattern = traits_of(collective_).pattern;
    const int terms = pattern == Pattern::kScan     ? rank + 1
                      : pattern == Pattern::kExscan ? rank
                                                    : ranks_;
    const size_t input = pattern == Pattern::kReduceScatter ? rank : 0;
    uint32_t order = term_of(0, input, cell).order;
    for (int term = 1; term < terms; ++term) {
      order = static_cast<uint32_t>(digest_of({order, term_of(term, input, cell).order}));
    }
    return order;
  }

  // What MPI says that a block must hold. `sums` has that of the last block asked about.
  void expect(int rank, size_t block, uint64_t cells, std::vector<uint64_t>& sums) const {
    const CollectiveTraits& traits = traits_of(collective_);
    const auto add = [&](int sender, size_t input) {
      for (uint64_t cell = 0; cell < cells; ++cell) sums[cell] += term_of(sender, input, cell).sum;
    };
    if (traits.pattern == Pattern::kScan || traits.pattern == Pattern::kExscan) {
      sums.resize(cells);
      return add(traits.pattern == Pattern::kScan ? rank : rank - 1, 0);
    }
    if (traits.pattern == Pattern::kAllreduce && rank != 0) return;
    sums.assign(cells, 0);
    const size_t input = traits.send >= Blocks::kPerMember ? rank : 0;
    if (!traits.reduces())
      return add(traits.receive >= Blocks::kPerMember ? static_cast<int>(block) : root_, input);
    for (int sender = 0; sender < ranks_; ++sender) add(sender, input);
  }

  Collective collective_;
  const plan::NodeMap& nested_;
  plan::NodeMap flattened_;
  int ranks_;
  int root_;
  plan::Example example_;
  bool ordered_;
  std::vector<plan::RankShape> shapes_;
  std::deque<std::vector<plan::BlockShape>> storage_;
  std::vector<Span<const int>> teams_;

 public:
  bool flat;
  size_t group = plan::kWholeHost;
  bool is_relayed = false;
  std::vector<plan::Plan> plans;
};

Algorithm draw_algorithm(std::mt19937& random) {
  constexpr auto kFirst = static_cast<unsigned>(Algorithm::kDoubling);
  return static_cast<Algorithm>(kFirst +
                                random() % (static_cast<unsigned>(Algorithm::kEnd) - kFirst));
}

TEST(NetworkPlans, AreRightForRandomCallsAndLayouts) {
  std::map<Algorithm, int> used;
  for (unsigned seed = 0; seed < 4000; ++seed) {
    std::mt19937 random(seed);
    std::vector<int> labels(2 + random() % 20);
    const size_t most_nodes = 2 + random() % (labels.size() - 1);
    for (int& label : labels) label = static_cast<int>(random() % most_nodes);
    const plan::NodeMap nodes(labels);
    const auto collective = static_cast<Collective>(
        seed % 5 == 0 ? 0 : random() % static_cast<unsigned>(Collective::kNeighborAllgather));
    const bool per_rank = plan::Example::blocks_in_volume(collective, 2) == 2;
    const uint64_t cells = 1 + random() % (per_rank ? 24 : 300);

    JobOnPaper job(collective, nodes, cells, static_cast<int>(random() % labels.size()));
    if (traits_of(collective).size == Size::kPrivate || collective == Collective::kAllgatherv ||
        collective == Collective::kReduceScatter) {
      job.draw_sizes(random, cells);
    }
    job.flat |= nodes.nodes() == 1 || random() % 4 == 0;
    if (random() % 3 == 0) job.work_in_place();
    job.group = plan::kGroups[random() % 3];
    const Algorithm algorithm = job.make_plans(draw_algorithm(random), kCellBytes * (random() % 4));
    ++used[algorithm];
    ASSERT_EQ(job.check(), "") << "seed " << seed << ", " << traits_of(collective).name << ", "
                               << name_of(algorithm);
  }
  EXPECT_EQ(used.size(), 8U);
  for (const auto& [algorithm, times] : used) EXPECT_GT(times, 10) << name_of(algorithm);
}

TEST(NetworkPlans, RelayMemoryThatCannotBeMapped) {
  constexpr Collective kRelayed[] = {Collective::kAllreduce, Collective::kAllgatherv,
                                     Collective::kReduceScatter, Collective::kBcast,
                                     Collective::kReduce};
  constexpr Algorithm kAlgorithms[] = {Algorithm::kNodeRing, Algorithm::kChain,
                                       Algorithm::kDoubleTree};
  std::map<Collective, int> relayed;
  for (unsigned seed = 0; seed < 1500; ++seed) {
    std::mt19937 random(seed);
    std::vector<int> labels;
    const unsigned fewest = 1 + random() % 4;
    for (int node = 0, count = static_cast<int>(2 + random() % 4); node < count; ++node)
      labels.insert(labels.end(), fewest + random() % 3, node);
    if (random() % 3 == 0) std::shuffle(labels.begin(), labels.end(), random);
    const plan::NodeMap nodes(labels);
    const Collective collective = kRelayed[seed % std::size(kRelayed)];
    const bool per_rank = plan::Example::blocks_in_volume(collective, 2) == 2;
    const uint64_t cells = 1 + random() % (per_rank ? 24 : 300);
    JobOnPaper job(collective, nodes, cells, static_cast<int>(random() % labels.size()));
    if (per_rank) job.draw_sizes(random, cells);
    if (random() % 3 == 0) job.work_in_place();
    for (int rank = 0; rank < nodes.ranks(); ++rank)
      job.make_unmappable(rank, random() % 4 != 0, random() % 4 != 0);
    job.group = plan::kGroups[random() % 3];
    job.make_plans(kAlgorithms[plan::has_root(plan::family_of(collective)) ? 1 + random() % 2 : 0],
                   kCellBytes * (random() % 4));
    ASSERT_EQ(job.check(), "") << "seed " << seed << ", " << traits_of(collective).name;
    relayed[collective] += job.is_relayed ? 1 : 0;
  }
  for (const Collective collective : kRelayed) EXPECT_GT(relayed[collective], 100);
}

// Only long messages take several chains.
TEST(NetworkPlans, OfFlatJobsLeaveAHostByManyOfItsRanks) {
  const plan::NodeMap hosts = plan::NodeMap::even(2, 4);
  for (const auto& [collective, senders] :
       {std::pair(Collective::kAllreduce, 4U), {Collective::kBcast, 3U}}) {
    JobOnPaper job(collective, hosts, 1000, 1);
    job.flat = true;
    job.make_plans(collective == Collective::kBcast ? Algorithm::kChain : Algorithm::kNodeRing,
                   kCellBytes);
    ASSERT_EQ(job.check(), "");
    std::set<int> leaving;
    for (int rank = 0; rank < 4; ++rank) {
      for (const plan::Transfer& send : job.plans[rank].sends) {
        if (send.peer >= 4) leaving.insert(rank);
      }
    }
    EXPECT_EQ(leaving.size(), senders);
  }
}

TEST(NetworkPlans, ThatAreOrderedTakeTheRanksInOrderWhereverTheyAre) {
  int nested = 0;
  for (unsigned seed = 0; seed < 1000; ++seed) {
    std::mt19937 random(seed);
    std::vector<int> labels(2 + random() % 16);
    for (int& label : labels) label = static_cast<int>(random() % labels.size());
    if (random() % 2 == 0) std::sort(labels.begin(), labels.end());
    const plan::NodeMap nodes(labels);
    const auto collective =
        static_cast<Collective>(random() % static_cast<unsigned>(Collective::kBcast));
    const uint64_t cells = 1 + random() % 60;
    JobOnPaper job(collective, nodes, cells, static_cast<int>(random() % labels.size()), true);
    if (collective == Collective::kReduceScatter) job.draw_sizes(random, cells);
    job.flat |= nodes.nodes() == 1;
    if (random() % 3 == 0) job.work_in_place();
    job.make_plans(draw_algorithm(random), kCellBytes * (random() % 4));
    ASSERT_EQ(job.check(), "") << "seed " << seed << ", " << traits_of(collective).name;
    if (!job.flat) ++nested;
  }
  EXPECT_GT(nested, 100);
}

constexpr Collective kOfFamily[] = {
    Collective::kAllreduce, Collective::kAllgather, Collective::kReduceScatterBlock,
    Collective::kBcast,     Collective::kReduce,    Collective::kScan,
    Collective::kAlltoall,  Collective::kGather};

// With a block for every pair of ranks, 4,096 of them take 6 GiB: RONDO_TEST_LARGE=1 asks for that.
TEST(NetworkPlans, AreRightForThousandsOfRanks) {
  for (const plan::Rule& rule : plan::built_in_rules()) {
    if (!uses_network(rule.algorithm)) continue;
    const Collective collective = kOfFamily[static_cast<size_t>(rule.family)];
    const bool per_rank = plan::Example::blocks_in_volume(collective, 2) == 2;
    const bool per_pair = per_rank && collective != Collective::kGather;
    const plan::NodeMap nodes =
        plan::NodeMap::even(per_pair && std::getenv("RONDO_TEST_LARGE") == nullptr ? 65 : 512, 8);
    JobOnPaper job(collective, nodes, per_rank ? 1 : 512, 5);
    EXPECT_EQ(job.make_plans(rule.algorithm, 32 << 10), rule.algorithm);
    EXPECT_EQ(job.check(), "") << traits_of(collective).name << ", " << name_of(rule.algorithm);
  }
}

plan::Plan plan_of(Collective collective, Algorithm algorithm, const plan::NodeMap& nodes,
                   uint64_t block_bytes, int rank) {
  const plan::Example example(collective, nodes.ranks(), block_bytes, 0);
  const auto shapes = example.shapes_of(nodes.ranks_on(nodes.node_of(rank)));
  plan::Plan plan;
  plan::build({example.job(nodes, false, 0), rank, shapes, 0, {}}, algorithm, plan);
  return plan;
}

TEST(NetworkPlans, OfTreesAndDoublingGrowLogarithmically) {
  const plan::NodeMap thousand = plan::NodeMap::even(1000, 8);
  const plan::NodeMap ten_thousand = plan::NodeMap::even(10000, 8);
  const auto largest = [](Collective collective, Algorithm algorithm, const plan::NodeMap& nodes) {
    std::pair<size_t, size_t> stages_and_peers;
    for (int node = 0; node < nodes.nodes(); node += 97) {
      const plan::Plan plan = plan_of(collective, algorithm, nodes, 1 << 20, 8 * node);
      stages_and_peers =
          std::max(stages_and_peers, {plan.stages.size(), plan::peers_of(plan).size()});
    }
    return stages_and_peers;
  };
  using Pair = std::pair<size_t, size_t>;
  // 9 and 13 doublings, the partner beyond them, and the two stages that end every plan.
  EXPECT_EQ(largest(Collective::kAllreduce, Algorithm::kDoubling, thousand), Pair(12, 10));
  EXPECT_EQ(largest(Collective::kAllreduce, Algorithm::kDoubling, ten_thousand), Pair(16, 14));
  for (const auto& [collective, algorithm] :
       {std::pair(Collective::kAllreduce, Algorithm::kDoubleTree),
        {Collective::kBcast, Algorithm::kNodeTree},
        {Collective::kReduce, Algorithm::kChain}}) {
    EXPECT_EQ(largest(collective, algorithm, ten_thousand),
              largest(collective, algorithm, thousand));
    EXPECT_LE(largest(collective, algorithm, ten_thousand).second, 4U);
  }
}

TEST(NetworkPlans, SendWhatTheCostModelSays) {
  const plan::NodeMap nodes = plan::NodeMap::even(16, 2);
  constexpr uint64_t kVolume = 8 << 20;
  for (const plan::Rule& rule : plan::built_in_rules()) {
    if (!uses_network(rule.algorithm)) continue;
    if (rule.family == Family::kScan || rule.family == Family::kOther) continue;
    const Collective collective = kOfFamily[static_cast<size_t>(rule.family)];
    const uint64_t block = kVolume / plan::Example::blocks_in_volume(collective, nodes.ranks());
    uint64_t busiest = 0;
    for (int node = 0; node < nodes.nodes(); ++node) {
      std::array<uint64_t, 2> bytes{};
      for (const int rank : nodes.ranks_on(node)) {
        const plan::Plan plan = plan_of(collective, rule.algorithm, nodes, block, rank);
        for (const plan::Transfer& send : plan.sends) bytes[0] += send.bytes;
        for (const plan::Transfer& receive : plan.receives) bytes[1] += receive.bytes;
      }
      busiest = std::max({busiest, bytes[0], bytes[1]});
    }
    const plan::Job job = plan::Example(collective, nodes.ranks(), block, 0).job(nodes, false, 0);
    EXPECT_EQ(plan::cost_of(job, rule.algorithm, {1, 1, 1}).node_bytes, busiest)
        << traits_of(collective).name << ", " << name_of(rule.algorithm);
  }
}

class CheckerAcrossNodes : public testing::Test {
 protected:
  void SetUp() override {
    job_.make_plans(Algorithm::kNodeRing, kCellBytes);
    ASSERT_EQ(job_.check(), "");
  }
  void expect_fault(const std::string& words) const {
    EXPECT_NE(job_.check().find(words), std::string::npos) << job_.check();
  }

  plan::NodeMap nodes_ = plan::NodeMap::even(3, 2);
  JobOnPaper job_{Collective::kAllreduce, nodes_, 96};
};

TEST_F(CheckerAcrossNodes, FindsASlotReusedEarly) {
  job_.plans[0].receives[8].after_stages = 0;
  expect_fault("races with a transfer");
}

TEST_F(CheckerAcrossNodes, FindsADeadlock) {
  for (plan::Plan& plan : job_.plans) plan.stages[0].receives = 1;
  expect_fault("for ever");
}

TEST_F(CheckerAcrossNodes, FindsAnEarlyReturn) {
  job_.plans[1].stages.back().waits = 0;
  expect_fault("in use");
}

TEST_F(CheckerAcrossNodes, FindsAContributionCountedTwice) {
  job_.plans[0].operands[0] = job_.plans[0].operands[1];
  expect_fault("wrong data");
}

TEST_F(CheckerAcrossNodes, FindsARelayThatDoesNotWait) {
  job_.make_unmappable(1, true, true);
  job_.make_plans(Algorithm::kNodeRing, kCellBytes);
  ASSERT_EQ(job_.check(), "");
  for (size_t stage = 4; stage < 8; ++stage) job_.plans[1].stages[stage].waits = 0;
  EXPECT_NE(job_.check(), "");
}

TEST_F(CheckerAcrossNodes, FindsTwoLanesOnOneSlice) {
  job_.plans[1].operands = job_.plans[0].operands;
  expect_fault("races on the memory");
}

}  // namespace
}  // namespace rondo::test
