#include "topo/machine.h"

#include <hwloc.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <numeric>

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
  return location;
}

// hwloc passes on the kernel's state of each port. Where it does not, port 1 is taken to be up.
std::vector<Nic> ports_of(hwloc_obj_t nic) {
  constexpr const char* kActive = "4";
  std::vector<Nic> ports;
  for (int port = 1;; ++port) {
    const std::string number = std::to_string(port);
    const char* state = hwloc_obj_get_info_by_name(nic, ("Port" + number + "State").c_str());
    if (state == nullptr && port > 1) return ports;
    const bool up = state == nullptr || strcmp(state, kActive) == 0;
    ports.push_back({nic->name + (":" + number), up, locate(nic->parent)});
  }
}

struct Port {
  Nic nic;
  hwloc_obj_t object;
  int gpus = 0;  // that have chosen it
};

bool is_below(hwloc_obj_t object, hwloc_obj_t ancestor) {
  while (object != nullptr && object != ancestor) object = object->parent;
  return object != nullptr;
}

// The ports in the smallest subtree around the GPU that has any.
std::vector<Port*> nearest_ports(hwloc_obj_t gpu, std::vector<Port>& ports) {
  std::vector<Port*> nearest;
  for (hwloc_obj_t above = gpu; above != nullptr && nearest.empty(); above = above->parent) {
    for (Port& port : ports) {
      if (is_below(port.object, above)) nearest.push_back(&port);
    }
  }
  return nearest;
}

// Two GPUs' sets of nearest ports are nested or disjoint, so the load is as even as it can be if
// those with the least choice go first and each takes the idlest port. Among equally idle ports the
// idlest card wins, since the ports of a card share its PCIe link.
std::vector<std::string> choose_ports(const std::vector<hwloc_obj_t>& gpus,
                                      std::vector<Port> ports) {
  std::vector<std::string> chosen(gpus.size());
  if (ports.empty()) return chosen;
  std::vector<std::vector<Port*>> choices;
  for (hwloc_obj_t gpu : gpus) choices.push_back(nearest_ports(gpu, ports));
  std::vector<size_t> turns(gpus.size());
  std::iota(turns.begin(), turns.end(), 0);
  std::stable_sort(turns.begin(), turns.end(),
                   [&](size_t a, size_t b) { return choices[a].size() < choices[b].size(); });

  const auto load_of = [&](const Port* port) {
    int on_card = 0;
    for (const Port& other : ports) {
      if (other.nic.location.address == port->nic.location.address) on_card += other.gpus;
    }
    return std::pair(port->gpus, on_card);
  };
  for (const size_t gpu : turns) {
    Port* idlest = *std::min_element(choices[gpu].begin(), choices[gpu].end(),
                                     [&](Port* a, Port* b) { return load_of(a) < load_of(b); });
    ++idlest->gpus;
    chosen[gpu] = idlest->nic.name;
  }
  return chosen;
}

}  // namespace

const Machine& Machine::here() {
  static const Machine* const machine = [] {
    const char* xml_file = std::getenv("HWLOC_XMLFILE");
    return new Machine(xml_file != nullptr ? xml_file : "");
  }();
  return *machine;
}

Machine::Machine(const std::string& xml_file) : topology_(load(xml_file), hwloc_topology_destroy) {
  if (!loaded()) return;
  std::vector<Port> usable;
  for (hwloc_obj_t object : find_all(topology_.get(), is_nic)) {
    for (const Nic& nic : ports_of(object)) {
      nics_.push_back(nic);
      if (nic.up) usable.push_back({nic, object});
    }
  }
  const std::vector<hwloc_obj_t> gpus = find_all(topology_.get(), is_gpu);
  const std::vector<std::string> chosen = choose_ports(gpus, std::move(usable));
  for (size_t gpu = 0; gpu < gpus.size(); ++gpu) gpus_.push_back({locate(gpus[gpu]), chosen[gpu]});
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

std::string Machine::nic_for(PciAddress gpu) const {
  const Gpu* known = find(gpu);
  return known != nullptr ? known->nic : "";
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
