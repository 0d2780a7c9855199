#include "plan_checker.h"

#include <algorithm>

namespace rondo::test {
PlanChecker::PlanChecker(std::vector<RankMemory> memory, std::vector<plan::Plan> plans)
    : memory_(std::move(memory)),
      plans_(std::move(plans)),
      cells_(memory_.size()),
      clocks_(memory_.size(), Clock(memory_.size())),
      clock_after_(memory_.size()) {
  for (size_t rank = 0; rank < memory_.size(); ++rank) {
    const RankMemory& own = memory_[rank];
    cells_[rank].resize(divide_up(own.scratch.address + own.scratch.bytes, kCellBytes));
    for (size_t block = 0; block < own.inputs.size(); ++block) {
      for (uint64_t cell = 0; cell < divide_up(own.inputs[block].bytes, kCellBytes); ++cell) {
        cells_[rank][own.inputs[block].address / kCellBytes + cell].value = {
            {static_cast<int>(rank), block, cell}};
      }
    }
  }
}

std::string PlanChecker::run() {
  try {
    for (bool moved = true; moved;) {
      moved = false;
      for (size_t rank = 0; rank < plans_.size(); ++rank) {
        while (try_stage(static_cast<int>(rank))) moved = true;
      }
    }
    check_returns();
  } catch (const std::logic_error& error) {
    return error.what();
  }
  return {};
}

const Value& PlanChecker::output(int rank, size_t block, uint64_t cell) {
  return cells_[rank][memory_[rank].outputs[block].address / kCellBytes + cell].value;
}

bool PlanChecker::try_stage(int rank) {
  const plan::Plan& plan = plans_[rank];
  const size_t index = clock_after_[rank].size();
  if (index == plan.stages.size()) return false;
  const plan::Stage& stage = plan.stages[index];
  if (index != 0 && stage.tick < plan.stages[index - 1].tick) fail(rank, "lowers its tick");

  Clock& clock = clocks_[rank];
  for (const plan::Wait& wait : plan.waits_of(stage)) {
    // The first stage to reach the tick is all that the wait guarantees.
    const auto& stages = plans_[wait.rank].stages;
    const auto reaches = [&](const plan::Stage& other) { return other.tick >= wait.tick; };
    const auto first =
        static_cast<size_t>(std::find_if(stages.begin(), stages.end(), reaches) - stages.begin());
    if (first >= clock_after_[wait.rank].size()) return false;
    const Clock& theirs = clock_after_[wait.rank][first];
    for (size_t i = 0; i < clock.size(); ++i) clock[i] = std::max(clock[i], theirs[i]);
  }
  for (size_t i = 0; i < stage.moves; ++i) run_move(rank, plan.moves_of(stage)[i], i);
  clock[rank] = index + 1;
  clock_after_[rank].push_back(clock);
  return true;
}

void PlanChecker::run_move(int rank, const plan::Move& move, size_t index) {
  const plan::Plan& plan = plans_[rank];
  if (move.sources == 0 || move.destinations == 0 ||
      move.sources + move.destinations > plan::kMaxOperands) {
    fail(rank, "has a move that no kernel can do");
  }
  for (uint64_t element = 0; element < divide_up(move.bytes, kCellBytes); ++element) {
    Access access{rank, clock_after_[rank].size(), index, element, false};
    Value sum;
    std::vector<size_t> prefix_ends;
    for (const plan::Operand& source : plan.sources_of(move)) {
      const Value& value = touch(source, move.bytes, access).value;
      if (value.empty()) fail(rank, "reads memory that holds no data");
      sum.insert(sum.end(), value.begin(), value.end());
      prefix_ends.push_back(sum.size());
    }
    access.writes = true;
    for (size_t i = 0; i < move.destinations; ++i) {
      Value& value = touch(plan.destinations_of(move)[i], move.bytes, access).value;
      value = sum;
      if (move.combine == plan::Combine::kPrefix) value.resize(prefix_ends.at(i));
    }
  }
}

PlanChecker::Cell& PlanChecker::touch(const plan::Operand& operand, uint64_t bytes,
                                      const Access& access) {
  const RankMemory& owner = memory_.at(operand.rank);
  const RankMemory::Block& block = operand.space == plan::Space::kScratch ? owner.scratch
                                   : operand.space == plan::Space::kInput
                                       ? owner.inputs.at(operand.block)
                                       : owner.outputs.at(operand.block);
  if (operand.offset % kCellBytes != 0 || operand.offset + bytes > block.bytes) {
    fail(access.rank, "goes outside a block");
  }
  Cell& cell = cells_[operand.rank][(block.address + operand.offset) / kCellBytes + access.element];
  for (const Access& earlier : cell.accesses) {
    const bool one_thread = std::tie(earlier.rank, earlier.stage, earlier.move, earlier.element) ==
                            std::tie(access.rank, access.stage, access.move, access.element);
    const bool ordered = one_thread || earlier.stage < clocks_[access.rank][earlier.rank];
    if (!ordered && (earlier.writes || access.writes)) {
      fail(access.rank, "races with rank " + std::to_string(earlier.rank));
    }
  }
  if (access.writes) cell.accesses.clear();
  cell.accesses.push_back(access);
  return cell;
}

void PlanChecker::check_returns() {
  for (size_t rank = 0; rank < plans_.size(); ++rank) {
    if (clock_after_[rank].size() != plans_[rank].stages.size()) {
      fail(static_cast<int>(rank), "waits for ever");
    }
  }
  for (size_t rank = 0; rank < plans_.size(); ++rank) {
    for (const Cell& cell : cells_[rank]) {
      for (const Access& access : cell.accesses) {
        if (access.stage < clocks_[rank][access.rank]) continue;
        fail(static_cast<int>(rank), "returns while its memory is in use");
      }
    }
  }
}

}  // namespace rondo::test
