// Ring of nodes: each sends only to the next. Every node owns a share of the data. A share is
// reduced on its way round to its owner (Reduce_scatter), copied round from there (Allgather), or
// both (Allreduce). Each phase takes nodes - 1 steps and sends (nodes - 1) / nodes of the message,
// which no algorithm can better.
//
// Shares are cut into windows, and several windows go round together, so that a node reduces one
// while it sends and receives others.
//
// Where a host counts as several nodes, each window enters it at another, and so uses other NICs.
#include "plan/network/algorithms.h"

namespace rondo::plan {
namespace {

constexpr uint64_t kWindowsTogether = Wiring::kWindow / 2;

class Ring {
 public:
  explicit Ring(Lane& lane)
      : lane_(lane),
        map_(lane.job().nodes),
        nodes_(lane.nodes()),
        turn_(lane.family() == Family::kAllgather ? 0 : nodes_ - 1),
        last_(lane.family() == Family::kReduceScatter ? turn_ : turn_ + nodes_ - 1) {
    uint64_t largest = 0;
    for (int node = 0; node < nodes_; ++node)
      largest = std::max(largest, share_of(node, 0).bytes());
    const auto entries = std::min(static_cast<uint64_t>(map_.most_nodes_on_a_host()), kMostLanes);
    size_ = lane.job().chunk_for(largest, std::max<uint64_t>(2, entries));
    windows_ = divide_up(largest, size_);
  }

  // A window's last step only receives and another's first only sends, so they go side by side.
  void plan() {
    for (uint64_t first = 0; first < windows_ + kWindowsTogether; first += kWindowsTogether) {
      for (int step = 0; step < last_; ++step) {
        for (uint64_t window = first; window < first + kWindowsTogether; ++window) {
          hop(step, window);
          if (step == 0 && first != 0) hop(last_, window - kWindowsTogether);
        }
      }
    }
  }

 private:
  Range share_of(int node, int lane) const {
    if (lane_.family() != Family::kAllreduce)
      return lane_.slice_of(lane_.blocks_of_nodes(node, node + 1), lane);
    return lane_.slice_of(lane_.stream(), lane)
        .part(static_cast<uint64_t>(node), static_cast<uint64_t>(nodes_));
  }

  // The node so many further on its host, counted round.
  int turned(int node, int64_t by) const {
    const NodeMap::Host host = map_.host_of(node);
    return host.first +
           static_cast<int>((node - host.first + by % host.nodes + host.nodes) % host.nodes);
  }

  void hop(int step, uint64_t window) {
    if (window >= windows_) return;
    const int64_t rotation = map_.most_nodes_on_a_host() > 1 ? static_cast<int64_t>(window) : 0;
    const int place = turned(lane_.node(), -rotation);
    const auto ahead = [&](int by) { return turned((place + nodes_ + by) % nodes_, rotation); };
    lane_.beat(
        share_of(ahead(turn_ - step), lane_.index()).chunk(window, size_),
        {step == 0 ? kNobody : ahead(-1), step <= turn_ ? Adds::kInputs : Adds::kNothing,
         step >= turn_ ? Keeps::kOutputs : Keeps::kNothing, step == last_ ? kNobody : ahead(1)});
  }

  Lane& lane_;
  const NodeMap& map_;
  int nodes_;
  int turn_;  // the step at which a share is with its owner
  int last_;
  uint64_t size_ = 0;
  uint64_t windows_ = 0;
};

}  // namespace

void plan_node_ring(Lane& lane) { Ring(lane).plan(); }

}  // namespace rondo::plan
