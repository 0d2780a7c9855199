// The ports of a node's RDMA NICs, and which of them are fit to carry collectives.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "topo/pci_address.h"

namespace rondo::topo {

struct Location {
  PciAddress address = {};
  std::optional<unsigned> numa_node;      // as the operating system numbers them
  std::optional<PciAddress> pcie_switch;  // the upstream port of the outermost one
  unsigned socket = 0;
};

// The later is preferred.
enum class LinkLayer : uint8_t { kUnknown, kEthernet, kInfiniBand };

// Ports of different fabrics cannot reach each other.
struct Fabric {
  LinkLayer link_layer = LinkLayer::kUnknown;
  std::string subnet;  // InfiniBand's prefix
};

// One port of an RDMA NIC.
struct Nic {
  enum class Fitness : uint8_t { kFit, kDown, kOtherFabric, kSlow };

  std::string name;  // as UCX_NET_DEVICES spells it: "mlx5_0:1"
  bool up;
  Location location;
  Fabric fabric = {};
  double rate = 0;  // in GB/s each way, of the port or of its card's PCIe link; 0 if unknown
  Fitness fitness = Fitness::kFit;
};

// Leaves fit the ports of the fabric that has the most bandwidth, except those with less than half
// the rate of its fastest: two GPUs do better to share that one.
void judge_fitness(std::vector<Nic>& nics);

// As UCX_NET_DEVICES lists them.
std::string names_of(const std::vector<Nic>& nics);

}  // namespace rondo::topo
