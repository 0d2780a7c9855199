#include "model/machine.h"

#include <algorithm>

namespace rondo::model {
namespace {

struct Design {
  const char* name;
  int gpus;
  int sockets;
  int island;  // GPUs that NVLink joins
  double pair_rate;
  double nvlink_rate;
  double pcie_rate;
  int nics;
  double nic_rate;
};

// Round figures for nodes of H100s, of A100s and of PCIe 4 cards.
constexpr Design kDesigns[] = {{"nvswitch8", 8, 2, 8, 450, 450, 50, 8, 50},
                               {"mesh4", 4, 1, 4, 100, 300, 25, 4, 25},
                               {"pcie8", 8, 2, 1, 0, 0, 25, 2, 25},
                               {"islands4", 4, 1, 2, 300, 300, 25, 2, 25}};

Machine machine_of(const Design& design) {
  Machine machine;
  machine.name = design.name;
  machine.socket_rate = design.pcie_rate;
  for (int gpu = 0; gpu < design.gpus; ++gpu) {
    machine.gpus.push_back(
        {gpu * design.sockets / design.gpus, design.pcie_rate, design.nvlink_rate});
    std::vector<double>& rates = machine.nvlink_rates.emplace_back();
    for (int other = 0; other < design.gpus; ++other) {
      const bool is_linked = other != gpu && other / design.island == gpu / design.island;
      rates.push_back(is_linked ? design.pair_rate : 0);
    }
  }
  machine.fit_nics(design.nics, design.nic_rate);
  return machine;
}

}  // namespace

plan::Topology Machine::topology() const {
  std::vector<int> gpu_of_rank;
  while (gpu_of_rank.size() < gpus.size())
    gpu_of_rank.push_back(static_cast<int>(gpu_of_rank.size()));
  plan::Topology links;
  links.assign(gpu_of_rank);
  for (int one = 0; one < size(); ++one) {
    for (int other = 0; other < one; ++other) {
      if (nvlink_rate(one, other) != 0) continue;
      links.set_link(
          one, other,
          gpu(one).socket == gpu(other).socket ? plan::Link::kPcie : plan::Link::kBetweenSockets);
    }
  }
  return links;
}

void Machine::fit_nics(int count, double rate) {
  nics.clear();
  for (int nic = 0; nic < count; ++nic) nics.push_back({gpu(nic * size() / count).socket, rate});
  std::vector<int> users(nics.size());
  for (Gpu& each : gpus) {
    const auto cost_of = [&](size_t nic) {
      return std::pair(nics[nic].socket != each.socket, users[nic]);
    };
    size_t best = 0;
    for (size_t nic = 1; nic < nics.size(); ++nic) {
      if (cost_of(nic) < cost_of(best)) best = nic;
    }
    each.nic = static_cast<int>(best);
    ++users[best];
  }
}

void Machine::keep_gpus(int count) {
  gpus.resize(static_cast<size_t>(count));
  nvlink_rates.resize(gpus.size());
  for (std::vector<double>& rates : nvlink_rates) rates.resize(gpus.size());
}

const std::vector<Machine>& built_in_machines() {
  static const std::vector<Machine> machines = [] {
    std::vector<Machine> all;
    for (const Design& design : kDesigns) all.push_back(machine_of(design));
    return all;
  }();
  return machines;
}

}  // namespace rondo::model
