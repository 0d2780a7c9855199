#include "plan/exchange_script.h"

#include <algorithm>
#include <map>

#include "plan/matching.h"

namespace rondo::plan {
namespace {

enum : uint32_t { kSendStep, kReceiveStep };
constexpr uint32_t kSetsOfSlots = 2;

// Small windows spread a block of middling size over many thread blocks.
uint64_t window_that_fits(uint64_t slot_bytes, uint64_t slots) {
  uint64_t window = 32 << 10;
  while (window > Range::kGrain && window * slots > slot_bytes) window /= 2;
  return window;
}

// The index of the block that takes the route, or the number of blocks if none does.
uint32_t block_on(const Routes::Route& route, Span<const BlockShape> blocks) {
  const auto takes_it = [&](const BlockShape& block) {
    return block.bytes != 0 &&
           (block.peer == kEveryPeer || (block.peer == route.peer && block.tag == route.tag));
  };
  return static_cast<uint32_t>(std::find_if(blocks.begin(), blocks.end(), takes_it) -
                               blocks.begin());
}

// The windows of the longest block, by peer.
using Lengths = std::map<int, uint32_t>;

// A sender needs a credit only for a set of slots that it is to fill again.
void add_waits(Script& script, const Lengths& sent, const Lengths& received, uint32_t blocks) {
  const uint32_t without_credit = kSetsOfSlots * blocks;
  for (const auto& [peer, windows] : sent) {
    script.steps[kSendStep].signals.push_back({peer, windows});
    if (windows > without_credit)
      script.steps[kSendStep].waits.push_back({peer, kReceiveStep, kSetsOfSlots, windows});
  }
  for (const auto& [peer, windows] : received) {
    script.steps[kReceiveStep].waits.push_back({peer, kSendStep, 0, windows});
    if (windows > without_credit)
      script.steps[kReceiveStep].signals.push_back({peer, windows - without_credit});
  }
}

}  // namespace

Routes Routes::between_all(int ranks, int rank) {
  std::vector<std::vector<Route>> outgoing(static_cast<size_t>(ranks));
  for (int from = 0; from < ranks; ++from) {
    for (int to = 0; to < ranks; ++to) {
      outgoing[static_cast<size_t>(from)].push_back(
          {to, 0, static_cast<uint32_t>((from + to) % ranks) / kMostInALaunch});
    }
  }
  return {std::move(outgoing), rank};
}

// Each route takes the first launch in which both its ends have room.
Routes Routes::along(std::vector<std::vector<Route>> outgoing, int rank) {
  std::map<std::pair<int, uint32_t>, uint32_t> received;
  for (std::vector<Route>& routes : outgoing) {
    std::map<uint32_t, uint32_t> sent;
    for (Route& route : routes) {
      while (std::max(sent[route.launch], received[{route.peer, route.launch}]) == kMostInALaunch)
        ++route.launch;
      ++sent[route.launch];
      ++received[{route.peer, route.launch}];
    }
  }
  return {std::move(outgoing), rank};
}

Routes::Routes(std::vector<std::vector<Route>> outgoing, int rank)
    : rank_(rank), ranks_(outgoing.size()) {
  for (int from = 0; from < static_cast<int>(ranks_); ++from) {
    std::map<uint32_t, uint32_t> slots_used;
    for (Route& route : outgoing[static_cast<size_t>(from)]) {
      if (route.peer != from) route.slot = slots_used[route.launch]++;
      launches_ = std::max(launches_, route.launch + 1);
      slots_ = std::max(slots_, route.slot + 1);
      if (route.peer == rank) incoming_.push_back({from, route.tag, route.launch, route.slot});
    }
  }
  outgoing_ = std::move(outgoing[static_cast<size_t>(rank)]);
}

Scripts Routes::script_for(uint32_t launch, const RankShape& own, uint32_t blocks,
                           uint64_t slot_bytes) const {
  const uint64_t window = window_that_fits(slot_bytes, uint64_t{blocks} * kSetsOfSlots * slots_);
  Scripts scripts{std::vector<Script>(ranks_, {{}, slots_ * window}), window, 1, 0, kSetsOfSlots};
  Script& script = scripts.ranks[static_cast<size_t>(rank_)];
  script.steps.resize(2);
  const auto copy = [&](uint32_t step, uint64_t bytes, Operand from, Operand to) {
    script.steps[step].moves.push_back(
        {{0, std::min(bytes, window)}, bytes, Combine::kAll, {from}, {to}});
    scripts.windows = std::max(scripts.windows, divide_up(bytes, window));
    return static_cast<uint32_t>(divide_up(bytes, window));
  };

  Lengths sent;
  for (const Route& route : outgoing_) {
    const uint32_t input = block_on(route, own.inputs);
    if (route.launch != launch || route.peer == rank_ || input == own.inputs.size()) continue;
    const uint32_t windows =
        copy(kSendStep, own.inputs[input].bytes, {rank_, Space::kInput, input, 0},
             {rank_, Space::kScratch, 0, route.slot * window});
    sent[route.peer] = std::max(sent[route.peer], windows);
  }
  Lengths received;
  for (const Route& route : incoming_) {
    const uint32_t output = block_on(route, own.outputs);
    if (route.launch != launch || output == own.outputs.size()) continue;
    const BlockShape& block = own.outputs[output];
    const Operand to{rank_, Space::kOutput, output, 0};
    if (route.peer == rank_) {
      const auto input = static_cast<uint32_t>(matching_input(own.inputs, rank_, block));
      copy(kSendStep, block.bytes, {rank_, Space::kInput, input, 0}, to);
      continue;
    }
    const uint32_t windows =
        copy(kReceiveStep, block.bytes, {route.peer, Space::kScratch, 0, route.slot * window}, to);
    received[route.peer] = std::max(received[route.peer], windows);
  }
  add_waits(script, sent, received, blocks);
  scripts.blocks = static_cast<uint32_t>(std::min<uint64_t>(blocks, scripts.windows));
  return scripts;
}

}  // namespace rondo::plan
