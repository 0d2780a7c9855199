// What Linux tells of links, and hwloc does not pass on. Rates are in GB/s, and 0 if unknown.
#pragma once

#include <string>

namespace rondo::topo {

// One PCI function's folder.
class SysfsDevice {
 public:
  // Nothing is known of one whose `sysfs` is empty. `bus_id` is as in "0000:3b:00.1".
  SysfsDevice(const std::string& sysfs, const std::string& bus_id)
      : folder_(sysfs.empty() ? "" : sysfs + "/bus/pci/devices/" + bus_id + "/") {}

  // Under load. An idle GPU slows its link down, and that is the rate which hwloc gives.
  double pcie_rate(const SysfsDevice& bridge) const;

  double port_rate(const std::string& nic, int port) const;
  // "InfiniBand", "Ethernet", or something else.
  std::string link_layer(const std::string& nic, int port) const;

 private:
  template <class Value>
  Value first_word_of(const std::string& file) const;

  std::string folder_;
};

}  // namespace rondo::topo
