// Chooses the windows, the number of thread blocks and the kind of slots for a call's scripts.
#include "plan/script.h"

#include <algorithm>
#include <cmath>

#include "plan/selection.h"

namespace rondo::plan {
namespace {

// Less is not worth a thread block of its own. With flags, each block also costs a fence.
constexpr uint64_t kLeastWindowOfPackets = 2 << 10;
constexpr uint64_t kLeastUsefulWindow = 8 << 10;
// More only crowds the cache: the waits of a step already take a small part of its time.
constexpr uint64_t kLargestWindow = 128 << 10;

// In place, a Reduce_scatter's result lands on the first block of its input. If it is longer, it
// would also overwrite parts of the next that belong to other thread blocks.
bool overwrites_other_windows(const CallShape& call) {
  const auto does = [](const RankShape& rank) {
    return rank.in_place && !rank.outputs.empty() && rank.outputs[0].bytes > rank.inputs[0].bytes;
  };
  return call.pattern == Pattern::kReduceScatter &&
         std::any_of(call.ranks.begin(), call.ranks.end(), does);
}

// By how many times the slots exceed the room, on the rank where that is worst; 1 if they fit.
uint64_t excess_of(const CallShape& call, const Scripts& scripts, const Room& room) {
  uint64_t worst = 1;
  for (size_t rank = 0; rank < call.ranks.size(); ++rank) {
    // A rank with short blocks has no part in the later windows. Only in a reduction may it hold
    // slots for more than its own data, and there all blocks of all ranks are its own too.
    const uint64_t blocks = std::min<uint64_t>(
        scripts.blocks, divide_up(call.ranks[rank].largest_block, scripts.window_bytes));
    const uint64_t needed = blocks * scripts.ranks[rank].slot_bytes *
                            (scripts.packets ? kPacketOverhead : scripts.depth);
    const uint64_t has = (scripts.packets ? room.packet_bytes : room.slot_bytes)[rank];
    worst = std::max(worst, divide_up(needed, std::max<uint64_t>(has, 1)));
  }
  return worst;
}

// Data that flows from or to a root keeps all links busy only once the pipeline is full. More turns
// fill it sooner, but each has its waits, and the sum of the two losses is least where they are
// equal.
uint64_t turns_wanted(const CallShape& call, const Topology& topology, Algorithm algorithm,
                      uint64_t bytes) {
  constexpr uint64_t kMostForEachHop = 16;
  if (!has_root(call.family)) return 1;
  const auto hops = static_cast<uint64_t>(algorithm == Algorithm::kRing ? topology.gpus() - 1 : 1);
  const bool has_pcie = topology.has_link(Link::kPcie) || topology.has_link(Link::kBetweenSockets);
  const uint64_t bytes_in_a_wait = has_pcie ? 64 << 10 : 1 << 20;
  const uint64_t square = hops * bytes / bytes_in_a_wait;
  return std::clamp<uint64_t>(static_cast<uint64_t>(std::sqrt(square)), 1, kMostForEachHop * hops);
}

uint64_t power_of_two_up_to(uint64_t value) { return uint64_t{1} << (63 - __builtin_clzll(value)); }

}  // namespace

uint64_t packet_bytes_wanted(uint64_t outputs, uint64_t largest_block, int ranks) {
  constexpr uint64_t kMostReceived = 384 << 10;
  const uint64_t senders = std::max(outputs, static_cast<uint64_t>(ranks) - 1);
  const uint64_t block = round_up(largest_block, Range::kGrain);
  if (senders * block > kMostReceived) return 0;
  // The last window has as many slots as the others, however short it is.
  return kPacketOverhead * senders * (block + std::min<uint64_t>(block, 8 << 10));
}

Topology each_rank_apart(const Topology& topology, int ranks) {
  std::vector<int> number_of_rank(static_cast<size_t>(ranks), kNoGpu);
  std::vector<int> real_gpus;
  for (int gpu = 0; gpu < topology.gpus(); ++gpu) {
    for (const int rank : topology.ranks_on(gpu)) {
      number_of_rank[static_cast<size_t>(rank)] = static_cast<int>(real_gpus.size());
      real_gpus.push_back(gpu);
    }
  }
  Topology apart;
  apart.assign(number_of_rank);
  const auto real = [&](int gpu) { return real_gpus[static_cast<size_t>(gpu)]; };
  for (int from = 0; from < apart.gpus(); ++from) {
    for (int to = 0; to < apart.gpus(); ++to) {
      apart.set_link(from, to, topology.link(real(from), real(to)));
      if (from != to && !topology.reaches(real(from), real(to))) apart.cut(from, to);
    }
  }
  return apart;
}

CallShape for_scripts(CallShape call) {
  call.by_script = true;
  for (RankShape& rank : call.ranks) {
    rank.inputs_in_scratch = rank.outputs_in_scratch = false;
    // An Allreduce may then take any algorithm.
    rank.in_place &= call.pattern != Pattern::kAllreduce;
  }
  return call;
}

bool gains_by_script(const CallShape& call, const Topology& topology,
                     const Preferences& preferences) {
  const auto uses_scratch = [](const RankShape& rank) { return rank.uses_scratch(); };
  if (std::any_of(call.ranks.begin(), call.ranks.end(), uses_scratch)) return true;
  if (topology.gpus() == 1) return false;
  const Algorithm algorithm =
      call.pattern == Pattern::kAllreduce
          ? select(call, topology, preferences).algorithm
          : select(for_scripts(call), each_rank_apart(topology, call.size()), preferences)
                .algorithm;
  return algorithm == Algorithm::kRing || algorithm == Algorithm::kTree;
}

std::optional<Scripts> write_scripts(const CallShape& call, const Topology& topology,
                                     Algorithm algorithm, const Room& room) {
  uint64_t largest = 0;
  for (const RankShape& rank : call.ranks) largest = std::max(largest, rank.largest_block);
  if (largest == 0 || overwrites_other_windows(call)) return std::nullopt;

  uint64_t blocks = room.blocks;
  const auto even_window = [&](uint64_t least, uint64_t turns) {
    const uint64_t even = round_up(divide_up(largest, blocks * turns), kLeastWindowOfPackets);
    // A power of two loses nothing when it has to be halved to fit the slots.
    return std::clamp(turns == 1 ? even : power_of_two_up_to(2 * even - 1), least, kLargestWindow);
  };
  const uint64_t turns = turns_wanted(call, topology, algorithm, largest);
  bool packets = largest <= blocks * kLargestWindow;
  for (int gpu = 0; gpu < topology.gpus(); ++gpu)
    packets &= room.packet_bytes[static_cast<size_t>(topology.launcher_of(gpu))] != 0;
  uint64_t window =
      packets ? even_window(kLeastWindowOfPackets, 1) : even_window(kLeastUsefulWindow, turns);
  for (Scripts scripts;; packets = false) {
    scripts.window_bytes = window;
    scripts.windows = divide_up(largest, window);
    scripts.blocks = static_cast<uint32_t>(std::min(blocks, scripts.windows));
    scripts.packets = packets;
    if (scripts.windows > INT32_MAX || !lower(call, topology, algorithm, scripts))
      return std::nullopt;
    const uint64_t excess = excess_of(call, scripts, room);
    if (excess == 1) return scripts;
    // Flags are tried next, then smaller windows, and then fewer thread blocks.
    if (packets) {
      window = even_window(kLeastUsefulWindow, turns);
    } else if (window > kLeastUsefulWindow) {
      window = power_of_two_up_to(std::max(window / excess, kLeastUsefulWindow));
    } else if (scripts.blocks > 1) {
      blocks = std::max<uint64_t>(scripts.blocks / excess, 1);
    } else if (window > Range::kGrain) {
      window /= 2;
    } else {
      return std::nullopt;
    }
  }
}

}  // namespace rondo::plan
