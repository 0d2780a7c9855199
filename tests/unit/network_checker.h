// Runs the plans of a job across nodes on symbols instead of data, with sends that complete only
// once they are received. Waits only ever turn from false to true, so if one order of events
// reaches the end, all do. What could differ between orders is ruled out as each stage runs: a
// slot touched while a transfer may be using it, or a cell that two ranks touch and one writes,
// unless the later has waited for the earlier.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>

#include "plan/plan.h"
#include "plan_checker.h"

namespace rondo::test {

// A reduction of terms in constant space. Each term is a random number.
struct Symbol {
  uint64_t sum = 0;  // tells which terms, and how often; 0 for memory that holds no data
  uint32_t order = 0;
};

Symbol term_of(int rank, size_t block, uint64_t cell);

class NetworkChecker {
 public:
  // Operands and waits name ranks by their index in `teams[rank]`.
  NetworkChecker(const std::vector<RankMemory>& memory, const std::vector<plan::Plan>& plans,
                 const std::vector<Span<const int>>& teams);

  // Returns the first deadlock, race, overrun or early return, or nothing.
  std::string run();
  const Symbol& output(int rank, size_t block, uint64_t cell) const;

 private:
  // A rank, and the stages that it had completed once it was done.
  struct Use {
    int32_t rank = -1;  // kSeveral for two or more readers, with the most stages of any
    uint32_t stages = 0;
  };
  struct Cell {
    Symbol value;
    Use write;
    Use read;  // since then
    int32_t user = -1;
    uint32_t move = 0;  // the user's last, counted from 1
    uint32_t element = 0;
    bool written_in_move = false;
  };
  struct Rank {
    std::vector<Cell> cells;
    std::vector<Symbol> slots;
    uint32_t stages = 0;
    uint32_t posted_receives = 0;
    uint32_t posted_sends = 0;
    uint32_t receives = 0;  // complete, with all before them
    uint32_t sends = 0;
    std::vector<bool> received;
    std::vector<bool> sent;
    std::map<int, std::deque<uint32_t>> open_receives;  // by peer
    std::map<int, std::deque<uint32_t>> open_sends;
    std::set<int> guests;             // that have touched its buffers
    std::map<int, uint32_t> awaited;  // stages, by peer
    std::set<int> waiters;
  };

  void advance(int rank);
  void post(int rank);
  void match(int sender, int receiver);
  bool try_waits(int rank, const plan::Stage& stage);
  bool has_awaited(int rank, const Use& use) const;
  void run_move(int rank, uint32_t move);
  Symbol& touch(int rank, const plan::Operand& operand, uint32_t move, uint32_t element,
                bool writes);
  void check_slot(int rank, uint32_t slot) const;
  Symbol* slot_of(int rank, uint32_t slot);
  void check_ends() const;

  const std::vector<RankMemory>& memory_;
  const std::vector<plan::Plan>& plans_;
  const std::vector<Span<const int>>& teams_;
  std::vector<Rank> ranks_;
  std::set<int> awake_;
};

}  // namespace rondo::test
