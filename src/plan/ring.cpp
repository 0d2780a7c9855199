// Rings, in which data crosses only the link from each GPU to the next.
//
// Every GPU owns a share of the data. A share is reduced on its way round to its owner
// (Reduce_scatter), copied round from there (Allgather), or both (Allreduce). In a Reduce or Bcast
// the root owns all. Each phase sends the data over each link at most once.
//
// Where NVLink joins the GPUs into islands, the ring is one of islands. Their first GPUs make one
// lane, their second another, and so on. Each lane carries a slice, and reads and writes the
// buffers of the whole island, so the slow links between islands are all used side by side.
#include <numeric>

#include "plan/algorithms.h"
#include "plan/matching.h"

namespace rondo::plan {
namespace {

// In place, the result of a Reduce_scatter would land on input that the same step reads.
std::vector<int> islands_for(const CallShape& call, const Topology& topology) {
  const auto is_in_place = [](const RankShape& rank) { return rank.in_place; };
  const bool shifts_result = call.pattern == Pattern::kReduceScatter &&
                             std::any_of(call.ranks.begin(), call.ranks.end(), is_in_place);
  if (!shifts_result && !topology.has_cuts()) {
    std::vector<int> islands = topology.islands();
    if (islands.size() > 2) return islands;
  }
  std::vector<int> singles(static_cast<size_t>(topology.gpus()) + 1);
  std::iota(singles.begin(), singles.end(), 0);
  return singles;
}

class IslandRing {
 public:
  IslandRing(Round& round, const Assignment& work)
      : round_(round),
        call_(round.call()),
        topology_(round.topology()),
        family_(call_.pattern == Pattern::kAllreduce ? Family::kAllreduce : call_.family),
        firsts_(islands_for(call_, topology_)),
        islands_(static_cast<int>(firsts_.size()) - 1),
        island_(island_of(work.gpu)),
        previous_((island_ + islands_ - 1) % islands_),
        lane_(work.gpu - first_of(island_)),
        turn_(call_.pattern == Pattern::kExchange ? 0 : islands_ - 1),
        last_(call_.pattern == Pattern::kExchange || family_ == Family::kAllreduce
                  ? turn_ + islands_ - 1
                  : turn_) {
    for (int island = 0; island < islands_; ++island) lanes_ = std::min(lanes_, size_of(island));
    if (family_ == Family::kAllreduce) chunks_ = chunks_for(share_of_allreduce(0).bytes(), work, 2);
  }

  // Slices are cut into chunks, so that a GPU works on one while the signal for another is on its
  // way.
  void plan() {
    if (call_.pattern == Pattern::kExchange) check_sizes();
    for (step_ = 0; step_ <= last_ && lane_ < lanes_; ++step_) {
      if (step_ == 0 && is_read_in_place(island_)) continue;
      const int owner = (island_ + islands_ + turn_ - step_) % islands_;
      for (uint64_t chunk = 0; chunk < chunks_; ++chunk) {
        const Tick tick = static_cast<uint64_t>(step_) * chunks_ + chunk + 1;
        round_.stage(tick);
        if (step_ > 0 && !reads_in_place()) round_.wait(carrier_of(previous_), tick - chunks_);
        move_share(owner, chunk);
      }
    }
  }

 private:
  int first_of(int island) const { return firsts_[static_cast<size_t>(island)]; }
  int size_of(int island) const { return first_of(island + 1) - first_of(island); }
  int island_of(int gpu) const {
    return static_cast<int>(std::upper_bound(firsts_.begin(), firsts_.end(), gpu) -
                            firsts_.begin() - 1);
  }
  int carrier_of(int island) const { return first_of(island) + lane_; }
  template <class Visit>
  void for_each_rank_on(int island, const Visit& visit) const {
    for (int gpu = first_of(island); gpu < first_of(island + 1); ++gpu) {
      for (const int rank : topology_.ranks_on(gpu)) visit(rank);
    }
  }

  // A lone GPU has nothing to gather for a reduction's first step, so the next reads its inputs.
  bool is_read_in_place(int island) const { return turn_ > 0 && size_of(island) == 1; }
  bool reads_in_place() const { return step_ == 1 && is_read_in_place(previous_); }

  void check_sizes() const {
    const int rank = topology_.launcher_of(first_of(island_) + lane_);
    for (const BlockShape& output : call_[rank].outputs) {
      if (output.bytes != 0) matching_input(call_[output.peer].inputs, rank, output);
    }
  }

  Range slice_of(const BlockShape& block) const {
    return round_.window_of(block).part(static_cast<uint64_t>(lane_),
                                        static_cast<uint64_t>(lanes_));
  }
  Range share_of_allreduce(int owner) const {
    return slice_of(call_[0].inputs[0])
        .part(static_cast<uint64_t>(owner), static_cast<uint64_t>(islands_));
  }

  void move_share(int owner, uint64_t chunk) {
    if (family_ == Family::kAllreduce)
      return move(share_of_allreduce(owner).part(chunk, chunks_), 0);
    for_each_rank_on(owner, [&](int rank) {
      if (has_root(family_)) {
        if (rank == call_.root) move(slice_of(call_[rank].inputs[0]), rank);
        return;
      }
      const BlockShape& block =
          family_ == Family::kAllgather ? call_[rank].inputs[0] : call_[rank].outputs[0];
      // With a lane for each GPU, each carries its own block, which then need not cross its island.
      if (size_of(owner) != lanes_) {
        move(slice_of(block), rank);
      } else if (topology_.gpu_of(rank) == carrier_of(owner)) {
        move(round_.window_of(block), rank);
      }
    });
  }

  // `owner` is the rank whose block this is, except in an Allreduce.
  void move(Range range, int owner) {
    const size_t block = has_root(family_) ? 0 : static_cast<size_t>(owner);
    round_.move(range);
    add_sources(owner, block);
    add_destinations(owner, block);
  }

  void add_sources(int owner, size_t block) {
    const auto add_input = [&](int rank) { round_.from_input(rank, block); };
    const int before = topology_.launcher_of(carrier_of(previous_));
    if (reads_in_place()) {
      for_each_rank_on(previous_, add_input);
    } else if (step_ > 0) {
      family_ == Family::kAllreduce ? round_.from_output(before)
                                    : round_.from_partial(before, block);
    }
    if (step_ > turn_) return;
    turn_ == 0 ? round_.from_input(owner) : for_each_rank_on(island_, add_input);
  }

  // An Allreduce keeps its partial results in the output, so the host can run it too.
  void add_destinations(int owner, size_t block) {
    const int carrier = topology_.launcher_of(carrier_of(island_));
    if (family_ == Family::kAllreduce) {
      if (step_ < turn_) return round_.to_output(carrier);
    } else if (step_ < last_) {
      round_.to_partial(carrier, block);
    }
    if (step_ < turn_) return;
    if (last_ == turn_) return round_.to_output(owner);
    for_each_rank_on(island_, [&](int rank) {
      const Span<const BlockShape> outputs = call_[rank].outputs;
      if (block < outputs.size() && outputs[block].bytes != 0) round_.to_output(rank, block);
    });
  }

  Round& round_;
  const CallShape& call_;
  const Topology& topology_;
  Family family_;
  std::vector<int> firsts_;
  int islands_;
  int island_;
  int previous_;
  int lane_;
  int turn_;  // the step at which a share is with its owner
  int last_;
  int lanes_ = INT32_MAX;
  uint64_t chunks_ = 1;
  int step_ = 0;
};

}  // namespace

bool ring_links(int gpu, int other, int gpus) { return (other + 1) % gpus == gpu; }

void plan_ring(Round& round, const Assignment& work) { IslandRing(round, work).plan(); }

}  // namespace rondo::plan
