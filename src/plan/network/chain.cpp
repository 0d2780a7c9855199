// Bcast and Reduce, pipelined along a chain of nodes from or to the root's. Each link carries the
// message once, in nodes - 1 steps.
//
// Where a host counts as several nodes, the chunks take turns among several chains. Each enters and
// leaves the hosts at other nodes, and so uses other NICs.
//
// All lanes of the root's node read or write the root's buffer, which fills its GPU's links. So the
// others also do the work inside the node for the root's own lane.
#include "plan/network/algorithms.h"

namespace rondo::plan {
namespace {

class Chains {
 public:
  explicit Chains(Lane& lane)
      : lane_(lane), map_(lane.job().nodes), root_(lane.root_node()), home_(map_.host_of(root_)) {
    const uint64_t longest = lane.slice_of(lane.stream(), 0).bytes();
    const uint64_t enough = chunks_for_steps(static_cast<uint64_t>(lane.nodes() - 1));
    const uint64_t most = std::min(static_cast<uint64_t>(map_.most_nodes_on_a_host()), kMostLanes);
    // Each chain is a pipeline of its own, which needs enough chunks.
    chains_ = std::clamp<uint64_t>(longest / (enough * lane.job().chunk_for(1, 1)), 1, most);
    size_ = lane.job().chunk_for(longest, enough * chains_);
    chunks_ = divide_up(longest, size_);
    for (int each = 0; each < lane.lanes() && lane.lanes() > 2; ++each) {
      if (lane.carrier(each) == lane.job().root) root_lane_ = each;
    }
  }

  void plan() {
    if (root_lane_ == lane_.index()) return plan_roots_lane();
    for (const uint64_t chunk : timetable()) {
      lane_.beat(lane_.slice().chunk(chunk, size_), hop_for(chunk));
      if (root_lane_ == kNobody) continue;
      const int helper = lane_.index() - (lane_.index() > root_lane_ ? 1 : 0);
      lane_.also(lane_.slice_of(lane_.stream(), root_lane_)
                     .chunk(chunk, size_)
                     .part(static_cast<uint64_t>(helper), static_cast<uint64_t>(lane_.lanes() - 1)),
                 {{}, Adds::kInputs, Keeps::kOutputs, {}});
    }
  }

 private:
  // A chain has the root's node first, then the rest of its host, and then the other hosts.
  int node_at(int place, uint64_t chunk) const {
    const auto chain = static_cast<int>(chunk % chains_);
    if (place < 0 || place >= lane_.nodes()) return kNobody;
    if (place == 0) return root_;
    if (place < home_.nodes) {
      const int after_root = 1 + (place - 1 + chain) % (home_.nodes - 1);
      return home_.first + (root_ - home_.first + after_root) % home_.nodes;
    }
    const int node = (home_.first + place) % lane_.nodes();
    const NodeMap::Host host = map_.host_of(node);
    return host.first + (node - host.first + chain) % host.nodes;
  }

  int own_place(uint64_t chunk) const {
    int place = (map_.host_of(lane_.node()).first + lane_.nodes() - home_.first) % lane_.nodes();
    while (node_at(place, chunk) != lane_.node()) ++place;
    return place;
  }

  Hop hop_for(uint64_t chunk) const {
    const int place = own_place(chunk);
    return hop_along_tree(lane_.family(), node_at(place - 1, chunk), node_at(place + 1, chunk));
  }

  // The chunks in the order in which they get here.
  std::vector<uint64_t> timetable() const {
    std::vector<std::pair<int64_t, uint64_t>> arrivals;
    for (uint64_t chunk = 0; chunk < chunks_; ++chunk) {
      const int delay = lane_.family() == Family::kBcast ? own_place(chunk) : -own_place(chunk);
      const int64_t beat = static_cast<int64_t>(chunk / chains_) + delay;
      arrivals.emplace_back(
          beat * static_cast<int64_t>(chains_) + static_cast<int64_t>(chunk % chains_), chunk);
    }
    std::sort(arrivals.begin(), arrivals.end());
    std::vector<uint64_t> order;
    order.reserve(arrivals.size());
    for (const auto& [time, chunk] : arrivals) order.push_back(chunk);
    return order;
  }

  // In a Reduce, the other lanes leave the sum of the node's inputs in the output.
  void plan_roots_lane() {
    const bool reduces = lane_.family() == Family::kReduce;
    for (int beat = 0; reduces && beat < kBeatsToRelay; ++beat) lane_.beat({}, {});
    for (uint64_t chunk = 0; chunk < chunks_; ++chunk) {
      Hop hop = hop_for(chunk);
      if (reduces) {
        hop.adds = Adds::kPartial;
      } else {
        hop.keeps = Keeps::kNothing;
      }
      lane_.beat(lane_.slice().chunk(chunk, size_), hop);
      if (reduces) lane_.await_other_lanes(chunk + 1);
    }
  }

  Lane& lane_;
  const NodeMap& map_;
  int root_;
  NodeMap::Host home_;
  uint64_t chains_ = 1;
  uint64_t size_ = 0;
  uint64_t chunks_ = 0;
  int root_lane_ = kNobody;  // if it is on this node, and gets help
};

}  // namespace

void plan_chain(Lane& lane) { Chains(lane).plan(); }

}  // namespace rondo::plan
