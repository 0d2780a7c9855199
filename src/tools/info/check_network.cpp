#include "tools/info/check_network.h"

#include "cuda/context.h"
#include "net/fabric.h"
#include "net/ucx.h"
#include "net/worker.h"
#include "tools/info/hardware.h"
#include "tools/info/text.h"
#include "topo/machine.h"

namespace rondo::info {
namespace {

std::optional<topo::PciAddress> pci_address_of(std::optional<CUdevice> gpu) {
  char text[32] = "";
  if (gpu) cuda::driver().cuDeviceGetPCIBusId(text, sizeof text, *gpu);
  return topo::PciAddress::parse(text);
}

std::string port_text(const topo::Nic& port) {
  return port.name + " (" + link_layer_text(port) + ", " + rate_text(port.rate) + ")";
}

// Returns those that Rondo asks UCX for.
std::string check_ports(const Job& job, std::optional<topo::PciAddress> gpu, Findings& findings) {
  const topo::Machine& machine = topo::Machine::here();
  if (machine.nics().empty()) {
    findings.pass("ports", "none to choose from: hwloc shows no RDMA device");
    return "";
  }
  const bool is_only_rank = job.local_ranks() == 1;
  const auto ports = gpu ? machine.ports_for(*gpu, is_only_rank) : std::vector<topo::Nic>();
  Row texts;
  for (const topo::Nic& port : ports) texts.push_back(port_text(port));
  if (ports.empty()) {
    findings.skip("ports", "none is chosen: all are down, or hwloc does not show this rank's GPU");
  } else {
    findings.pass("ports", joined(texts, ", ") + (is_only_rank ? ": all" : ": its share") +
                               " of the fit ports nearest to GPU " + to_string(*gpu));
  }
  for (const topo::Nic& port : machine.nics()) {
    if (port.fitness != topo::Nic::Fitness::kFit)
      findings.pass("ports", "not " + port_text(port) + ": " + fitness_text(port));
  }
  return names_of(ports);
}

void check_ucx(const net::Context& context, const std::string& ports, Findings& findings) {
  const std::string name = std::string("UCX ") + net::ucx().ucp_get_version_string();
  if (context.supports_cuda()) {
    findings.pass("UCX", name + " takes CUDA memory");
  } else {
    findings.warn(
        "UCX", name + " does not take CUDA memory, so between nodes data passes through the host",
        "for GPUDirect, load a UCX with CUDA support, and allow cuda_copy in UCX_TLS");
  }
  if (!ports.empty() && context.chooser() == net::Context::Chooser::kUcx) {
    findings.warn("devices", context.describe_devices(),
                  "see whether ucx_info -d lists those ports, and whether UCX_TLS allows them");
  } else {
    findings.pass("devices", context.describe_devices());
  }
}

// The memory stays until the process ends.
bool nics_register_gpu_memory(net::Worker& worker) {
  constexpr size_t kBytes = size_t{64} << 10;
  CUdeviceptr address = 0;
  RONDO_CUDA_OR_FALL_BACK(memory, cuMemAlloc, &address, kBytes);
  const net::Memory memory = worker.register_memory(reinterpret_cast<void*>(address), kBytes, true);
  worker.deregister(memory);
  return memory.is_gpudirect;
}

void check_gpudirect(net::Worker& worker, int setting, CUdevice gpu, Findings& findings) {
  const auto has_direct_path = [&](const std::string& port) {
    const auto address = pci_address_of(gpu);
    return address && topo::Machine::here().has_direct_path(*address, port, cuda::is_coherent(gpu));
  };
  const net::GpuDirectChoice choice =
      net::choose_gpudirect({setting, worker.supports_cuda(), worker.context().transports(),
                             has_direct_path, [&] { return nics_register_gpu_memory(worker); }});
  const std::string fact =
      (choice.from_gpu ? "UCX sends from GPU memory: " : "UCX sends from pinned host memory: ") +
      choice.reason;
  if (choice.remedy.empty()) {
    findings.pass("GPUDirect", fact);
  } else {
    findings.warn("GPUDirect", fact, choice.remedy);
  }
}

void check_tcp(const net::Transports& transports, const net::OpenMpiSetting& setting,
               Findings& findings) {
  const std::string objection = net::objection_to_tcp(transports, setting);
  if (!objection.empty()) {
    findings.warn("TCP", "not used, so calls between nodes are staged: " + objection,
                  net::kRemedyForTcp);
  } else if (transports.has_only_tcp()) {
    findings.pass("TCP", net::tcp_is_allowed()
                             ? "used: RONDO_UCX_TLS is set"
                             : "used: neither UCX nor Open MPI has anything better");
  }
}

}  // namespace

void check_network(const Job& job, const Settings& settings, std::optional<CUdevice> gpu,
                   Findings& findings) {
  const net::OpenMpiSetting setting = [&](const char* name) {
    const std::optional<std::string> text = settings.value_of(name);
    return text ? std::optional(std::stoi(*text)) : std::nullopt;
  };
  const std::string ports = check_ports(job, pci_address_of(gpu), findings);
  try {
    net::Worker worker(ports, static_cast<size_t>(job.ranks()));
    check_ucx(worker.context(), ports, findings);
    if (gpu) check_gpudirect(worker, setting("coll_rondo_gpudirect").value_or(-1), *gpu, findings);
    check_tcp(worker.context().transports(), setting, findings);
  } catch (const NeedsFallback& trouble) {
    const auto record = job.local_ranks() < job.ranks() ? &Findings::fail : &Findings::warn;
    (findings.*record)(
        "UCX", std::string("unusable, so calls between nodes are staged: ") + trouble.what(),
        "load the UCX that Rondo was built with, and check the UCX_* settings");
  }
}

}  // namespace rondo::info
