// A plan: what one rank does for one call, free of MPI, CUDA and addresses.
//
// A plan is a list of stages, taken in order. A stage waits until peers have reached given ticks,
// does moves that are independent of each other, and once they are complete raises this rank's own
// tick. Ticks only grow, so reaching one implies all earlier ones.
//
// A plan that uses the network also has a list of sends and one of receives. Each is started in
// order, once so many stages are complete; and a stage waits for so many of each.
#pragma once

#include <cstdint>
#include <vector>

#include "base/span.h"

namespace rondo::plan {

using Tick = uint64_t;
// The rank no longer touches anybody's buffers.
constexpr Tick kFinished = Tick{1} << 62;

// The most sources plus destinations that one move may have.
constexpr unsigned kMaxOperands = 192;

// A partial result has no memory of its own, so only a script can hold one: see lowering.cpp.
enum class Space : uint8_t { kInput, kOutput, kScratch, kWire, kPartial };

// A position in the packed bytes of a rank's block, in its scratch (one block), or in a wire slot.
struct Operand {
  int32_t rank;
  Space space;
  uint32_t block;
  uint64_t offset;
};

enum class Combine : uint8_t {
  kAll,    // each destination gets the reduction of all sources, in order; of one source, a copy
  kPrefix  // the i-th destination gets that of the first i + 1 sources
};

struct Move {
  uint64_t bytes;
  uint32_t first_operand;
  uint32_t sources;
  uint32_t destinations;
  Combine combine;
};

struct Wait {
  int32_t rank;
  Tick tick;
};

struct Stage {
  uint32_t first_wait;
  uint32_t waits;
  uint32_t first_move;
  uint32_t moves;
  Tick tick;
  uint32_t receives = 0;
  uint32_t sends = 0;
};

struct Transfer {
  uint64_t bytes;
  int32_t peer;
  uint32_t slot;
  uint32_t after_stages;
};

// Cleared and refilled from call to call, so that planning does not allocate.
struct Plan {
  std::vector<Stage> stages;
  std::vector<Wait> waits;
  std::vector<Move> moves;
  std::vector<Operand> operands;
  std::vector<Transfer> receives;
  std::vector<Transfer> sends;
  uint32_t slots = 0;
  uint64_t slot_bytes = 0;
  bool interleaves = false;  // the moves of a stage are to advance side by side; see base/tiles.h

  void clear() {
    stages.clear();
    waits.clear();
    moves.clear();
    operands.clear();
    receives.clear();
    sends.clear();
    slots = 0;
    slot_bytes = 0;
    interleaves = false;
  }
  Span<const Wait> waits_of(const Stage& stage) const {
    return {waits.data() + stage.first_wait, stage.waits};
  }
  Span<const Move> moves_of(const Stage& stage) const {
    return {moves.data() + stage.first_move, stage.moves};
  }
  Span<const Operand> sources_of(const Move& move) const {
    return {operands.data() + move.first_operand, move.sources};
  }
  Span<const Operand> destinations_of(const Move& move) const {
    return {operands.data() + move.first_operand + move.sources, move.destinations};
  }
};

}  // namespace rondo::plan
