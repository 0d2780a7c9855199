// Where the GPUs and RDMA NICs of a node sit, from hwloc.
//
// Answers depend on the hardware alone, not on a process's binding, cgroup or visible GPUs, so all
// ranks of a node get the same ones. For a GPU that hwloc does not show, they are neutral.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "topo/pci_address.h"

struct hwloc_topology;

namespace rondo::topo {

struct Location {
  PciAddress address = {};
  std::optional<unsigned> numa_node;      // as the operating system numbers them
  std::optional<PciAddress> pcie_switch;  // the upstream port of the outermost one
};

// One port of an RDMA NIC.
struct Nic {
  std::string name;  // as UCX_NET_DEVICES spells it: "mlx5_0:1"
  bool up;
  Location location;
};

class Machine {
 public:
  // Loaded on first use, from HWLOC_XMLFILE if that is set, and never destroyed.
  static const Machine& here();
  // With an empty name, the machine that this runs on.
  explicit Machine(const std::string& xml_file);

  // False if hwloc failed, which leaves a machine with no devices.
  bool loaded() const { return topology_ != nullptr; }

  // A key by which GPUs sort so that those under one PCIe switch, then one host bridge, then one
  // NUMA node or package are adjacent. Unknown GPUs sort last, by address.
  uint64_t position_of(PciAddress gpu) const;

  // The name of the nearest port that is up, or nothing. GPUs spread evenly over equally near ones.
  std::string nic_for(PciAddress gpu) const;

  // Asks that these untouched, page-aligned pages be placed on the GPU's NUMA node. Best effort.
  void place_near(PciAddress gpu, void* memory, size_t bytes) const;

  Location location_of(PciAddress gpu) const;
  const std::vector<Nic>& nics() const { return nics_; }

 private:
  struct Gpu {
    Location location;
    std::string nic;
  };

  const Gpu* find(PciAddress gpu) const;

  std::unique_ptr<hwloc_topology, void (*)(hwloc_topology*)> topology_;
  std::vector<Gpu> gpus_;  // by position
  std::vector<Nic> nics_;
};

}  // namespace rondo::topo
