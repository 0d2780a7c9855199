// Which calls NCCL should run: those for which the user names it, and by default those at which it
// is known to be ahead of Rondo's own algorithms.
#pragma once

#include "engine/signature.h"
#include "plan/rules.h"

namespace rondo::engine {

// What all ranks of a communicator have told each other about their hardware. Before they have, the
// defaults stand for the site that would suit NCCL best.
struct NcclSite {
  // Whether two ranks take turns on a GPU, whose kernels could then not wait for each other.
  bool time_sliced = false;
  bool shares_gpu_in_a_node = false;
  // Whether every GPU can have an NVSwitch add its data.
  bool multicast = true;
  // Whether NCCL has a better way between the nodes than UCX has.
  bool outruns_ucx = true;
  // The most ranks on one GPU. Simulated nodes may share one.
  unsigned most_on_a_gpu = 1;
};

struct NcclJob {
  uint64_t ranks;
  uint64_t nodes;
  uint64_t fewest_on_a_node;
  uint64_t gpus;  // only inside a node
};

bool wants_nccl(const Signature& call, const NcclJob& job, const NcclSite& site,
                const plan::Preferences& preferences);

}  // namespace rondo::engine
