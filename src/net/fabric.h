// How far UCX is to be relied on here. The component and rondo-info both ask these questions, and
// each answer has its reason.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "net/transports.h"

namespace rondo::net {

struct GpuDirectFacts {
  int setting;  // coll_rondo_gpudirect
  bool ucx_takes_cuda;
  const Transports& transports;
  std::function<bool(const std::string& port)> has_direct_path;
  // Registers some GPU memory, and tells whether the NICs took it. Throws NeedsFallback.
  std::function<bool()> nics_register;
};

struct GpuDirectChoice {
  bool from_gpu;  // whether UCX is given GPU memory, and not pinned host memory
  std::string reason;
  std::string remedy = {};  // if the hardware could do better
};

GpuDirectChoice choose_gpudirect(const GpuDirectFacts& facts);

// One of Open MPI's integer parameters. After MPI_Init only the components in use have any.
using OpenMpiSetting = std::function<std::optional<int>(const char* name)>;

// Whoever names transports for Rondo alone is taken to mean them.
bool tcp_is_allowed();
// Why calls between nodes are better staged through Open MPI than sent over UCX, or nothing.
std::string objection_to_tcp(const Transports& transports, const OpenMpiSetting& setting);
inline constexpr char kRemedyForTcp[] =
    "load a UCX that drives this network, or set RONDO_UCX_TLS=all to use TCP all the same";

}  // namespace rondo::net
