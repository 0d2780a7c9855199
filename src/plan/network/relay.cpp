#include "plan/network/relay.h"

#include "plan/network/lane.h"

namespace rondo::plan {
namespace {

// In one beat, each lane touches at most a chunk of each side.
uint64_t bytes_of_a_beat(const Job& job) {
  const uint64_t chunks =
      static_cast<uint64_t>(lanes_for(job)) * round_up(job.largest_chunk(), Range::kGrain);
  return std::min(chunks, round_up(job.volume, Range::kGrain) + kMostLanes * Range::kGrain);
}

class Relay {
 public:
  Relay(const Site& site, const std::vector<Plan>& plans, Plan& plan)
      : site_(site),
        plans_(plans),
        own_(site.job.nodes.index_of(site.rank)),
        half_(bytes_of_a_beat(site.job)),
        plan_(plan) {}

  void write() {
    const Plan& own = plans_[own_];
    plan_.slots = own.slots;
    plan_.slot_bytes = own.slot_bytes;
    plan_.receives = own.receives;
    plan_.sends = own.sends;
    for (auto* transfers : {&plan_.receives, &plan_.sends}) {
      for (Transfer& transfer : *transfers) transfer.after_stages += transfer.after_stages != 0;
    }
    size_t beats = 0;
    for (const Plan& each : plans_) beats = std::max(beats, each.stages.size());
    for (size_t index = 0; index < beats + 2; ++index) {
      begin_stage(index);
      if (index >= 1 && index <= own.stages.size()) work(index - 1);
      copy(index, Space::kInput);
      if (index >= 2) copy(index - 2, Space::kOutput);
    }
  }

 private:
  size_t owner_of(const Operand& operand) const {
    return static_cast<size_t>(operand.rank - site_.first_local);
  }

  // Calls visit(lane, move, operand, its stand-in) for all that the lanes touch in a beat. Beats
  // use the two halves of each side's scratch in turn.
  template <class Visit>
  void for_each_operand(size_t beat, const Visit& visit) const {
    std::vector<uint64_t> used(2 * plans_.size());
    for (size_t lane = 0; lane < plans_.size(); ++lane) {
      const Plan& theirs = plans_[lane];
      if (beat >= theirs.stages.size()) continue;
      for (const Move& move : theirs.moves_of(theirs.stages[beat])) {
        for (uint32_t i = 0; i < move.sources + move.destinations; ++i) {
          const Operand& operand = theirs.operands[move.first_operand + i];
          const size_t owner = owner_of(operand);
          const RankShape& shape = site_.shapes[owner];
          const bool is_input = operand.space == Space::kInput;
          if (owner == lane || !(is_input ? shape.inputs_in_scratch : shape.outputs_in_scratch)) {
            visit(lane, move, operand, operand);
            continue;
          }
          uint64_t& offset = used[2 * owner + (is_input ? 0 : 1)];
          const uint64_t halves = beat % 2 + (!is_input && shape.inputs_in_scratch ? 2 : 0);
          visit(lane, move, operand,
                Operand{operand.rank, Space::kScratch, 0, halves * half_ + offset});
          offset += move.bytes;
        }
      }
      for (uint64_t& offset : used) offset = round_up(offset, Range::kGrain);
    }
  }

  void begin_stage(size_t index) {
    Stage stage{static_cast<uint32_t>(plan_.waits.size()), 0,
                static_cast<uint32_t>(plan_.moves.size()), 0, index + 1};
    for (size_t other = 0; index > 0 && other < plans_.size(); ++other) {
      if (other == own_) continue;
      plan_.waits.push_back({site_.first_local + static_cast<int32_t>(other), index});
      ++stage.waits;
    }
    plan_.stages.push_back(stage);
  }

  void add(Move move) {
    move.first_operand = static_cast<uint32_t>(plan_.operands.size());
    plan_.moves.push_back(move);
    ++plan_.stages.back().moves;
  }

  void work(size_t beat) {
    const Stage& stage = plans_[own_].stages[beat];
    plan_.stages.back().receives = stage.receives;
    plan_.stages.back().sends = stage.sends;
    const Move* last = nullptr;
    for_each_operand(beat,
                     [&](size_t lane, const Move& move, const Operand&, const Operand& place) {
                       if (lane != own_) return;
                       if (std::exchange(last, &move) != &move) add(move);
                       plan_.operands.push_back(place);
                     });
  }

  void copy(size_t beat, Space side) {
    for_each_operand(
        beat, [&](size_t, const Move& move, const Operand& block, const Operand& place) {
          if (place.space != Space::kScratch || block.space != side || owner_of(block) != own_)
            return;
          add({move.bytes, 0, 1, 1, Combine::kAll});
          plan_.operands.push_back(side == Space::kInput ? block : place);
          plan_.operands.push_back(side == Space::kInput ? place : block);
        });
  }

  const Site& site_;
  const std::vector<Plan>& plans_;
  size_t own_;
  uint64_t half_;
  Plan& plan_;
};

}  // namespace

uint64_t relay_bytes(const Job& job, bool inputs, bool outputs) {
  return ((inputs ? 2 : 0) + (outputs ? 2 : 0)) * bytes_of_a_beat(job);
}

void relay(const Site& site, const std::vector<Plan>& plans, Plan& plan) {
  Relay(site, plans, plan).write();
}

}  // namespace rondo::plan
