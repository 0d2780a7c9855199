#include "network_checker.h"

#include <algorithm>
#include <utility>

#include "base/random.h"

namespace rondo::test {
namespace {

constexpr int32_t kSeveral = -2;

uint32_t count_leading(const std::vector<bool>& flags, uint32_t known) {
  while (known < flags.size() && flags[known]) ++known;
  return known;
}

}  // namespace

Symbol term_of(int rank, size_t block, uint64_t cell) {
  const uint64_t term = digest_of({static_cast<uint64_t>(rank), block, cell});
  return {term, static_cast<uint32_t>(term >> 32)};
}

NetworkChecker::NetworkChecker(const std::vector<RankMemory>& memory,
                               const std::vector<plan::Plan>& plans,
                               const std::vector<Span<const int>>& teams)
    : memory_(memory), plans_(plans), teams_(teams), ranks_(plans.size()) {
  for (int rank = 0; rank < static_cast<int>(plans.size()); ++rank) {
    Rank& state = ranks_[rank];
    state.cells.resize((memory[rank].scratch.address + memory[rank].scratch.bytes) / kCellBytes);
    state.slots.resize(plans[rank].slots * plans[rank].slot_bytes / kCellBytes);
    state.received.resize(plans[rank].receives.size());
    state.sent.resize(plans[rank].sends.size());
    for (size_t block = 0; block < memory[rank].inputs.size(); ++block) {
      const RankMemory::Block& input = memory[rank].inputs[block];
      for (uint64_t cell = 0; cell < input.bytes / kCellBytes; ++cell) {
        state.cells[input.address / kCellBytes + cell].value = term_of(rank, block, cell);
      }
    }
    awake_.insert(rank);
  }
}

std::string NetworkChecker::run() {
  try {
    while (!awake_.empty()) advance(awake_.extract(awake_.begin()).value());
    check_ends();
  } catch (const std::logic_error& error) {
    return error.what();
  }
  return {};
}

const Symbol& NetworkChecker::output(int rank, size_t block, uint64_t cell) const {
  return ranks_[rank].cells[memory_[rank].outputs[block].address / kCellBytes + cell].value;
}

void NetworkChecker::advance(int rank) {
  const plan::Plan& plan = plans_[rank];
  Rank& state = ranks_[rank];
  for (post(rank); state.stages < plan.stages.size(); post(rank)) {
    const plan::Stage& stage = plan.stages[state.stages];
    if (!try_waits(rank, stage)) return;
    for (uint32_t i = 0; i < stage.moves; ++i) run_move(rank, stage.first_move + i);
    ++state.stages;
    awake_.merge(std::exchange(state.waiters, {}));
  }
}

void NetworkChecker::post(int rank) {
  const plan::Plan& plan = plans_[rank];
  Rank& state = ranks_[rank];
  const auto is_due = [&](const std::vector<plan::Transfer>& transfers, uint32_t next) {
    return next < transfers.size() && transfers[next].after_stages <= state.stages;
  };
  while (is_due(plan.receives, state.posted_receives)) {
    const int peer = plan.receives[state.posted_receives].peer;
    state.open_receives[peer].push_back(state.posted_receives++);
    match(peer, rank);
  }
  while (is_due(plan.sends, state.posted_sends)) {
    const int peer = plan.sends[state.posted_sends].peer;
    state.open_sends[peer].push_back(state.posted_sends++);
    match(rank, peer);
  }
}

void NetworkChecker::match(int sender, int receiver) {
  Rank& from = ranks_.at(sender);
  Rank& to = ranks_.at(receiver);
  const auto sends = from.open_sends.find(receiver);
  const auto receives = to.open_receives.find(sender);
  if (sends == from.open_sends.end() || receives == to.open_receives.end()) return;
  const plan::Transfer& send = plans_[sender].sends[sends->second.front()];
  const plan::Transfer& receive = plans_[receiver].receives[receives->second.front()];
  if (send.bytes != receive.bytes) fail(receiver, "gets a message of another size");
  Symbol* const data = slot_of(sender, send.slot);
  std::copy_n(data, send.bytes / kCellBytes, slot_of(receiver, receive.slot));
  std::fill_n(data, send.bytes / kCellBytes, Symbol{});
  from.sent[sends->second.front()] = true;
  to.received[receives->second.front()] = true;
  from.sends = count_leading(from.sent, from.sends);
  to.receives = count_leading(to.received, to.receives);
  sends->second.pop_front();
  receives->second.pop_front();
  if (sends->second.empty()) from.open_sends.erase(sends);
  if (receives->second.empty()) to.open_receives.erase(receives);
  awake_.insert({sender, receiver});
}

bool NetworkChecker::try_waits(int rank, const plan::Stage& stage) {
  for (const plan::Wait& wait : plans_[rank].waits_of(stage)) {
    const int peer = teams_[rank][wait.rank];
    const std::vector<plan::Stage>& theirs = plans_[peer].stages;
    const auto raises = std::partition_point(
        theirs.begin(), theirs.end(), [&](const auto& each) { return each.tick < wait.tick; });
    const auto needed = static_cast<uint32_t>(raises - theirs.begin()) + 1;
    if (ranks_[peer].stages < needed) {
      ranks_[peer].waiters.insert(rank);
      return false;
    }
    ranks_[rank].awaited[peer] = needed;
  }
  return stage.receives <= ranks_[rank].receives && stage.sends <= ranks_[rank].sends;
}

bool NetworkChecker::has_awaited(int rank, const Use& use) const {
  if (use.rank == kSeveral) {
    return std::all_of(teams_[rank].begin(), teams_[rank].end(), [&](int peer) {
      return has_awaited(rank, {peer, use.stages});
    });
  }
  if (use.rank == -1 || use.rank == rank) return true;
  const auto known = ranks_[rank].awaited.find(use.rank);
  return known != ranks_[rank].awaited.end() && known->second >= use.stages;
}

void NetworkChecker::run_move(int rank, uint32_t move) {
  const plan::Plan& plan = plans_[rank];
  const plan::Move& work = plan.moves[move];
  if (work.sources == 0 || work.sources + work.destinations > plan::kMaxOperands) {
    fail(rank, "has a move that no kernel can do");
  }
  for (uint32_t i = 0; i < work.sources + work.destinations; ++i) {
    const plan::Operand& operand = plan.operands[work.first_operand + i];
    if (operand.space == plan::Space::kWire) check_slot(rank, operand.block);
  }
  std::vector<Symbol> prefixes;
  for (uint32_t element = 0; element < work.bytes / kCellBytes; ++element) {
    prefixes.clear();
    for (const plan::Operand& source : plan.sources_of(work)) {
      Symbol value = touch(rank, source, move, element, false);
      if (value.sum == 0) fail(rank, "reads memory that holds no data");
      if (!prefixes.empty()) {
        value = {prefixes.back().sum + value.sum,
                 static_cast<uint32_t>(digest_of({prefixes.back().order, value.order}))};
      }
      prefixes.push_back(value);
    }
    for (size_t i = 0; i < work.destinations; ++i) {
      touch(rank, plan.destinations_of(work)[i], move, element, true) =
          work.combine == plan::Combine::kPrefix ? prefixes.at(i) : prefixes.back();
    }
  }
}

// Whatever may have started on the slot must be among what this stage, or an earlier one, awaits.
void NetworkChecker::check_slot(int rank, uint32_t slot) const {
  const plan::Plan& plan = plans_[rank];
  const Rank& state = ranks_[rank];
  const auto check = [&](const std::vector<plan::Transfer>& transfers, uint32_t posted,
                         uint32_t plan::Stage::*awaited) {
    uint32_t stage = state.stages;
    while (stage != 0 && plan.stages[stage].*awaited == 0) --stage;
    for (uint32_t i = plan.stages[stage].*awaited; i < posted; ++i) {
      if (transfers[i].slot == slot) fail(rank, "races with a transfer");
    }
  };
  check(plan.receives, state.posted_receives, &plan::Stage::receives);
  check(plan.sends, state.posted_sends, &plan::Stage::sends);
}

Symbol* NetworkChecker::slot_of(int rank, uint32_t slot) {
  return &ranks_[rank].slots.at(slot * plans_[rank].slot_bytes / kCellBytes);
}

Symbol& NetworkChecker::touch(int rank, const plan::Operand& operand, uint32_t move,
                              uint32_t element, bool writes) {
  const uint64_t offset = operand.offset + element * kCellBytes;
  if (operand.space == plan::Space::kWire) {
    if (offset >= plans_[rank].slot_bytes) fail(rank, "goes outside a slot");
    return slot_of(rank, operand.block)[offset / kCellBytes];
  }
  const int owner = teams_[rank][operand.rank];
  const RankMemory& memory = memory_[owner];
  const RankMemory::Block& block =
      operand.space == plan::Space::kScratch
          ? memory.scratch
          : (operand.space == plan::Space::kInput ? memory.inputs : memory.outputs)
                .at(operand.block);
  if (offset % kCellBytes != 0 || offset >= block.bytes) fail(rank, "goes outside a block");
  if (owner != rank && element == 0) ranks_[owner].guests.insert(rank);

  Cell& cell = ranks_[owner].cells[(block.address + offset) / kCellBytes];
  const bool same_stage =
      cell.user == rank && cell.move > plans_[rank].stages[ranks_[rank].stages].first_move;
  const bool same_thread = cell.move == move + 1 && cell.element == element;
  if (!has_awaited(rank, cell.write) || (writes && !has_awaited(rank, cell.read)) ||
      (same_stage && !same_thread && (writes || cell.written_in_move))) {
    fail(rank, "races on the memory of rank " + std::to_string(owner));
  }
  const Use now{rank, ranks_[rank].stages + 1};
  if (writes) {
    cell.write = now;
    cell.read = {};
  } else {
    const bool is_alone = cell.read.rank == -1 || cell.read.rank == rank;
    cell.read = is_alone ? now : Use{kSeveral, std::max(now.stages, cell.read.stages)};
  }
  cell.user = rank;
  cell.move = move + 1;
  cell.element = element;
  cell.written_in_move = writes;
  return cell.value;
}

void NetworkChecker::check_ends() const {
  for (int rank = 0; rank < static_cast<int>(ranks_.size()); ++rank) {
    if (ranks_[rank].stages != plans_[rank].stages.size()) fail(rank, "waits for ever");
  }
  for (int rank = 0; rank < static_cast<int>(ranks_.size()); ++rank) {
    const plan::Plan& plan = plans_[rank];
    const plan::Stage& last = plan.stages.back();
    if (last.sends != plan.sends.size() || ranks_[rank].receives != plan.receives.size()) {
      fail(rank, "returns with a transfer under way");
    }
    std::set<int> guests = ranks_[rank].guests;
    for (const plan::Wait& wait : plan.waits_of(last)) {
      if (wait.tick == plan::kFinished) guests.erase(teams_[rank][wait.rank]);
    }
    if (!guests.empty()) fail(rank, "returns while its memory is in use");
  }
}

}  // namespace rondo::test
