// A script: a rank's plan, lowered for one kernel that meets its peers' kernels on the GPU.
//
// Every rank launches, and touches no buffer but its own, so the buffers may be any memory. What a
// plan would read or write on another rank passes through a slot in scratch.
//
// The call's blocks are cut into windows, which are dealt to the thread blocks. Thread block b
// takes windows b, b + blocks, ... through all steps, and meets only block b of each peer. It uses
// its few slots again for each window, so that they stay in the cache.
#pragma once

#include <optional>

#include "base/algorithm.h"
#include "plan/plan.h"
#include "plan/range.h"
#include "plan/rules.h"
#include "plan/shape.h"
#include "plan/topology.h"

namespace rondo::plan {

struct Script {
  static constexpr uint32_t kEveryWindow = UINT32_MAX;

  // An operand in Space::kScratch is a slot, at an offset among those of one window.
  struct Move {
    Range range;           // in the first window
    uint64_t block_bytes;  // where the last window ends
    Combine combine;
    std::vector<Operand> sources;
    std::vector<Operand> destinations;
    uint32_t lag = 0;  // it works on the window that this thread block took so many turns ago
  };
  // Until `rank` has done `step`, for the window that this thread block took `lag` turns ago. It is
  // for data, or it is a credit: the peer has emptied the slots that are about to be filled again.
  struct Wait {
    int rank;
    uint32_t step;
    uint32_t lag;
    uint32_t windows = kEveryWindow;  // it applies to the first so many, as does a Signal
  };
  struct Signal {
    int rank;
    uint32_t windows = kEveryWindow;
  };
  // The moves of a step are independent of each other.
  struct Step {
    std::vector<Wait> waits;
    std::vector<Move> moves;
    std::vector<Signal> signals;  // to the ranks that wait for this step
  };

  std::vector<Step> steps;
  uint64_t slot_bytes = 0;  // of the slots that this rank holds for one window
};

// The scripts of all ranks, and what they have in common.
struct Scripts {
  std::vector<Script> ranks;
  uint64_t window_bytes = 0;
  uint64_t windows = 0;
  uint32_t blocks = 0;
  // Sets of slots that a thread block uses in turn.
  uint32_t depth = 1;
  // Without packets, a slot is in the memory of the rank that fills it, and flags carry the waits.
  // With them it is in the reader's, and every word of data has a flag beside it, which saves a
  // fence. There is then one window for each thread block, and no wait or signal.
  bool packets = false;
  // The longest lag of any move. Every thread block goes on for so many turns after its last
  // window.
  uint32_t lag = 0;

  const Script& operator[](int rank) const { return ranks[static_cast<size_t>(rank)]; }
  uint64_t turns() const { return divide_up(windows, blocks); }
  // What the move takes of the first so many windows.
  uint64_t bytes_in(const Script::Move& move, uint64_t count) const {
    const uint64_t end = std::min(count * window_bytes, move.block_bytes);
    return end / window_bytes * move.range.bytes() +
           std::clamp(end % window_bytes, move.range.begin, move.range.end) - move.range.begin;
  }
};

// A packet has four bytes of data and four of flag.
constexpr uint64_t kPacketOverhead = 2;

// Packets double the traffic, so they are for calls in which a rank receives little. 0 for others.
uint64_t packet_bytes_wanted(uint64_t outputs, uint64_t largest_block, int ranks);

// What the ranks have for their scripts.
struct Room {
  uint32_t blocks;  // that can be resident on every rank at once
  // By rank.
  std::vector<uint64_t> slot_bytes;
  std::vector<uint64_t> packet_bytes;
};

// The topology in which scripts are planned: each rank that has data counts as a GPU of its own.
Topology each_rank_apart(const Topology& topology, int ranks);
// The call as scripts see it. Since no rank touches another's buffers, none needs other scratch.
CallShape for_scripts(CallShape call);

// Whether the host would need several launches for the call, or could not run its best plan.
bool gains_by_script(const CallShape& call, const Topology& topology,
                     const Preferences& preferences);

// `call` and `topology` come from each_rank_apart() and for_scripts(). Nothing if the call cannot
// be lowered, or not into that room. Throws Error if the sizes of blocks that pair up differ.
std::optional<Scripts> write_scripts(const CallShape& call, const Topology& topology,
                                     Algorithm algorithm, const Room& room);

// The same for a given window, number of blocks and use of packets, which `scripts` has.
bool lower(const CallShape& call, const Topology& topology, Algorithm algorithm, Scripts& scripts);

}  // namespace rondo::plan
