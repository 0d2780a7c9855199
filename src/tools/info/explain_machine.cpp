#include "tools/info/explain_machine.h"

#include <cmath>
#include <numeric>

#include "model/bound.h"
#include "model/estimate.h"
#include "tools/info/hardware.h"
#include "tools/info/plan_text.h"
#include "tools/info/text.h"

namespace rondo::info {
namespace {

std::string time_text(double microseconds) { return decimal_text(microseconds) + " us"; }

void print_machine(std::ostream& out, const model::Machine& machine, int nodes) {
  const model::Machine::Gpu& first = machine.gpu(0);
  std::vector<Row> rows{
      {"machine", machine.name},
      {"NVLink", first.nvlink_rate != 0 ? rate_text(first.nvlink_rate) + " for a GPU" : "none"},
      {"PCIe", rate_text(first.pcie_rate) + " for a GPU"}};
  if (machine.topology().has_link(plan::Link::kBetweenSockets))
    rows.push_back({"between sockets", rate_text(machine.socket_rate)});
  if (nodes > 1) {
    rows.push_back({"network", count_text(machine.nics.size(), "NIC") + " of " +
                                   rate_text(machine.nics.front().rate) + " for a node"});
  }
  print_table(out, rows);
}

std::string layout_text(size_t group) {
  if (group == plan::kFlat) return "flat: each rank sends its own data";
  return "nested: ranks work for their " +
         (group == plan::kWholeHost ? "node" : "group of " + std::to_string(group)) +
         ", over CUDA IPC";
}

void print_path(std::ostream& out, const model::Schedule& schedule) {
  const bool over_ucx = uses_network(schedule.algorithm);
  std::vector<Row> rows{{"path", over_ucx           ? "kernels, over UCX"
                                 : schedule.scripts ? "kernels that meet on the GPU"
                                                    : "kernels, over CUDA IPC"}};
  if (over_ucx) rows.push_back({"layout", layout_text(schedule.group)});
  rows.push_back({"algorithm", name_of(schedule.algorithm)});
  print_table(out, rows);
}

void print_estimate(std::ostream& out, const Options& options, const model::Machine& machine,
                    const model::Call& call, const model::Schedule& schedule) {
  // Round figures from an H100: a launch, a step of a script, and its memory's rate.
  const model::Overheads overheads{10, 2, options.fabric.latency_us, 3000};
  const model::Estimate estimate = model::estimate_of(schedule, machine, call.nodes);
  const model::Bound bound = model::bound_of(call, machine);
  std::vector<Row> rows{
      {"time", time_text(estimate.time)},
      {"with overheads",
       time_text(model::estimate_of(schedule, machine, call.nodes, overheads).time)}};
  if (estimate.busiest.empty()) return print_table(out, rows);
  rows.push_back({"busiest link", estimate.busiest + ": " +
                                      bytes_text(static_cast<uint64_t>(estimate.busiest_bytes)) +
                                      " in " + time_text(estimate.busiest_time)});
  rows.push_back({"bound", time_text(bound.time) + ", by the links of each " + bound.part});
  print_table(out, rows);
  out << "efficiency " << std::lround(100 * bound.time / estimate.time) << "%\n";
}

}  // namespace

void explain_on_machine(std::ostream& out, const Options& options, const model::Machine& machine) {
  const model::Call call{options.collective,   options.size,         options.nodes,
                         options.root,         !options.unmappable,  options.flat,
                         options.is_ordered(), options.preferences()};
  const model::Schedule schedule = model::schedule_of(call, machine);
  if (schedule.fallback != Fallback::kNone) return print_staged(out, schedule.fallback);
  print_path(out, schedule);
  out << "\nModel, not a measurement\n";
  print_machine(out, machine, options.nodes);
  print_estimate(out, options, machine, call, schedule);
  if (schedule.scripts) return;

  const plan::Plan& plan = schedule.plans[static_cast<size_t>(options.rank)];
  std::vector<int> locals(machine.gpus.size());
  std::iota(locals.begin(), locals.end(), options.rank - options.rank % machine.size());
  out << "\nPlan of rank " << options.rank << '\n';
  print_table(out, summary_of(plan));
  print_stages(out, plan, locals, options.stages);
}

}  // namespace rondo::info
