// Runs the plans of all ranks on symbols instead of data. Vector clocks make one run stand for
// every interleaving: two accesses to a cell, one of them a write, must be ordered by the plans'
// waits.
#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

#include "plan/plan.h"
#include "plan/shape.h"

namespace rondo::test {

// Plans cut blocks only at multiples of this.
constexpr uint64_t kCellBytes = 256;

// A cell of a rank's input: rank, block, cell.
using Term = std::tuple<int, size_t, uint64_t>;
// The terms that were reduced, in order; empty for memory that holds no data.
using Value = std::vector<Term>;

// One address space for each rank, so that inputs and outputs can overlap.
struct RankMemory {
  struct Block {
    uint64_t address;
    uint64_t bytes;
  };
  std::vector<Block> inputs;
  std::vector<Block> outputs;
  Block scratch{};  // behind all the others

  void place(Span<const plan::BlockShape> blocks, uint64_t address, std::vector<Block>& into) {
    for (const plan::BlockShape& block : blocks) {
      into.push_back({address, block.bytes});
      address += block.bytes;
    }
    scratch.address = std::max(scratch.address, address);
  }
};

[[noreturn]] inline void fail(int rank, const std::string& what) {
  throw std::logic_error("rank " + std::to_string(rank) + " " + what);
}

class PlanChecker {
 public:
  PlanChecker(std::vector<RankMemory> memory, std::vector<plan::Plan> plans);

  // Returns the first deadlock, race, overrun or early return, or nothing.
  std::string run();
  const Value& output(int rank, size_t block, uint64_t cell);

 private:
  using Clock = std::vector<size_t>;  // by rank: stages known to be complete
  struct Access {
    int rank;
    size_t stage;
    size_t move;
    uint64_t element;
    bool writes;
  };
  struct Cell {
    Value value;
    std::vector<Access> accesses;  // since the last write, with that write
  };

  bool try_stage(int rank);
  void run_move(int rank, const plan::Move& move, size_t index);
  Cell& touch(const plan::Operand& operand, uint64_t bytes, const Access& access);
  void check_returns();

  std::vector<RankMemory> memory_;
  std::vector<plan::Plan> plans_;
  std::vector<std::vector<Cell>> cells_;
  std::vector<Clock> clocks_;
  std::vector<std::vector<Clock>> clock_after_;  // by rank and stage
};

}  // namespace rondo::test
