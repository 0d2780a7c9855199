// A step of a script in one turn is a task, with the windows of all thread blocks. They begin a
// step at different moves, so its moves advance side by side. Real blocks also drift apart, which
// hides some of the waits that the model counts.
#include <map>

#include "model/tasks.h"

namespace rondo::model {
namespace {

class ScriptTasks {
 public:
  ScriptTasks(const plan::Scripts& scripts, const Links& links, const Overheads& overheads,
              Timeline& timeline)
      : scripts_(scripts), links_(links), overheads_(overheads), timeline_(timeline) {}

  void add() {
    const auto ranks = static_cast<int>(scripts_.ranks.size());
    for (int rank = 0; rank < ranks; ++rank) add_steps(rank);
    for (int rank = 0; rank < ranks; ++rank) add_waits(rank);
  }

 private:
  uint64_t turns() const { return scripts_.turns() + scripts_.lag; }
  Timeline::TaskId task_of(int rank, uint64_t turn, size_t step) const {
    return launches_[static_cast<size_t>(rank)] + 1 +
           static_cast<Timeline::TaskId>(turn * scripts_[rank].steps.size() + step);
  }

  void add_steps(int rank) {
    launches_.push_back(timeline_.add(overheads_.launch));
    for (uint64_t turn = 0; turn < turns(); ++turn) {
      for (const plan::Script::Step& step : scripts_[rank].steps) {
        const Timeline::TaskId task = timeline_.add(overheads_.step);
        timeline_.order(task - 1, task);
        for (const plan::Script::Move& move : step.moves) {
          if (turn >= move.lag) add_move(rank, move, turn - move.lag, task);
        }
      }
    }
  }

  void add_move(int rank, const plan::Script::Move& move, uint64_t turn, Timeline::TaskId task) {
    const uint64_t bytes = scripts_.bytes_in(move, (turn + 1) * scripts_.blocks) -
                           scripts_.bytes_in(move, turn * scripts_.blocks);
    for (const auto* side : {&move.sources, &move.destinations}) {
      for (const plan::Operand& operand : *side) {
        const bool is_packet = scripts_.packets && operand.space == plan::Space::kScratch;
        load_access(rank, operand.rank, side == &move.sources,
                    is_packet ? bytes * plan::kPacketOverhead : bytes, links_, timeline_);
        if (is_packet && side == &move.destinations)
          fillers_[{operand.rank, operand.offset}] = task;
      }
    }
  }

  void add_waits(int rank) {
    const std::vector<plan::Script::Step>& steps = scripts_[rank].steps;
    for (size_t index = 0; index < steps.size(); ++index) {
      for (const plan::Script::Wait& wait : steps[index].waits) {
        for (uint64_t turn = wait.lag; turn < turns(); ++turn)
          timeline_.order(task_of(wait.rank, turn - wait.lag, wait.step),
                          task_of(rank, turn, index));
      }
      for (const plan::Script::Move& move : steps[index].moves) {
        for (const plan::Operand& source : move.sources) {
          if (scripts_.packets && source.space == plan::Space::kScratch)
            timeline_.order(fillers_.at({source.rank, source.offset}), task_of(rank, 0, index));
        }
      }
    }
  }

  const plan::Scripts& scripts_;
  const Links& links_;
  const Overheads& overheads_;
  Timeline& timeline_;
  std::vector<Timeline::TaskId> launches_;
  std::map<std::pair<int, uint64_t>, Timeline::TaskId> fillers_;  // of packets
};

}  // namespace

void add_tasks(const plan::Scripts& scripts, const Links& links, const Overheads& overheads,
               Timeline& timeline) {
  ScriptTasks(scripts, links, overheads, timeline).add();
}

}  // namespace rondo::model
