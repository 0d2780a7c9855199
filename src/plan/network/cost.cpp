#include "plan/network/cost.h"

#include "plan/network/algorithms.h"

namespace rondo::plan {
namespace {

struct Course {
  uint64_t steps;
  uint64_t node_bytes;
  uint64_t filling_chunks = 0;  // 0 if every link is busy from the start
};

uint64_t halvings_of(int count) { return static_cast<uint64_t>(depth_in_heap(2 * count - 3)); }

Course course_of(const Job& job, Algorithm algorithm) {
  const auto nodes = static_cast<uint64_t>(job.nodes.nodes());
  const auto depth = static_cast<uint64_t>(depth_in_heap(job.nodes.nodes() - 1));
  const uint64_t foreign = job.volume - job.volume / nodes;
  const uint64_t phases = job.family() == Family::kAllreduce ? 2 : 1;
  const uint64_t fan_out = std::min<uint64_t>(2, nodes - 1);
  const uint64_t ranks_here = job.family() == Family::kAlltoall ? job.nodes.most_on_a_node() : 1;
  switch (algorithm) {
    case Algorithm::kDoubling: {
      if (job.family() == Family::kAllgather) return {halvings_of(job.nodes.nodes()), foreign};
      const uint64_t steps = depth + ((nodes & (nodes - 1)) != 0 ? 2 : 0);
      return {steps, steps * job.volume};
    }
    case Algorithm::kDoubleTree:
      if (has_root(job.family())) {
        const int count = job.nodes.nodes();
        return {static_cast<uint64_t>(depth_in_heap(count - 2)) + 1, job.volume,
                chunks_for_rooted_double_tree(count)};
      }
      return {2 * depth, fan_out * job.volume, kChunksOfDoubleTree};
    case Algorithm::kNodeRing: return {phases * (nodes - 1), phases * foreign};
    case Algorithm::kNodeTree: return {depth, fan_out * job.volume, chunks_for_steps(depth)};
    case Algorithm::kChain: return {nodes - 1, job.volume, chunks_for_steps(nodes - 1)};
    case Algorithm::kOrdered: {
      const uint64_t steps = job.family() == Family::kAllreduce ? 2 * (nodes - 1) : nodes;
      return {steps, std::min(phases, nodes - 1) * job.volume, chunks_for_steps(steps)};
    }
    case Algorithm::kAggregated:
      return {divide_up(nodes - 1, Wiring::kWindow), ranks_here * foreign};
    default:
      return {divide_up((nodes - 1) * job.nodes.most_on_a_node(), Wiring::kWindow),
              ranks_here * foreign};
  }
}

}  // namespace

Cost cost_of(const Job& job, Algorithm algorithm, const Fabric& fabric) {
  const Course course = course_of(job, algorithm);
  uint64_t serial_bytes = course.node_bytes;
  if (course.filling_chunks != 0) {
    const auto lanes = static_cast<uint64_t>(lanes_for(job));
    const uint64_t chunk = job.chunk_for(job.volume / lanes, course.filling_chunks);
    serial_bytes += (course.steps - 1) * std::min(job.volume, lanes * chunk);
  }
  const auto steps = static_cast<double>(course.steps);
  const double vote = static_cast<double>(halvings_of(job.nodes.ranks())) * fabric.latency_us;
  return {course.steps, course.node_bytes,
          vote + steps * fabric.latency_us + (steps + 1) * fabric.launch_us +
              static_cast<double>(serial_bytes) / (fabric.gb_per_s * 1e3)};
}

}  // namespace rondo::plan
