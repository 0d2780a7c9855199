#include "engine/exec/nccl_hardware.h"

#include <dlfcn.h>
#include <glob.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string_view>

#include "base/random.h"
#include "topo/machine.h"

namespace rondo::engine {
namespace {

uint64_t digest_of_uuid(const void* uuid) {
  uint64_t halves[2];
  std::memcpy(halves, uuid, sizeof(halves));
  return rondo::digest_of({halves[0], halves[1]});
}

bool has_multicast(const cuda::Context& context) {
  // CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED, which the headers of CUDA 12.0 lack.
  constexpr auto kMulticastSupported = static_cast<CUdevice_attribute>(132);
  int value = 0;
  cuda::driver().cuDeviceGetAttribute(&value, kMulticastSupported, context.device());
  return value != 0;
}

// Only the driver's management library, NVML, knows it.
uint64_t nvlink_domain_of(const cuda::Context& context) {
  struct FabricInfo {
    std::array<unsigned char, 16> cluster;
    int status;
    unsigned clique;
    unsigned char state;
  };
  constexpr unsigned char kRegistered = 3;
  void* const nvml = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
  if (nvml == nullptr) return 0;
  const auto succeeds = [&](const char* name, auto... arguments) {
    const auto function = reinterpret_cast<int (*)(decltype(arguments)...)>(dlsym(nvml, name));
    return function != nullptr && function(arguments...) == 0;
  };
  if (!succeeds("nvmlInit_v2")) return 0;
  std::array<char, 32> bus{};
  cuda::driver().cuDeviceGetPCIBusId(bus.data(), static_cast<int>(bus.size()), context.device());
  void* device = nullptr;
  FabricInfo info{};
  const bool known = succeeds("nvmlDeviceGetHandleByPciBusId_v2", bus.data(), &device) &&
                     succeeds("nvmlDeviceGetGpuFabricInfo", device, &info);
  succeeds("nvmlShutdown");
  // The switches inside one node give a cluster of all zeros.
  if (!known || info.state != kRegistered || info.status != 0 ||
      info.cluster == FabricInfo{}.cluster) {
    return 0;
  }
  return rondo::digest_of({digest_of_uuid(info.cluster.data()), info.clique});
}

// A list of devices that names no RDMA port leaves UCX with TCP.
bool ucx_has_rdma() {
  const char* listed = std::getenv("RONDO_UCX_NET_DEVICES");
  if (listed == nullptr) listed = std::getenv("UCX_NET_DEVICES");
  const std::string devices = listed != nullptr ? listed : "all";
  const bool takes_any = devices == "all" || devices.find_first_of("^*?") != std::string::npos;
  const auto& nics = topo::Machine::here().nics();
  return std::any_of(nics.begin(), nics.end(), [&](const auto& nic) {
    const std::string device = nic.name.substr(0, nic.name.find(':'));
    return nic.up && (takes_any || devices.find(device) != std::string::npos);
  });
}

bool has_libfabric_nic() {
  const auto exists = [](const char* pattern) {
    glob_t found{};
    const bool any = glob(pattern, GLOB_NOSORT, nullptr, &found) == 0;
    globfree(&found);
    return any;
  };
  return exists("/sys/class/cxi/cxi*") || exists("/sys/bus/pci/drivers/efa/*:*");
}

// It looks where NCCL will.
bool has_nccl_plug_in() {
  if (const char* const named = std::getenv("NCCL_NET_PLUGIN"))
    return strcasecmp(named, "none") != 0;
  return dlopen("libnccl-net.so", RTLD_LAZY | RTLD_LOCAL) != nullptr;
}

}  // namespace

NcclHardware hardware_of(const cuda::Context& context, bool spans_nodes) {
  NcclHardware own;
  own.gpu = digest_of_uuid(context.gpu().data());
  if (context.under_mps()) own.flags |= NcclHardware::kUnderMps;
  if (has_multicast(context)) own.flags |= NcclHardware::kMulticast;
  if (!spans_nodes) return own;
  // Every GPU with NVLink to other nodes has multicast, and NVML is slow to start.
  if (own.has(NcclHardware::kMulticast)) own.nvlink_domain = nvlink_domain_of(context);
  if (ucx_has_rdma()) own.flags |= NcclHardware::kRdmaForUcx;
  if (has_libfabric_nic()) {
    own.flags |= NcclHardware::kLibfabric;
    if (has_nccl_plug_in()) own.flags |= NcclHardware::kPlugIn;
  }
  return own;
}

NcclSite site_of(const std::vector<NcclHardware>& ranks, const plan::NodeMap& nodes) {
  NcclSite site;
  std::map<uint64_t, unsigned> ranks_on_gpu;
  for (const NcclHardware& rank : ranks)
    site.most_on_a_gpu = std::max(site.most_on_a_gpu, ++ranks_on_gpu[rank.gpu]);

  std::map<std::pair<uint64_t, int>, unsigned> ranks_on_gpu_of_node;
  std::map<uint64_t, int> node_in_domain;
  bool nvlink_between_nodes = false;
  NcclHardware some;
  NcclHardware all{0, 0, UINT64_MAX};
  for (int rank = 0; rank < nodes.ranks(); ++rank) {
    const NcclHardware& own = ranks[static_cast<size_t>(rank)];
    const int node = nodes.node_of(rank);
    site.time_sliced |= ranks_on_gpu[own.gpu] > 1 && !own.has(NcclHardware::kUnderMps);
    site.shares_gpu_in_a_node |= ++ranks_on_gpu_of_node[{own.gpu, node}] > 1;
    if (own.nvlink_domain != 0)
      nvlink_between_nodes |= node_in_domain.emplace(own.nvlink_domain, node).first->second != node;
    some.flags |= own.flags;
    all.flags &= own.flags;
  }
  site.multicast = all.has(NcclHardware::kMulticast);
  // Without its plug-in NCCL too would use TCP there, which Open MPI's own transport beats.
  site.outruns_ucx = nvlink_between_nodes ||
                     (some.has(NcclHardware::kLibfabric) ? all.has(NcclHardware::kPlugIn)
                                                         : !all.has(NcclHardware::kRdmaForUcx));
  return site;
}

}  // namespace rondo::engine
