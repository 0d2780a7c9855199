#include "topo/machine.h"

#include <hwloc.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <tuple>

#include "topo/sysfs.h"

namespace rondo::topo {
namespace {

// Leaves out all that is slow to discover or has side effects: the GPU components create contexts
// or open displays, and x86 moves the thread over every core.
void discover_little(hwloc_topology_t topology) {
#if HWLOC_API_VERSION >= 0x00020100
  for (const char* name : {"cuda", "nvml", "opencl", "gl", "rsmi", "levelzero", "x86"}) {
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, name);
  }
#endif
  hwloc_topology_set_cache_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
  hwloc_topology_set_type_filter(topology, HWLOC_OBJ_CORE, HWLOC_TYPE_FILTER_KEEP_NONE);
}

// Null if hwloc fails.
hwloc_topology_t load(const std::string& xml_file) {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) return nullptr;
  unsigned long flags = HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED;
#if HWLOC_API_VERSION >= 0x00020800
  flags |= HWLOC_TOPOLOGY_FLAG_NO_DISTANCES | HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS |
           HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS;
#endif
  // An older library than the header refuses flags that it does not know.
  if (hwloc_topology_set_flags(topology, flags) != 0) {
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  }
  hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
  // A file is taken whole: its devices may hang from a cache.
  if (xml_file.empty()) discover_little(topology);
  const bool has_source =
      xml_file.empty() || hwloc_topology_set_xml(topology, xml_file.c_str()) == 0;
  if (has_source && hwloc_topology_load(topology) == 0) return topology;
  hwloc_topology_destroy(topology);
  return nullptr;
}

bool is_gpu(hwloc_obj_t object) {
  constexpr unsigned kNvidia = 0x10de;
  constexpr unsigned kDisplayClass = 0x03;
  return object->type == HWLOC_OBJ_PCI_DEVICE && object->attr->pcidev.vendor_id == kNvidia &&
         object->attr->pcidev.class_id >> 8 == kDisplayClass;
}

bool is_nic(hwloc_obj_t object) {
  return object->type == HWLOC_OBJ_OS_DEVICE &&
         object->attr->osdev.type == HWLOC_OBJ_OSDEV_OPENFABRICS && object->name != nullptr &&
         object->parent->type == HWLOC_OBJ_PCI_DEVICE;
}

// Depth first, which keeps the devices of every subtree together.
void collect(hwloc_obj_t object, bool (*wanted)(hwloc_obj_t), std::vector<hwloc_obj_t>& found) {
  if (wanted(object)) found.push_back(object);
  for (hwloc_obj_t child : {object->first_child, object->io_first_child}) {
    for (; child != nullptr; child = child->next_sibling) collect(child, wanted, found);
  }
}

std::vector<hwloc_obj_t> find_all(hwloc_topology_t topology, bool (*wanted)(hwloc_obj_t)) {
  std::vector<hwloc_obj_t> found;
  collect(hwloc_get_root_obj(topology), wanted, found);
  return found;
}

template <class Attributes>
PciAddress address_in(const Attributes& pci) {
  return {static_cast<uint16_t>(pci.domain), pci.bus, pci.dev};
}

Location locate(hwloc_obj_t device) {
  Location location;
  location.address = address_in(device->attr->pcidev);

  std::vector<PciAddress> ports;
  hwloc_obj_t above = device->parent;
  for (; hwloc_obj_type_is_io(above->type) != 0; above = above->parent) {
    if (above->type == HWLOC_OBJ_BRIDGE &&
        above->attr->bridge.upstream_type == HWLOC_OBJ_BRIDGE_PCI) {
      ports.push_back(address_in(above->attr->bridge.upstream.pci));
    }
  }
  // From the top come a root port, then an upstream and a downstream port for each switch.
  if (ports.size() >= 3) location.pcie_switch = ports[ports.size() - 2];

  // A device whose place the firmware does not tell hangs from the root. Among several local nodes
  // the first is ordinary memory; those of accelerators are numbered after it.
  const int nodes = hwloc_bitmap_weight(above->nodeset);
  if (nodes == 1 || (nodes > 1 && above->parent != nullptr)) {
    location.numa_node = static_cast<unsigned>(hwloc_bitmap_first(above->nodeset));
  }
  for (; above != nullptr; above = above->parent) {
    if (above->type == HWLOC_OBJ_PACKAGE) location.socket = above->logical_index;
  }
  return location;
}

SysfsDevice in_sysfs(hwloc_obj_t object, const std::string& sysfs) {
  // A bridge's attributes begin with those of its upstream side.
  const auto& pci = object->attr->pcidev;
  char bus_id[32];
  snprintf(bus_id, sizeof bus_id, "%04x:%02x:%02x.%x", static_cast<unsigned>(pci.domain), pci.bus,
           pci.dev, pci.func);
  return {sysfs, bus_id};
}

double pcie_rate(hwloc_obj_t device, const std::string& sysfs) {
  hwloc_obj_t above = device->parent;
  const bool has_bridge =
      above->type == HWLOC_OBJ_BRIDGE && above->attr->bridge.upstream_type == HWLOC_OBJ_BRIDGE_PCI;
  const double rate =
      in_sysfs(device, sysfs).pcie_rate(in_sysfs(has_bridge ? above : device, sysfs));
  return rate != 0 ? rate : device->attr->pcidev.linkspeed;
}

// Empty if hwloc does not have it.
std::string port_info(hwloc_obj_t nic, int port, const char* name) {
  const char* value =
      hwloc_obj_get_info_by_name(nic, ("Port" + std::to_string(port) + name).c_str());
  return value != nullptr ? value : "";
}

// A topology file has no link layer, but only InfiniBand gives a port a LID.
Fabric fabric_of(hwloc_obj_t nic, int port, const SysfsDevice& card) {
  std::string layer = card.link_layer(nic->name, port);
  const std::string lid = port_info(nic, port, "LID");
  if (layer.empty() && !lid.empty()) layer = lid == "0x0" ? "Ethernet" : "InfiniBand";
  if (layer == "Ethernet") return {LinkLayer::kEthernet, ""};
  if (layer != "InfiniBand") return {};
  return {LinkLayer::kInfiniBand,
          port_info(nic, port, "GID0").substr(0, strlen("fe80:0000:0000:0000"))};
}

// hwloc passes on the kernel's state of each port. Where it does not, port 1 is taken to be up.
std::vector<Nic> ports_of(hwloc_obj_t nic, const std::string& sysfs) {
  constexpr const char* kActive = "4";
  const SysfsDevice card = in_sysfs(nic->parent, sysfs);
  const double card_rate = pcie_rate(nic->parent, sysfs);
  std::vector<Nic> ports;
  for (int port = 1;; ++port) {
    const std::string state = port_info(nic, port, "State");
    if (state.empty() && port > 1) return ports;
    double rate = card.port_rate(nic->name, port);
    if (rate == 0 || (card_rate != 0 && card_rate < rate)) rate = card_rate;
    ports.push_back({nic->name + (":" + std::to_string(port)), state.empty() || state == kActive,
                     locate(nic->parent), fabric_of(nic, port, card), rate});
  }
}

bool is_below(hwloc_obj_t object, hwloc_obj_t ancestor) {
  while (object != nullptr && object != ancestor) object = object->parent;
  return object != nullptr;
}

// The fit ports in the smallest subtree around the GPU that has any. Each port has its object.
std::vector<size_t> nearest_ports(hwloc_obj_t gpu, const std::vector<Nic>& ports,
                                  const std::vector<hwloc_obj_t>& objects) {
  std::vector<size_t> nearest;
  for (hwloc_obj_t above = gpu; above != nullptr && nearest.empty(); above = above->parent) {
    for (size_t port = 0; port < ports.size(); ++port) {
      if (ports[port].fitness == Nic::Fitness::kFit && is_below(objects[port], above))
        nearest.push_back(port);
    }
  }
  return nearest;
}

bool has_port(const std::vector<size_t>& ports, size_t port) {
  return std::count(ports.begin(), ports.end(), port) != 0;
}

}  // namespace

const Machine& Machine::here() {
  static const Machine* const machine = [] {
    const char* xml_file = std::getenv("HWLOC_XMLFILE");
    return new Machine(xml_file != nullptr ? xml_file : "");
  }();
  return *machine;
}

Machine::Machine(const std::string& xml_file, std::string sysfs)
    : topology_(load(xml_file), hwloc_topology_destroy) {
  if (!loaded()) return;
  if (sysfs.empty() && hwloc_topology_is_thissystem(topology_.get()) != 0) sysfs = "/sys";
  std::vector<hwloc_obj_t> objects;
  for (hwloc_obj_t object : find_all(topology_.get(), is_nic)) {
    for (const Nic& nic : ports_of(object, sysfs)) nics_.push_back(nic);
    objects.resize(nics_.size(), object);
  }
  judge_fitness(nics_);
  for (hwloc_obj_t gpu : find_all(topology_.get(), is_gpu)) {
    gpus_.push_back({locate(gpu), pcie_rate(gpu, sysfs), nearest_ports(gpu, nics_, objects)});
  }
  choose_ports();
  share_out_spare_ports();
}

int Machine::users_of(size_t port) const {
  return static_cast<int>(std::count_if(
      gpus_.begin(), gpus_.end(), [&](const Gpu& gpu) { return has_port(gpu.chosen, port); }));
}

// Two GPUs' sets of nearest ports are nested or disjoint, so the load is as even as it can be if
// those with the least choice go first and each takes the port on which it gets the most. Among
// equals the idlest card wins, since the ports of a card share its PCIe link.
void Machine::choose_ports() {
  std::vector<Gpu*> turns;
  for (Gpu& gpu : gpus_) {
    if (!gpu.nearest.empty()) turns.push_back(&gpu);
  }
  std::stable_sort(turns.begin(), turns.end(), [](const Gpu* a, const Gpu* b) {
    return a->nearest.size() < b->nearest.size();
  });
  const auto load_of = [&](size_t port) {
    int on_card = 0;
    for (size_t other = 0; other < nics_.size(); ++other) {
      if (nics_[other].location.address == nics_[port].location.address) on_card += users_of(other);
    }
    return std::tuple(-nics_[port].rate / (users_of(port) + 1), users_of(port), on_card);
  };
  for (Gpu* gpu : turns) {
    gpu->chosen = {*std::min_element(gpu->nearest.begin(), gpu->nearest.end(),
                                     [&](size_t a, size_t b) { return load_of(a) < load_of(b); })};
  }
}

void Machine::share_out_spare_ports() {
  for (size_t port = 0; port < nics_.size(); ++port) {
    if (users_of(port) != 0) continue;
    Gpu* neediest = nullptr;
    for (Gpu& gpu : gpus_) {
      if (!has_port(gpu.nearest, port)) continue;
      if (neediest == nullptr || gpu.chosen.size() < neediest->chosen.size()) neediest = &gpu;
    }
    if (neediest != nullptr) neediest->chosen.push_back(port);
  }
}

const Machine::Gpu* Machine::find(PciAddress gpu) const {
  for (const Gpu& known : gpus_) {
    if (known.location.address == gpu) return &known;
  }
  return nullptr;
}

uint64_t Machine::position_of(PciAddress gpu) const {
  constexpr uint64_t kUnknown = uint64_t{1} << 32;
  const Gpu* known = find(gpu);
  return known != nullptr ? static_cast<uint64_t>(known - gpus_.data()) : kUnknown + gpu.packed();
}

std::vector<Nic> Machine::ports_for(PciAddress gpu, bool is_only_rank) const {
  const Gpu* known = find(gpu);
  std::vector<Nic> ports;
  if (known == nullptr) return ports;
  for (const size_t port : is_only_rank ? known->nearest : known->chosen)
    ports.push_back(nics_[port]);
  return ports;
}

std::string Machine::nic_for(PciAddress gpu) const {
  const std::vector<Nic> ports = ports_for(gpu);
  return ports.empty() ? "" : ports.front().name;
}

bool Machine::has_direct_path(PciAddress gpu, const std::string& port, bool gpu_is_coherent) const {
  const Gpu* known = find(gpu);
  const auto nic =
      std::find_if(nics_.begin(), nics_.end(), [&](const Nic& each) { return each.name == port; });
  if (known == nullptr || nic == nics_.end()) return false;
  const Location& here = known->location;
  return (here.pcie_switch && here.pcie_switch == nic->location.pcie_switch) ||
         (gpu_is_coherent && here.numa_node == nic->location.numa_node);
}

double Machine::pcie_rate_of(PciAddress gpu) const {
  const Gpu* known = find(gpu);
  return known != nullptr ? known->pcie_rate : 0;
}

Location Machine::location_of(PciAddress gpu) const {
  const Gpu* known = find(gpu);
  return known != nullptr ? known->location : Location{gpu, {}, {}};
}

void Machine::place_near(PciAddress gpu, void* memory, size_t bytes) const {
  const std::optional<unsigned> node = location_of(gpu).numa_node;
  if (!node) return;
  const hwloc_obj* object = hwloc_get_numanode_obj_by_os_index(topology_.get(), *node);
  if (object == nullptr) return;
  // Without HWLOC_MEMBIND_STRICT this is a preference, so a full node is no failure.
  hwloc_set_area_membind(topology_.get(), memory, bytes, object->nodeset, HWLOC_MEMBIND_BIND,
                         HWLOC_MEMBIND_BYNODESET);
}

}  // namespace rondo::topo
