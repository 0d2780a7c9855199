// The GPUs, links and NICs of this node, as the driver and hwloc show them.
#pragma once

#include <ostream>

namespace rondo::info {

// Says so if there is no driver or no GPU. Creates no CUDA context.
void print_hardware(std::ostream& out);

}  // namespace rondo::info
