// Turns the plans of all ranks for one window into scripts.
//
// A plan's stages become steps, between one that sends inputs and one that receives results:
//
//   a plan's move ...                 in the script
//   reads a peer's input              the peer's first step copies it to a slot
//   reads a peer's partial result     the move that makes it also writes it to a slot
//   writes a peer's output            it writes a slot, which the peer's last step copies
//
// The plan's own waits are dropped: all that ranks then share are slots, and the waits follow from
// those. All inputs are sent before any output is written, so calls in place need no care.
//
// Where that last step would use other links than the one before it, the two would leave each
// other's links idle. It then lags: it takes the window of the turn before, beside the other's
// moves.
#include <algorithm>
#include <utility>

#include "plan/algorithms.h"
#include "plan/script.h"

namespace rondo::plan {
namespace {

bool is_same(const Operand& a, const Operand& b) {
  return a.rank == b.rank && a.space == b.space && a.block == b.block && a.offset == b.offset;
}

bool writes(const Script::Move& move, const Operand& place, const Range& range) {
  const auto is_place = [&](const Operand& each) { return is_same(each, place); };
  return move.range.end == range.end &&
         std::any_of(move.destinations.begin(), move.destinations.end(), is_place);
}

class Lowering {
 public:
  Lowering(const CallShape& call, const Topology& topology, Scripts& scripts)
      : call_(call), topology_(topology), scripts_(scripts), plans_(call.ranks.size()) {}

  bool run(Algorithm algorithm) {
    scripts_.ranks.assign(call_.ranks.size(), {});
    scripts_.lag = 0;
    for_each_rank([&](int rank) { copy_plan(rank, algorithm); });
    for_each_rank([&](int rank) { fetch_sources(rank); });
    choose_steps_of_delivery();
    for_each_rank([&](int rank) { deliver_results(rank); });
    for_each_rank([&](int rank) { drop_partial_results(rank); });
    for_each_rank([&](int rank) { drop_empty_steps(rank); });
    scripts_.depth = 1;
    if (scripts_.packets) return works_;
    for (const Handover& each : handovers_) add_wait(each.reader, each.filler, each.lag);
    if (scripts_.turns() > 1) guard_slots();
    return works_;
  }

 private:
  struct Point {
    int rank;
    uint32_t step;
  };
  struct Handover {
    Point filler;
    Point reader;
    uint32_t lag = 0;
  };

  template <class Visit>
  void for_each_rank(const Visit& visit) const {
    for (int gpu = 0; gpu < topology_.gpus(); ++gpu) visit(topology_.launcher_of(gpu));
  }
  Script& script_of(int rank) const { return scripts_.ranks[static_cast<size_t>(rank)]; }
  Script::Step& step_at(Point point) const { return script_of(point.rank).steps[point.step]; }
  Plan& plan_of(int rank) { return plans_[static_cast<size_t>(rank)]; }
  uint32_t last_step_of(int rank) const {
    return static_cast<uint32_t>(script_of(rank).steps.size() - 1);
  }

  void copy_plan(int rank, Algorithm algorithm) {
    Plan& plan = plan_of(rank);
    Round round(call_, topology_, scripts_.window_bytes, 0, plan);
    // Windows already make a pipeline, so a step takes its part of one in a single chunk.
    planner_of(algorithm)(round, {topology_.gpu_of(rank), scripts_.window_bytes});
    script_of(rank).steps.resize(plan.stages.size() + 2);
    for (uint32_t stage = 0; stage < plan.stages.size(); ++stage) {
      for (const Move& move : plan.moves_of(plan.stages[stage])) {
        const Span<const Operand> from = plan.sources_of(move);
        const Span<const Operand> to = plan.destinations_of(move);
        step_at({rank, stage + 1})
            .moves.push_back({{to[0].offset, to[0].offset + move.bytes},
                              bytes_of_block(from[from.size() - 1], to[to.size() - 1]),
                              move.combine,
                              {from.begin(), from.end()},
                              {to.begin(), to.end()}});
      }
    }
  }

  // A move that makes only a partial result adds an input to it.
  uint64_t bytes_of_block(const Operand& source, const Operand& destination) const {
    return destination.space == Space::kOutput
               ? call_[destination.rank].outputs[destination.block].bytes
               : call_[source.rank].inputs[source.block].bytes;
  }

  Operand new_slot(const Handover& handover, uint64_t bytes) {
    const int holder = scripts_.packets ? handover.reader.rank : handover.filler.rank;
    uint64_t& used = script_of(holder).slot_bytes;
    const Operand slot{holder, Space::kScratch, 0, used};
    used += round_up(bytes, Range::kGrain);
    return slot;
  }

  // A slot that `move` writes its whole result to. Readers share one, unless it is theirs.
  Operand slot_of(Script::Move& move, const Handover& handover) {
    note(handover);
    for (const Operand& each : move.destinations) {
      if (each.space == Space::kScratch && !scripts_.packets) return each;
    }
    return move.destinations.emplace_back(new_slot(handover, move.range.bytes()));
  }

  // The reader's data goes one way, and its flags the other.
  void note(const Handover& handover) {
    const int filler = topology_.gpu_of(handover.filler.rank);
    const int reader = topology_.gpu_of(handover.reader.rank);
    works_ &= topology_.reaches(filler, reader) && topology_.reaches(reader, filler);
    handovers_.push_back(handover);
  }

  void fetch_sources(int rank) {
    for (uint32_t step = 1; step < last_step_of(rank); ++step) {
      for (Script::Move& move : step_at({rank, step}).moves) {
        for (Operand& source : move.sources) {
          if (source.space != Space::kInput) {
            source = fetch_partial_result(source, move, {rank, step});
          } else if (source.rank != rank) {
            source = fetch_input(source, move, {rank, step});
          }
        }
      }
    }
  }

  Operand fetch_input(const Operand& input, const Script::Move& user, Point reader) {
    const Point filler{input.rank, 0};
    std::vector<Script::Move>& sends = step_at(filler).moves;
    auto send = std::find_if(sends.begin(), sends.end(), [&](const Script::Move& each) {
      return is_same(each.sources[0], input) && each.range.end == user.range.end;
    });
    if (send == sends.end())
      send = sends.insert(send, {user.range, user.block_bytes, Combine::kAll, {input}, {}});
    return slot_of(*send, {filler, reader});
  }

  // It comes from the last move that wrote it, among those that the reader's plan has waited for.
  Operand fetch_partial_result(const Operand& output, const Script::Move& user, Point reader) {
    const Plan& plan = plan_of(reader.rank);
    const Stage& stage = plan.stages[reader.step - 1];
    Tick awaited = 0;
    for (size_t i = 0; i < stage.first_wait + stage.waits; ++i) {
      if (plan.waits[i].rank == output.rank) awaited = std::max(awaited, plan.waits[i].tick);
    }
    for (uint32_t step = last_step_of(output.rank) - 1; step > 0; --step) {
      if (plan_of(output.rank).stages[step - 1].tick > awaited) continue;
      for (Script::Move& move : step_at({output.rank, step}).moves) {
        if (move.combine == Combine::kAll && writes(move, output, user.range))
          return slot_of(move, {{output.rank, step}, reader});
      }
    }
    works_ = false;
    return output;
  }

  // With a lag, it is the last step that reads from a peer, if there is one.
  void choose_steps_of_delivery() {
    const bool lags = !scripts_.packets && scripts_.turns() > 1 &&
                      (has_root(call_.family) || topology_.interconnect() == Interconnect::kUneven);
    lag_ = lags ? 1 : 0;
    delivery_.assign(call_.ranks.size(), 0);
    const auto step_of = [&](int rank) -> uint32_t& {
      return delivery_[static_cast<size_t>(rank)];
    };
    for (const Handover& each : handovers_) {
      if (lags) step_of(each.reader.rank) = std::max(step_of(each.reader.rank), each.reader.step);
    }
    for_each_rank([&](int rank) {
      if (step_of(rank) == 0) step_of(rank) = last_step_of(rank);
    });
  }

  void deliver_results(int rank) {
    for (uint32_t step = 1; step < last_step_of(rank); ++step) {
      for (Script::Move& move : step_at({rank, step}).moves) deliver_result(move, {rank, step});
    }
  }

  void deliver_result(Script::Move& move, Point filler) {
    for (const Operand& output : std::exchange(move.destinations, {})) {
      if (output.rank == filler.rank || output.space == Space::kScratch) {
        move.destinations.push_back(output);
        continue;
      }
      const Handover handover{
          filler, {output.rank, delivery_[static_cast<size_t>(output.rank)]}, lag_};
      Operand slot{};
      if (move.combine == Combine::kPrefix) {
        note(handover);
        slot = move.destinations.emplace_back(new_slot(handover, move.range.bytes()));
      } else {
        slot = slot_of(move, handover);
      }
      step_at(handover.reader)
          .moves.push_back({move.range, move.block_bytes, Combine::kAll, {slot}, {output}, lag_});
      scripts_.lag = lag_;
    }
  }

  // A plan keeps partial results in the output, for peers that now read a slot instead.
  void drop_partial_results(int rank) {
    std::vector<Script::Step>& steps = script_of(rank).steps;
    for (auto step = steps.begin(); step != steps.end(); ++step) {
      for (Script::Move& move : step->moves) {
        const auto is_overwritten = [&](const Operand& place) {
          const auto overwrites = [&](const Script::Step& later) {
            return std::any_of(later.moves.begin(), later.moves.end(),
                               [&](const auto& other) { return writes(other, place, move.range); });
          };
          return place.space == Space::kPartial ||
                 (place.space == Space::kOutput && std::any_of(step + 1, steps.end(), overwrites));
        };
        if (move.combine == Combine::kPrefix) continue;
        std::vector<Operand>& to = move.destinations;
        to.erase(std::remove_if(to.begin(), to.end(), is_overwritten), to.end());
      }
    }
  }

  void drop_empty_steps(int rank) {
    std::vector<Script::Step>& steps = script_of(rank).steps;
    for (auto step = static_cast<uint32_t>(steps.size()); step-- > 0;) {
      if (!steps[step].moves.empty()) continue;
      steps.erase(steps.begin() + step);
      for (Handover& each : handovers_) {
        for (Point* point : {&each.filler, &each.reader}) {
          if (point->rank == rank && point->step > step) --point->step;
        }
      }
    }
  }

  void add_wait(Point waiter, Point awaited, uint32_t lag) {
    std::vector<Script::Wait>& waits = step_at(waiter).waits;
    const auto is_known = [&](const Script::Wait& each) {
      return each.rank == awaited.rank && each.step == awaited.step && each.lag == lag;
    };
    if (std::none_of(waits.begin(), waits.end(), is_known))
      waits.push_back({awaited.rank, awaited.step, lag});
    std::vector<Script::Signal>& signals = step_at(awaited).signals;
    const auto is_for_waiter = [&](const Script::Signal& each) { return each.rank == waiter.rank; };
    if (std::none_of(signals.begin(), signals.end(), is_for_waiter))
      signals.push_back({waiter.rank});
  }

  // Whether data that comes back from the reader shows that it has emptied the slot, by the time
  // that this is filled again `depth` turns later.
  bool is_emptied_in_time(const Handover& slot, uint32_t depth) const {
    return std::any_of(handovers_.begin(), handovers_.end(), [&](const Handover& back) {
      const uint32_t turns = slot.lag + (back.filler.step < slot.reader.step ? 1 : 0) + back.lag +
                             (back.reader.step > slot.filler.step ? 1 : 0);
      return back.filler.rank == slot.reader.rank && back.reader.rank == slot.filler.rank &&
             turns <= depth;
    });
  }

  // A second set of slots takes room in the cache, and a credit takes time. Each is used only where
  // the waits for data are not enough.
  void guard_slots() {
    const auto needs_no_more = [&](const Handover& each) { return is_emptied_in_time(each, 1); };
    if (scripts_.lag == 0 && std::all_of(handovers_.begin(), handovers_.end(), needs_no_more))
      return;
    scripts_.depth = 2;
    if (scripts_.turns() <= scripts_.depth) return;
    for (const Handover& each : handovers_) {
      if (!is_emptied_in_time(each, scripts_.depth))
        add_wait(each.filler, each.reader, scripts_.depth - each.lag);
    }
  }

  const CallShape& call_;
  const Topology& topology_;
  Scripts& scripts_;
  std::vector<Plan> plans_;
  std::vector<Handover> handovers_;
  std::vector<uint32_t> delivery_;  // by rank, the step in which it receives results
  uint32_t lag_ = 0;                // of those
  bool works_ = true;
};

}  // namespace

bool lower(const CallShape& call, const Topology& topology, Algorithm algorithm, Scripts& scripts) {
  return Lowering(call, topology, scripts).run(algorithm);
}

}  // namespace rondo::plan
