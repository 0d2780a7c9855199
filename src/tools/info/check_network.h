// What Rondo decides about the network on this rank, and why.
#pragma once

#include <cuda.h>

#include "tools/info/findings.h"
#include "tools/info/job.h"

namespace rondo::info {

// `gpu` is the rank's own, whose context is current.
void check_network(const Job& job, const Settings& settings, std::optional<CUdevice> gpu,
                   Findings& findings);

}  // namespace rondo::info
