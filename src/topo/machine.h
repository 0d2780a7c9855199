// Where the GPUs and RDMA NICs of a node sit, from hwloc.
//
// Answers depend on the hardware alone, not on a process's binding, cgroup or visible GPUs, so all
// ranks of a node get the same ones. For a GPU that hwloc does not show, they are neutral.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "topo/nic.h"

struct hwloc_topology;

namespace rondo::topo {

class Machine {
 public:
  // Loaded on first use, from HWLOC_XMLFILE if that is set, and never destroyed.
  static const Machine& here();
  // With an empty name, the machine that this runs on. `sysfs` stands in for /sys, which is read
  // only for that machine.
  explicit Machine(const std::string& xml_file, std::string sysfs = "");

  // False if hwloc failed, which leaves a machine with no devices.
  bool loaded() const { return topology_ != nullptr; }

  // A key by which GPUs sort so that those under one PCIe switch, then one host bridge, then one
  // NUMA node or package are adjacent. Unknown GPUs sort last, by address.
  uint64_t position_of(PciAddress gpu) const;

  // The ports for a rank on this GPU, among the nearest that are fit. GPUs spread over equally near
  // ones by their rates, and then share out those left over. A node's only rank takes them all.
  std::vector<Nic> ports_for(PciAddress gpu, bool is_only_rank = false) const;
  // The name of the first of those, or nothing.
  std::string nic_for(PciAddress gpu) const;

  // Whether a port reaches the GPU's memory at full speed: through a PCIe switch, or through the
  // CPU that both hang from, if the GPU's link to that is coherent (NVLink-C2C).
  bool has_direct_path(PciAddress gpu, const std::string& port, bool gpu_is_coherent) const;

  // In GB/s each way; 0 if unknown.
  double pcie_rate_of(PciAddress gpu) const;

  // Asks that these untouched, page-aligned pages be placed on the GPU's NUMA node. Best effort.
  void place_near(PciAddress gpu, void* memory, size_t bytes) const;

  Location location_of(PciAddress gpu) const;
  const std::vector<Nic>& nics() const { return nics_; }

 private:
  struct Gpu {
    Location location;
    double pcie_rate;
    // Indices into nics_.
    std::vector<size_t> nearest;
    std::vector<size_t> chosen = {};
  };

  void choose_ports();
  void share_out_spare_ports();
  int users_of(size_t port) const;
  const Gpu* find(PciAddress gpu) const;

  std::unique_ptr<hwloc_topology, void (*)(hwloc_topology*)> topology_;
  std::vector<Gpu> gpus_;  // by position
  std::vector<Nic> nics_;
};

}  // namespace rondo::topo
