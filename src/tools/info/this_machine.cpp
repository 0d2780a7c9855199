#include "tools/info/this_machine.h"

#include <algorithm>

#include "tools/info/copy_timer.h"
#include "topo/machine.h"

namespace rondo::info {
namespace {

// GPUs that have the same port share a NIC of the model. One that has several ports uses them all.
void add_nic(const std::vector<topo::Nic>& ports, std::vector<std::string>& names,
             model::Machine& machine) {
  double rate = 0;
  for (const topo::Nic& port : ports) rate += port.rate;
  if (rate == 0) return;
  const auto index = std::find(names.begin(), names.end(), ports.front().name) - names.begin();
  machine.gpus.back().nic = static_cast<int>(index);
  if (static_cast<size_t>(index) < names.size()) return;
  names.push_back(ports.front().name);
  machine.nics.push_back({static_cast<int>(ports.front().location.socket), rate});
}

void time_links(const Survey& survey, const std::vector<size_t>& ring, const CopyTimer& timer,
                model::Machine& machine) {
  for (size_t gpu = 0; gpu < ring.size(); ++gpu) {
    model::Machine::Gpu& own = machine.gpus[gpu];
    std::vector<double>& rates = machine.nvlink_rates.emplace_back(ring.size());
    std::vector<size_t> peers;
    for (size_t other = 0; other < ring.size(); ++other) {
      if (survey.nvlink[ring[gpu]][ring[other]]) {
        peers.push_back(ring[other]);
        // The model's links are as fast one way as the other.
        rates[other] = other < gpu ? machine.nvlink_rates[other][gpu]
                                   : timer.rate_from(ring[gpu], {ring[other]});
      } else if (machine.socket_rate == 0 && own.socket != machine.gpus[other].socket) {
        machine.socket_rate = timer.rate_from(ring[gpu], {ring[other]});
      }
    }
    if (peers.empty()) continue;
    own.nvlink_rate =
        std::max(timer.rate_from(ring[gpu], peers), *std::max_element(rates.begin(), rates.end()));
  }
  if (machine.socket_rate == 0) machine.socket_rate = machine.gpus.front().pcie_rate;
}

}  // namespace

model::Machine this_machine() {
  const Survey survey = query_driver();
  const topo::Machine& hwloc = topo::Machine::here();
  const CopyTimer timer(survey);
  model::Machine machine;
  machine.name = "here";
  std::vector<size_t> ring;
  std::vector<std::string> nic_names;
  for (const int index : survey.ring()) {
    const size_t gpu = ring.emplace_back(static_cast<size_t>(index));
    const topo::PciAddress address = survey.gpus[gpu].address.value_or(topo::PciAddress{});
    const double pcie_rate = hwloc.pcie_rate_of(address);
    machine.gpus.push_back({static_cast<int>(hwloc.location_of(address).socket),
                            pcie_rate != 0 ? pcie_rate : timer.rate_from_host(gpu), 0});
    add_nic(hwloc.ports_for(address), nic_names, machine);
  }
  time_links(survey, ring, timer, machine);
  return machine;
}

}  // namespace rondo::info
