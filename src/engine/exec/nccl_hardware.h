// What one rank can find out about the hardware that only NCCL can use, and what follows from the
// findings of all. None of it loads NCCL.
#pragma once

#include "cuda/context.h"
#include "engine/exec/nccl_rules.h"
#include "plan/network/node_map.h"

namespace rondo::engine {

// Words, so that the ranks can exchange them.
struct NcclHardware {
  enum Flag : uint8_t {
    kUnderMps = 1,
    kMulticast = 2,
    kRdmaForUcx = 4,  // an RDMA port is up, and the settings let UCX use it
    kLibfabric = 8,   // the node has Slingshot or EFA, which NCCL reaches through a plug-in
    kPlugIn = 16,
  };

  uint64_t gpu = 0;            // a digest of its UUID
  uint64_t nvlink_domain = 0;  // the same for GPUs that NVLink joins across nodes; otherwise 0
  uint64_t flags = 0;

  bool has(Flag flag) const { return (flags & flag) != 0; }
};

NcclHardware hardware_of(const cuda::Context& context, bool spans_nodes);

NcclSite site_of(const std::vector<NcclHardware>& ranks, const plan::NodeMap& nodes);

}  // namespace rondo::engine
