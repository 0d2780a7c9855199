// Ranks write their scripts for an exchange on a stream apart from each other. They must still fit
// together, whatever the graph and the sizes.
#include "plan/exchange_script.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

#include "engine/exec/script_writer.h"

namespace rondo::test {
namespace {

using plan::Routes;
using plan::Script;

struct RandomExchange {
  explicit RandomExchange(unsigned seed) : random(seed) {
    ranks = 1 + static_cast<int>(random() % (seed % 4 == 0 ? 32 : 5));
    is_complete = seed % 2 == 0;
    outgoing.resize(ranks);
    inputs.resize(ranks);
    outputs.resize(ranks);
    for (int from = 0; from < ranks; ++from) {
      const int edges = is_complete ? ranks : static_cast<int>(random() % 30);
      for (int edge = 0; edge < edges; ++edge)
        add(from, is_complete ? edge : static_cast<int>(random() % ranks), is_complete ? 0 : edge);
    }
  }

  void add(int from, int to, int tag) {
    const uint64_t bytes = random() % 5 == 0 ? 0 : 1 + random() % (uint64_t{1} << random() % 24);
    outgoing[from].push_back({to, tag});
    inputs[from].push_back({bytes, to, tag});
    outputs[to].push_back({bytes, from, tag});
    blocks_with_data += bytes != 0 ? 1 : 0;
  }

  Routes routes_of(int rank) const {
    return is_complete ? Routes::between_all(ranks, rank) : Routes::along(outgoing, rank);
  }

  std::mt19937 random;
  int ranks;
  bool is_complete;
  std::vector<std::vector<Routes::Route>> outgoing;
  std::vector<std::vector<plan::BlockShape>> inputs;
  std::vector<std::vector<plan::BlockShape>> outputs;
  int blocks_with_data = 0;
};

// The input that a rank's script copies to one of its slots.
const plan::BlockShape* filler_of(const plan::Operand& slot, const Script& script,
                                  const RandomExchange& exchange) {
  const plan::BlockShape* found = nullptr;
  for (const Script::Move& move : script.steps[0].moves) {
    const plan::Operand& to = move.destinations[0];
    if (to.space != plan::Space::kScratch || to.offset != slot.offset) continue;
    EXPECT_EQ(found, nullptr) << "two blocks share a slot";
    found = &exchange.inputs[slot.rank][move.sources[0].block];
  }
  return found;
}

// A signal that nobody waited for would be left over for the next call.
void expect_a_wait_for_each_signal(const std::vector<plan::Scripts>& all, uint32_t blocks) {
  using Key = std::tuple<int, int, uint32_t>;
  std::map<Key, uint64_t> signalled;
  std::map<Key, uint64_t> awaited;
  for (int rank = 0; rank < static_cast<int>(all.size()); ++rank) {
    for (uint32_t step = 0; step < 2; ++step) {
      for (const Script::Signal& signal : all[rank][rank].steps[step].signals)
        signalled[{rank, signal.rank, step}] = signal.windows;
      for (const Script::Wait& wait : all[rank][rank].steps[step].waits)
        awaited[{wait.rank, rank, wait.step}] = wait.windows - wait.lag * blocks;
    }
  }
  EXPECT_EQ(signalled, awaited);
}

TEST(ExchangeScripts, FitEachOtherAndTheirKernels) {
  constexpr uint64_t kSlotBytes = 1 << 20;
  uint32_t most_launches = 0;
  for (unsigned seed = 0; seed < 120; ++seed) {
    SCOPED_TRACE(seed);
    RandomExchange exchange(seed);
    const auto blocks = static_cast<uint32_t>(1 + exchange.random() % 128);
    std::vector<Routes> routes;
    routes.reserve(exchange.ranks);
    for (int rank = 0; rank < exchange.ranks; ++rank) routes.push_back(exchange.routes_of(rank));
    most_launches = std::max(most_launches, routes[0].launches());
    int delivered = 0;
    for (uint32_t launch = 0; launch < routes[0].launches(); ++launch) {
      std::vector<plan::Scripts> all;
      all.reserve(exchange.ranks);
      for (int rank = 0; rank < exchange.ranks; ++rank) {
        all.push_back(routes[rank].script_for(
            launch, {exchange.inputs[rank], exchange.outputs[rank]}, blocks, kSlotBytes));
      }
      expect_a_wait_for_each_signal(all, blocks);
      for (int rank = 0; rank < exchange.ranks; ++rank) {
        const Script& script = all[rank][rank];
        EXPECT_TRUE(engine::fits_its_kernel(script, size_t{2} * Routes::kMostInALaunch));
        EXPECT_LE(script.slot_bytes * all[rank].depth * all[rank].blocks, kSlotBytes);
        for (const Script::Move& move : script.steps[0].moves)
          delivered += move.destinations[0].space == plan::Space::kOutput ? 1 : 0;
        for (const Script::Move& move : script.steps[1].moves) {
          const plan::Operand& slot = move.sources[0];
          const plan::BlockShape& output = exchange.outputs[rank][move.destinations[0].block];
          const plan::BlockShape* input = filler_of(slot, all[slot.rank][slot.rank], exchange);
          ASSERT_NE(input, nullptr);
          EXPECT_EQ(std::tie(input->peer, input->tag, input->bytes, slot.rank),
                    std::tie(rank, output.tag, output.bytes, output.peer));
          ++delivered;
        }
      }
    }
    EXPECT_EQ(delivered, exchange.blocks_with_data);
  }
  EXPECT_GE(most_launches, 4U);
}

}  // namespace
}  // namespace rondo::test
