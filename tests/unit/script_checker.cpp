#include "script_checker.h"

namespace rondo::test {

ScriptChecker::ScriptChecker(std::vector<RankMemory> memory, plan::Scripts scripts)
    : memory_(std::move(memory)), scripts_(std::move(scripts)), runners_(scripts_.blocks) {
  for (size_t index = 0; index < memory_.size(); ++index) {
    const auto rank = static_cast<int>(index);
    const RankMemory& own = memory_[index];
    std::vector<Cell>& cells = buffers_.emplace_back(own.scratch.address / kCellBytes);
    for (size_t block = 0; block < own.inputs.size(); ++block) {
      for (uint64_t cell = 0; cell < own.inputs[block].bytes / kCellBytes; ++cell)
        cells[own.inputs[block].address / kCellBytes + cell].value = {{rank, block, cell}};
    }
    slots_.emplace_back(scripts_[rank].slot_bytes / kCellBytes * scripts_.blocks * scripts_.depth);
    for (uint32_t block = 0; block < scripts_.blocks; ++block)
      runners_[block].push_back({rank, block, Clock(memory_.size()), {}});
  }
}

std::string ScriptChecker::run() {
  try {
    for (std::vector<Runner>& together : runners_) {
      for (bool moved = true; moved;) {
        moved = false;
        for (Runner& runner : together) {
          while (try_step(runner)) moved = true;
        }
      }
      for (const Runner& runner : together) {
        if (runner.clock_after.size() != steps_due(runner)) fail(runner.rank, "waits for ever");
      }
    }
    for (size_t rank = 0; scripts_.packets && rank < slots_.size(); ++rank) {
      for (const Cell& cell : slots_[rank]) {
        if (!cell.value.empty()) fail(static_cast<int>(rank), "leaves a packet behind");
      }
    }
  } catch (const std::logic_error& error) {
    return error.what();
  }
  return {};
}

const Value& ScriptChecker::output(int rank, size_t block, uint64_t cell) {
  return buffers_[rank][memory_[rank].outputs[block].address / kCellBytes + cell].value;
}

uint64_t ScriptChecker::steps_due(const Runner& runner) const {
  return (divide_up(scripts_.windows - runner.block, scripts_.blocks) + scripts_.lag) *
         scripts_[runner.rank].steps.size();
}

bool ScriptChecker::try_step(Runner& runner) {
  const uint64_t done = runner.clock_after.size();
  if (done == steps_due(runner)) return false;
  const std::vector<plan::Script::Step>& steps = scripts_[runner.rank].steps;
  const plan::Script::Step& step = steps[done % steps.size()];
  const uint64_t turn = done / steps.size();
  if (!(scripts_.packets ? try_packets(runner, step) : try_waits(runner, step, turn))) return false;
  for (size_t i = 0; i < step.moves.size(); ++i) {
    if (turn >= step.moves[i].lag) run_move(runner, step.moves[i], i, turn - step.moves[i].lag);
  }
  runner.clock[runner.rank] = done + 1;
  runner.clock_after.push_back(runner.clock);
  return true;
}

namespace {

void join(std::vector<uint64_t>& clock, const std::vector<uint64_t>& other) {
  for (size_t i = 0; i < clock.size(); ++i) clock[i] = std::max(clock[i], other[i]);
}

}  // namespace

bool ScriptChecker::try_waits(Runner& runner, const plan::Script::Step& step, uint64_t turn) {
  for (const plan::Script::Wait& wait : step.waits) {
    const std::vector<plan::Script::Step>& theirs = scripts_[wait.rank].steps;
    const std::vector<plan::Script::Signal>& signals = theirs.at(wait.step).signals;
    const auto is_for_runner = [&](const auto& signal) { return signal.rank == runner.rank; };
    if (std::none_of(signals.begin(), signals.end(), is_for_runner))
      fail(runner.rank, "waits for a step that does not signal it");
    if (turn < wait.lag) continue;
    const Runner& peer = runners_[runner.block][wait.rank];
    const uint64_t awaited = (turn - wait.lag) * theirs.size() + wait.step;
    if (awaited >= peer.clock_after.size()) return false;
    join(runner.clock, peer.clock_after[awaited]);
  }
  return true;
}

// A packet orders nothing but its own word, so it adds nothing to the reader's clock.
bool ScriptChecker::try_packets(Runner& runner, const plan::Script::Step& step) {
  if (scripts_.turns() > 1) fail(runner.rank, "uses its packets twice");
  for (const plan::Script::Move& move : step.moves) {
    for (const plan::Operand& source : move.sources) {
      if (source.space != plan::Space::kScratch) continue;
      if (source.rank != runner.rank) fail(runner.rank, "polls another rank's memory");
      for (uint64_t element = 0; element < cells_of(move, runner.block); ++element) {
        if (cell_at(runner, source, 0, element).value.empty()) return false;
      }
    }
  }
  return true;
}

uint64_t ScriptChecker::cells_of(const plan::Script::Move& move, uint64_t window) const {
  const uint64_t passed = window * scripts_.window_bytes;
  const auto clipped = [&](uint64_t offset) { return std::min(passed + offset, move.block_bytes); };
  return (clipped(move.range.end) - clipped(move.range.begin)) / kCellBytes;
}

void ScriptChecker::run_move(const Runner& runner, const plan::Script::Move& move, size_t index,
                             uint64_t turn) {
  if (move.sources.empty() || move.destinations.empty())
    fail(runner.rank, "has a move that no kernel can do");
  for (uint64_t element = 0; element < cells_of(move, runner.block + turn * scripts_.blocks);
       ++element) {
    Access access{runner.rank, runner.block, runner.clock_after.size(), index, element, false};
    Value sum;
    std::vector<size_t> prefix_ends;
    for (const plan::Operand& source : move.sources) {
      Value& value = touch(runner, source, turn, access).value;
      if (value.empty()) fail(runner.rank, "reads memory that holds no data");
      sum.insert(sum.end(), value.begin(), value.end());
      prefix_ends.push_back(sum.size());
      if (scripts_.packets && source.space == plan::Space::kScratch) value.clear();
    }
    access.writes = true;
    for (size_t i = 0; i < move.destinations.size(); ++i) {
      Value& value = touch(runner, move.destinations[i], turn, access).value;
      value = sum;
      if (move.combine == plan::Combine::kPrefix) value.resize(prefix_ends.at(i));
    }
  }
}

ScriptChecker::Cell& ScriptChecker::cell_at(const Runner& runner, const plan::Operand& operand,
                                            uint64_t turn, uint64_t element) {
  const uint64_t offset = operand.offset + element * kCellBytes;
  if (operand.space == plan::Space::kScratch) {
    const uint64_t bytes = scripts_[operand.rank].slot_bytes;
    if (offset >= bytes) fail(runner.rank, "goes outside its slots");
    const uint64_t set = uint64_t{runner.block} * scripts_.depth + turn % scripts_.depth;
    return slots_[operand.rank][(set * bytes + offset) / kCellBytes];
  }
  if (operand.rank != runner.rank) fail(runner.rank, "touches another rank's buffer");
  const RankMemory& own = memory_[operand.rank];
  const RankMemory::Block& block =
      (operand.space == plan::Space::kInput ? own.inputs : own.outputs).at(operand.block);
  const uint64_t at = (runner.block + turn * scripts_.blocks) * scripts_.window_bytes + offset;
  if (at >= block.bytes) fail(runner.rank, "goes outside a block");
  return buffers_[operand.rank][(block.address + at) / kCellBytes];
}

ScriptChecker::Cell& ScriptChecker::touch(const Runner& runner, const plan::Operand& operand,
                                          uint64_t turn, const Access& access) {
  Cell& cell = cell_at(runner, operand, turn, access.element);
  if (scripts_.packets && operand.space == plan::Space::kScratch) {
    if (cell.accesses.size() != (access.writes ? 0U : 1U)) fail(runner.rank, "shares a packet");
    cell.accesses.push_back(access);
    return cell;
  }
  for (const Access& earlier : cell.accesses) {
    const bool one_thread =
        std::tie(earlier.rank, earlier.steps_before, earlier.move, earlier.element) ==
        std::tie(access.rank, access.steps_before, access.move, access.element);
    const bool ordered = earlier.block == access.block &&
                         (one_thread || earlier.steps_before < runner.clock[earlier.rank]);
    if (!ordered && (earlier.writes || access.writes))
      fail(access.rank, "races with rank " + std::to_string(earlier.rank));
  }
  if (access.writes) cell.accesses.clear();
  cell.accesses.push_back(access);
  return cell;
}

}  // namespace rondo::test
