#include "topo/nic.h"

#include <algorithm>
#include <tuple>

namespace rondo::topo {
namespace {

bool share_a_fabric(const Nic& a, const Nic& b) {
  return a.fabric.link_layer == b.fabric.link_layer && a.fabric.subnet == b.fabric.subnet;
}

// The subnet breaks ties, so that nodes agree even if their cards are in another order.
auto merit_of_fabric(const Nic& member, const std::vector<Nic>& nics) {
  double bandwidth = 0;
  int ports = 0;
  for (const Nic& nic : nics) {
    if (!nic.up || !share_a_fabric(nic, member)) continue;
    bandwidth += nic.rate;
    ++ports;
  }
  return std::tuple(bandwidth, member.fabric.link_layer, ports, member.fabric.subnet);
}

}  // namespace

void judge_fitness(std::vector<Nic>& nics) {
  const auto merit = [&](const Nic& nic) {
    return std::tuple(nic.up, merit_of_fabric(nic, nics), nic.rate);
  };
  const auto best = std::max_element(
      nics.begin(), nics.end(), [&](const Nic& a, const Nic& b) { return merit(a) < merit(b); });
  for (Nic& nic : nics) {
    if (!nic.up) {
      nic.fitness = Nic::Fitness::kDown;
    } else if (!share_a_fabric(nic, *best)) {
      nic.fitness = Nic::Fitness::kOtherFabric;
    } else if (nic.rate != 0 && 2 * nic.rate < best->rate) {
      nic.fitness = Nic::Fitness::kSlow;
    }
  }
}

std::string names_of(const std::vector<Nic>& nics) {
  std::string names;
  for (const Nic& nic : nics) names += (names.empty() ? "" : ",") + nic.name;
  return names;
}

}  // namespace rondo::topo
