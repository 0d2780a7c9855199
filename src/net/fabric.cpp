#include "net/fabric.h"

#include <cstdlib>

#include "base/error.h"

namespace rondo::net {
namespace {

// The component by which Open MPI's messages bypass TCP, or nothing. Its libfabric components
// refuse the TCP providers, unless they are told otherwise.
std::string fast_path_of_open_mpi(const OpenMpiSetting& setting) {
  if (setting("pml_cm_free_list_inc")) {
    for (const std::string name : {"ofi", "psm2", "psm", "portals4"}) {
      if (setting(("mtl_" + name + "_priority").c_str())) return "mtl/" + name;
    }
  }
  if (!setting("pml_ob1_free_list_inc")) return "";
  // In mode 0 it serves only one-sided calls.
  if (setting("btl_ofi_mode").value_or(0) != 0) return "btl/ofi";
  for (const std::string name : {"openib", "portals4", "ugni", "usnic"}) {
    if (setting(("btl_" + name + "_exclusivity").c_str())) return "btl/" + name;
  }
  return "";
}

}  // namespace

// That UCX takes CUDA memory means only that it can copy it, which it does in small pieces.
GpuDirectChoice choose_gpudirect(const GpuDirectFacts& facts) {
  if (facts.setting == 0) return {false, "coll_rondo_gpudirect is 0"};
  if (!facts.ucx_takes_cuda) return {false, "UCX does not take CUDA memory"};
  if (facts.setting == 1) return {true, "coll_rondo_gpudirect is 1"};
  const std::vector<std::string> ports = facts.transports.rdma_ports();
  if (ports.empty()) return {false, "UCX has no RDMA port"};
  for (const std::string& port : ports) {
    if (facts.has_direct_path(port)) continue;
    return {false, port + " is not on the GPU's PCIe switch",
            "time calls with coll_rondo_gpudirect=1, or give each rank a port on that switch"};
  }
  std::string refusal;
  try {
    if (facts.nics_register())
      return {true, "the NICs are next to the GPU, and register its memory"};
  } catch (const NeedsFallback& trouble) {
    refusal = std::string(" (") + trouble.what() + ")";
  }
  return {false, "the NICs do not register GPU memory" + refusal,
          "load the kernel module nvidia_peermem, or use a driver and a UCX with dmabuf"};
}

bool tcp_is_allowed() { return std::getenv("RONDO_UCX_TLS") != nullptr; }

std::string objection_to_tcp(const Transports& transports, const OpenMpiSetting& setting) {
  if (!transports.has_only_tcp() || tcp_is_allowed()) return "";
  const std::string component = fast_path_of_open_mpi(setting);
  return component.empty() ? "" : "UCX has only TCP, where Open MPI has " + component;
}

}  // namespace rondo::net
