// Runs the scripts of all ranks on symbols, as the kernel's thread blocks would on data. Vector
// clocks make one run stand for every interleaving, so it proves that no slot is filled again
// before its readers have emptied it, and that none is read before it is full.
#pragma once

#include "plan/script.h"
#include "plan_checker.h"

namespace rondo::test {

class ScriptChecker {
 public:
  ScriptChecker(std::vector<RankMemory> memory, plan::Scripts scripts);

  // Returns the first deadlock, race, overrun or use of another rank's buffer, or nothing.
  std::string run();
  const Value& output(int rank, size_t block, uint64_t cell);

 private:
  // By rank: how many steps its thread block of the same number is known to have done.
  using Clock = std::vector<uint64_t>;
  struct Access {
    int rank;
    uint32_t block;
    uint64_t steps_before;
    size_t move;
    uint64_t element;
    bool writes;
  };
  struct Cell {
    Value value;
    std::vector<Access> accesses;  // since the last write, with that write
  };
  // A thread block.
  struct Runner {
    int rank;
    uint32_t block;
    Clock clock;
    std::vector<Clock> clock_after;  // by step, over all its windows
  };

  uint64_t steps_due(const Runner& runner) const;
  bool try_step(Runner& runner);
  bool try_waits(Runner& runner, const plan::Script::Step& step, uint64_t turn);
  bool try_packets(Runner& runner, const plan::Script::Step& step);
  uint64_t cells_of(const plan::Script::Move& move, uint64_t window) const;
  void run_move(const Runner& runner, const plan::Script::Move& move, size_t index, uint64_t turn);
  Cell& cell_at(const Runner& runner, const plan::Operand& operand, uint64_t turn,
                uint64_t element);
  Cell& touch(const Runner& runner, const plan::Operand& operand, uint64_t turn,
              const Access& access);

  std::vector<RankMemory> memory_;
  plan::Scripts scripts_;
  std::vector<std::vector<Cell>> buffers_;
  std::vector<std::vector<Cell>> slots_;
  std::vector<std::vector<Runner>> runners_;  // by block, then rank
};

}  // namespace rondo::test
