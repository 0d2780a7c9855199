#include "model/bound.h"

#include <algorithm>
#include <map>

#include "plan/network/example.h"

namespace rondo::model {
namespace {

// Some GPUs of a node, and the rate of all links that leave them.
struct Part {
  int gpus = 0;
  double rate = 0;
  bool has_root = false;
};

// `part_of` numbers the parts, by GPU.
template <class PartOf>
std::vector<Part> parts_by(const PartOf& part_of, const Call& call, const Machine& machine) {
  struct Rates {
    Part part;
    double pcie = 0;
    int socket = 0;
    bool spans_sockets = false;
  };
  std::map<int, Rates> found;
  for (int gpu = 0; gpu < machine.size(); ++gpu) {
    const Machine::Gpu& own = machine.gpu(gpu);
    double nvlink = 0;
    bool leaves_by_pcie = call.nodes > 1;
    for (int other = 0; other < machine.size(); ++other) {
      if (part_of(other) == part_of(gpu)) continue;
      nvlink += machine.nvlink_rate(gpu, other);
      leaves_by_pcie |= machine.nvlink_rate(gpu, other) == 0;
    }
    Rates& rates = found.try_emplace(part_of(gpu), Rates{{}, 0, own.socket}).first->second;
    ++rates.part.gpus;
    rates.part.rate += std::min(nvlink, own.nvlink_rate);
    rates.part.has_root |= gpu == call.root % machine.size();
    rates.pcie += leaves_by_pcie ? own.pcie_rate : 0;
    rates.spans_sockets |= own.socket != rates.socket;
  }

  std::vector<Part> parts;
  for (auto& [number, rates] : found) {
    const int socket = rates.socket;
    const bool is_node = rates.part.gpus == machine.size();
    const auto on_socket = std::count_if(machine.gpus.begin(), machine.gpus.end(),
                                         [&](const auto& gpu) { return gpu.socket == socket; });
    // What leaves a whole socket or node by PCIe must also pass a NIC or the link between sockets.
    if (is_node || (!rates.spans_sockets && on_socket == rates.part.gpus)) {
      double beyond = is_node ? 0 : machine.socket_rate;
      for (const Machine::Nic& nic : machine.nics)
        beyond += call.nodes > 1 && (is_node || nic.socket == socket) ? nic.rate : 0;
      rates.pcie = std::min(rates.pcie, beyond);
    }
    rates.part.rate += rates.pcie;
    parts.push_back(rates.part);
  }
  return parts;
}

// As a share of the largest buffer: the more of what must enter the part and what must leave it.
double share_that_crosses(Collective collective, const Part& part, int ranks) {
  const double outside = 1 - static_cast<double>(part.gpus) / ranks;
  const CollectiveTraits& traits = traits_of(collective);
  if (plan::Example::blocks_in_volume(collective, ranks) == 1) return 1;
  if (traits.rooted()) return part.has_root ? outside : 0;
  return traits.send == Blocks::kPerPeer ? part.gpus * outside : outside;
}

double time_across(const std::vector<Part>& parts, const Call& call, int ranks) {
  const double count = static_cast<double>(parts.size()) * call.nodes;
  if (count < 2) return 0;
  const auto bytes =
      static_cast<double>(plan::Example::blocks_in_volume(call.collective, ranks) *
                          plan::Example::block_for(call.collective, ranks, call.bytes));
  double time = 0;
  double all_rates = 0;
  for (const Part& part : parts) {
    time = std::max(time, bytes * share_that_crosses(call.collective, part, ranks) / part.rate);
    all_rates += part.rate * call.nodes;
  }
  if (call.collective == Collective::kAllreduce)
    time = std::max(time, 2 * (count - 1) * bytes / all_rates);
  return time / 1e3;
}

}  // namespace

Bound bound_of(const Call& call, const Machine& machine) {
  const std::vector<int> islands = machine.topology().islands();
  Bound bound;
  const auto cut = [&](const char* name, const auto& part_of) {
    const double time =
        time_across(parts_by(part_of, call, machine), call, call.nodes * machine.size());
    if (time > bound.time) bound = {time, name};
  };
  cut("GPU", [](int gpu) { return gpu; });
  cut("node", [](int) { return 0; });
  cut("socket", [&](int gpu) { return machine.gpu(gpu).socket; });
  cut("island", [&](int gpu) {
    return static_cast<int>(std::upper_bound(islands.begin(), islands.end(), gpu) -
                            islands.begin());
  });
  return bound;
}

}  // namespace rondo::model
