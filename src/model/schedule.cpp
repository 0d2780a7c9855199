#include "model/schedule.h"

#include "base/parameters.h"
#include "plan/build.h"
#include "plan/network/build.h"
#include "plan/network/example.h"
#include "plan/network/selection.h"
#include "plan/selection.h"

namespace rondo::model {
namespace {

// What a rank offers on an H100 of its own: thread blocks, and two thirds of the L2 cache.
constexpr uint32_t kBlocksOfAScript = 128;
constexpr uint64_t kSlotBytes = uint64_t{32} << 20;

std::vector<plan::RankShape> shapes_on(int node, const Call& call, const plan::NodeMap& hosts,
                                       const plan::Example& example) {
  std::vector<plan::RankShape> shapes = example.shapes_of(hosts.ranks_on(node));
  for (plan::RankShape& shape : shapes) {
    if (call.mappable || shapes.size() == 1) continue;
    shape.inputs_in_scratch = shape.outputs_in_scratch = true;
    shape.scratch_bytes = parameters.scratch_size / 2;
    const uint64_t blocks = std::max<uint64_t>(shape.inputs.size() + shape.outputs.size(), 1);
    shape.scratch_stride = round_down(shape.scratch_bytes / blocks, plan::kScratchGrain);
  }
  return shapes;
}

std::optional<Schedule> by_scripts(const plan::CallShape& shape, const plan::Topology& gpus,
                                   const plan::Preferences& preferences) {
  if (!plan::gains_by_script(shape, gpus, preferences)) return std::nullopt;
  const plan::CallShape call = plan::for_scripts(shape);
  const plan::Selection selection = plan::select(call, gpus, preferences);
  if (selection.fallback != Fallback::kNone) return std::nullopt;
  plan::Room room{kBlocksOfAScript, std::vector<uint64_t>(call.ranks.size(), kSlotBytes), {}};
  for (const plan::RankShape& rank : call.ranks) {
    room.packet_bytes.push_back(
        plan::packet_bytes_wanted(rank.outputs.size(), rank.largest_block, call.size()));
  }
  auto scripts = plan::write_scripts(call, gpus, selection.algorithm, room);
  if (!scripts) return std::nullopt;
  return Schedule{selection.algorithm, Fallback::kNone, 0, std::move(scripts)};
}

Schedule inside_node(const Call& call, const plan::Topology& gpus, const plan::NodeMap& hosts,
                     const plan::Example& example) {
  const plan::CallShape shape{traits_of(call.collective).pattern,
                              call.root,
                              shapes_on(0, call, hosts, example),
                              call.ordered,
                              false,
                              plan::family_of(call.collective)};
  if (auto schedule = by_scripts(shape, gpus, call.preferences)) return std::move(*schedule);
  const plan::Selection selection = plan::select(shape, gpus, call.preferences);
  Schedule schedule{selection.algorithm, selection.fallback};
  for (int rank = 0; rank < shape.size() && selection.fallback == Fallback::kNone; ++rank) {
    plan::build(shape, gpus, selection.algorithm, selection.chunk_size, rank,
                schedule.plans.emplace_back());
  }
  return schedule;
}

// Nothing if the nodes would try a smaller group.
std::optional<Schedule> in_groups(size_t group, const Call& call, const plan::Topology& gpus,
                                  const plan::NodeMap& hosts, const plan::Example& example) {
  const bool flat = group == plan::kFlat;
  if (!flat && (call.flat || !plan::is_worth_trying(group, hosts))) return std::nullopt;
  const plan::NodeMap nodes = flat ? hosts.flattened(call.ordered) : hosts.split(group);
  plan::Job job = example.job(nodes, flat, 0);
  job.ordered = call.ordered;
  const plan::Selection selection = plan::select(job, call.preferences);
  job.chunk_bytes = selection.chunk_size;

  Schedule schedule{selection.algorithm, Fallback::kNone, group};
  for (int host = 0; host < hosts.nodes(); ++host) {
    const std::vector<plan::RankShape> shapes = shapes_on(host, call, hosts, example);
    if (!flat && !plan::suits(job, selection.algorithm, group, shapes, gpus)) return std::nullopt;
    for (const int rank : hosts.ranks_on(host)) {
      plan::build(plan::site_of(job, rank, shapes, hosts.index_of(rank), {}), selection.algorithm,
                  schedule.plans.emplace_back());
    }
  }
  return schedule;
}

}  // namespace

Schedule schedule_of(const Call& call, const Machine& machine) {
  const int ranks = call.nodes * machine.size();
  const plan::NodeMap hosts = plan::NodeMap::even(call.nodes, machine.size());
  const plan::Example example(call.collective, ranks,
                              plan::Example::block_for(call.collective, ranks, call.bytes),
                              call.root);
  const plan::Topology gpus = machine.topology();
  if (call.nodes == 1 && (!call.flat || ranks == 1)) return inside_node(call, gpus, hosts, example);
  if (parameters.too_small_for_network(example.job(hosts, false, 0).volume,
                                       hosts.most_on_a_node()) &&
      call.preferences.forced == Algorithm::kAuto) {
    return {Algorithm::kAuto, Fallback::k_nodes};
  }
  std::optional<Schedule> schedule;
  for (const size_t* group = plan::kGroups; !schedule; ++group)
    schedule = in_groups(*group, call, gpus, hosts, example);
  return std::move(*schedule);
}

}  // namespace rondo::model
