#include "model/links.h"

#include <algorithm>

namespace rondo::model {
namespace {

std::string gpu_text(int gpu) { return "GPU " + std::to_string(gpu); }

}  // namespace

Links::Links(const Machine& machine, int nodes, double memory_rate)
    : machine_(machine), nodes_(nodes), inside_(machine.gpus.size()) {
  for (int gpu = 0; gpu < machine.size(); ++gpu) {
    for (int other = 0; other < machine.size(); ++other)
      inside_[static_cast<size_t>(gpu)].push_back(route_between(gpu, other));
    if (memory_rate != 0) memories_.push_back(link("memory of " + gpu_text(gpu), memory_rate));
    if (nodes == 1) continue;
    leaving_.push_back(route_to_nic(gpu, true));
    arriving_.push_back(route_to_nic(gpu, false));
  }
  const std::vector<double> of_one_node = capacities_;
  for (int node = 1; node < nodes; ++node)
    capacities_.insert(capacities_.end(), of_one_node.begin(), of_one_node.end());
}

std::string Links::name_of(LinkId link) const {
  return names_[link % per_node()] +
         (nodes_ > 1 ? " on node " + std::to_string(link / per_node()) : "");
}

LinkId Links::link(const std::string& name, double rate) {
  const auto index = std::find(names_.begin(), names_.end(), name) - names_.begin();
  if (static_cast<size_t>(index) == names_.size()) {
    names_.push_back(name);
    capacities_.push_back(rate * 1e3);
  }
  return static_cast<LinkId>(index);
}

Links::Route Links::route_between(int from, int to) {
  if (from == to) return {};
  const Machine::Gpu& source = machine_.gpu(from);
  const Machine::Gpu& target = machine_.gpu(to);
  const double rate = machine_.nvlink_rate(from, to);
  if (rate == 0) {
    Route route{link("PCIe out of " + gpu_text(from), source.pcie_rate),
                link("PCIe into " + gpu_text(to), target.pcie_rate)};
    cross_sockets(source.socket, target.socket, route);
    return route;
  }
  Route route{link("NVLink out of " + gpu_text(from), source.nvlink_rate),
              link("NVLink into " + gpu_text(to), target.nvlink_rate)};
  // Through a switch, a pair has all of its GPUs' links.
  if (rate < source.nvlink_rate)
    route.push_back(link("NVLink from " + gpu_text(from) + " to " + gpu_text(to), rate));
  return route;
}

Links::Route Links::route_to_nic(int gpu, bool leaving) {
  const Machine::Gpu& own = machine_.gpu(gpu);
  const Machine::Nic& nic = machine_.nics.at(static_cast<size_t>(own.nic));
  const std::string way = leaving ? "out of " : "into ";
  Route route{link("network " + way + "NIC " + std::to_string(own.nic), nic.rate),
              link("PCIe " + way + gpu_text(gpu), own.pcie_rate)};
  cross_sockets(leaving ? own.socket : nic.socket, leaving ? nic.socket : own.socket, route);
  return route;
}

void Links::cross_sockets(int from, int to, Route& route) {
  if (from == to) return;
  route.push_back(link("socket " + std::to_string(from) + " to socket " + std::to_string(to),
                       machine_.socket_rate));
}

}  // namespace rondo::model
