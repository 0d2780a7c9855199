// All lanes of the root's node read or write the root's buffer, which fills its GPU's links. So the
// others also do the work inside the node for the root's own lane.
#include "plan/network/pipeline.h"

#include <numeric>

#include "plan/network/algorithms.h"

namespace rondo::plan {
namespace {

class Pipeline {
 public:
  Pipeline(Lane& lane, const std::vector<Route>& routes, uint64_t chunks)
      : lane_(lane), routes_(routes), reduces_(lane.family() == Family::kReduce) {
    const uint64_t longest = lane.slice_of(lane.stream(), 0).bytes();
    size_ = lane.job().chunk_for(longest, chunks);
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
  Hop hop_for(uint64_t chunk) const {
    const Route& route = routes_[chunk % routes_.size()];
    const bool at_root = route.parent == kNobody;
    return reduces_ ? Hop{route.children, Adds::kInputs,
                          at_root ? Keeps::kOutputs : Keeps::kNothing, route.parent}
                    : Hop{route.parent, at_root ? Adds::kInputs : Adds::kNothing, Keeps::kOutputs,
                          route.children};
  }

  // The chunks in the order in which they get here.
  std::vector<uint64_t> timetable() const {
    const auto arrival = [&](uint64_t chunk) {
      const int64_t delay = routes_[chunk % routes_.size()].delay;
      return std::pair(static_cast<int64_t>(chunk) + (reduces_ ? -delay : delay), chunk);
    };
    std::vector<uint64_t> order(chunks_);
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [&](auto a, auto b) { return arrival(a) < arrival(b); });
    return order;
  }

  // In a Reduce, the other lanes leave the sum of the node's inputs in the output.
  void plan_roots_lane() {
    for (int beat = 0; reduces_ && beat < kBeatsToRelay; ++beat) lane_.beat({}, {});
    for (uint64_t chunk = 0; chunk < chunks_; ++chunk) {
      Hop hop = hop_for(chunk);
      if (reduces_) {
        hop.adds = Adds::kPartial;
      } else {
        hop.keeps = Keeps::kNothing;
      }
      lane_.beat(lane_.slice().chunk(chunk, size_), hop);
      if (reduces_) lane_.await_other_lanes(chunk + 1);
    }
  }

  Lane& lane_;
  const std::vector<Route>& routes_;
  bool reduces_;
  uint64_t size_ = 0;
  uint64_t chunks_ = 0;
  int root_lane_ = kNobody;  // if it is on this node, and gets help
};

}  // namespace

void plan_pipeline(Lane& lane, const std::vector<Route>& routes, uint64_t chunks) {
  Pipeline(lane, routes, chunks).plan();
}

}  // namespace rondo::plan
