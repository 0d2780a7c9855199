// Whether the GPUs run Rondo's kernels, and whether the ranks of a node can share memory.
#pragma once

#include <cuda.h>

#include "tools/info/findings.h"
#include "tools/info/job.h"

namespace rondo::info {

// Collective. The ranks of a node divide its GPUs among them, and each keeps the one that its local
// rank, modulo their number, selects. Returns that one, whose context is then current.
std::optional<CUdevice> check_gpus(const Job& job, Findings& findings);

}  // namespace rondo::info
