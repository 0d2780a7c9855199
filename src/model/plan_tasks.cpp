// A launch is a row of tasks, one for each wave of tiles that the GPU holds at once. A message is a
// task too, and those between two ranks go one after the other.
#include <algorithm>
#include <map>
#include <stdexcept>

#include "base/tiles.h"
#include "model/tasks.h"

namespace rondo::model {
namespace {

constexpr uint32_t kResidentTiles = 1024;

class PlanTasks {
 public:
  PlanTasks(const std::vector<plan::Plan>& plans, const Links& links, const Overheads& overheads,
            Timeline& timeline)
      : plans_(plans),
        links_(links),
        overheads_(overheads),
        timeline_(timeline),
        ranks_(plans.size()) {}

  void add() {
    const auto ranks = static_cast<int>(plans_.size());
    for (int rank = 0; rank < ranks; ++rank) add_stages(rank);
    for (int rank = 0; rank < ranks; ++rank) add_messages(rank);
    for (int rank = 0; rank < ranks; ++rank) add_waits(rank);
  }

 private:
  using TaskId = Timeline::TaskId;
  struct Rank {
    std::vector<TaskId> begins;  // by stage
    std::vector<TaskId> ends;
    std::vector<TaskId> sent;
    std::vector<TaskId> received;
    std::map<int, std::vector<size_t>> receives_from;  // those not yet matched, the next one last
  };

  const plan::Plan& plan_of(int rank) const { return plans_[static_cast<size_t>(rank)]; }
  Rank& tasks_of(int rank) { return ranks_[static_cast<size_t>(rank)]; }
  int on_node_of(int rank, int place) const {
    return rank - rank % links_.ranks_per_node() + place;
  }

  void add_stages(int rank) {
    const plan::Plan& plan = plan_of(rank);
    Rank& own = tasks_of(rank);
    for (const plan::Stage& stage : plan.stages) {
      last_ = timeline_.add(stage.moves != 0 ? overheads_.launch : 0);
      if (!own.ends.empty()) timeline_.order(own.ends.back(), last_);
      own.begins.push_back(last_);
      is_first_wave_ = true;
      const Span<const plan::Move> moves = plan.moves_of(stage);
      for (size_t first = 0, end = 0; first < moves.size(); first = end) {
        for (uint32_t operands = 0; end < moves.size() && end - first < kMostJobsInALaunch; ++end) {
          operands += moves[end].sources + moves[end].destinations;
          if (operands > plan::kMaxOperands) break;
        }
        add_launch(rank, {&moves[first], end - first});
      }
      own.ends.push_back(last_);
    }
    own.received.resize(plan.receives.size());
    for (size_t index = plan.receives.size(); index-- > 0;)
      own.receives_from[plan.receives[index].peer].push_back(index);
  }

  void add_launch(int rank, Span<const plan::Move> jobs) {
    std::vector<uint32_t> ends;
    for (const plan::Move& job : jobs)
      ends.push_back((ends.empty() ? 0 : ends.back()) +
                     static_cast<uint32_t>(divide_up(job.bytes, kTileBytes)));
    std::vector<uint64_t> bytes;
    if (jobs.size() == 1 || ends.back() <= kResidentTiles) {
      for (const plan::Move& job : jobs) bytes.push_back(job.bytes);
      return add_wave(rank, jobs, bytes);
    }
    const Stripes stripes = plan_of(rank).interleaves
                                ? Stripes::of(static_cast<uint32_t>(jobs.size()), ends.back())
                                : Stripes{};
    for (uint32_t place = 0; place < ends.back();) {
      bytes.assign(jobs.size(), 0);
      for (const uint32_t end = std::min(place + kResidentTiles, ends.back()); place < end;
           ++place) {
        const uint32_t tile = stripes.tile_at(place);
        const auto job =
            static_cast<size_t>(std::upper_bound(ends.begin(), ends.end(), tile) - ends.begin());
        bytes[job] += tile + 1 == ends[job] ? (jobs[job].bytes - 1) % kTileBytes + 1 : kTileBytes;
      }
      add_wave(rank, jobs, bytes);
    }
  }

  void add_wave(int rank, Span<const plan::Move> jobs, const std::vector<uint64_t>& bytes) {
    if (!std::exchange(is_first_wave_, false)) {
      const TaskId before = std::exchange(last_, timeline_.add());
      timeline_.order(before, last_);
    }
    for (size_t index = 0; index < jobs.size(); ++index) {
      const plan::Move& job = jobs[index];
      for (uint32_t i = 0; i < job.sources + job.destinations; ++i) {
        const int owner = on_node_of(rank, plan_of(rank).operands[job.first_operand + i].rank);
        load_access(rank, owner, i < job.sources, bytes[index], links_, timeline_);
      }
    }
  }

  void add_messages(int rank) {
    Rank& own = tasks_of(rank);
    std::map<int, TaskId> last_to;
    for (const plan::Transfer& send : plan_of(rank).sends) {
      Rank& peer = tasks_of(send.peer);
      std::vector<size_t>& receives = peer.receives_from[rank];
      if (receives.empty()) throw std::logic_error("a message has no receiver");
      const size_t receive = receives.back();
      receives.pop_back();

      const TaskId message = timeline_.add();
      load_access(rank, send.peer, false, send.bytes, links_, timeline_);
      if (send.after_stages != 0) timeline_.order(own.ends[send.after_stages - 1], message);
      const uint32_t posted_after = plan_of(send.peer).receives[receive].after_stages;
      if (posted_after != 0) timeline_.order(peer.ends[posted_after - 1], message);
      const auto [last, is_first] = last_to.try_emplace(send.peer, message);
      if (!is_first) timeline_.order(std::exchange(last->second, message), message);

      TaskId arrival = message;
      if (overheads_.message != 0)
        timeline_.order(message, arrival = timeline_.add(overheads_.message));
      own.sent.push_back(arrival);
      peer.received[receive] = arrival;
    }
  }

  void add_waits(int rank) {
    const plan::Plan& plan = plan_of(rank);
    const Rank& own = tasks_of(rank);
    size_t receives = 0;
    size_t sends = 0;
    for (size_t index = 0; index < plan.stages.size(); ++index) {
      const plan::Stage& stage = plan.stages[index];
      const TaskId begin = own.begins[index];
      while (receives < stage.receives) timeline_.order(own.received[receives++], begin);
      while (sends < stage.sends) timeline_.order(own.sent[sends++], begin);
      for (const plan::Wait& wait : plan.waits_of(stage)) {
        const int peer = on_node_of(rank, wait.rank);
        if (peer == rank) continue;
        const std::vector<plan::Stage>& stages = plan_of(peer).stages;
        const auto raises = std::partition_point(
            stages.begin(), stages.end(), [&](const auto& each) { return each.tick < wait.tick; });
        timeline_.order(tasks_of(peer).ends.at(static_cast<size_t>(raises - stages.begin())),
                        begin);
      }
    }
  }

  const std::vector<plan::Plan>& plans_;
  const Links& links_;
  const Overheads& overheads_;
  Timeline& timeline_;
  std::vector<Rank> ranks_;
  TaskId last_ = 0;
  bool is_first_wave_ = true;
};

}  // namespace

void add_tasks(const std::vector<plan::Plan>& plans, const Links& links, const Overheads& overheads,
               Timeline& timeline) {
  PlanTasks(plans, links, overheads, timeline).add();
}

}  // namespace rondo::model
