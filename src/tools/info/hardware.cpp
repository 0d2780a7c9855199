#include "tools/info/hardware.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "cuda/nvlink.h"
#include "tools/info/text.h"
#include "topo/machine.h"

namespace rondo::info {
namespace {

using topo::Machine;

// As nvidia-smi writes it.
std::string uuid_text(const CUuuid& uuid) {
  std::string text = "GPU";
  for (size_t i = 0; i < sizeof uuid.bytes; ++i) {
    char digits[3];
    snprintf(digits, sizeof digits, "%02x", static_cast<unsigned char>(uuid.bytes[i]));
    text.append(i == 0 || i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "").append(digits);
  }
  return text;
}

Gpu query_gpu(int ordinal) {
  CUdevice device = 0;
  char name[256] = "";
  char address[32] = "";
  CUuuid uuid = {};
  RONDO_CUDA(cuDeviceGet, &device, ordinal);
  RONDO_CUDA(cuDeviceGetName, name, sizeof name, device);
  RONDO_CUDA(cuDeviceGetUuid, &uuid, device);
  RONDO_CUDA(cuDeviceGetPCIBusId, address, sizeof address, device);
  size_t memory = 0;
  int major = 0;
  int minor = 0;
  RONDO_CUDA(cuDeviceTotalMem, &memory, device);
  RONDO_CUDA(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  RONDO_CUDA(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
  return {device,          name,
          uuid_text(uuid), topo::PciAddress::parse(address),
          memory,          std::to_string(major) + '.' + std::to_string(minor)};
}

Row location_cells(const topo::Location& location) {
  return {to_string(location.address),
          location.numa_node ? std::to_string(*location.numa_node) : "-",
          location.pcie_switch ? to_string(*location.pcie_switch) : "-"};
}

// "580.65.06", which only the kernel's module tells. Nothing where that is hidden.
std::string driver_release() {
  std::string release;
  std::ifstream("/sys/module/nvidia/version") >> release;
  return release;
}

void print_gpus(std::ostream& out, const std::vector<Gpu>& gpus, const Machine& machine) {
  int version = 0;
  RONDO_CUDA(cuDriverGetVersion, &version);
  const std::string release = driver_release();
  out << "  The driver" << (release.empty() ? "" : ", " + release + ",") << " supports CUDA "
      << cuda_version_text(version) << ".\n";
  std::vector<Row> rows = {
      {"GPU", "PCI address", "NUMA", "PCIe switch", "NIC", "name", "memory", "capability", "UUID"}};
  for (size_t number = 0; number < gpus.size(); ++number) {
    const Gpu& gpu = gpus[number];
    const std::string nic = gpu.address ? names_of(machine.ports_for(*gpu.address)) : "";
    Row row = gpu.address ? location_cells(machine.location_of(*gpu.address)) : Row(3, "-");
    row.insert(row.begin(), std::to_string(number));
    row.insert(row.end(), {nic.empty() ? "-" : nic, gpu.name,
                           decimal_text(static_cast<double>(gpu.memory) / (1 << 30)) + " GiB",
                           gpu.capability, gpu.uuid});
    rows.push_back(row);
  }
  print_table(out, rows);
}

void print_peer_matrix(std::ostream& out, const topo::Reach& reach) {
  std::vector<Row> rows = {{"GPU"}};
  for (size_t gpu = 0; gpu < reach.size(); ++gpu) {
    rows.front().push_back(std::to_string(gpu));
    Row& row = rows.emplace_back(1, std::to_string(gpu));
    for (size_t peer = 0; peer < reach.size(); ++peer) {
      row.emplace_back(peer == gpu ? "." : reach[gpu][peer] ? "x" : "-");
    }
  }
  out << "  x: the GPU of the row can use the memory of the GPU of the column.\n";
  print_table(out, rows);
}

std::string islands_text(const topo::Reach& reach) {
  const std::vector<int> islands = topo::islands_of(reach);
  Row members(static_cast<size_t>(*std::max_element(islands.begin(), islands.end())) + 1);
  for (size_t gpu = 0; gpu < islands.size(); ++gpu) {
    std::string& list = members[static_cast<size_t>(islands[gpu])];
    list.append(list.empty() ? "" : " ").append(std::to_string(gpu));
  }
  return "{" + joined(members, "} {") + "}";
}

std::string ring_text(const Survey& survey) {
  const std::vector<int> ring = survey.ring();
  Row numbers;
  uint64_t gaps = 0;
  int before = ring.back();
  for (const int gpu : ring) {
    numbers.push_back(std::to_string(gpu));
    if (!survey.reach[static_cast<size_t>(gpu)][static_cast<size_t>(before)]) ++gaps;
    before = gpu;
  }
  return joined(numbers, " ") +
         (gaps == 0 ? "" : " (" + count_text(gaps, "hop") + " without peer access)");
}

void print_links(std::ostream& out, const Survey& survey) {
  if (survey.gpus.size() == 1) {
    out << "  None: there is one GPU.\n";
    return;
  }
  print_peer_matrix(out, survey.reach);
  print_table(out, {{"islands", islands_text(survey.reach)},
                    {"NVLink islands", islands_text(survey.nvlink)},
                    {"ring", ring_text(survey)}});
}

void print_nics(std::ostream& out, const Machine& machine) {
  if (!machine.loaded()) {
    const char* file = std::getenv("HWLOC_XMLFILE");
    out << "  Unknown: hwloc could not read " << (file != nullptr ? file : "this node") << ".\n";
    return;
  }
  if (machine.nics().empty()) {
    out << "  None: hwloc shows no RDMA device.\n";
    return;
  }
  std::vector<Row> rows = {
      {"port", "PCI address", "NUMA", "PCIe switch", "state", "link layer", "rate", "use"}};
  for (const topo::Nic& nic : machine.nics()) {
    Row& row = rows.emplace_back(location_cells(nic.location));
    row.insert(row.begin(), nic.name);
    row.insert(row.end(), {nic.up ? "up" : "down", link_layer_text(nic), rate_text(nic.rate),
                           fitness_text(nic)});
  }
  print_table(out, rows);
}

}  // namespace

Survey query_driver() {
  const cuda::Driver* const driver = cuda::find_driver();
  if (driver == nullptr) throw Error(ErrorKind::kDevice, "there is no CUDA driver (libcuda.so.1)");
  if (driver->missing != nullptr) {
    throw Error(ErrorKind::kDevice,
                std::string("the CUDA driver is too old to have ") + driver->missing);
  }
  int count = 0;
  RONDO_CUDA(cuInit, 0);
  RONDO_CUDA(cuDeviceGetCount, &count);
  if (count == 0) throw Error(ErrorKind::kDevice, "the CUDA driver shows no GPU");

  Survey survey;
  for (int ordinal = 0; ordinal < count; ++ordinal) survey.gpus.push_back(query_gpu(ordinal));
  for (const Gpu& gpu : survey.gpus) {
    std::vector<bool>& row = survey.reach.emplace_back();
    std::vector<bool>& nvlink = survey.nvlink.emplace_back();
    for (const Gpu& peer : survey.gpus) {
      int reaches = 1;
      if (&gpu != &peer) RONDO_CUDA(cuDeviceCanAccessPeer, &reaches, gpu.device, peer.device);
      row.push_back(reaches != 0);
      nvlink.push_back(&gpu != &peer && cuda::has_nvlink(gpu.device, peer.device));
    }
  }
  return survey;
}

std::vector<int> Survey::ring() const {
  std::vector<uint64_t> positions;
  positions.reserve(gpus.size());
  for (const Gpu& gpu : gpus)
    positions.push_back(gpu.address ? Machine::here().position_of(*gpu.address) : UINT64_MAX);
  return topo::ring_order(positions, reach, nvlink);
}

std::string link_layer_text(const topo::Nic& port) {
  switch (port.fabric.link_layer) {
    case topo::LinkLayer::kEthernet: return "Ethernet";
    case topo::LinkLayer::kInfiniBand: return "InfiniBand";
    default: return "unknown link layer";
  }
}

std::string fitness_text(const topo::Nic& port) {
  switch (port.fitness) {
    case topo::Nic::Fitness::kDown: return "it is down";
    case topo::Nic::Fitness::kOtherFabric: return "another fabric is preferred";
    case topo::Nic::Fitness::kSlow: return "another port is over twice as fast";
    default: return "fit";
  }
}

std::string rate_text(double gigabytes_per_second) {
  return gigabytes_per_second != 0 ? decimal_text(gigabytes_per_second) + " GB/s" : "unknown rate";
}

void print_hardware(std::ostream& out) {
  const Machine& machine = Machine::here();
  out << "GPUs\n";
  try {
    const Survey survey = query_driver();
    print_gpus(out, survey.gpus, machine);
    out << "\nLinks\n";
    print_links(out, survey);
  } catch (const Error& error) {
    out << "  None: " << error.what() << ".\n";
  }
  out << "\nNICs\n";
  print_nics(out, machine);
}

}  // namespace rondo::info
