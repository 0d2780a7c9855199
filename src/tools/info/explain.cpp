#include "tools/info/explain.h"

#include <chrono>
#include <functional>

#include "base/parameters.h"
#include "plan/build.h"
#include "plan/network/build.h"
#include "plan/network/example.h"
#include "plan/network/layout.h"
#include "plan/network/selection.h"
#include "plan/selection.h"
#include "tools/info/explain_machine.h"
#include "tools/info/plan_text.h"
#include "tools/info/text.h"

namespace rondo::info {
namespace {

using Planner = std::function<void(plan::Plan&)>;

double median_microseconds(const Planner& make, plan::Plan& plan) {
  std::array<double, 5> times{};
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    make(plan);
    time =
        std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

void print_plan(std::ostream& out, const Options& options, Span<const int> locals,
                const Planner& make) {
  plan::Plan plan;
  const double microseconds = median_microseconds(make, plan);
  out << "\nPlan of rank " << options.rank << '\n';
  std::vector<Row> rows = summary_of(plan);
  rows.push_back({"planning", decimal_text(microseconds) + " us on this machine"});
  print_table(out, rows);
  print_stages(out, plan, locals, options.stages);
}

void explain_inside_node(std::ostream& out, const Options& options, const plan::Example& example,
                         const plan::NodeMap& nodes) {
  plan::CallShape call{traits_of(options.collective).pattern, options.root,
                       example.shapes_of(nodes.order())};
  call.ordered = options.is_ordered();
  call.family = plan::family_of(options.collective);
  std::vector<int> gpu_of_rank;
  for (const int rank : nodes.order()) gpu_of_rank.push_back(rank % options.gpus_per_node);
  plan::Topology topology;
  topology.assign(gpu_of_rank);
  const plan::Selection selection = plan::select(call, topology, options.preferences());
  if (selection.fallback != Fallback::kNone) return print_staged(out, selection.fallback);
  print_table(out,
              {{"path", "kernels, over CUDA IPC"}, {"algorithm", name_of(selection.algorithm)}});
  print_plan(out, options, nodes.order(), [&](plan::Plan& plan) {
    plan::build(call, topology, selection.algorithm, selection.chunk_size, options.rank, plan);
  });
}

void explain_over_network(std::ostream& out, const Options& options, const plan::Example& example,
                          const plan::NodeMap& nested) {
  const bool flat =
      options.flat || plan::needs_flat_layout(options.collective, nested, options.is_ordered());
  const plan::NodeMap nodes = flat ? nested.flattened(options.is_ordered()) : nested;
  plan::Job job = example.job(nodes, flat, 0);
  job.ordered = options.is_ordered();
  if (parameters.too_small_for_network(job.volume, nested.most_on_a_node()) &&
      options.algorithm == Algorithm::kAuto) {
    return print_staged(out, Fallback::k_nodes);
  }
  const plan::Selection selection = plan::select(job, options.preferences());
  const Algorithm algorithm = selection.algorithm;
  job.chunk_bytes = selection.chunk_size;
  print_table(out, {{"path", "kernels, over UCX"},
                    {"layout", flat ? "flat: each rank sends its own data"
                                    : "nested: ranks work for their node, over CUDA IPC"},
                    {"algorithm", name_of(algorithm)}});
  if (job.volume != 0) {
    const plan::Cost cost = plan::cost_of(job, algorithm, options.fabric);
    out << "\nModel, not a measurement, for " << decimal_text(options.fabric.latency_us)
        << " us and " << decimal_text(options.fabric.gb_per_s) << " GB/s\n";
    print_table(out, {{"steps", std::to_string(cost.steps)},
                      {"busiest link", bytes_text(cost.node_bytes)},
                      {"time", decimal_text(cost.time_us) + " us"}});
  }
  const Span<const int> locals = nodes.ranks_on(nodes.node_of(options.rank));
  const std::vector<plan::RankShape> shapes = example.shapes_of(locals);
  print_plan(out, options, locals, [&](plan::Plan& plan) {
    plan::build({job, options.rank, shapes, 0, {}}, algorithm, plan);
  });
}

}  // namespace

void explain(std::ostream& out, const Options& options) {
  const uint64_t blocks = plan::Example::blocks_in_volume(options.collective, options.ranks());
  const uint64_t block =
      plan::Example::block_for(options.collective, options.ranks(), options.size);
  const plan::Example example(options.collective, options.ranks(), block, options.root);
  const auto nodes = plan::NodeMap::even(options.nodes, options.ranks_per_node);

  out << traits_of(options.collective).name << " of " << bytes_text(blocks * block) << " on "
      << count_text(static_cast<uint64_t>(options.nodes), "node") << " with "
      << count_text(static_cast<uint64_t>(options.ranks_per_node), "rank") << " and "
      << count_text(static_cast<uint64_t>(options.gpus_per_node), "GPU") << " each\n";
  if (options.machine) {
    explain_on_machine(out, options, *options.machine);
  } else if (options.nodes > 1 || (options.flat && options.ranks() > 1)) {
    explain_over_network(out, options, example, nodes);
  } else {
    explain_inside_node(out, options, example, nodes);
  }
}

}  // namespace rondo::info
