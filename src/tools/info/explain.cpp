#include "tools/info/explain.h"

#include <chrono>
#include <functional>

#include "base/parameters.h"
#include "plan/build.h"
#include "plan/network/build.h"
#include "plan/network/example.h"
#include "plan/network/selection.h"
#include "plan/selection.h"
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

bool is_ordered(const Options& options) {
  return options.reproducible && traits_of(options.collective).reduces();
}

plan::Preferences preferences_of(const Options& options) {
  return {options.algorithm, 0, options.tuned};
}

void print_staged(std::ostream& out, Fallback reason) {
  print_table(out, {{"path", std::string("staged: ") + text_of(reason).cause}});
}

void explain_inside_node(std::ostream& out, const Options& options, const plan::Example& example,
                         const plan::NodeMap& nodes) {
  plan::CallShape call{traits_of(options.collective).pattern, options.root,
                       example.shapes_of(nodes.order())};
  call.ordered = is_ordered(options);
  std::vector<int> gpu_of_rank;
  for (const int rank : nodes.order()) gpu_of_rank.push_back(rank % options.gpus_per_node);
  plan::Topology topology;
  topology.assign(gpu_of_rank);
  const plan::Selection selection = plan::select(call, topology, preferences_of(options));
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
      options.flat || plan::needs_flat_layout(options.collective, nested, is_ordered(options));
  const plan::NodeMap nodes = flat ? nested.flattened() : nested;
  plan::Job job = example.job(nodes, flat, 0);
  job.ordered = is_ordered(options);
  if (parameters.too_small_for_network(job.volume, nested.most_on_a_node()) &&
      options.algorithm == Algorithm::kAuto) {
    return print_staged(out, Fallback::k_nodes);
  }
  const plan::Selection selection = plan::select(job, preferences_of(options));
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
  const uint64_t block = std::max<uint64_t>(1, options.size / blocks);
  const plan::Example example(options.collective, options.ranks(), block, options.root);
  std::vector<int> node_of_rank(static_cast<size_t>(options.ranks()));
  for (size_t rank = 0; rank < node_of_rank.size(); ++rank) {
    node_of_rank[rank] = static_cast<int>(rank) / options.ranks_per_node;
  }
  const plan::NodeMap nodes(node_of_rank);

  out << traits_of(options.collective).name << " of " << bytes_text(blocks * block) << " on "
      << count_text(static_cast<uint64_t>(options.nodes), "node") << " with "
      << count_text(static_cast<uint64_t>(options.ranks_per_node), "rank") << " and "
      << count_text(static_cast<uint64_t>(options.gpus_per_node), "GPU") << " each\n";
  if (options.nodes > 1 || (options.flat && options.ranks() > 1)) {
    explain_over_network(out, options, example, nodes);
  } else {
    explain_inside_node(out, options, example, nodes);
  }
}

}  // namespace rondo::info
